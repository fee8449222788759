"""The three tests that a bundle has to pass, cheapest first."""

from collections.abc import Sequence
from statistics import fmean

from attrs import field, frozen, validators

from evosmith import Bundle, Config, Dataset, Decision, LearnerContext, Library, Task
from evosmith_kit import first_broken_call, first_failure, paired_trial, require_validation
from evosmith_plugins.methods.skillsmith.ecology import EcologyState


@frozen
class Unit:
    """Every tool in the bundle has tests or examples, and passes them."""

    async def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> Decision:
        tools = [edit.asset for edit in bundle.edits if edit.asset and edit.asset.code]
        for tool in tools:
            if not (tool.tests or tool.examples):
                return Decision(False, f"{tool.name} has no tests")
            if problem := await first_failure(ctx, candidate, tool):
                return Decision(False, f"{tool.name} fails a test: {problem}")
        return Decision(True, "no test of its tools fails" if tools else "it has no tool to test")


@frozen
class Integration:
    """Every caller still works, and the agent does no worse on up to `max_tasks` of the bundle's own tasks.

    If it failed all of those, it has to do better.
    """

    max_tasks: int = field(default=8, validator=validators.ge(1))

    async def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> Decision:
        if problem := await first_broken_call(ctx, ctx.library, candidate, bundle.edits):
            return Decision(False, problem)
        tasks = [task for task in ctx.train if task.key in bundle.tasks][: self.max_tasks]
        if not tasks:
            return Decision(True, "it breaks no caller")
        trial = await paired_trial(ctx, candidate, tasks)
        gain = sum(trial.gains)
        solved = any(old.verdict.passed for old, _ in trial.pairs)
        return Decision(gain > 0 or (solved and gain == 0), trial.summary("tasks that it came from"))


@frozen
class Regression:
    """The mean score on up to `max_tasks` validation tasks falls by no more than `tolerance`.

    A bundle that brings two conflicting skills together is tried on `widen` times as many.
    """

    max_tasks: int = field(default=16, validator=validators.ge(1))
    tolerance: float = field(default=0.0, validator=validators.ge(0))
    widen: int = field(default=3, validator=validators.ge(1))

    def check(self, config: Config, dataset: Dataset) -> None:
        require_validation(config, dataset, "the gate `skillsmith.regression` tries each proposal on it")

    async def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> Decision:
        ecology = EcologyState.of(ctx)
        known = ecology.conflicts(list(ctx.library))
        risky = any(pair not in known for pair in ecology.conflicts(list(candidate)))
        trial = await paired_trial(
            ctx, candidate, _sample(ctx.validation, self.max_tasks * (self.widen if risky else 1))
        )
        return Decision(bool(trial.pairs) and fmean(trial.gains) >= -self.tolerance, trial.summary("validation tasks"))


def _sample(tasks: Sequence[Task], count: int) -> list[Task]:
    """The same tasks every time, so that the parent's attempts are paid for once."""
    return sorted(tasks, key=lambda task: task.key)[:count]
