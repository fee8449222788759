"""Finds what calls a tool, and points it at another."""

import re
from collections.abc import Sequence

from attrs import evolve

from evosmith import Asset, Edit, LearnerContext, Library
from evosmith_kit import PendingEdits, ToolWriter, rename_in_code, tools_in


def changeable_tools(ctx: LearnerContext, library: Library) -> list[str]:
    return [name for name in tools_in(library) if not ctx.config.locks(name)]


def callers(library: Library, name: str) -> list[Asset]:
    return [asset for asset in library if name in asset.uses]


def redirected(caller: Asset, old: str, new: str) -> Asset:
    """`caller`, calling `new` where it called `old`. The two must take the same arguments."""
    return evolve(
        caller,
        text=re.sub(rf"(?<![\w.-]){re.escape(old)}(?![\w-])", new, caller.text),
        code=rename_in_code(caller.code, old, new),
        examples=tuple(evolve(example, code=rename_in_code(example.code, old, new)) for example in caller.examples),
        tests=tuple(rename_in_code(test, old, new) for test in caller.tests),
        uses=tuple(dict.fromkeys(new if name == old else name for name in caller.uses)),
    )


async def with_callers_overruled(
    ctx: LearnerContext, writer: ToolWriter, library: Library, edits: Sequence[Edit], new: Asset, old: Asset
) -> list[Edit]:
    """`edits`, which put `new` in the place of `old`, and edits that drop callers' tests which expect the old bug."""
    pending = PendingEdits(library)
    pending.add(edits)
    for asset in list(pending.head):
        if asset.tests and asset != new and new in pending.head.with_dependencies([asset]):
            overruled = await writer.overrule(ctx.fork(asset.name), pending.head, asset, new, old)
            if overruled != asset:
                pending.add([pending.head.put(overruled, f"{old.name} was corrected")])
    return list(pending.net)
