"""Keeps a change only if it helps on tasks that it was not made from."""

from collections.abc import Sequence
from math import sqrt

from attrs import field, frozen, validators

from evosmith import Bundle, Config, Context, Dataset, Decision, Library, Task
from evosmith_kit import Trial, paired_trial, require_validation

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
        require_validation(config, dataset, "the gate `helps` tries each proposal on it")

    async def review(self, ctx: Context, bundle: Bundle, candidate: Library) -> Decision:
        tasks = await self._tasks(ctx, bundle, candidate)
        if not tasks:
            return Decision(False, "it would be shown on no task but its own")
        trial = Trial()
        for start in range(0, len(tasks), self.step):
            trial += await paired_trial(ctx, candidate, tasks[start : start + self.step])
            if self._settled(trial):
                break
        return self._decide(trial)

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

    def _settled(self, trial: Trial) -> bool:
        found = trial.gains
        hopeless = (
            max(found, default=0) <= 0 and sum(not old.verdict.passed for old, _ in trial.pairs) >= self.step // 2
        )
        return hopeless or evidence(found) <= -1 or evidence(found) >= max(CLEAR, self.min_evidence)

    def _decide(self, trial: Trial) -> Decision:
        found, outcome = trial.gains, trial.summary("other tasks")
        if evidence(found) >= self.min_evidence:
            return Decision(True, outcome)
        solved = [pair for pair in trial.pairs if all(result.verdict.passed for result in pair)]
        before, after = (sum(pair[side].attempt.usage.output_tokens for pair in solved) for side in (0, 1))
        if len(solved) >= 2 and min(found) >= 0 and before and (saving := 1 - after / before) >= self.min_saving:
            return Decision(True, f"{outcome}, with {saving:.0%} fewer tokens written")
        return Decision(False, outcome)
