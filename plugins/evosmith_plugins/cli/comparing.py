"""Commands that set variants side by side."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from attrs import frozen

import evosmith
from evosmith import Comparison, Stopped
from evosmith_plugins.cli import table_files, tables, verdicts
from evosmith_plugins.cli.arguments import add_model, add_set, add_tasks, overrides, with_store
from evosmith_plugins.cli.closing import MOST_LISTED, next_steps
from evosmith_plugins.cli.output import count, say, say_json, table
from evosmith_plugins.cli.progress import watching


def drive_comparison(args: Namespace, work: Callable[..., Comparison]) -> int:
    output = getattr(args, "output", None)
    table_files.check_suffix(output, table_files.SUFFIXES)
    comparison = watched(partial(work, set=overrides(args), store=args.store))
    if args.json:
        say_json(comparison.as_json())
    else:
        say(describe_comparison(comparison, args.store))
    if output:
        table_files.write_table(output, tables.overview(comparison), comparison.rows())
    return exit_code(comparison)


def watched(work: Callable[..., Comparison]) -> Comparison:
    """What `work` returns, with its progress shown meanwhile."""
    with watching() as progress:
        try:
            return work(plugins=[progress])
        except KeyboardInterrupt:
            if not progress.variants:
                raise
            raise Stopped("Interrupted. To carry on, run the same command again, or `evosmith resume`.") from None


def exit_code(comparison: Comparison) -> int:
    return {"done": 0, "failed": 1}.get(comparison.status, Stopped.exit_code)


def describe_comparison(comparison: Comparison, store: Path) -> str:
    variants = comparison.variants
    state = "has a variant that failed" if comparison.status == "failed" else f"is {comparison.status}"
    parts = [
        f"Comparison {comparison.name} {state}: {count(len(variants), 'variant')}, {verdicts.scope(comparison)}.",
        _table(tables.overview(comparison)),
    ]
    categories = tables.by_category(comparison)
    if 2 < len(categories) <= MOST_LISTED:
        parts.append(_table(categories))
    parts += [
        "\n".join(verdicts.sentences(comparison)),
        _table(tables.spending(comparison)),
        "\n".join(f"{variant.name}: {remark}" for variant in variants for remark in variant.remarks),
    ]
    name = with_store(comparison.name, store)
    steps = [(f"evosmith report {name}", "a page with charts, transcripts and what was learned")]
    if comparison.status != "done" or any(variant.unscored for variant in variants):
        steps.insert(0, (f"evosmith resume {name}", "carry on"))
    return "\n\n".join(filter(None, [*parts, next_steps(steps)]))


def _table(rows: tables.Rows) -> str:
    return table(rows[0], rows[1:])


def _add_shared(parser: ArgumentParser) -> None:
    add_tasks(parser)
    add_model(parser)
    add_set(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="save the table: .md, .tex, .csv or .parquet")


@frozen
class Compare:
    """Run a config's variants on the same tasks, and say which is really better."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("config", type=Path, metavar="CONFIG", help="a TOML file with [variants.NAME] or [matrix]")
        _add_shared(parser)

    def execute(self, args: Namespace) -> int:
        return drive_comparison(args, partial(evosmith.compare, args.config, tasks=args.tasks, model=args.model))


@frozen
class Ablate:
    """Compare a method with copies of itself that each lack one part."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("config", nargs="?", type=Path, metavar="CONFIG", help="a TOML file")
        parser.add_argument(
            "--switch",
            action="append",
            default=[],
            metavar="NAME",
            help="only this ablation. Give two for their interaction (default: all of the preset's)",
        )
        parser.add_argument("--each", action="store_true", help="leave out each source, learner, mutator and gate")
        parser.add_argument("--preset", metavar="NAME", help="the method (default: the config's)")
        _add_shared(parser)

    def execute(self, args: Namespace) -> int:
        named = {"each": args.each, "tasks": args.tasks, "preset": args.preset, "model": args.model}
        return drive_comparison(args, partial(evosmith.ablate, args.config, args.switch, **named))
