"""A change to a tool that obeys no rule."""

from typing import ClassVar

from attrs import evolve, frozen

from evosmith import Edit, LearnerContext, Library
from evosmith_kit import ToolWriter, tool_named
from evosmith_plugins.mutators.callers import changeable_tools, with_callers_overruled


@frozen
class Rewriting:
    tool: str
    change: str


@frozen
class Rewrite:
    """Replaces a tool's code and tests with any others. It is the control for the operations that have a rule."""

    description: ClassVar = "Change a tool in any way."
    request: ClassVar = Rewriting

    writer: ToolWriter = ToolWriter()

    def applies(self, ctx: LearnerContext, library: Library) -> bool:
        return bool(changeable_tools(ctx, library))

    async def mutate(self, ctx: LearnerContext, library: Library, request: Rewriting) -> list[Edit]:
        old = tool_named(library, request.tool)
        order = f"Rewrite `{old.name}` in this way: {request.change}"
        new = await self.writer.rewrite(ctx, library, old, order)
        new = await self.writer.test_and_repair(ctx, library, evolve(new, tests=(), examples=()), request.change)
        return await with_callers_overruled(ctx, self.writer, library, [library.put(new)], new, old)
