"""Arguments that several commands take."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import evosmith


def add_set(parser: ArgumentParser) -> None:
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override a config key")


def overrides(args: Namespace) -> dict[str, Any]:
    return dict(map(evosmith.parse_assignment, args.set))


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("--model", metavar="NAME", help="a LiteLLM model name, local, or local/HUB_NAME")


def add_tasks(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--tasks", action="append", default=[], metavar="FILE", help="a task file: CSV, xlsx, JSON, YAML or Parquet"
    )


def add_logs(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--logs", action="extend", nargs="+", default=[], metavar="PATH", help="an agent's logs, or a folder of them"
    )
    parser.add_argument(
        "--from", dest="carry_on", metavar="RUN", help="carry on from this run, or `latest`, with new tasks or logs"
    )


def add_run(parser: ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", metavar="RUN", help="a run's name, or part of it (default: the latest)")
    parser.add_argument("--seed", type=int, help="default: the run's first")


def with_store(run: str, store: Path) -> str:
    """The arguments that name a run, for a command that the user is advised to type."""
    return run if store == Path(".evosmith") else f"{run} --store {shlex.quote(str(store))}"


def comparison_named(name: str | None, store: Path) -> str | None:
    """The comparison that `RUN` means, if it means one. By default it does when the latest run is part of it."""
    comparisons, runs = evosmith.list_comparisons(store), evosmith.list_runs(store)
    if name is not None:
        named = [found for found in comparisons if found == name or found.startswith(f"{name:0>4}-")]
        if not named and name == "compare":
            named = comparisons
        return named[-1] if named else None
    if not (comparisons and runs):
        return None
    if comparisons[-1] > runs[-1]:
        return comparisons[-1]
    latest = evosmith.open_comparison(comparisons[-1], store)
    return latest.name if any(runs[-1] in variant.runs for variant in latest.variants) else None
