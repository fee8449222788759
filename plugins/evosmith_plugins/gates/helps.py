"""Keeps a change only if it helps on tasks that it was not made from, or mends its source and harms nothing."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, sqrt
from typing import ClassVar

from attrs import field, frozen, validators

from evosmith import Bundle, Config, Dataset, Decision, LearnerContext, Library, Task
from evosmith_kit import Trial, evaluate_with_retries, paired_trial, require_validation

CLEAR = 2.0
MOST_SCANNED = 1000
LEAST_SAVINGS = 3  # Tasks on which the agent must write less. Fewer would be chance too often.
EXAMPLE_ENDING = 100  # Characters. A long task is cut in the middle when it becomes an example.


def evidence(gains: Sequence[float]) -> float:
    """The net gain in standard deviations, were wins and losses equally likely: a sign test, for scores of 0 or 1."""
    spread = sqrt(sum(gain * gain for gain in gains))
    return sum(gains) / spread if spread else 0.0


@frozen
class Helps:
    """Compares the library with and without a bundle, on tasks that the bundle was not made from.

    It tries up to `max_tasks` of the tasks that the change would reach, `step` at a time, and stops once the outcome
    is clear. The bundle is kept if its `evidence` reaches `min_evidence`. If no task gets worse, it is also kept if the
    agent writes `min_saving` fewer tokens, or if it mends the failures that it came from, in `retrials` fresh tries.
    """

    needs_tasks: ClassVar = True

    max_tasks: int = field(default=24, validator=validators.ge(1))
    step: int = field(default=8, validator=validators.ge(1))
    min_evidence: float = field(default=1.6, validator=validators.gt(0))
    min_saving: float = field(default=0.25, validator=[validators.gt(0), validators.le(1)])
    retrials: int = field(default=4, validator=validators.ge(0))

    def check(self, config: Config, dataset: Dataset) -> None:
        require_validation(config, dataset, "the gate `helps` tries each proposal on it")

    async def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> Decision:
        tasks = await self._tasks(ctx, bundle, candidate)
        if not tasks:
            return Decision(False, "it would change what the agent is shown on no task but its own")
        trial = Trial()
        # A large gain shows in half a step, and attempts that fail are the costly ones.
        ends = [ceil(self.step / 2), *range(self.step, len(tasks) + self.step, self.step)]
        for start, end in pairwise([0, *ends]):
            trial = await paired_trial(ctx, candidate, tasks[start:end], earlier=trial)
            if evidence(trial.gains) >= max(CLEAR, self.min_evidence) or (end >= self.step and self._is_lost(trial)):
                break
        outcome = trial.summary("other tasks")
        # Two tasks can never give enough evidence, and a small set may have no more.
        wins_both = len(tasks) == sum(gain > 0 for gain in trial.gains) == 2
        if evidence(trial.gains) >= self.min_evidence or wins_both:
            return Decision(True, outcome)
        if min(trial.gains) < 0:
            return Decision(False, outcome)
        if (saving := _token_saving(trial)) >= self.min_saving:
            return Decision(True, f"{outcome}, with {saving:.0%} fewer tokens written")
        return await self._by_its_sources(ctx, bundle, candidate, tasks, trial)

    async def _tasks(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> list[Task]:
        """Validation tasks first. A task that would be shown the same either way tells nothing."""
        own = set(bundle.tasks)
        others = [task for task in ctx.validation + ctx.train if task.key not in own]
        without, with_it = ctx.fork("without"), ctx.fork("with", library=candidate)
        reached = []
        for task in others[: max(MOST_SCANNED, self.max_tasks)]:
            before = ctx.library.with_dependencies(await without.select(task.query))
            if before != candidate.with_dependencies(await with_it.select(task.query)):
                reached.append(task)
            if len(reached) == self.max_tasks:
                break
        return reached

    def _is_lost(self, trial: Trial) -> bool:
        strength = evidence(trial.gains)
        never_helps = max(trial.gains, default=0) <= 0 and _failures(trial) >= self.step // 2
        is_level = len(trial.pairs) >= 2 * self.step and min(trial.gains) < 0 and strength < self.min_evidence / 2
        return strength <= -1 or never_helps or is_level

    async def _by_its_sources(
        self, ctx: LearnerContext, bundle: Bundle, candidate: Library, tasks: list[Task], trial: Trial
    ) -> Decision:
        """A rare failure may be on no other task. Then the proof is that its own is mended, time after time."""
        refusal = Decision(False, trial.summary("other tasks"))
        has_code = any(edit.asset.code for edit in bundle.edits if edit.asset)
        if not self.retrials or (has_code and _failures(trial) and max(trial.gains) <= 0):
            return refusal  # Code is chosen for passing its own tasks, so that proves little.
        before = await evaluate_with_retries(ctx, ctx.library, self._sources(ctx, bundle))
        failed = [result.task for result in before if result.verdict.score is not None and not result.verdict.passed]
        if not failed:
            return refusal
        first = await paired_trial(ctx, candidate, failed)
        mended = [old.task for (old, _), gain in zip(first.pairs, first.gains, strict=True) if gain > 0]
        own = f"it mends {len(mended)} of the {len(failed)} failures that it was made from"
        if 2 * len(mended) < len(failed):
            return Decision(False, f"{refusal.reason}, and {own}")
        again, retried = Trial(), mended[: self.retrials]
        for sample in range(ceil(self.retrials / len(retried))):
            again = await paired_trial(ctx, candidate, retried, earlier=again, sample=sample + 1)
        if evidence(again.gains) < min(self.min_evidence, sqrt(len(again.gains))):
            return Decision(False, f"{refusal.reason}; {own}, but was {again.summary('fresh tries at those')}")
        if untried := tasks[len(trial.pairs) + trial.unscored :]:
            trial = await paired_trial(ctx, candidate, untried, earlier=trial)
        return Decision(min(trial.gains) >= 0, f"{trial.summary('other tasks')}, and {own}")

    def _sources(self, ctx: LearnerContext, bundle: Bundle) -> list[Task]:
        """The first of the tasks that the bundle was made from. One that it shows as an example is no test of it."""
        examples = [example for edit in bundle.edits if edit.asset for example in edit.asset.examples]
        shown = {example.prompt[-EXAMPLE_ENDING:] for example in examples}
        by_key = {task.key: task for task in ctx.train}
        sources = [by_key[key] for key in bundle.tasks[: self.step] if key in by_key]
        return [task for task in sources if not any(task.transcript.endswith(ending) for ending in shown)]


def _failures(trial: Trial) -> int:
    return sum(not old.verdict.passed for old, _ in trial.pairs)


def _token_saving(trial: Trial) -> float:
    """The share of output tokens saved on the tasks that both sides solved. It must not rest on a few long replies."""
    solved = [(old, new) for old, new in trial.pairs if old.verdict.passed and new.verdict.passed]
    written = [(old.attempt.usage.output_tokens, new.attempt.usage.output_tokens) for old, new in solved]
    shorter, longer = sum(after < before for before, after in written), sum(after > before for before, after in written)
    if shorter < LEAST_SAVINGS or 10 * longer > shorter:
        return 0.0
    return 1 - sum(after for _, after in written) / sum(before for before, _ in written)
