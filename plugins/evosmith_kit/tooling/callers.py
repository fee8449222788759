"""When a tool changes, whatever calls it changes in the same bundle: tools, skills, experts and examples."""

import re
from collections.abc import Sequence

from attrs import evolve

from evosmith import Asset, Context, Edit, Library, Mistake
from evosmith_kit.dialogue import ask_code, ask_text, clip, render, room
from evosmith_kit.tooling.tools import make_tool, mentions, revised
from evosmith_kit.tooling.writing import Writer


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


async def migrations(
    ctx: Context, writer: Writer, library: Library, old: Asset, successors: Sequence[Asset], change: str
) -> list[Edit]:
    """Edits that move the callers of `old` to its `successors`. `change` tells the model what is new."""
    known = Library.of([*library, *successors])
    edits = []
    for caller in callers(library, old.name):
        try:
            moved = await migrated(ctx.fork(caller.name), writer, known, caller, old, successors, change)
        except Mistake as mistake:
            raise Mistake(f"it breaks its caller {caller.name}, which could not be migrated: {mistake}") from None
        if moved != caller:
            edits.append(library.put(moved, f"{old.name} changed"))
    return edits


async def migrated(
    ctx: Context, writer: Writer, known: Library, caller: Asset, old: Asset, successors: Sequence[Asset], change: str
) -> Asset:
    async def rewrite(code: str) -> str:
        if not mentions(code, old.name):
            return code
        return await ask_code(
            ctx, render(writer.migrate_prompt, change=change, code=clip(code, 2 * room(ctx)), text="")
        )

    names = [tool.name for tool in successors]
    examples = tuple([evolve(example, code=await rewrite(example.code)) for example in caller.examples])
    uses = tuple(dict.fromkeys([*(name for name in caller.uses if name != old.name), *names]))
    moved = evolve(caller, examples=examples, uses=tuple(name for name in uses if name != caller.name))
    if caller.name in names:
        return evolve(caller, examples=examples)
    if caller.code:
        code = make_tool(await rewrite(caller.code), known, caller.name, caller.description)
        shown = [name for name in moved.uses if any(mentions(example.code, name) for example in examples)]
        return evolve(revised(moved, code), uses=tuple(sorted({*code.uses, *shown})))
    if mentions(caller.text, old.name):
        prompt = render(writer.migrate_prompt, change=change, code="", text=clip(caller.text, 2 * room(ctx)))
        moved = evolve(moved, text=await ask_text(ctx, "instructions", prompt))
    if old.name not in names and mentions(moved.text, old.name):
        raise Mistake(f"it still names {old.name}")
    return moved
