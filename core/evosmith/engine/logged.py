"""Attempts from the user's logs. They are learned from as they are, and are never made again."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from attrs import evolve

from evosmith.engine import evaluation
from evosmith.spec.concurrency import together
from evosmith.spec.events import AttemptJudged
from evosmith.spec.values import Result, Task, Verdict

if TYPE_CHECKING:
    from evosmith.engine.learner_context import LearnerContext

USUAL_BATCH = 16


def next_batch(ctx: "LearnerContext") -> list[Task]:
    """The oldest that have been in no round: as many as the scheduler's `size`, if it has one."""
    size = getattr(ctx.config.scheduler, "size", None)
    due = [task for task in ctx.logged if task.key not in ctx.history.seen] if ctx.config.learners else []
    return due[: size if isinstance(size, int) else USUAL_BATCH]


async def results(ctx: "LearnerContext", tasks: Sequence[Task]) -> list[Result]:
    """The results for a round, which are recorded. One that its log does not score is put to `log_judge`."""
    engine = ctx._engine
    found = await together(_judged(ctx, engine.logged[task.key]) for task in tasks)
    for result in found:
        engine.store.add_result(ctx.seed, ctx.round, [ctx.stage], ctx.library.id, result)
        engine.announce(AttemptJudged(ctx.stage, result))
    engine.logged_in_round = {result.task.key: result for result in found}
    return found


def result_of(ctx: "LearnerContext", task: Task) -> Result:
    """What the round under way made of a logged attempt, or else what its log says."""
    return ctx._engine.logged_in_round.get(task.key) or ctx._engine.logged[task.key]


async def score(ctx: "LearnerContext", task: Task, answer: str | None) -> Verdict:
    """Without a reference, only the answer that the log has can be scored."""
    known = result_of(ctx, task)
    if answer == known.attempt.answer:
        return known.verdict
    if task.key not in ctx._engine.dataset.references:
        return Verdict.unscored("the log has no right answer to compare it with")
    return await evaluation.judge(ctx, ctx.config.judge, task, evolve(known.attempt, answer=answer, steps=()))


async def _judged(ctx: "LearnerContext", logged: Result) -> Result:
    verdict = logged.verdict
    if verdict.score is None and ctx.config.log_judge:
        verdict = await evaluation.judge(ctx, ctx.config.log_judge, logged.task, logged.attempt)
        if verdict.score is not None:  # The person's own words come first, as a learner may see only the start.
            verdict = evolve(verdict, critique=f"{logged.verdict.critique}\n{verdict.critique}".strip())
    shown = tuple(name for name in logged.attempt.shown if name in ctx.library)
    return Result(logged.task, evolve(logged.attempt, shown=shown), verdict)
