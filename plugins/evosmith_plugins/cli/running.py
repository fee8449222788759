"""Commands that call a model."""

import asyncio
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from attrs import evolve, frozen

import evosmith
from evosmith import Agent, Attempt, ConfigError, EvosmithError, Folder, Summary, Task
from evosmith_plugins.cli.arguments import add_logs, add_model, add_own, add_set, add_tasks, comparison_named, overrides
from evosmith_plugins.cli.closing import report
from evosmith_plugins.cli.comparing import drive_comparison
from evosmith_plugins.cli.output import say, say_json
from evosmith_plugins.cli.progress import watching

DEMO = Path(__file__).parent / "demo" / "demo.toml"


def _drive(args: Namespace, work: Callable[..., Summary]) -> int:
    with watching() as progress:
        try:
            summary = work(set=overrides(args), store=args.store, plugins=[progress])
        except KeyboardInterrupt:
            if progress.run is None:
                raise
            with evosmith.open_run(progress.run, args.store) as archive:
                summary = evosmith.summarise(archive)
    return report(summary, args)


@frozen
class Run:
    """Learn from tasks, then score the result on held-out ones."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("config", nargs="?", type=Path, metavar="CONFIG", help="a TOML file")
        add_tasks(parser)
        add_logs(parser)
        add_own(parser)
        parser.add_argument("--preset", metavar="NAME", help="the method (default: default)")
        add_model(parser)
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        named = {key: getattr(args, key) for key in ("tasks", "logs", "carry_on", "preset", "model")}
        return _drive(args, partial(evosmith.run, args.config, **named))


@frozen
class Demo:
    """Watch a small model learn some office work, with no key and no server."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.set_defaults(config=DEMO, tasks=[], logs=[], carry_on=None, preset=None)
        add_model(parser)
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        return Run().execute(args)


@frozen
class Resume:
    """Carry on a run or a comparison that stopped. Nothing is paid for twice."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", nargs="?", metavar="RUN", help="default: the latest")
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        if comparison := comparison_named(args.run, args.store):
            return drive_comparison(args, partial(evosmith.resume_comparison, comparison))
        return _drive(args, partial(evosmith.resume, args.run))


@frozen
class Solve:
    """Put a question to a run's agent, with what it has learned."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "question", nargs="?", metavar="QUESTION", help="the bare input, without the run's template"
        )
        parser.add_argument(
            "--column", action="append", default=[], metavar="NAME=TEXT", help="a column of the run's task file"
        )
        parser.add_argument("--run", metavar="RUN", help="default: the latest, or an untaught agent if there is none")
        parser.add_argument(
            "--file", action="append", default=[], type=Path, help="a file, or a folder of them, to work on"
        )
        add_model(parser)
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        question = _question(args.question or "", args.column)
        files = Folder()
        try:
            for path in args.file:
                files |= Folder.read(path) if path.is_dir() else {path.name: path.read_bytes()}
        except OSError as error:
            raise ConfigError(f"--file {error.filename}: {error.strerror}. Check the path.") from None
        store = args.store if args.run or evosmith.list_runs(args.store) else None
        with watching(live=False):
            agent = evosmith.load_agent(args.run, model=args.model, set=overrides(args), store=store)
            attempt = asyncio.run(_attempt(agent, evolve(agent.task_for(question), files=files)))
        if attempt.fault:
            raise EvosmithError(attempt.fault)
        if args.json:
            say_json(evosmith.to_data(attempt))
        if attempt.answer is None:
            raise EvosmithError(f"There is no answer: {attempt.error}")
        if not args.json:
            say(attempt.answer)
        return 0


def _question(text: str, assignments: list[str]) -> str | dict[str, str]:
    if not assignments and not text.strip():
        raise ConfigError('The question is empty. Give it in quotes: evosmith solve "What is 2 + 2?"')
    if not assignments:
        return text
    if text:
        raise ConfigError("With --column, give the question as a column too, as in --column question=TEXT.")
    columns = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not (name and equals):
            raise ConfigError(f"--column {assignment:.60}: write NAME=TEXT, such as --column question=Why?")
        columns[name] = value
    return columns


async def _attempt(agent: Agent, task: Task) -> Attempt:
    async with agent:
        return await agent.attempt(task)
