"""The `plugins` command: the installed components, their options, and whether they can run here."""

import inspect
import json
import tomllib
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from evosmith import ConfigError, Offered, Registry, nearest
from evosmith_plugins.cli.config_schema import config_schema, options_of
from evosmith_plugins.cli.output import one_line, say, say_json, table


@attrs.frozen
class Plugins:
    """List the installed components and presets, or show some in full."""

    def configure(self, parser: ArgumentParser) -> None:
        parser.add_argument("which", nargs="?", metavar="KIND_OR_NAME", help="show these, with their options")
        parser.add_argument("--schema", action="store_true", help="print the JSON Schema of a config")

    def execute(self, args: Namespace) -> int:
        registry = Registry()
        if args.schema:
            say_json(config_schema(registry))
            return 0
        offers = [o for o in sorted(registry, key=lambda o: (o.kind, o.name)) if args.which in (None, o.kind, o.name)]
        if not offers:
            known = {word for offered in registry for word in (offered.kind, offered.name)}
            raise ConfigError(f"There is no kind or component {args.which!r}. {nearest(args.which, known)}")
        records = [_record(offered, registry) for offered in offers]
        if args.which is None:
            records += [
                {"kind": "broken", "name": name, "plugin": name, "about": why, "options": {}, "problem": why}
                for name, why in registry.broken.items()
            ]
        if args.json:
            say_json(records)
        elif args.which:
            say("\n\n".join(map(_in_full, records)))
        else:
            say(table(["kind", "name", "plugin", "runs here", "about"], map(_row, records), 100), "")
            say("For options and defaults, and for what is missing: evosmith plugins KIND_OR_NAME")
        return 0


def _record(offered: Offered, registry: Registry) -> dict[str, Any]:
    value, names = offered.value, {other.value: other.name for other in registry}
    about = value.read_text(encoding="utf-8").lstrip("# ") if isinstance(value, Path) else inspect.getdoc(value) or ""
    options = {str(option.alias): _default(option, names) for option in options_of(value)}
    origin = {"kind": offered.kind, "name": offered.name, "plugin": offered.plugin}
    return origin | {"about": about, "options": options, "problem": next(_problems(offered, registry), None)}


def _row(record: dict[str, Any]) -> list[str]:
    first_sentence = record["about"].partition("\n")[0].partition(". ")[0].rstrip(".")
    return [record["kind"], record["name"], record["plugin"], "no" if record["problem"] else "yes", first_sentence]


def _in_full(record: dict[str, Any]) -> str:
    lines = [f"{record['kind']} {record['name']}, from {record['plugin']}", record["about"].strip()]
    for name, option in record["options"].items():
        lines.append(f"  {name} = {one_line(json.dumps(option['default']), 200)}" if option else f"  {name} (required)")
    if record["problem"]:
        lines.append(f"It cannot run here. {record['problem']}")
    return "\n".join(lines)


def _problems(offered: Offered, registry: Registry) -> Iterator[str]:
    """What it lacks, and what the components lack that it holds by default or, as a preset, names."""
    if isinstance(offered.value, Path):
        memory = tomllib.loads(offered.value.read_text(encoding="utf-8")).get("memory")
        held = [other.value for other in registry if (other.kind, other.name) == ("memory", memory)]
    else:
        held = [offered.value]
    while held:
        cls = held.pop(0)
        for option in options_of(cls):
            held += [type(part) for part in _as_list(_default_value(option)) if attrs.has(type(part))]
        try:
            if hasattr(cls, "require"):
                cls.require()
        except Exception as error:
            yield str(error)


def _as_list(value: object) -> Sequence[object]:
    return value if isinstance(value, tuple | list) else [value]


def _default_value(option: Any) -> object:
    if isinstance(option.default, attrs.Factory):  # type: ignore[arg-type]
        return None if option.default.takes_self else option.default.factory()
    return option.default


def _default(option: Any, names: dict[object, str]) -> dict[str, Any]:
    """Empty for an option that is required."""

    def plain(value: object) -> object:
        if isinstance(value, Path):
            return value.name
        return names.get(type(value)) or {o.alias: getattr(value, o.name) for o in options_of(type(value))}

    value = _default_value(option)
    return {} if value is attrs.NOTHING else {"default": json.loads(json.dumps(value, default=plain))}
