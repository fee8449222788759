from attrs import frozen

from evosmith import LearnerContext, Library, Offer, hookimpl, mean_score
from evosmith_kit import evaluate_with_retries


@frozen
class BestOnValidation:
    """Builds on the latest library, and hands over whichever scores best on the validation tasks."""

    def pick(self, ctx: LearnerContext) -> Library:
        return ctx.history.latest

    async def best(self, ctx: LearnerContext) -> Library:
        libraries = ctx.history.libraries
        scores = {}
        for key, library in libraries.items():
            scores[key] = mean_score(await evaluate_with_retries(ctx, library, ctx.validation)) or 0
        return libraries[max(scores, key=lambda key: scores[key])]


@hookimpl
def evosmith_lineages() -> Offer:
    return {"example": BestOnValidation}
