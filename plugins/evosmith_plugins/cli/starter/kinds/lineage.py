from attrs import frozen

from evosmith import LearnerContext, Library, Offer, hookimpl, mean_score


@frozen
class BestOnValidation:
    """Builds on the latest library, and hands over whichever scores best on the validation tasks."""

    def pick(self, ctx: LearnerContext) -> Library:
        return ctx.history.latest

    async def best(self, ctx: LearnerContext) -> Library:
        libraries = ctx.history.libraries
        scores = {key: mean_score(await ctx.evaluate(each, ctx.validation)) for key, each in libraries.items()}
        return libraries[max(scores, key=lambda key: scores[key] or 0)]


@hookimpl
def evosmith_lineages() -> Offer:
    return {"example": BestOnValidation}
