"""Commands that set variants side by side."""

import shlex
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path

from attrs import frozen

import evosmith
from evosmith import Comparison, Stopped
from evosmith_plugins.cli import tables
from evosmith_plugins.cli.arguments import add_model, add_set, add_tasks, overrides
from evosmith_plugins.cli.closing import MOST_LISTED, next_steps
from evosmith_plugins.cli.output import cost, count, say, say_json, table
from evosmith_plugins.cli.progress import watching


def drive_comparison(args: Namespace, work: Callable[..., Comparison]) -> int:
    output = getattr(args, "output", None)
    tables.check_suffix(output, tables.SUFFIXES)
    with watching() as progress:
        try:
            comparison = work(set=overrides(args), store=args.store, plugins=[progress])
        except KeyboardInterrupt:
            if not progress.variants:
                raise
            raise Stopped("Interrupted. To carry on, run the same command again, or `evosmith resume`.") from None
    if args.json:
        say_json(comparison.as_json())
    else:
        say(describe_comparison(comparison, args.store))
    if output:
        tables.write_table(output, tables.overview(comparison), comparison.rows())
    return {"done": 0, "failed": 1}.get(comparison.status, Stopped.exit_code)


def describe_comparison(comparison: Comparison, store: Path) -> str:
    variants, categories = comparison.variants, tables.by_category(comparison)
    scope = f"{count(len(variants), 'variant')}, {count(len(comparison.seeds), 'seed')}, {comparison.protocol} protocol"
    state = "has a variant that failed" if comparison.status == "failed" else f"is {comparison.status}"
    shown = [
        tables.overview(comparison),
        *[categories] * (2 < len(categories) <= MOST_LISTED),
        tables.spending(comparison),
    ]
    findings = [
        *map(tables.sentence, comparison.comparisons),
        *map(tables.interplay, filter(None, [comparison.interaction])),
    ]
    remarks = [f"{variant.name}: {remark}" for variant in variants for remark in variant.remarks]
    name = comparison.name if store == Path(".evosmith") else f"{comparison.name} --store {shlex.quote(str(store))}"
    steps = [(f"evosmith resume {name}", "carry on")] * (
        comparison.status != "done" or any(v.unscored for v in variants)
    )
    parts = [
        f"Comparison {comparison.name} {state}: {scope}.",
        *(table(rows[0], rows[1:]) for rows in shown),
        "\n".join(findings),
        f"Its runs cost {cost(comparison.usage)} in all. Work that they shared was paid for once.",
        "\n".join(remarks),
        next_steps([*steps, (f"evosmith report {name}", "charts, trajectories and libraries")]),
    ]
    return "\n\n".join(filter(None, parts))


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
    """Compare a method with itself, less one part at a time."""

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
