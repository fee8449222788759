"""The three tests that a bundle has to pass, cheapest first."""

from collections.abc import Sequence
from statistics import fmean
from typing import ClassVar

from attrs import field, frozen, validators

from evosmith import Bundle, Config, Dataset, Decision, LearnerContext, Library, Result, Task
from evosmith_kit import clip, error_lines, first_broken_call, first_failure, paired_trial, require_validation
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
        summary = trial.summary("tasks that it came from")
        if gain > 0 or (solved and gain == 0):
            return Decision(True, summary)
        worst = min((new for _, new in trial.pairs), key=lambda result: result.verdict.score or 0)
        return Decision(False, f"{summary}. {_what_happened(worst)}")


def _what_happened(result: Result) -> str:
    """Lets the next reflection tell a wrong change from one that the agent never saw, or did not follow."""
    attempt = result.attempt
    told = (
        f"On {result.task.id} the agent was shown {', '.join(attempt.shown) or 'nothing'}, "
        f"called {', '.join(attempt.called) or 'no tool'}, and answered {clip(attempt.answer or 'nothing', 100)}"
    )
    errors = error_lines(attempt)
    return f"{told}. Its last error was {errors[-1]}" if errors else told


@frozen
class Regression:
    """The mean score on up to `max_tasks` validation tasks falls by no more than `tolerance`.

    A bundle that brings two conflicting skills together is tried on `widen` times as many.
    """

    needs_tasks: ClassVar = True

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
