"""Keeps apart the tools that were drafted at the same time."""

from collections.abc import Sequence

from attrs import evolve

from evosmith import Asset, Bundle, Library
from evosmith_kit import identifier, rename_tool


def with_distinct_names(library: Library, drafts: Sequence[Bundle]) -> list[Bundle]:
    """The model may have given two families' tools one name. Each draft only adds or replaces tools."""
    taken: set[str] = set()
    distinct = []
    for draft in drafts:
        tools = [edit.asset for edit in draft.edits if edit.asset]
        for old in [tool.name for tool in tools if tool.name in taken]:
            new = identifier(old, taken | {asset.name for asset in [*library, *tools]})
            tools = [_renamed(tool, old, new) for tool in tools]
        taken.update(tool.name for tool in tools)
        distinct.append(evolve(draft, edits=tuple(map(library.put, tools))))
    return distinct


def _renamed(tool: Asset, old: str, new: str) -> Asset:
    """`tool`, with the function `old` called `new`, whether it is that function or calls it."""
    if tool.name == old:
        return rename_tool(tool, new)
    if old not in tool.uses:
        return tool
    code = rename_tool(Asset("tool", old, code=tool.code), new).code
    return evolve(tool, code=code, uses=tuple(new if name == old else name for name in tool.uses))
