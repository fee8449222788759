"""Finds the best of several libraries, and stops paying for one as soon as it is losing."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from evosmith import LearnerContext, Library, Result, Task, together
from evosmith_kit import evaluate_with_retries

K = TypeVar("K")

STEP = 8
HEAD_START = 1.5  # Tasks, for the runner that is listed first. A smaller lead over it would be chance.
OUT_OF_REACH = 2


def total(results: Sequence[Result]) -> float:
    return sum(result.verdict.score or 0 for result in results)


async def totals(ctx: LearnerContext, runners: Mapping[K, Library], tasks: Sequence[Task]) -> dict[K, float]:
    results = await together(evaluate_with_retries(ctx, library, tasks) for library in runners.values())
    return dict(zip(runners, map(total, results), strict=True))


async def race(ctx: LearnerContext, runners: Mapping[K, Library], tasks: Sequence[Task]) -> K:
    """The winner on `tasks`, which are tried a few at a time. List first the runner that should win a tie."""
    scores = dict.fromkeys(runners, 0.0)
    scores[next(iter(runners))] = HEAD_START
    for start in range(0, len(tasks), STEP):
        if len(scores) == 1:
            break
        gained = await totals(ctx, {key: runners[key] for key in scores}, tasks[start : start + STEP])
        scores = {key: score + gained[key] for key, score in scores.items()}
        scores = {key: score for key, score in scores.items() if score >= max(scores.values()) - OUT_OF_REACH}
    return max(scores, key=lambda key: scores[key])
