from attrs import frozen

from evosmith import Edit, LearnerContext, Library, Offer, hookimpl
from evosmith_kit import ToolWriter, identifier, tool_named


@frozen
class Inversion:
    """What the model fills in."""

    tool: str  # A field of this name can hold only the name of one of the library's tools.
    new_function_name: str


@frozen
class Invert:
    """Adds a tool that undoes another, with tests that it passes."""

    description = "Add a function that undoes one of the tools."
    request = Inversion

    writer: ToolWriter = ToolWriter()

    async def mutate(self, ctx: LearnerContext, library: Library, request: Inversion) -> list[Edit]:
        old = tool_named(library, request.tool)
        name = identifier(request.new_function_name, library)
        order = f"Write a function `{name}` that takes a result of {old.name}, and returns its input."
        draft = await self.writer.write(ctx, library, order, name, f"Undoes {old.name}.", old)
        return [library.put(await self.writer.test_and_repair(ctx, library, draft, f"It undoes {old.name}."))]


@hookimpl
def evosmith_mutators() -> Offer:
    return {"example": Invert}
