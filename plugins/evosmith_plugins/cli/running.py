"""Commands that call a model."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from attrs import frozen

import evosmith
from evosmith import ConfigError, EvosmithError, Summary, Task
from evosmith_plugins.cli.arguments import add_model, add_set, add_tasks, comparison_named, overrides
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
        parser.add_argument("--preset", metavar="NAME", help="the method (default: default)")
        add_model(parser)
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        return _drive(args, partial(evosmith.run, args.config, tasks=args.tasks, preset=args.preset, model=args.model))


@frozen
class Demo:
    """Watch a small model learn some office work, with no key and no server."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.set_defaults(config=DEMO, tasks=[], preset=None)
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
        parser.add_argument("question", metavar="QUESTION")
        parser.add_argument("--run", metavar="RUN", help="default: the latest, or an untaught agent if there is none")
        parser.add_argument("--file", action="append", default=[], type=Path, help="a file for the agent to work on")
        add_model(parser)
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        if not args.question.strip():
            raise ConfigError('The question is empty. Give it in quotes: evosmith solve "What is 2 + 2?"')
        try:
            task = Task("question", args.question, {path.name: path.read_bytes() for path in args.file})
        except OSError as error:
            raise ConfigError(f"--file {error.filename}: {error.strerror}. Check the path.") from None
        store = args.store if args.run or evosmith.list_runs(args.store) else None
        with watching(live=False):
            attempt = evosmith.solve(task, args.run, model=args.model, set=overrides(args), store=store)
        if attempt.fault:
            raise EvosmithError(attempt.fault)
        if args.json:
            say_json(evosmith.to_data(attempt))
        if attempt.answer is None:
            raise EvosmithError(f"There is no answer: {attempt.error}")
        if not args.json:
            say(attempt.answer)
        return 0
