"""A new tool."""

from typing import ClassVar

from attrs import frozen

from evosmith import Asset, Context, Edit, Library, Mistake
from evosmith_plugins.programs import identifier, renamed
from evosmith_plugins.tooling.tools import behaviour, tools_in
from evosmith_plugins.tooling.writing import Writer


@frozen
class NewTool:
    function_name: str
    purpose: str


@frozen
class Create:
    """Writes a tool, with tests that it passes. It must not be one that the library has under another name."""

    description: ClassVar = "Write a new tool."
    request: ClassVar = NewTool

    writer: Writer = Writer()

    async def mutate(self, ctx: Context, library: Library, request: NewTool) -> list[Edit]:
        name = identifier(request.function_name, library)

        def rule(tool: Asset) -> None:
            for other in tools_in(library):
                if behaviour(renamed(tool, other.name)) == behaviour(other):
                    raise Mistake(f"unchanged: {other.name} already is this tool")

        order = f"Write a Python function `{name}`. Its purpose: {request.purpose}"
        tool = await self.writer.write(ctx, library, order, name, request.purpose)
        return [library.put(await self.writer.prove(ctx, library, tool, request.purpose, rule))]
