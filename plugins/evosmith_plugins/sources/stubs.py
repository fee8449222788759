"""Stubs: tools that only pass their arguments to the host. As assets they can be shown, wrapped and composed."""

import ast
import json
import keyword
import re
from collections.abc import Mapping
from typing import Any

from evosmith import Asset
from evosmith_kit.tooling.forwarding import forwarded, tool_text
from evosmith_kit.tooling.tools import summary_of

_HINTS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "dict"}
_DEFINITIONS = ("$defs", "definitions")
_VALUES = ("default", "const", "enum", "examples")  # What stands under these keys of a schema is no schema.


def stub_of_function(name: str, about: str, parameters: str, shown: str, schema: dict[str, Any], host: str) -> Asset:
    """A stub that takes `parameters` and calls `host(name, named_arguments, *other_arguments)`.

    The model is shown the parameters as `shown` has them, and the classes that `schema` defines.
    """
    (function,) = ast.parse(f"def f({parameters}): pass").body
    assert isinstance(function, ast.FunctionDef)
    parameters, positional, named = forwarded(function.args)
    pairs = ", ".join(each if each.startswith("**") else f"{each!r}: {each}" for each in named)
    call = ", ".join([repr(name), f"{{{pairs}}}", *positional])
    documentation = "\n".join([about or name, *_definitions(schema)])
    return _stub(name, about, parameters, tool_text(name, shown, documentation), f"{host}({call})", schema)


def stub_of_schema(name: str, about: str, schema: Mapping[str, Any], host: str, remote: str) -> Asset:
    """A stub for a tool that a JSON Schema describes. It calls `host(remote, arguments)`.

    An optional argument that is None is left out, so that the tool's own default holds.
    """
    properties = schema.get("properties") or {}
    required = list(schema.get("required") or [])
    local = _local_names(sorted(properties, key=lambda key: key not in required))
    parameters, notes = [], []
    for key, word in local.items():
        default = "" if key in required else "=None"
        parameters.append(f"{word}{_hint(properties[key])}{default}")
        if note := _note(properties[key]):
            notes.append(f"{word}: {note}")
    pairs = [f"{key!r}: {word}" for key, word in local.items()]

    rest = {key: schema[key] for key in ("$ref", "allOf", "anyOf", "oneOf", "patternProperties") if key in schema}
    if rest:
        notes.append(f"The arguments together must fit {_as_json(rest)}")
    if rest or schema.get("additionalProperties"):
        parameters.append("**_more")
        pairs.append("**_more")

    arguments = f"{{k: v for k, v in {{{', '.join(pairs)}}}.items() if v is not None or k in {required!r}}}"
    text = tool_text(name, ", ".join(parameters), "\n".join([about or name, *notes, *_definitions(schema)]))
    renamed = {
        **schema,
        "properties": {word: properties[key] for key, word in local.items()},
        "required": [local.get(key, key) for key in required],
    }
    return _stub(name, about, ", ".join(parameters), text, f"{host}({remote!r}, {arguments})", renamed)


def _stub(name: str, about: str, parameters: str, text: str, call: str, schema: dict[str, Any]) -> Asset:
    summary = summary_of(about) or name
    code = f"def {name}({parameters}):\n    {summary!r}\n    return {call}"
    return Asset("tool", name, summary, text, code, data={"input_schema": schema})


def _local_names(keys: list[str]) -> dict[str, str]:
    """A distinct name that is valid in Python, for each property."""
    local: dict[str, str] = {}
    for key in keys:
        word = re.sub(r"\W|^(?=\d)|^$", "_", key, flags=re.ASCII)
        while keyword.iskeyword(word) or word in local.values():
            word += "_"
        local[key] = word
    return local


def _hint(schema: Any) -> str:
    kind = schema.get("type") if isinstance(schema, dict) else None
    if isinstance(kind, str) and kind in _HINTS:
        return f": {_HINTS[kind]}"
    return ""


def _note(schema: Any) -> str:
    """A property's description, and all of its schema that the type hint does not say."""
    if not isinstance(schema, dict):
        return ""
    said = {"title", "description", "type"} if _hint(schema) else {"title", "description"}
    description = " ".join(str(schema.get("description", "")).split())
    if schema.keys() <= said:
        return description
    return f"{description} {_as_json({key: value for key, value in schema.items() if key not in said})}".strip()


def _definitions(schema: Mapping[str, Any]) -> list[str]:
    """A line for each schema that a `$ref` can name."""
    lines = []
    for key in _DEFINITIONS:
        for name, definition in (schema.get(key) or {}).items():
            lines.append(f"{name}, as JSON: {_as_json(definition)}")
    return lines


def _as_json(schema: Any) -> str:
    return json.dumps(_without_titles(schema), ensure_ascii=False)


def _without_titles(schema: Any) -> Any:
    """Generated titles only repeat the names."""
    if isinstance(schema, list):
        return [_without_titles(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for key, value in schema.items():
        if key in _VALUES:
            kept[key] = value
        elif not (key == "title" and isinstance(value, str)):
            kept[key] = _without_titles(value)
    return kept
