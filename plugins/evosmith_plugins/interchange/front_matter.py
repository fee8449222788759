"""Writes the YAML at the top of a `SKILL.md`."""

import json
from typing import Any

from evosmith import Asset

_TEXT = "tag:yaml.org,2002:str"


def front_matter(asset: Asset, name: str, description: str, measured: str | None) -> str:
    """The name and description, every other key that an imported skill had, and our own `metadata`.

    The other keys stay YAML nodes throughout, so that `true` and `1.10` are written as their author wrote them.
    """
    import yaml

    # A skill in an older store has only some of its keys, as a table.
    given = asset.data.get("front_matter_yaml") or json.dumps(asset.data.get("front_matter", {}), ensure_ascii=False)
    table = yaml.compose(given)
    assert table
    entries = {key.value: (key, value) for key, value in table.value}
    metadata = {"kind": (_text_node("kind"), _text_node(asset.kind))}
    if "metadata" in entries and isinstance(entries["metadata"][1], yaml.MappingNode):
        metadata |= {key.value: (key, value) for key, value in entries["metadata"][1].value}
    if measured:
        metadata["measured"] = _text_node("measured"), _text_node(measured)
    entries["metadata"] = _text_node("metadata"), yaml.MappingNode("tag:yaml.org,2002:map", list(metadata.values()))

    kept = [entry for key, entry in entries.items() if key.lower() not in ("name", "description")]
    rest = yaml.MappingNode("tag:yaml.org,2002:map", kept)
    _make_portable(rest, set())
    lines = yaml.serialize(rest, allow_unicode=True, width=float("inf")).replace("---", r"-\x2d-")
    return f"---\nname: {name}\ndescription: {quoted(description)}\n{lines}---\n\n"


def _text_node(text: str) -> Any:
    import yaml

    return yaml.ScalarNode(_TEXT, text)


def _make_portable(node: Any, seen: set[int]) -> None:
    """The format's reference reader refuses `[a, b]` and `{a: b}`, and three dashes must be quoted to be escaped."""
    if id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node.value, str):
        if "---" in node.value:
            node.style = '"'
        return
    node.flow_style = False
    for item in node.value:
        children = item if isinstance(item, tuple) else [item]
        for child in children:
            _make_portable(child, seen)


def quoted(text: str) -> str:
    """Readers cut the front matter at any three dashes, even inside quotes."""
    escaped = ""
    for character in text.encode(errors="replace").decode():
        if character in '"\\':
            escaped += f"\\{character}"
        elif character.isprintable():
            escaped += character
        else:
            escaped += f"\\U{ord(character):08x}"
    return '"' + escaped.replace("--", "-\\x2d") + '"'
