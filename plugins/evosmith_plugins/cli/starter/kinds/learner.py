from collections.abc import Sequence

from attrs import frozen

from evosmith import Asset, Bundle, LearnerContext, Library, Offer, Result, hookimpl


@frozen
class Reflect:
    """Asks for a lesson after each failure."""

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        found = list(bundles)
        for result in (result for result in results if not result.verdict.passed):
            task, answer = result.task, result.attempt.answer
            reply = await ctx.ask(f"Task: {task.prompt}\nWrong answer: {answer}\nIn one sentence, what is the lesson?")
            lesson = Asset("lesson", f"lesson-{task.key[:6]}", text=reply.text, cue=task.prompt)
            found.append(Bundle((library.put(lesson),), "It follows a failure.", (task.key,)))
        return found


@hookimpl
def evosmith_learners() -> Offer:
    return {"example": Reflect}
