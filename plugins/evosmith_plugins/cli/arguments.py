"""Arguments that several commands take."""

import os
import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

import evosmith


def add_set(parser: ArgumentParser) -> None:
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="override a config key")


def overrides(args: Namespace) -> dict[str, Any]:
    """The keys of `--set` and, where the command has them, those that the flags of `add_own` are short for."""
    rest = dict(map(evosmith.parse_assignment, args.set))
    own = _own_keys(args, rest) if "skills" in args else {}
    return own | {key: value for key, value in rest.items() if key != "library" or key not in own}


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


def add_own(parser: ArgumentParser) -> None:
    parser.add_argument("--skills", action="append", default=[], metavar="DIR", help="a folder of your skills")
    parser.add_argument(
        "--instructions", action="append", default=[], metavar="FILE", help="your AGENTS.md or system prompt"
    )
    parser.add_argument(
        "--agent",
        metavar="NAME",
        help="the planner, such as claude_code, codex or mini_swe_agent. Its model is --set planner.model=NAME",
    )


def given_in(config: Path | None) -> dict[str, Any]:
    """The keys of a config file, as they are written there."""
    import tomli

    if config is None:
        return {}
    try:
        return tomli.loads(config.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError):
        evosmith.load_tasks(config)  # It says what is wrong with the file.
        raise


def _own_keys(args: Namespace, rest: dict[str, Any]) -> dict[str, Any]:
    """`--skills` and `--instructions` take the place of the config's sources of their kind, and leave the others."""
    keys: dict[str, Any] = {"planner": {"use": args.agent}} if args.agent else {}
    named = [{"use": "skills", "folder": os.path.abspath(path)} for path in args.skills]
    named += [{"use": "instructions", "file": os.path.abspath(path)} for path in args.instructions]
    if named:
        sources = rest.get("library", given_in(args.config).get("library", []))
        if not isinstance(sources, list):
            raise evosmith.ConfigError('library: expected a list, such as [{ use = "python", files = ["tools.py"] }].')
        kinds = [source["use"] for source in named]
        keys["library"] = [source for source in sources if kind_of(source) not in kinds] + named
    return keys


def kind_of(component: object) -> object:
    """The name in a component's settings."""
    return component.get("use") if isinstance(component, dict) else component


def add_run(parser: ArgumentParser) -> None:
    parser.add_argument("run", nargs="?", metavar="RUN", help="a run's name, or part of it (default: the latest)")
    parser.add_argument("--seed", type=int, help="default: the run's first")


def own_sources(run: evosmith.Archive) -> list[dict[str, Any]]:
    """The settings of a run's sources that read the user's skills or instructions."""
    sources = run.fact("settings").get("library", ())
    return [source for source in sources if isinstance(source, dict) and kind_of(source) in ("skills", "instructions")]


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
