"""The `export` command."""

import asyncio
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from pathlib import Path

from attrs import frozen

import evosmith
from evosmith import Agent, Archive, ConfigError, Registry, settle
from evosmith_plugins.cli.arguments import add_run, add_set, overrides
from evosmith_plugins.cli.folders import write_files
from evosmith_plugins.cli.output import count, percent, say, say_json
from evosmith_plugins.cli.progress import watching
from evosmith_plugins.cli.tables import points


@frozen
class Export:
    """Write a run's library as Agent Skills, or its tools as a Python package."""

    def configure(self, parser: ArgumentParser) -> None:
        add_run(parser)
        parser.add_argument("--as", dest="form", required=True, metavar="FORMAT", help="skills, python or a plugin's")
        parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="it also names a package")
        parser.add_argument("--force", action="store_true", help="replace files that are there")
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        exporter = Registry().find("exporter", args.form, "--as").value()
        with evosmith.open_run(args.run, args.store) as run:
            name, said = run.name, measured(run)
        agent = without_a_model(args, {"memory": "keyword", "library": [], "toolkits": []})
        if not agent.library:
            raise ConfigError(f"The library of {name} is empty, so there is nothing to export.")

        async def work() -> Mapping[str, bytes]:
            async with agent:
                with agent.context() as ctx:
                    files: Mapping[str, bytes] = await settle(exporter.files(ctx, args.output.resolve().name, said))
                    return files

        with watching(live=False):
            files = asyncio.run(work())
        write_files(args.output, files, args.force)
        if args.json:
            say_json({"folder": str(args.output), "files": list(files), "measured": said})
        else:
            say(f"Wrote {count(len(files), 'file')} to {args.output}.", said)
        return 0


def without_a_model(args: Namespace, keys: Mapping[str, object]) -> Agent:
    """The run's library, sandbox and toolkits, with no need of its model, its key or its planner."""
    settings = {"planner": "program", **keys, **overrides(args)}
    return evosmith.load_agent(args.run, seed=args.seed, model="scripted", set=settings, store=args.store)


def measured(run: Archive) -> str:
    """The sentences in which an export says where its library came from, and how that scored."""
    summary, config = evosmith.summarise(run), run.fact("config")
    test, model = summary.test, config["model"].get("name", config["model"]["use"])
    planner, agent = config["planner"], f"the model {model}"
    if isinstance(planner, dict) and "confine" in planner:  # A real agent, which has a model of its own.
        agent = f"the agent {planner['use']} on {planner.get('model') or 'its default model'}"
    origin = f"From the Evosmith run {run.name}, with {agent}."
    if not test.n:
        return f"{origin} It learned from logs and had no tasks, so these assets are untested."
    if test.after is None:
        return f"{origin} The run did not finish, so these assets have not been measured."
    tasks = count(test.n, "held-out task" if run.graded_split == "test" else "online task")
    gain = points(test.after - (test.before or 0), test.interval)
    return (
        f"{origin} With the whole library, its score on {tasks} went from {percent(test.before)} to "
        f"{percent(test.after)}, by the grader {config['grader'].get('use', 'that it was given')}. "
        f"The gain in points, with its 95% interval: {gain}. No asset was measured alone."
    )
