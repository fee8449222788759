from attrs import frozen

from evosmith import LearnerContext, Offer, hookimpl


@frozen
class OnePage:
    """All the library's text as one page."""

    def files(self, ctx: LearnerContext, name: str, measured: str) -> dict[str, bytes]:
        return {"NOTES.md": "\n\n".join([f"# {name}", measured, *(asset.text for asset in ctx.library)]).encode()}


@hookimpl
def evosmith_exporters() -> Offer:
    return {"example": OnePage}
