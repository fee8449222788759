"""A change to a tool that obeys no rule."""

from typing import ClassVar

from attrs import evolve, frozen

from evosmith import Context, Edit, Library
from evosmith_kit.tooling.tools import revised, tool_named
from evosmith_kit.tooling.writing import Writer


@frozen
class Rewriting:
    tool: str
    change: str


@frozen
class Rewrite:
    """Replaces a tool's code and tests with any others. It is the control for the operations that have a rule."""

    description: ClassVar = "Change a tool in any way."
    request: ClassVar = Rewriting

    writer: Writer = Writer()

    async def mutate(self, ctx: Context, library: Library, request: Rewriting) -> list[Edit]:
        old = tool_named(library, request.tool)
        order = f"Rewrite `{old.name}` in this way: {request.change}"
        new = revised(old, await self.writer.write(ctx, library, order, old.name, old.description, old))
        return [library.put(await self.writer.prove(ctx, library, evolve(new, tests=(), examples=()), request.change))]
