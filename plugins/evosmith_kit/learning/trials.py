"""Tries a candidate library beside its parent, on the same tasks."""

from collections.abc import Sequence

from attrs import frozen

from evosmith import LearnerContext, Library, Outage, Result, Task, together
from evosmith_kit.learning.outages import evaluate_with_retries


@frozen
class Trial:
    """Each of `pairs` holds one task's results without a change, and with it. `unscored` tasks were left out."""

    pairs: tuple[tuple[Result, Result], ...] = ()
    unscored: int = 0

    @property
    def gains(self) -> list[float]:
        """For each pair, the score with the change less the score without it."""
        return [(new.verdict.score or 0) - (old.verdict.score or 0) for old, new in self.pairs]

    def summary(self, tasks: str = "tasks") -> str:
        """A reason for a `Decision`, such as "better on 3 and worse on 1 of 8 tasks"."""
        better = sum(gain > 0 for gain in self.gains)
        worse = sum(gain < 0 for gain in self.gains)
        left_out = f" ({self.unscored} more could not be scored)" if self.unscored else ""
        return f"better on {better} and worse on {worse} of {len(self.pairs)} {tasks}{left_out}"


async def paired_trial(
    ctx: LearnerContext, candidate: Library, tasks: Sequence[Task], earlier: Trial | None = None, sample: int = 0
) -> Trial:
    """Runs `tasks` with `ctx.library` and with `candidate`, and adds them to the `earlier` trial, if there is one.

    An outage must not decide a proposal. If one lasts, or no task can be scored, this raises `Outage`, which stops
    the run resumably. A `sample` other than 0 makes fresh attempts, drawn at random.
    """
    earlier = earlier or Trial()
    libraries = ctx.library, candidate
    without, with_it = await together(evaluate_with_retries(ctx, each, tasks, sample) for each in libraries)
    pairs = list(earlier.pairs)
    causes = []
    for old, new in zip(without, with_it, strict=True):
        if old.verdict.score is None:
            causes.append(old.verdict.critique)
        elif new.verdict.score is None:
            causes.append(new.verdict.critique)
        else:
            pairs.append((old, new))
    if causes and not pairs:
        raise Outage(f"A proposal could not be tried, as none of its trial's tasks could be scored: {causes[0]}")
    return Trial(tuple(pairs), earlier.unscored + len(causes))
