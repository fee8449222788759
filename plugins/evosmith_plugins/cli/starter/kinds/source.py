from attrs import frozen

from evosmith import Asset, LearnerContext, Offer, hookimpl


@frozen
class Advice:
    """Lines that the agent reads on every task."""

    lines: tuple[str, ...] = ("Check the form in which the answer is wanted.",)

    def assets(self, ctx: LearnerContext) -> list[Asset]:
        return [Asset("lesson", f"advice-{n}", text=line, pinned=True) for n, line in enumerate(self.lines, 1)]


@hookimpl
def evosmith_sources() -> Offer:
    return {"example": Advice}
