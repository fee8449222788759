"""The `init` command."""

import json
import logging
import os
import re
from argparse import ArgumentParser, Namespace
from importlib.util import find_spec
from pathlib import Path

from attrs import frozen

import evosmith
from evosmith import ConfigError, Dataset, Registry, nearest
from evosmith_kit import render
from evosmith_plugins.cli.arguments import add_model, add_set, overrides
from evosmith_plugins.cli.closing import next_steps
from evosmith_plugins.cli.config_schema import config_schema
from evosmith_plugins.cli.folders import write_files
from evosmith_plugins.cli.output import say, say_json
from evosmith_plugins.cli.progress import watching

HERE = Path(__file__).parent
SCHEMA = "evosmith.schema.json"


@frozen
class Init:
    """Write a commented config for task files, or a plugin package whose tests pass."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="task files")
        parser.add_argument("--plugin", metavar="KIND", help="write a package with a judge, a mutator or another kind")
        parser.add_argument("-o", "--output", type=Path, metavar="PATH", help="default: evosmith.toml, or my_KIND")
        parser.add_argument("--force", action="store_true", help="replace files that are there")
        add_model(parser)
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        if bool(args.files) == bool(args.plugin):
            raise ConfigError("Give a task file, as in `evosmith init tasks.csv`, or else --plugin KIND.")
        path = args.output or Path(f"my_{args.plugin}" if args.plugin else "evosmith.toml")
        if args.plugin:
            folder, files = path, _package(args.plugin, path)
            steps = [(f"pip install -e './{path}[test]'", "install it"), (f"pytest {path}", "run its tests")]
        else:
            folder, files = path.parent, _config(args, path)
            steps = [(f"evosmith doctor {path}", "check it, and see the cost"), (f"evosmith run {path}", "learn")]
        write_files(folder, {name: text.encode() for name, text in files.items()}, args.force)
        if args.json:
            say_json({"files": [str(folder / name) for name in files]})
        else:
            say(f"Wrote {path}.", "", next_steps(steps))
        return 0


def _config(args: Namespace, path: Path) -> dict[str, str]:
    from evosmith_plugins.judges.suggesting import column_of_tests

    given = overrides(args)
    if other := [key for key in given if not key.startswith("tasks.")]:
        raise ConfigError(
            f"--set {other[0]}: init takes only keys under tasks. Set the rest in the file that it writes."
        )
    with watching(live=False):
        dataset = evosmith.load_tasks(tasks=args.files, set=given)
        names_reference = any(key.startswith(("tasks.columns", "tasks.reference_template")) for key in given)
        if not names_reference and (column := column_of_tests(dataset.listed)):
            given = {**given, "tasks.columns.reference": column}
            dataset = evosmith.load_tasks(tasks=args.files, set=given)
        for note in dataset.notes:
            logging.getLogger("evosmith").info("%s", note)
    text = render(
        HERE / "templates" / "config.toml.jinja",
        schema=SCHEMA,
        model=_toml(args.model or "local"),
        files=_toml([_relative(file, path.parent) for file in args.files]),
        keys=[f"{key.removeprefix('tasks.')} = {_toml(value)}" for key, value in given.items()],
        sizes=", ".join(f"{name} = {len(tasks)}" for name, tasks in dataset.splits.items()),
        answered=bool(dataset.references),
        **(_grader(dataset, args.files, path.parent) if dataset.references else {}),
    )
    files = {path.name: text + "\n"}
    if args.force or not (path.parent / SCHEMA).exists():
        files[SCHEMA] = json.dumps(config_schema(Registry()))
    return files


def _grader(dataset: Dataset, task_files: list[Path], folder: Path) -> dict[str, str]:
    """The grader that suits the references, as TOML, and why."""
    from evosmith_plugins.judges.suggesting import find_database, suggest_grader

    suggestion = suggest_grader(dataset)
    grader = suggestion.grader
    if grader == "sql" and (database := find_database(dataset, task_files[0].parent)):
        grader = {"use": "sql", "database": _relative(database, folder)}
    return {"grader": _toml(grader), "why": suggestion.why}


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path, folder)).as_posix()


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _package(kind: str, folder: Path) -> dict[str, str]:
    kinds = [path.stem for path in (HERE / "kinds").glob("[a-z]*.py")]
    if kind not in kinds:
        raise ConfigError(f"--plugin: there is no kind {kind!r}. {nearest(kind, kinds)}")
    module = folder.resolve().name.replace("-", "_").lower()
    if not re.fullmatch(r"[a-z][a-z0-9_]*", module) or (find_spec(module) and not folder.exists()):
        raise ConfigError(f"-o {folder}: its name becomes the module's, so give it a new one, such as my_{kind}.")
    source = (HERE / "kinds" / f"{kind}.py").read_text(encoding="utf-8")
    names = {"module": module, "kind": kind}
    return {
        "pyproject.toml": render(HERE / "templates" / "pyproject.toml.jinja", **names) + "\n",
        f"src/{module}/__init__.py": source.replace('{"example":', f'{{"{module}":'),
        f"tests/test_{module}.py": render(HERE / "templates" / "test.py.jinja", **names) + "\n",
    }
