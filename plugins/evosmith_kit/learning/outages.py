"""Scores on which a decision can rest. An outage is retried, and if it lasts, the run stops where it can resume."""

from collections.abc import Sequence

from evosmith import LearnerContext, Library, Outage, Result, Task, Verdict

RETRIES = 2


async def evaluate_with_retries(
    ctx: LearnerContext, library: Library, tasks: Sequence[Task], sample: int = 0
) -> list[Result]:
    """`ctx.evaluate`, with no outage among the results. Raises `Outage` if one lasts, which stops the run resumably.

    A result may still be unscored for a lasting reason, such as a task that has no reference answer.
    """
    results = await ctx.evaluate(library, tasks, sample)
    for _ in range(RETRIES):
        due = [index for index, result in enumerate(results) if result.verdict.outage]
        # A provider that failed every attempt has been retried for long enough by its client.
        if not due or all(result.attempt.fault for result in results):
            break
        retried = await ctx.evaluate(library, [tasks[index] for index in due], sample)
        for index, result in zip(due, retried, strict=True):
            results[index] = result
    for result in results:
        _stop_on_outage(result.task, result.verdict)
    return results


async def score_with_retries(ctx: LearnerContext, task: Task, answer: str | None) -> Verdict:
    """`ctx.score`, retried after an outage. Raises `Outage` if that lasts, which stops the run resumably."""
    for _ in range(1 + RETRIES):
        verdict = await ctx.score(task, answer)
        if not verdict.outage:
            break
    _stop_on_outage(task, verdict)
    return verdict


def _stop_on_outage(task: Task, verdict: Verdict) -> None:
    if verdict.outage:
        raise Outage(f"Learning needs a score for {task.id}, and met an outage: {verdict.critique}")
