from attrs import evolve, frozen

from evosmith import Edit, LearnerContext, Library, Offer, hookimpl


@frozen
class Caution:
    tool: str  # A field of this name is held to the library's tools.
    warning: str


@frozen
class Warn:
    """Adds a note to what the agent reads about a tool."""

    description = "Add a warning to a tool's description."
    request = Caution

    def mutate(self, ctx: LearnerContext, library: Library, request: Caution) -> list[Edit]:
        tool = library[request.tool]
        return [library.put(evolve(tool, text=f"{tool.text} Note: {request.warning}"))]


@hookimpl
def evosmith_mutators() -> Offer:
    return {"example": Warn}
