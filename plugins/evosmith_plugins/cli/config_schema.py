"""The JSON Schema of a config, for editors."""

import inspect
import sys
import typing
from collections.abc import Sequence
from pathlib import Path
from types import NoneType, SimpleNamespace, UnionType
from typing import Any, Literal

import attrs

from evosmith import Config, Registry

Schema = dict[str, Any]

_PLAIN = {str: "string", int: "integer", float: "number", bool: "boolean", Path: "string"}
_NOT_IN_CONFIGS = ("command", "panel", "exporter")


def options_of(cls: object) -> list[Any]:
    """The fields of an attrs class that a config can set."""
    if not (isinstance(cls, type) and attrs.has(cls)):
        return []
    return [option for option in attrs.fields(cls) if option.init]


def config_schema(registry: Registry) -> Schema:
    """It cannot know a preset's components or a plugin file's, so it lets an unknown `use` pass."""
    root = _table(registry, Config)
    root["properties"] |= {
        "preset": _name(sorted(offered.name for offered in registry if offered.kind == "preset")),
        "tasks": {
            "if": {"required": ["use"]},
            "then": {"$ref": "#/definitions/loader"},
            "else": _table(registry, registry.find("loader", "files", "tasks").value),
        },
        "variants": {"type": "object", "additionalProperties": {"properties": {"equal_compute": {"type": "string"}}}},
        "matrix": {"type": "object"},
        "interaction": {"type": "array", "items": {"type": "string"}},
        "statistics": {"$ref": "#/definitions/statistics"},
    }
    kinds = sorted(kind.name for kind in registry.kinds.values() if kind.name not in _NOT_IN_CONFIGS)
    heading = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "Evosmith config"}
    return heading | root | {"definitions": {kind: _component(registry, kind) for kind in kinds}}


def _component(registry: Registry, kind: str) -> Schema:
    """A name, or a table whose `use` says which options it has."""
    offers = sorted((offered for offered in registry if offered.kind == kind), key=lambda offered: offered.name)
    name = _name([offered.name for offered in offers])
    cases = [
        {
            "if": {"properties": {"use": {"const": offered.name}}, "required": ["use"]},
            "then": _table(registry, offered.value, use={}),
        }
        for offered in offers
    ]
    return {"anyOf": [name, {"type": "object", "properties": {"use": name}, "allOf": cases or [{}]}]}


def _name(known: list[str]) -> Schema:
    return {"anyOf": [{"enum": known}, {"type": "string"}]}


def _table(registry: Registry, cls: type, **properties: Schema) -> Schema:
    for option in options_of(cls):
        properties[option.alias] = _value(registry, _type_of(cls, option))
        if isinstance(option.default, str | int | float):
            properties[option.alias]["default"] = option.default
    about = inspect.getdoc(cls) or ""
    return {"type": "object", "description": about, "properties": properties, "additionalProperties": False}


def _value(registry: Registry, expected: Any) -> Schema:
    origin, args = typing.get_origin(expected), typing.get_args(expected)
    if expected is NoneType:
        return {"const": "none"}
    if origin in (UnionType, typing.Union):
        return {"anyOf": [_value(registry, arg) for arg in args]}
    if origin is Literal:
        return {"enum": list(args)}
    if origin in (tuple, list, Sequence):
        return {"type": "array", "items": _value(registry, args[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _value(registry, args[1])}
    if expected in registry.kinds:
        return {"$ref": f"#/definitions/{registry.kinds[expected].name}"}
    if options_of(expected):
        return _table(registry, expected)
    return {"type": _PLAIN[expected]} if expected in _PLAIN else {}


def _type_of(cls: type, option: Any) -> Any:
    owner = SimpleNamespace(__annotations__={"option": option.type or Any})
    return typing.get_type_hints(owner, vars(sys.modules[cls.__module__]))["option"]
