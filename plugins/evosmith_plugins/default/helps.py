"""The gate at the heart of the method: a change is kept only if it helps on other tasks."""

from collections.abc import Sequence
from math import sqrt

from attrs import field, frozen, validators

from evosmith import Bundle, Config, ConfigError, Context, Dataset, Decision, Library, Outage, Result, Task, together

Pair = tuple[Result, Result]
"""One task without the change, and with it."""

CLEAR = 2.0


def evidence(gains: Sequence[float]) -> float:
    """The net gain in standard deviations, were wins and losses equally likely: a sign test, for scores of 0 or 1."""
    spread = sqrt(sum(gain * gain for gain in gains))
    return sum(gains) / spread if spread else 0.0


@frozen
class Helps:
    """Compares the library with and without a bundle, on tasks that the bundle was not made from.

    It tries up to `max_tasks` of the tasks that the change would reach, `step` at a time, and stops
    once the outcome is clear. The bundle is kept if its `evidence` reaches `min_evidence`, or if
    nothing gets worse and the agent writes `min_saving` fewer tokens.
    """

    max_tasks: int = field(default=24, validator=validators.ge(1))
    step: int = field(default=8, validator=validators.ge(1))
    min_evidence: float = field(default=1.0, validator=validators.gt(0))
    min_saving: float = field(default=0.25, validator=[validators.gt(0), validators.le(1)])

    def check(self, config: Config, dataset: Dataset) -> None:
        if config.learners and not dataset.validation:
            raise ConfigError(
                "tasks.split: the validation split is empty, and the gate `helps` tries each proposal on it. "
                "Add tasks, or give it a share, as in split = { train = 0.4, validation = 0.2, test = 0.4 }."
            )

    async def review(self, ctx: Context, bundle: Bundle, candidate: Library) -> Decision:
        tasks = await self._tasks(ctx, bundle, candidate)
        if not tasks:
            return Decision(False, "it would be shown on no task but its own")
        pairs: list[Pair] = []
        for start in range(0, len(tasks), self.step):
            part = tasks[start : start + self.step]
            old, new = await together([ctx.evaluate(ctx.library, part), ctx.evaluate(candidate, part)])
            if all(result.attempt.fault for result in old) or all(result.attempt.fault for result in new):
                raise Outage(f"A proposal could not be tried: {old[0].attempt.fault or new[0].attempt.fault}")
            pairs += [pair for pair in zip(old, new, strict=True) if None not in (r.verdict.score for r in pair)]
            if self._settled(pairs):
                break
        return self._decide(pairs)

    async def _tasks(self, ctx: Context, bundle: Bundle, candidate: Library) -> list[Task]:
        """Validation tasks first. A task that would be shown the same either way tells nothing."""
        own, reached = set(bundle.tasks), list[Task]()
        without, with_it = ctx.fork("without"), ctx.fork("with", library=candidate)
        for task in (task for task in ctx.validation + ctx.train if task.key not in own):
            before = ctx.library.with_dependencies(await without.select(task.prompt))
            if before != candidate.with_dependencies(await with_it.select(task.prompt)):
                reached.append(task)
            if len(reached) == self.max_tasks:
                break
        return reached

    def _settled(self, pairs: Sequence[Pair]) -> bool:
        gains = _gains(pairs)
        hopeless = max(gains, default=0) <= 0 and sum(not old.verdict.passed for old, _ in pairs) >= self.step // 2
        return hopeless or evidence(gains) <= -1 or evidence(gains) >= max(CLEAR, self.min_evidence)

    def _decide(self, pairs: Sequence[Pair]) -> Decision:
        if not pairs:
            return Decision(False, "no trial of it could be scored")
        gains = _gains(pairs)
        fixed, broken = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
        tally = f"better on {fixed} and worse on {broken} of {len(pairs)} other tasks"
        if evidence(gains) >= self.min_evidence:
            return Decision(True, tally)
        solved = [pair for pair in pairs if all(result.verdict.passed for result in pair)]
        before, after = (sum(pair[side].attempt.usage.output_tokens for pair in solved) for side in (0, 1))
        if not broken and len(solved) >= 2 and before and (saving := 1 - after / before) >= self.min_saving:
            return Decision(True, f"{tally}, with {saving:.0%} fewer tokens written")
        return Decision(False, tally)


def _gains(pairs: Sequence[Pair]) -> list[float]:
    return [(new.verdict.score or 0) - (old.verdict.score or 0) for old, new in pairs]
