"""Judges that compare the answer with the task's reference."""

import re
import unicodedata
from decimal import Decimal

from attrs import field, frozen, validators

from evosmith import Attempt, Config, ConfigError, Context, Dataset, MaybeAsync, Task, Verdict

_NUMBER = re.compile(
    r"(?:(?<![\w)])[-+])?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?=\.\d))(?:\.\d+)?(?:[eE][-+]?\d{1,3}(?!\d))?"
)
_FLOAT_NOISE = Decimal("1e-12")
NO_REFERENCE = Verdict.unscored("the task has no reference answer")


class AgainstReference:
    """Each of these needs a reference for every task that it will see."""

    def agrees(self, answer: str, reference: str) -> bool:
        raise NotImplementedError

    def judge(self, ctx: Context, task: Task, attempt: Attempt, reference: str | None) -> MaybeAsync[Verdict]:
        if reference is None:
            return NO_REFERENCE
        if self.agrees(attempt.answer or "", reference):
            return Verdict(1)
        return Verdict(0, "The answer is not the expected one.")

    def check(self, config: Config, dataset: Dataset) -> None:
        tasks = self.tasks(config, dataset)
        if missing := [task.id for task in tasks if task.key not in dataset.references]:
            raise ConfigError(
                f"tasks: {len(missing)} of {len(tasks)} tasks have no reference answer (the first is {missing[0]}). "
                'Fill them in, name their column with tasks.columns.reference = "NAME", '
                'or score without them: grader = { use = "python", file = "check.py" }, or "mem2evolve.judge".'
            )

    def tasks(self, config: Config, dataset: Dataset) -> tuple[Task, ...]:
        learning = dataset.train + dataset.validation if self is config.judge and config.scheduler else ()
        return learning + (config.graded(dataset) if self is config.grader else ())


@frozen
class Match(AgainstReference):
    """Equal but for letter case and surrounding space. Numbers are compared as numbers."""

    def agrees(self, answer: str, reference: str) -> bool:
        given, expected = _fold(answer), _fold(reference)
        if _NUMBER.fullmatch(given) and _NUMBER.fullmatch(expected):
            return _close(_numbers(given)[0], _numbers(expected)[0], 0.0)
        return given == expected


@frozen
class Exact(AgainstReference):
    """Equal but for surrounding space."""

    def agrees(self, answer: str, reference: str) -> bool:
        return answer.strip() == reference.strip()


@frozen
class Numeric(AgainstReference):
    """The last number in the answer is within `tolerance` of the last number in the reference."""

    tolerance: float = field(default=0.0, validator=validators.ge(0))

    def agrees(self, answer: str, reference: str) -> bool:
        given, expected = _numbers(_fold(answer)), _numbers(_fold(reference))
        return bool(given and expected) and _close(given[-1], expected[-1], self.tolerance)

    def check(self, config: Config, dataset: Dataset) -> None:
        super().check(config, dataset)
        for task in self.tasks(config, dataset):
            if not _numbers(reference := dataset.references[task.key]):
                raise ConfigError(
                    f'numeric: the reference of {task.id}, {reference!r:.60}, holds no number. Use "match".'
                )


@frozen
class Contains(AgainstReference):
    """The reference is in the answer, whatever its case, and is not just part of a word or number."""

    def agrees(self, answer: str, reference: str) -> bool:
        expected = _fold(reference)
        before = r"(?<![a-z0-9])(?<!\d[.,])" if expected[:1].isalnum() else ""
        after = r"(?![a-z0-9]|[.,]\d)" if expected[-1:].isalnum() else ""
        return re.search(before + re.escape(expected) + after, _fold(answer)) is not None


@frozen
class Regex(AgainstReference):
    """Finds the answer with a regular expression.

    With `pattern`, its last match (or that match's first group) is taken from the answer and, where
    it matches there too, from the reference, and they are compared as `match` does. Without one,
    each reference is itself a pattern that the answer must contain.
    """

    pattern: str | None = field(default=None)

    @pattern.validator
    def _compiles(self, _: object, pattern: str | None) -> None:
        if problem := _regex_problem(pattern or ""):
            raise ValueError(f"pattern is not a regular expression: {problem}.")

    def agrees(self, answer: str, reference: str) -> bool:
        if self.pattern is None:
            return re.search(reference, answer.strip()) is not None
        given = _last(self.pattern, answer)
        return given is not None and Match().agrees(given, _last(self.pattern, reference) or reference)

    def check(self, config: Config, dataset: Dataset) -> None:
        super().check(config, dataset)
        for task in self.tasks(config, dataset) if self.pattern is None else ():
            if problem := _regex_problem(dataset.references[task.key]):
                raise ConfigError(f"regex: the reference of {task.id} is not a regular expression: {problem}.")


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().casefold().replace("\N{MINUS SIGN}", "-")


def _numbers(text: str) -> list[Decimal]:
    return [Decimal(number.replace(",", "")) for number in _NUMBER.findall(text.replace("-$", "-"))]


def _close(given: Decimal, expected: Decimal, tolerance: float) -> bool:
    """Whole numbers must be equal, however long. Others may differ by a float's rounding."""
    whole = given == given.to_integral_value() and expected == expected.to_integral_value()
    return abs(given - expected) <= Decimal(str(tolerance)) + (0 if whole else abs(expected) * _FLOAT_NOISE)


def _last(pattern: str, text: str) -> str | None:
    matches = list(re.finditer(pattern, text))
    return matches[-1][1 if matches[-1].re.groups else 0] if matches else None


def _regex_problem(pattern: str) -> str | None:
    try:
        re.compile(pattern)
    except re.error as error:
        return str(error)
    return None
