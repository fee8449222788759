"""A tool that only passes its arguments to the host. As an asset it can be retrieved, wrapped and composed."""

import keyword
import re
from collections.abc import Mapping
from typing import Any

from attrs import evolve

from evosmith import Asset, Library
from evosmith_kit import make_tool

_HINTS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "array": "list", "object": "dict"}


def stub(name: str, about: str, schema: Mapping[str, Any], door: str, remote: str) -> Asset:
    """It calls `door(remote, arguments)`, and leaves out an optional argument that is None."""
    properties, required = schema.get("properties") or {}, schema.get("required") or []
    local: dict[str, str] = {}
    for key in sorted(properties, key=lambda key: key not in required):
        word = re.sub(r"\W|^(?=\d)|^$", "_", key, flags=re.ASCII)
        while keyword.iskeyword(word) or word in local.values():
            word += "_"
        local[key] = word
    parameters = [local[key] + _hint(properties[key]) + " = None" * (key not in required) for key in local]
    given = ", ".join(f"{key!r}: {word}" for key, word in local.items())
    arguments = f"{{k: v for k, v in {{{given}}}.items() if v is not None or k in {list(required)!r}}}"
    notes = [f"{word}: {note}" for key, word in local.items() if (note := _note(properties[key]))]
    code = f"def {name}({', '.join(parameters)}):\n    {about or name!r}\n    return {door}({remote!r}, {arguments})"
    tool = make_tool(code, Library(), name)
    return evolve(tool, text=" ".join([tool.text, *notes])[:2000])


def _hint(schema: Any) -> str:
    kind = schema.get("type") if isinstance(schema, dict) else None
    return f": {_HINTS[kind]}" if isinstance(kind, str) and kind in _HINTS else ""


def _note(schema: Any) -> str:
    if not isinstance(schema, dict):
        return ""
    choices = f" One of {schema['enum']}." if "enum" in schema else ""
    return f"{schema.get('description', '')}{choices}".strip()
