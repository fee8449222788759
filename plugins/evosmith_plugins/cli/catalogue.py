"""The installed components: their options, whether they can run here, and the schema of a config."""

import inspect
import json
import sys
import tomllib
import typing
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Literal

import attrs

from evosmith import Config, ConfigError, Offered, Registry, nearest
from evosmith_plugins.cli.output import one_line, say, say_json, table

_PLAIN = {str: "string", int: "integer", float: "number", bool: "boolean", Path: "string"}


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
        for name, why in registry.broken.items() if args.which is None else ():
            records.append(
                {"kind": "broken", "name": name, "plugin": name, "about": why, "options": {}, "problem": why}
            )
        if args.json:
            say_json(records)
        elif args.which:
            say("\n\n".join(map(_in_full, records)))
        else:
            rows = [[r["kind"], r["name"], r["plugin"], "no" if r["problem"] else "yes", _first(r)] for r in records]
            say(table(["kind", "name", "plugin", "runs here", "about"], rows, 100), "")
            say("For options and defaults, and for what is missing: evosmith plugins KIND_OR_NAME")
        return 0


def _record(offered: Offered, registry: Registry) -> dict[str, Any]:
    value, names = offered.value, {other.value: other.name for other in registry}
    about = value.read_text(encoding="utf-8").lstrip("# ") if isinstance(value, Path) else inspect.getdoc(value) or ""
    options = {str(option.alias): _default(option, names) for option in _options(value)}
    origin = {"kind": offered.kind, "name": offered.name, "plugin": offered.plugin}
    return origin | {"about": about, "options": options, "problem": next(_problems(offered, registry), None)}


def _first(record: dict[str, Any]) -> str:
    return str(record["about"].partition("\n")[0].partition(". ")[0].rstrip("."))


def _in_full(record: dict[str, Any]) -> str:
    lines = [f"{record['kind']} {record['name']}, from {record['plugin']}", record["about"].strip()]
    for name, option in record["options"].items():
        lines.append(f"  {name} = {one_line(json.dumps(option['default']), 200)}" if option else f"  {name} (required)")
    return "\n".join([*lines, *([f"It cannot run here. {record['problem']}"] if record["problem"] else [])])


def _problems(offered: Offered, registry: Registry) -> Iterator[str]:
    """What it lacks, and what the components lack that it holds by default or, as a preset, names."""
    if isinstance(offered.value, Path):
        memory = tomllib.loads(offered.value.read_text(encoding="utf-8")).get("memory")
        held = [other.value for other in registry if (other.kind, other.name) == ("memory", memory)]
    else:
        held = [offered.value]
    for cls in held:  # The list grows as it is read.
        held += [type(part) for option in _options(cls) for part in _as_list(_value(option)) if attrs.has(type(part))]
        try:
            getattr(cls, "require", lambda: None)()
        except Exception as error:
            yield str(error)


def _as_list(value: object) -> Sequence[object]:
    return value if isinstance(value, tuple | list) else [value]


def _options(cls: object) -> list[Any]:
    return [option for option in attrs.fields(cls) if option.init] if isinstance(cls, type) and attrs.has(cls) else []


def _value(option: Any) -> object:
    if isinstance(option.default, attrs.Factory):  # type: ignore[arg-type]
        return None if option.default.takes_self else option.default.factory()
    return option.default


def _default(option: Any, names: dict[object, str]) -> dict[str, Any]:
    """Empty for an option that is required."""

    def plain(value: object) -> object:
        if isinstance(value, Path):
            return value.name
        return names.get(type(value)) or {o.alias: getattr(value, o.name) for o in _options(type(value))}

    value = _value(option)
    return {} if value is attrs.NOTHING else {"default": json.loads(json.dumps(value, default=plain))}


def config_schema(registry: Registry) -> dict[str, Any]:
    """For editors. It cannot know a preset's components or a plugin file's, so it lets an unknown `use` pass."""

    def schema(kind: Any) -> dict[str, Any]:
        origin, args = typing.get_origin(kind), typing.get_args(kind)
        if origin in (UnionType, typing.Union):
            return {"anyOf": [{"const": "none"} if arg is NoneType else schema(arg) for arg in args]}
        if origin is Literal:
            return {"enum": list(args)}
        if origin in (tuple, list, Sequence):
            return {"type": "array", "items": schema(args[0])}
        if origin is dict:
            return {"type": "object", "additionalProperties": schema(args[1])}
        if kind in registry.kinds:
            return {"$ref": f"#/definitions/{registry.kinds[kind].name}"}
        return table_of(kind) if _options(kind) else {"type": _PLAIN[kind]} if kind in _PLAIN else {}

    def table_of(cls: type, **more: Any) -> dict[str, Any]:
        properties = {option.alias: schema(_type_of(cls, option)) for option in _options(cls)}
        for option in (option for option in _options(cls) if isinstance(option.default, str | int | float)):
            properties[option.alias]["default"] = option.default
        about = inspect.getdoc(cls) or ""
        return {"type": "object", "description": about, "properties": more | properties, "additionalProperties": False}

    def component(kind: str) -> dict[str, Any]:
        offers = sorted((offered for offered in registry if offered.kind == kind), key=lambda offered: offered.name)
        name = {"anyOf": [{"enum": [offered.name for offered in offers]}, {"type": "string"}]}
        cases = [
            {"if": {"properties": {"use": {"const": o.name}}, "required": ["use"]}, "then": table_of(o.value, use={})}
            for o in offers
        ]
        return {"anyOf": [name, {"type": "object", "properties": {"use": name}, "allOf": cases or [{}]}]}

    kinds = sorted(kind.name for kind in registry.kinds.values() if kind.name not in ("command", "panel", "exporter"))
    root = table_of(Config)
    root["properties"] |= {
        "preset": {"anyOf": [{"enum": sorted(o.name for o in registry if o.kind == "preset")}, {"type": "string"}]},
        "tasks": {"if": {"required": ["use"]}, "then": {"$ref": "#/definitions/loader"}},
        "variants": {"type": "object", "additionalProperties": {"properties": {"equal_compute": {"type": "string"}}}},
        "matrix": {"type": "object"},
        "interaction": {"type": "array", "items": {"type": "string"}},
        "statistics": {"$ref": "#/definitions/statistics"},
    }
    root["properties"]["tasks"]["else"] = table_of(registry.find("loader", "files", "tasks").value)
    draft = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Evosmith config"}
    return draft | root | {"definitions": {kind: component(kind) for kind in kinds}}


def _type_of(cls: type, option: Any) -> Any:
    owner = SimpleNamespace(__annotations__={"option": option.type or Any})
    return typing.get_type_hints(owner, vars(sys.modules[cls.__module__]))["option"]
