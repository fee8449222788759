from attrs import frozen

from evosmith import LearnerContext, Offer, Task, hookimpl


@frozen
class ShortestFirst:
    """Each training task once, from the shortest."""

    size: int = 4

    def next(self, ctx: LearnerContext) -> list[Task]:
        start = ctx.notes.get("shortest_first", 0)
        ctx.notes["shortest_first"] = start + self.size
        return sorted(ctx.train, key=lambda task: len(task.prompt))[start : start + self.size]


@hookimpl
def evosmith_schedulers() -> Offer:
    return {"example": ShortestFirst}
