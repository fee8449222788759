"""Finds what calls a tool, and points it at another."""

import re

from attrs import evolve

from evosmith import Asset, Library


def callers(library: Library, name: str) -> list[Asset]:
    return [asset for asset in library if name in asset.uses]


def redirected(caller: Asset, old: str, new: str) -> Asset:
    """`caller`, calling `new` where it called `old`. The two must take the same arguments."""

    def change(text: str) -> str:
        return re.sub(rf"(?<![\w.-]){re.escape(old)}(?![\w-])", new, text)

    return evolve(
        caller,
        text=change(caller.text),
        code=change(caller.code),
        examples=tuple(evolve(example, code=change(example.code)) for example in caller.examples),
        tests=tuple(map(change, caller.tests)),
        uses=tuple(dict.fromkeys(new if name == old else name for name in caller.uses)),
    )
