"""One tool as two."""

from typing import ClassVar

from attrs import frozen

from evosmith import Asset, Edit, LearnerContext, Library, Mistake
from evosmith_kit import ToolWriter, first_failure, identifier, tool_named
from evosmith_plugins.mutators.callers import changeable_tools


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
    rule: ClassVar = "Together the two must do all that the old tool did. It is removed, and its callers move to them."
    request: ClassVar = Parts

    writer: ToolWriter = ToolWriter()

    def applies(self, ctx: LearnerContext, library: Library) -> bool:
        return bool(changeable_tools(ctx, library))

    async def mutate(self, ctx: LearnerContext, library: Library, request: Parts) -> list[Edit]:
        old = await self.writer.with_passing_tests(ctx, library, tool_named(library, request.tool))
        first = await self._part(ctx, library, old, request.first_function_name, request.first_purpose)
        known = Library.of([*library, first])
        second = await self._part(ctx, known, old, request.second_function_name, request.second_purpose)
        known = Library.of([*known, second])

        order = f"Rewrite `{old.name}` so that it only calls {first.name} and {second.name}. Do not define them again."
        rebuilt = await self.writer.rewrite(ctx, known, old, order, first, second)

        def rule(tool: Asset) -> None:
            if not {first.name, second.name} <= set(tool.uses):
                raise Mistake(f"{old.name} was not rebuilt from both {first.name} and {second.name}")

        rebuilt = await self.writer.obeying(ctx, known, rebuilt, rule, order)
        if problem := await first_failure(ctx, known, rebuilt):
            raise Mistake(f"{first.name} and {second.name} do not cover {old.name}: {problem}")

        change = f"{old.name} no longer exists. Call {first.name} and {second.name}, as here:"
        change += f"\n```python\n{rebuilt.code}\n```"
        return [
            library.put(first),
            library.put(second),
            library.remove(old.name, f"split into {first.name} and {second.name}"),
            *await self.writer.migrate_callers(ctx, library, old, [first, second], change),
        ]

    async def _part(self, ctx: LearnerContext, library: Library, old: Asset, wish: str, purpose: str) -> Asset:
        name = identifier(wish, library)

        def rule(part: Asset) -> None:
            if old.name in part.uses:
                raise Mistake(f"{name} calls {old.name}, which it is to replace")

        order = f"Write a function `{name}` that does only this part of {old.name}, without calling it: {purpose}"
        part = await self.writer.write(ctx, library, order, name, purpose, old)
        return await self.writer.test_and_repair(ctx, library, part, purpose, rule)
