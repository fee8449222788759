"""A history with no branches."""

from attrs import frozen

from evosmith import LearnerContext, Library


@frozen
class Latest:
    """Always builds on, and finally hands over, the library that was committed last."""

    def pick(self, ctx: LearnerContext) -> Library:
        return ctx.history.latest

    def best(self, ctx: LearnerContext) -> Library:
        return ctx.history.latest
