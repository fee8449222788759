"""Keeps a change only if it helps on tasks that it was not made from."""

from collections.abc import Sequence
from math import sqrt

from attrs import field, frozen, validators

from evosmith import Bundle, Config, Dataset, Decision, LearnerContext, Library, Task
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

    async def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> Decision:
        tasks = await self._tasks(ctx, bundle, candidate)
        if not tasks:
            return Decision(False, "it would change what the agent is shown on no task but its own")
        trial = Trial()
        for start in range(0, len(tasks), self.step):
            trial = await paired_trial(ctx, candidate, tasks[start : start + self.step], earlier=trial)
            if self._is_clear(trial):
                break
        return self._decide(trial)

    async def _tasks(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> list[Task]:
        """Validation tasks first. A task that would be shown the same either way tells nothing."""
        others = [task for task in ctx.validation + ctx.train if task.key not in bundle.tasks]
        without, with_it = ctx.fork("without"), ctx.fork("with", library=candidate)
        reached = []
        for task in others:
            before = ctx.library.with_dependencies(await without.select(task.query))
            if before != candidate.with_dependencies(await with_it.select(task.query)):
                reached.append(task)
            if len(reached) == self.max_tasks:
                break
        return reached

    def _is_clear(self, trial: Trial) -> bool:
        chances = sum(not old.verdict.passed for old, _ in trial.pairs)
        never_helps = max(trial.gains, default=0) <= 0 and chances >= self.step // 2
        strength = evidence(trial.gains)
        return never_helps or strength <= -1 or strength >= max(CLEAR, self.min_evidence)

    def _decide(self, trial: Trial) -> Decision:
        outcome = trial.summary("other tasks")
        if evidence(trial.gains) >= self.min_evidence:
            return Decision(True, outcome)
        saving = _token_saving(trial)
        if saving >= self.min_saving and min(trial.gains) >= 0:
            return Decision(True, f"{outcome}, with {saving:.0%} fewer tokens written")
        return Decision(False, outcome)


def _token_saving(trial: Trial) -> float:
    """The share of output tokens saved on the tasks that both sides solved. One task is too few to tell."""
    solved = [(old, new) for old, new in trial.pairs if old.verdict.passed and new.verdict.passed]
    before = sum(old.attempt.usage.output_tokens for old, _ in solved)
    after = sum(new.attempt.usage.output_tokens for _, new in solved)
    return 1 - after / before if len(solved) >= 2 and before else 0.0
