"""Writes schemas/ from the code."""

import json
import sys
from pathlib import Path

import msgspec

import evosmith
from evosmith import Asset, Attempt, Bundle, Folder, Registry, Task
from evosmith_plugins.cli.config_schema import config_schema


class BuiltIn(Registry):
    def __iter__(self):
        plugins = Path(__file__).parents[1] / "plugins"
        for offered in super().__iter__():
            if offered.is_built_in or (offered.kind == "preset" and plugins in offered.value.parents):
                yield offered


def folder_schema(cls):
    """A small plain file is its content. Any other entry is described, and a file's content is kept under `blob`."""
    if cls is not Folder:
        raise NotImplementedError
    text, whole = {"type": "string"}, {"type": "integer"}
    parts = {"kind": text, "mode": whole, "blob": text, "size": whole, "target": text}
    parts["owner"] = {"type": "array", "items": whole}
    described = {"type": "object", "properties": parts, "required": ["kind", "mode"]}
    return {"type": "object", "additionalProperties": {"anyOf": [text | {"contentEncoding": "base64"}, described]}}


def schema_files():
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    values = (Task, Asset, Bundle, Attempt)
    found = {cls.__name__.lower(): draft | msgspec.json.schema(cls, schema_hook=folder_schema) for cls in values}
    texts = {f"{name}.json": json.dumps(schema, indent=1) + "\n" for name, schema in found.items()}
    texts["config.json"] = json.dumps(config_schema(BuiltIn()), indent=1) + "\n"
    return texts | {"store.sql": Path(evosmith.__file__).with_name("store").joinpath("schema.sql").read_text()}


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir(exist_ok=True)
    for name, text in schema_files().items():
        Path(sys.argv[1], name).write_text(text)
