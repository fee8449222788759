"""Writes docs/components.md from the built-in components' docstrings and fields."""

import inspect
import json
from itertools import groupby
from pathlib import Path

import attrs

from evosmith import Registry

FIRST = ("planner", "mutator", "memory", "judge", "scheduler", "sandbox")


def components_page():
    built_in = [
        offered
        for offered in Registry()
        if offered.kind not in ("command", "preset")
        and offered.value.__module__.split(".")[0] in ("evosmith", "evosmith_kit", "evosmith_plugins")
    ]
    names = {offered.value: offered.name for offered in built_in}
    parts = ["# Components", "`make docs` writes this page from the code. Options are shown with their defaults."]
    for kind, offers in groupby(sorted(built_in, key=_order), lambda offered: offered.kind):
        parts.append(f"## {kind}")
        for offered in offers:
            parts += [f"### `{offered.name}`", inspect.getdoc(offered.value)]
            if options := [_option(field, names) for field in attrs.fields(offered.value) if field.init]:
                parts.append(f"Options: {', '.join(options)}.")
    return "\n\n".join(parts) + "\n"


def _order(offered):
    rank = FIRST.index(offered.kind) if offered.kind in FIRST else len(FIRST)
    return rank, offered.kind, offered.name


def _option(field, names):
    default = field.default.factory() if isinstance(field.default, attrs.Factory) else field.default
    if default is attrs.NOTHING:
        return f"`{field.alias}` (required)"
    if default is None or isinstance(default, Path) or (attrs.has(type(default)) and type(default) not in names):
        return f"`{field.alias}`"
    return f"`{field.alias} = {json.dumps(default, default=lambda component: names[type(component)])}`"


if __name__ == "__main__":
    print(components_page(), end="")
