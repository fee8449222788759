"""Reads the YAML at the top of a `SKILL.md`, as leniently as the agents that such pages are written for."""

import json
import re
from pathlib import Path

from attrs import frozen

from evosmith import ConfigError
from evosmith_kit import read_asset_file
from evosmith_plugins.interchange.skills import GENERATED

PARTS = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)
START_OF_ENTRY = re.compile(r"^(?=[\w-]+:(?:\s|$))", re.MULTILINE)


@frozen
class Page:
    """`front_matter` is valid YAML. `name` is empty if that gives none."""

    name: str
    description: str
    front_matter: str
    body: str


def read_page(path: Path) -> Page:
    return parse_page(read_asset_file(path), path)


def parse_page(text: str, path: Path) -> Page:
    import yaml

    parts = PARTS.match(text)
    if not parts:
        raise ConfigError(f"library: {path} has no front matter. Start it with a name and a description, between ---.")
    front_matter = "".join(mended(entry, parts[1]) for entry in START_OF_ENTRY.split(parts[1]))
    try:
        values = yaml.load(front_matter, yaml.BaseLoader)
    except yaml.YAMLError as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 2
        raise ConfigError(f"library: {path}, line {line}: not valid YAML. Put quotes around the value.") from None
    if not isinstance(values, dict):
        values = {}
    texts = {key.lower(): value.strip() for key, value in values.items() if isinstance(value, str)}
    if not texts.get("description"):
        raise ConfigError(f"library: {path} has no description. Add one, that says when to use the skill.")
    return Page(texts.get("name", ""), texts["description"], front_matter, parts[2].partition(GENERATED)[0].strip())


def mended(entry: str, whole: str) -> str:
    """A top-level `key: value`, with the value in quotes if its author meant as text what YAML takes otherwise."""
    key, _, value = entry.partition(":")
    if not value.partition("\n")[0].strip() or value.lstrip().startswith(("|", ">")):
        return entry  # A nested block, which is not one value.
    if _is_yaml(whole) or _is_yaml(entry):
        # In a description, ` #12` starts no comment, and `[Beta]` is no list.
        is_misread = key.lower() == "description" and re.match(r"""\s*(\[|[^"'\s].*\s#\S)""", value, re.DOTALL)
        if not is_misread:
            return entry
    lines = [line for line in value.splitlines() if not line.startswith("#")]
    quoted = json.dumps(" ".join(" ".join(lines).split()), ensure_ascii=False)
    return f"{key}: {quoted}" + "\n" * entry.count("\n")  # As many lines, so that an error's line is right.


def _is_yaml(text: str) -> bool:
    import yaml

    try:
        yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError:
        return False
    return True
