"""The `doctor` command."""

import socket
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from textwrap import indent
from urllib.parse import urlsplit
from urllib.request import getproxies

from attrs import frozen

import evosmith
from evosmith import Checkup, Config, ConfigError, Registry, Usage, to_data
from evosmith_plugins.cli.arguments import add_logs, add_model, add_own, add_set, add_tasks, overrides
from evosmith_plugins.cli.output import cost, say, say_json
from evosmith_plugins.cli.preview import preview
from evosmith_plugins.cli.starter.estimate import estimate
from evosmith_plugins.extras import install_command

EXTRAS = {"local": "torch", "mcp": "mcp", "math": "math_verify", "huggingface": "datasets", "pyserini": "pyserini"}


@frozen
class Doctor:
    """Check the model, the sandbox, the tasks and the grader, and estimate a run's cost. It calls no model."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("config", nargs="?", type=Path, metavar="CONFIG", help="a TOML file")
        add_tasks(parser)
        add_logs(parser)
        add_own(parser)
        parser.add_argument("--preset", metavar="NAME", help="the method (default: default)")
        add_model(parser)
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        named = {"tasks": args.tasks, "preset": args.preset, "model": args.model, "set": overrides(args)}
        found = evosmith.check_up(args.config, **named, store=args.store, logs=args.logs, carry_on=args.carry_on)
        problems, usage = [*found.problems, *found.doubts], None
        if found.config:
            problems += _silent_servers(found.config)
        if found.config and found.dataset and not found.problems:
            usage = estimate(found.config, found.dataset)
        notes = list(_notes(found, usage))
        if args.json:
            say_json({"problems": problems, "notes": notes, "estimate": usage and to_data(usage)})
        else:
            say(*notes, *(f"\nProblem:\n{indent(problem, '  ')}" for problem in problems))
            if not problems:
                say("\nNo problem was found.")
        return ConfigError.exit_code if problems else 0


def _notes(found: Checkup, usage: Usage | None) -> Iterator[str]:
    yield from found.remarks
    if found.dataset:
        yield f"Tasks: {', '.join(f'{len(tasks)} {split}' for split, tasks in found.dataset.splits.items())}."
        yield preview(found.dataset)
        if 0 < len(found.dataset.test) < 20:
            yield "With fewer than 20 test tasks, only a very large gain can be told from luck."
    if missing := [extra for extra, module in EXTRAS.items() if not find_spec(module)]:
        yield f"Extras that are not installed: {', '.join(missing)}. To add one: {install_command(missing[0])}"
    yield from (f"The plugin {name} is broken: {why}" for name, why in Registry().broken.items())
    if usage and found.config:
        yield f"Estimate: {cost(usage)}. Long solutions, and models that think, cost several times more."
        if limit := found.config.budget.exhausted_by(usage):
            yield f"That is over budget.{limit}, so the run may stop early. It can then be resumed with a larger one."


def _silent_servers(config: Config) -> Iterator[str]:
    """A connection costs nothing. Behind a proxy it would prove nothing."""
    urls = {getattr(model, "api_base", None) for model in (config.model, *config.models.values())}
    for url in filter(None, urls):
        try:
            parts = urlsplit(url)
            if parts.scheme not in getproxies() or parts.hostname in ("127.0.0.1", "localhost"):
                port = parts.port or (443 if parts.scheme == "https" else 80)
                socket.create_connection((parts.hostname, port), timeout=5).close()
        except (OSError, ValueError) as error:
            yield f"model.api_base: nothing answers at {url} ({error}). Start the server, or mend the URL."
