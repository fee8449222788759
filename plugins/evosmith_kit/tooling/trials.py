"""Tries a candidate library beside its parent."""

from collections.abc import Sequence

from evosmith import Config, ConfigError, Context, Dataset, Library, Outage, Result, Task, together

Pair = tuple[Result, Result]
"""One task without the change, and with it."""


def require_validation(config: Config, dataset: Dataset, because: str) -> None:
    if config.learners and not dataset.validation:
        raise ConfigError(
            f"tasks.split: the validation split is empty, and {because}. "
            "Add tasks, or give it a share, as in split = { train = 0.4, validation = 0.2, test = 0.4 }."
        )


async def paired(ctx: Context, candidate: Library, tasks: Sequence[Task]) -> list[Pair]:
    """The tasks that were scored on both sides. An outage must not decide a proposal, so it stops the run."""
    old, new = await together([ctx.evaluate(ctx.library, tasks), ctx.evaluate(candidate, tasks)])
    if all(result.attempt.fault for result in old) or all(result.attempt.fault for result in new):
        raise Outage(f"A proposal could not be tried: {old[0].attempt.fault or new[0].attempt.fault}")
    return [pair for pair in zip(old, new, strict=True) if None not in (r.verdict.score for r in pair)]


def gains(pairs: Sequence[Pair]) -> list[float]:
    return [(new.verdict.score or 0) - (old.verdict.score or 0) for old, new in pairs]


def tally(pairs: Sequence[Pair], what: str) -> str:
    if not pairs:
        return "no trial of it could be scored"
    found = gains(pairs)
    return f"better on {sum(g > 0 for g in found)} and worse on {sum(g < 0 for g in found)} of {len(pairs)} {what}"
