"""Tries a run's judges on a few of its own tasks, before any model is paid.

A reference must pass, where it is an answer, and an empty or nonsense answer must fail. Only a built-in judge is
known to be meant that way, so only its failure refuses the run. Any other judge's is a warning.
"""

import asyncio
import copy
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from inspect import iscoroutinefunction
from typing import Any

from attrs import define, evolve, field, frozen

from evosmith.config.schema import Config
from evosmith.config.setup import Setup
from evosmith.engine.engine import Engine
from evosmith.engine.learner_context import LearnerContext
from evosmith.spec.concurrency import without_blocking
from evosmith.spec.errors import ConfigError, Outage
from evosmith.spec.library import Library
from evosmith.spec.traits import traits
from evosmith.spec.values import Attempt, Dataset, Reply, Request, Task, Verdict
from evosmith.store.writing import Store

log = logging.getLogger("evosmith")

NONSENSE = "qzxvjkwp"
SAMPLE = 5
SAMPLE_FOR_OTHERS = 2  # A judge that is not ours may be slow, or cost money.
MOST_SECONDS = 20.0

_REFERENCE = "the reference"
_ADVICE_ON_PASSING = {
    "tests": "Give tests that call the answer's code, and take any solution out of them",
    "regex": "Give a pattern that only a right answer has",
}


@define
class Findings:
    """Each of `errors` would make the scores wrong. Each of `warnings` may. `notes` say what was tried."""

    errors: list[str] = field(factory=list)
    warnings: list[str] = field(factory=list)
    notes: list[str] = field(factory=list)


async def require_sound_judges(setups: Sequence[Setup], dataset: Dataset) -> None:
    """Raises `ConfigError` where a built-in judge is certainly wrong on these tasks, and logs any other doubt."""
    found = await try_judges(setups, dataset)
    if found.errors:
        raise ConfigError(found.errors[0])
    for warning in found.warnings:
        log.warning("%s", warning)


async def try_judges(setups: Sequence[Setup], dataset: Dataset) -> Findings:
    """The components must have been started. A judge that several setups share is tried once."""
    found, tried = Findings(), set[int]()
    for setup in setups:
        for key, judge in (("grader", setup.config.grader), ("judge", setup.config.judge)):
            tasks = _tasks_of(judge, setup.config, dataset)
            if tasks and id(judge) not in tried:
                tried.add(id(judge))
                await _Trial(setup, dataset, key, judge, found).run(tasks)
    return found


def needed_for_trial(config: Config) -> list[object]:
    """The components that a trial may use."""
    return [config.grader, config.judge, config.sandbox, *config.toolkits]


class _CannotTry(BaseException):
    """Not an `Exception`, so that a judge's own `except` does not take it for a wrong answer."""


@frozen
class _NoModel:
    context_tokens: int = 100_000

    async def complete(self, request: Request) -> Reply:
        raise _CannotTry("it asks a model")


@frozen
class _Trial:
    """`key` is where the config has `judge`."""

    setup: Setup
    dataset: Dataset
    key: str
    judge: Any
    found: Findings

    @property
    def name(self) -> str:
        return self.setup.builder.registry.name_of(self.judge)

    @property
    def is_strict(self) -> bool:
        """The `python` judge is built in, but its rules are the user's."""
        return _is_built_in(self.judge) and getattr(self.judge, "is_strict", False)

    async def run(self, tasks: list[Task]) -> None:
        if _is_built_in(self.judge) and hasattr(self.judge, "doubts"):
            self.found.warnings += [f"{self.key}: {doubt}" for doubt in self.judge.doubts(tasks, self.dataset)]
        size = SAMPLE if self.is_strict else SAMPLE_FOR_OTHERS
        sample = tasks[:: max(len(tasks) // size, 1)][:size]
        try:
            verdicts = await self._verdicts(self._safe_to_try(), sample)
        except (_CannotTry, Outage) as reason:
            self._skip(str(reason))
        except TimeoutError:
            self._skip(f"it took over {MOST_SECONDS:g} seconds")
        else:
            self._report(sample, verdicts)

    def _safe_to_try(self) -> Any:
        """The judge, or a copy of one that may keep state."""
        if not traits(self.judge).can_be_tried:
            raise _CannotTry("it asks not to be")
        if _is_built_in(self.judge):
            return self.judge
        if any(hasattr(part, "complete") for part in _attributes(self.judge)):
            raise _CannotTry("it has a model of its own")
        try:
            return copy.deepcopy(self.judge)
        except Exception:
            raise _CannotTry("it cannot be copied, and a trial could change it") from None

    async def _verdicts(self, judge: Any, sample: list[Task]) -> dict[tuple[str, str], Verdict]:
        """By a task's key and what was tried."""
        verdicts = {}
        with self._context() as ctx:
            async with asyncio.timeout(MOST_SECONDS):
                for task in sample:
                    for what, answer in self._answers(task).items():
                        verdicts[task.key, what] = await self._verdict(judge, ctx, task, answer)
        return verdicts

    @contextmanager
    def _context(self) -> Iterator[LearnerContext | None]:
        """One that reaches no model, and whose journal is thrown away."""
        if _is_built_in(self.judge) and not iscoroutinefunction(self.judge.judge):
            yield None  # It only compares text, in far less time than it takes to open a store.
            return
        setup = evolve(self.setup, config=evolve(self.setup.config, model=_NoModel(), models={}))
        with Store(None) as scratch:
            engine = Engine(setup, self.dataset, scratch, announce=lambda event: None)
            yield LearnerContext(engine, 0, Library(), {}, role="judge")

    async def _verdict(self, judge: Any, ctx: LearnerContext | None, task: Task, answer: str) -> Verdict:
        reference = self.dataset.references.get(task.key)
        try:
            verdict = await without_blocking(judge.judge, ctx, task, Attempt(task.key, answer), reference)
        except Outage:
            raise
        except Exception as error:
            return Verdict.unscored(f"{type(error).__name__}: {error}")
        if not isinstance(verdict, Verdict):
            return Verdict.unscored(f"it returned {verdict!r:.60}")
        if verdict.outage:
            raise Outage(verdict.critique)
        return verdict

    def _answers(self, task: Task) -> dict[str, str]:
        reference = self.dataset.references.get(task.key)
        answers = {"an empty answer": "", f"the nonsense answer {NONSENSE!r}": NONSENSE}
        if reference is not None and traits(self.judge).references_are_answers:
            answers = {what: answer for what, answer in answers.items() if answer != reference.strip()}
            answers[_REFERENCE] = reference
        return answers

    def _report(self, sample: list[Task], verdicts: dict[tuple[str, str], Verdict]) -> None:
        """One message for each kind of fault, with the first task that shows it."""
        ids = {task.key: task.id for task in sample}
        faults: dict[str, tuple[str, str, Verdict]] = {}
        for (key, what), verdict in verdicts.items():
            if verdict.score is None:
                faults.setdefault("unscored", (key, what, verdict))
            elif verdict.passed != (what == _REFERENCE):
                faults.setdefault("passes" if verdict.passed else "fails", (key, what, verdict))
        for fault, (key, what, verdict) in faults.items():
            if what == _REFERENCE:
                what = f"its own reference, {self.dataset.references[key]!r:.60}"
            message = f"{self.key}: {self.name} was tried on task {ids[key]} with {what}, {self._told(fault, verdict)}"
            # Attempts that are unscored are reported as such. So that is an error only if all would be.
            is_error = fault != "unscored" or all(each.score is None for each in verdicts.values())
            if self.is_strict and is_error:
                self.found.errors.append(message)
            else:
                self.found.warnings.append(message)
        if not faults:
            tried = "each reference passes, and " if any(what == _REFERENCE for _, what in verdicts) else ""
            self.found.notes.append(
                f"The {self.key}, {self.name}, was tried on {len(sample)} of the tasks: {tried}nonsense fails."
            )

    def _told(self, fault: str, verdict: Verdict) -> str:
        """What happened, and the fix."""
        critique = f" ({verdict.critique.splitlines()[-1].rstrip('.'):.300})" if verdict.critique.strip() else ""
        if fault == "passes":
            advice = _ADVICE_ON_PASSING.get(self.name, "Unless that is meant, make it refuse such an answer")
            return f"and passed it, so wrong answers would score. {advice}."
        if fault == "unscored":
            advice = "Make it score a malformed answer 0"
            if self.is_strict:
                advice = "Mend that, or list the task in tasks.skip"
            return f"and gave no score{critique}. Such attempts would be left out of the score. {advice}."
        advice = "Mend the reference, or choose another grader"
        if not self.is_strict:
            advice = "Mend it or the reference. If references are not answers, give it references_are_answers = false"
        return f"and scored it {verdict.score:g}{critique}, so right answers may fail. {advice}."

    def _skip(self, reason: str) -> None:
        self.found.notes.append(f"The {self.key}, {self.name}, was not tried on the tasks: {reason.rstrip('.')}.")


def _tasks_of(judge: object, config: Config, dataset: Dataset) -> list[Task]:
    """The tasks that `judge` will score. A judge that is not ours and guides learning is shown no test task."""
    learning = dataset.train + dataset.validation if judge is config.judge and config.scheduler else ()
    if judge is not config.grader or (learning and not _is_built_in(judge)):
        return list(learning)
    return list({task.key: task for task in learning + config.graded(dataset)}.values())


def _is_built_in(judge: object) -> bool:
    """A user's subclass of a built-in judge is not."""
    return type(judge).__module__.startswith("evosmith_plugins.")


def _attributes(value: object) -> list[object]:
    names = [*getattr(value, "__dict__", ()), *getattr(type(value), "__slots__", ())]
    return [getattr(value, name, None) for name in names]
