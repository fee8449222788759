"""Tries a candidate library beside its parent."""

from collections.abc import Sequence

from attrs import frozen

from evosmith import LearnerContext, Library, Outage, Result, Task, together


@frozen
class Trial:
    """Each of `pairs` holds one task's results without a change, and with it. Trials add up with `+`."""

    pairs: tuple[tuple[Result, Result], ...] = ()

    def __add__(self, other: "Trial") -> "Trial":
        return Trial(self.pairs + other.pairs)

    @property
    def gains(self) -> list[float]:
        """For each task, the score with the change less the score without it."""
        return [(new.verdict.score or 0) - (old.verdict.score or 0) for old, new in self.pairs]

    def summary(self, tasks: str = "tasks") -> str:
        """A reason for a `Decision`, such as "better on 3 and worse on 1 of 8 tasks"."""
        if not self.pairs:
            return "no trial of it could be scored"
        better, worse = sum(gain > 0 for gain in self.gains), sum(gain < 0 for gain in self.gains)
        return f"better on {better} and worse on {worse} of {len(self.pairs)} {tasks}"


async def paired_trial(ctx: LearnerContext, candidate: Library, tasks: Sequence[Task]) -> Trial:
    """The tasks that were scored on both sides. An outage must not decide a proposal, so it stops the run."""
    old, new = await together([ctx.evaluate(ctx.library, tasks), ctx.evaluate(candidate, tasks)])
    if all(result.attempt.fault for result in old) or all(result.attempt.fault for result in new):
        raise Outage(f"A proposal could not be tried: {old[0].attempt.fault or new[0].attempt.fault}")
    return Trial(tuple(pair for pair in zip(old, new, strict=True) if None not in (r.verdict.score for r in pair)))
