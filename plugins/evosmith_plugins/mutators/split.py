"""One tool as two."""

from typing import ClassVar

from attrs import frozen

from evosmith import Asset, Context, Edit, Library, Mistake
from evosmith_kit.programs import identifier
from evosmith_kit.tooling.callers import migrations
from evosmith_kit.tooling.checks import failure
from evosmith_kit.tooling.tools import revised, tool_named
from evosmith_kit.tooling.writing import Writer


@frozen
class Parts:
    tool: str
    first_function_name: str
    first_purpose: str
    second_function_name: str
    second_purpose: str


@frozen
class Split:
    """Replaces a tool with two, and migrates its callers.

    The two must cover it: the old tool, rebuilt from them, has to pass its old tests.
    """

    description: ClassVar = "Replace a tool that does two jobs with two tools."
    request: ClassVar = Parts

    writer: Writer = Writer()

    async def mutate(self, ctx: Context, library: Library, request: Parts) -> list[Edit]:
        old = await self.writer.pinned_down(ctx, library, tool_named(library, request.tool))
        first = await self._part(ctx, library, old, request.first_function_name, request.first_purpose)
        known = Library.of([*library, first])
        second = await self._part(ctx, known, old, request.second_function_name, request.second_purpose)
        known = Library.of([*known, second])

        order = f"Rewrite `{old.name}` so that it only calls {first.name} and {second.name}. Do not define them again."
        glue = revised(old, await self.writer.write(ctx, known, order, old.name, "", old, first, second))
        if not {first.name, second.name} <= set(glue.uses):
            raise Mistake(f"{old.name} was not rebuilt from both {first.name} and {second.name}")
        if problem := await failure(ctx, known, glue):
            raise Mistake(f"{first.name} and {second.name} do not cover {old.name}: {problem}")

        change = (
            f"{old.name} no longer exists. Call {first.name} and {second.name}, as here:\n```python\n{glue.code}\n```"
        )
        return [
            library.put(first),
            library.put(second),
            library.remove(old.name, f"split into {first.name} and {second.name}"),
            *await migrations(ctx, self.writer, library, old, [first, second], change),
        ]

    async def _part(self, ctx: Context, library: Library, old: Asset, wish: str, purpose: str) -> Asset:
        name = identifier(wish, library)

        def rule(part: Asset) -> None:
            if old.name in part.uses:
                raise Mistake(f"{name} calls {old.name}, which it is to replace")

        order = f"Write a function `{name}` that does only this part of {old.name}, without calling it: {purpose}"
        part = await self.writer.write(ctx, library, order, name, purpose, old)
        return await self.writer.prove(ctx, library, part, purpose, rule)
