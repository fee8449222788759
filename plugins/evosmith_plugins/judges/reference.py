"""Judges that compare the answer's text with the reference."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction

from attrs import field, frozen

from evosmith import Config, ConfigError, Dataset, Task, Verdict
from evosmith_plugins.judges.base import AgainstReference
from evosmith_plugins.judges.choices import Choice, is_label
from evosmith_plugins.judges.data import close, equal, read_data, reference_data
from evosmith_plugins.judges.suggesting import code_kind, column_of_tests
from evosmith_plugins.judges.text import comparable, continues_word, fold, without_full_stop

_NUMBER = r"[-+]?(?:[1-9]\d{0,2}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d{1,3})?"


@frozen
class Match(AgainstReference):
    """Equal but for letter case, spacing, the style of quotes and dashes, and a closing full stop.

    Numbers are compared as numbers, unless the reference has a leading zero. Lists and objects are compared as data.
    A multiple-choice task is judged as by `choice`.
    """

    def verdict(self, task: Task, answer: str, reference: str) -> Verdict:
        if is_label(reference, task):
            return Choice().verdict(task, answer, reference)
        return super().verdict(task, answer, reference)

    def doubts(self, tasks: Sequence[Task], dataset: Dataset) -> Iterator[str]:
        """Any reference matches itself, so trying one would not show that it is not meant to be matched."""
        kind = code_kind(tasks, dataset)
        if kind is not None:
            yield (
                f"the references look like {'tests' if kind == 'tests' else 'SQL'} (that of {tasks[0].id} is "
                f"{dataset.references[tasks[0].key]!r:.60}), and match would pass only an answer with the same text. "
                f'To run them, set grader = "{kind}".'
            )
        elif column := column_of_tests(tasks):
            yield (
                f"{tasks[0].id} has tests in its column {column!r}, and match would pass only an answer with the "
                f'reference\'s text. To run them, set grader = "tests" and tasks.columns.reference = "{column}".'
            )

    def agrees(self, answer: str, reference: str) -> bool:
        if fold(answer) == fold(reference):
            return True
        data = reference_data(reference)
        if data is not None:
            return equal(read_data(answer), data)
        given, expected = comparable(answer), comparable(reference)
        if given == expected:
            return True
        if re.match(r"\+?0\d", expected):  # It is a code, such as the postcode 08001.
            return False
        return _same_number(without_full_stop(fold(answer)), without_full_stop(fold(reference)))


@frozen
class Exact(AgainstReference):
    """Equal but for surrounding space."""

    def agrees(self, answer: str, reference: str) -> bool:
        return answer.strip() == reference.strip()


@frozen
class Contains(AgainstReference):
    """The reference is in the answer, whatever its case, and is not just part of a word or number."""

    def agrees(self, answer: str, reference: str) -> bool:
        text, wanted = (fold(each).replace("\n", " ") for each in (answer, reference))
        wanted = without_full_stop(wanted)
        start = text.find(wanted)
        while start >= 0:
            end = start + len(wanted)
            if _starts_apart(text[max(start - 2, 0) : start], wanted) and _ends_apart(wanted, text[end : end + 2]):
                return True
            start = text.find(wanted, start + 1)
        return False


@frozen
class Regex(AgainstReference):
    """Finds the answer with a regular expression.

    With `pattern`, its last match (or that match's first group) is taken from the answer and, where
    it matches there too, from the reference, and they are compared as `match` does. Without one,
    each reference is itself a pattern that the answer must contain.
    """

    references_are_answers = False
    is_strict = False  # A pattern may be meant to pass all but a few answers.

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
        if self.pattern is not None:
            return
        for task in self.tasks(config, dataset):
            if problem := _regex_problem(dataset.references[task.key]):
                raise ConfigError(f"regex: the reference of {task.id} is not a regular expression: {problem}.")


def _same_number(given: str, expected: str) -> bool:
    """Two numbers, or two percentages."""
    if given.endswith("%") and expected.endswith("%"):
        given, expected = given[:-1].rstrip(), expected[:-1].rstrip()
    if not (re.fullmatch(_NUMBER, given) and re.fullmatch(_NUMBER, expected)):
        return False
    return close(Fraction(Decimal(given.replace(",", ""))), Fraction(Decimal(expected.replace(",", ""))))


def _starts_apart(before: str, wanted: str) -> bool:
    """Whether `wanted` starts a word or a number, after the two characters `before`."""
    if wanted[:1].isdigit():
        is_negated = before.endswith("-") and not continues_word(before[:-1])
        is_later_part = re.fullmatch(r"\d[.,:/]| ?\.", before) is not None
        if is_negated or is_later_part:
            return False
    is_negative = re.match(r"-\d", wanted) is not None
    return not ((continues_word(wanted[:1]) or is_negative) and continues_word(before[-1:]))


def _ends_apart(wanted: str, after: str) -> bool:
    if wanted[-1:].isdigit() and re.fullmatch(r"[.,:/]\d", after):
        return False
    return not (continues_word(wanted[-1:]) and continues_word(after[:1]))


def _last(pattern: str, text: str) -> str | None:
    matches = list(re.finditer(pattern, text))
    if not matches:
        return None
    return matches[-1][1] if matches[-1].re.groups else matches[-1][0]


def _regex_problem(pattern: str) -> str | None:
    try:
        re.compile(pattern)
    except re.error as error:
        return str(error)
    return None
