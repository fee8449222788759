"""The judge of answers that end in a number, a time or a date."""

import re

from attrs import field, frozen, validators

from evosmith import Config, ConfigError, Dataset, Task, Verdict
from evosmith_plugins.judges.base import AgainstReference
from evosmith_plugins.judges.data import close
from evosmith_plugins.judges.quantities import Date, Mention, Number, Quantity, Time, has_number, mentions
from evosmith_plugins.judges.text import comparable
from evosmith_plugins.judges.units import MAGNITUDES

# What may stand between the parts of one answer, such as "3 to 5", "x = 2, y = 3", 5'10" or "2 cats and 3 dogs".
_CONNECTIVE = r"[-+*/,;&]|\b(?:to|and|or|at|by|in|out of|r|remainder)\b"
_JOINS = rf"(?i)[ ()]*(?:(?:[a-z]+ ?)?(?:{_CONNECTIVE})|[±'\"年月日時时点分])?[ ()]*(?:[a-z] ?= ?)?"
_OPERATORS = ("+", "*", "/")
_REMARK = r"\((?=[^()]*[^\W\d_]{3})[^()]*\)"


@frozen
class Numeric(AgainstReference):
    """The last number in the answer is within `tolerance` of the last number in the reference.

    A fraction, a percentage, a time or a date is one number. Where both have a common unit, it must be the same.
    A reference of several parts, such as `2 h 30 min` or `(3, 4)`, needs them all.
    """

    tolerance: float = field(default=0.0, validator=validators.ge(0))

    def verdict(self, task: Task, answer: str, reference: str) -> Verdict:
        # Where the task counts in millions, "4 million" may be how the answer 4 is said.
        for word in MAGNITUDES:
            if word in answer and word in task.prompt and self.agrees(answer.replace(word, ""), reference):
                return Verdict(1)
        return super().verdict(task, answer, reference)

    def agrees(self, answer: str, reference: str) -> bool:
        given, expected = _stated(answer), _stated(reference)
        if not given or not expected:
            return False
        if comparable(answer) == comparable(reference):
            return True
        if not all(re.fullmatch(_JOINS, mention.gap) for mention in expected[1:]):
            expected = expected[-1:]  # It is a worked solution.
        before, last = given[: -len(expected)], given[-len(expected) :]
        if len(last) < len(expected) or (before and self._belong_together(before[-1], last[0])):
            return False
        if [_operator(mention) for mention in last[1:]] != [_operator(mention) for mention in expected[1:]]:
            return False
        return all(self._same(a.quantity, b.quantity) for a, b in zip(last, expected, strict=True))

    def check(self, config: Config, dataset: Dataset) -> None:
        super().check(config, dataset)
        for task in self.tasks(config, dataset):
            if not has_number(reference := dataset.references[task.key]):
                raise ConfigError(
                    f'numeric: the reference of {task.id}, {reference!r:.60}, holds no number. Use "match".'
                )

    def _belong_together(self, first: Mention, second: Mention) -> bool:
        """Whether `second` alone is not the answer, as in `3 + 4`, `3 or 4` and `2 h 30 min`."""
        a, b, gap = first.quantity, second.quantity, second.gap.strip(" ,").lower()
        if gap == "or":
            return not self._same(a, b)
        if second.gap.strip(" ").lower() in ("", "and") and isinstance(a, Number) and isinstance(b, Number):
            return bool(a.units and b.units)
        return gap in _OPERATORS

    def _same(self, given: Quantity, expected: Quantity) -> bool:
        match given, expected:
            case Number(), Number():
                return self._same_number(given, expected)
            case Time(), Time():
                one_lacks_half = bool(given.half) != bool(expected.half)
                same_as_written = one_lacks_half and given.parts == expected.parts
                return same_as_written or given.on_24_hour_clock == expected.on_24_hour_clock
            case (Time() as time, Number(hour)) | (Number(hour), Time() as time):
                return not any(time.parts[1:]) and hour in (time.parts[0], time.on_24_hour_clock[0])
            case Date(), Date():
                return _same_date(given, expected)
            case Date(year), Number(value):
                return value == year != 0
        return given == expected

    def _same_number(self, given: Number, expected: Number) -> bool:
        if given.units and expected.units and not given.units & expected.units:
            return False
        readings = [given.value]
        if given.is_percentage and not expected.units:
            readings.append(given.value / 100)
        if expected.is_percentage and not given.units:
            readings.append(given.value * 100)
        return any(close(reading, expected.value, self.tolerance) for reading in readings)


def _stated(text: str) -> list[Mention]:
    """The quantities outside remarks in brackets, such as "(to 2 places)", if there are any."""
    return mentions(re.sub(_REMARK, " ", text)) or mentions(text)


def _operator(mention: Mention) -> str:
    gap = mention.gap.strip(" ()")
    return gap if gap in _OPERATORS else ""


def _same_date(given: Date, expected: Date) -> bool:
    if expected.year and given.year != expected.year:
        return False
    if given.is_ambiguous != expected.is_ambiguous:  # Nothing tells which order was meant.
        return {given.month, given.day} == {expected.month, expected.day}
    return (given.month, given.day) == (expected.month, expected.day)
