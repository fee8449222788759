"""The judge of JSON answers, which scores them field by field."""

from collections.abc import Iterator
from statistics import fmean
from typing import Any

from attrs import field, frozen, validators

from evosmith import Config, ConfigError, Dataset, Task, Verdict, nearest
from evosmith_plugins.judges.base import AgainstReference
from evosmith_plugins.judges.data import Unordered, equal, kind_of, read_data, reference_data

MOST_TOLD = 12


@frozen
class Mark:
    """One field's score, and what is wrong with it. That never holds the reference's value."""

    path: str
    score: float
    problem: str = ""


@frozen
class Fields(AgainstReference):
    """The share of the fields of a JSON answer that are right. The critique says what is wrong with each other one.

    A field that is missing, or that the reference lacks, is wrong. A list is one field, which earns the share of its
    items that are right. `sets` names the lists whose order and repeats do not count, as in `["tags", "order.items"]`,
    or is true for all. Numbers may differ by `tolerance`.
    """

    sets: bool | tuple[str, ...] = False
    tolerance: float = field(default=0.0, validator=validators.ge(0))

    def verdict(self, task: Task, answer: str, reference: str) -> Verdict:
        expected = reference_data(reference)
        if expected is None:
            return Verdict.unscored("the reference is not a JSON object or list")
        given = read_data(answer)
        if given is None:
            given = read_data(_bracketed(answer, "{}" if isinstance(expected, dict) else "[]"))
        if kind_of(given) != kind_of(expected):
            return Verdict(0, f"The answer is not {kind_of(expected)} in JSON.")
        marks = list(self._marks(given, expected, ""))
        wrong = [mark for mark in marks if mark.score < 1]
        if not wrong:
            return Verdict(1)
        told = [f"{mark.path or 'The list'}: {mark.problem}." for mark in wrong[:MOST_TOLD]]
        if len(wrong) > MOST_TOLD:
            told.append(f"{len(wrong) - MOST_TOLD} more fields are wrong.")
        return Verdict(fmean(mark.score for mark in marks), " ".join(told))

    def check(self, config: Config, dataset: Dataset) -> None:
        super().check(config, dataset)
        tasks, lists = self.tasks(config, dataset), set[str]()
        for task in tasks:
            data = reference_data(dataset.references[task.key])
            if data is None:
                raise ConfigError(
                    f"json: the reference of {task.id}, {dataset.references[task.key]!r:.60}, is not a JSON object "
                    'or list. Mend it, or use "match".'
                )
            lists.update(_lists_in(data, ""))
        if isinstance(self.sets, bool) or not tasks:
            return
        for name in self.sets:
            if name not in lists:
                hint = nearest(name, lists - {""}) if lists - {""} else "For every list, set sets = true."
                raise ConfigError(f"json: sets names {name!r}, which is a list in no reference. {hint}")

    def _marks(self, given: Any, expected: Any, path: str) -> Iterator[Mark]:
        if isinstance(given, dict) and isinstance(expected, dict) and (given or expected):
            for key in expected | given:
                inner = _joined(path, key)
                if key not in expected:
                    yield Mark(f"{inner:.80}", 0, "there should be no such field")
                elif key not in given:
                    yield from _all_wrong(expected[key], inner, "it is missing")
                else:
                    yield from self._marks(given[key], expected[key], inner)
        elif isinstance(given, list) and isinstance(expected, list):
            yield self._list(given, expected, path)
        elif equal(given, expected, self.tolerance):
            yield Mark(path, 1)
        elif kind_of(given) != kind_of(expected) and expected is not None:
            yield from _all_wrong(expected, path, f"it should be {kind_of(expected)}, and is {kind_of(given)}")
        else:
            yield Mark(path, 0, "its value is wrong")

    def _list(self, given: list[Any], expected: list[Any], path: str) -> Mark:
        is_named = self.sets if isinstance(self.sets, bool) else path in self.sets
        if is_named or isinstance(expected, Unordered):
            return self._set(self._distinct(given), self._distinct(expected), path)
        if isinstance(given, Unordered) and len(given) > 1:
            return Mark(path, 0, "it should be a list, and is a set")
        if not given and not expected:
            return Mark(path, 1)
        items = [list(self._marks(item, wanted, path)) for item, wanted in zip(given, expected, strict=False)]
        score = sum(fmean(mark.score for mark in marks) for marks in items) / max(len(given), len(expected))
        if score == 1:
            return Mark(path, 1)
        if len(given) == len(expected) and self._set(given, expected, path).score == 1:
            return Mark(path, score, "its items are right, but in the wrong order")
        problems = []
        if len(given) != len(expected):
            problems.append(f"it has too {'many' if len(given) > len(expected) else 'few'} items")
        for number, marks in enumerate(items, 1):
            problems += [_in_item(number, mark, path) for mark in marks if mark.score < 1]
        return Mark(path, score, "; ".join(problems[:MOST_TOLD]))

    def _set(self, given: list[Any], expected: list[Any], path: str) -> Mark:
        """Items are paired, the most alike first. The score is over the pairs and the items that are left."""
        extra, missing = dict(enumerate(given, 1)), dict(enumerate(expected))
        problems, scores = [], []
        for score, number, place, marks in self._pairs(given, expected, path):
            if number in extra and place in missing:
                del extra[number], missing[place]
                scores.append(score)
                problems += [_in_item(number, mark, path) for mark in marks if mark.score < 1]
        if missing:
            problems.insert(0, f"it lacks {len(missing)} of the expected items")
        problems += [f"{item!r:.60} does not belong" for item in extra.values()]
        scores += [0] * (len(extra) + len(missing))
        return Mark(path, fmean(scores) if scores else 1, "; ".join(problems[:MOST_TOLD]))

    def _pairs(self, given: list[Any], expected: list[Any], path: str) -> list[tuple[float, int, int, list[Mark]]]:
        pairs = []
        for number, item in enumerate(given, 1):
            for place, wanted in enumerate(expected):
                marks = list(self._marks(item, wanted, path))
                if score := fmean(mark.score for mark in marks):
                    pairs.append((score, number, place, marks))
        return sorted(pairs, key=lambda pair: -pair[0])

    def _distinct(self, items: list[Any]) -> list[Any]:
        kept: list[Any] = []
        for item in items:
            if not any(equal(item, earlier) for earlier in kept):
                kept.append(item)
        return kept


def _all_wrong(expected: Any, path: str, problem: str) -> Iterator[Mark]:
    """Leaving out an object costs as much as getting each of its fields wrong."""
    if isinstance(expected, dict) and expected:
        for key, inner in expected.items():
            yield from _all_wrong(inner, _joined(path, key), "it is missing")
    else:
        yield Mark(path, 0, problem)


def _in_item(number: int, mark: Mark, path: str) -> str:
    inner = mark.path.removeprefix(path).lstrip(".")
    return f"{inner} of item {number}: {mark.problem}" if inner else f"item {number}: {mark.problem}"


def _joined(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _lists_in(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _lists_in(inner, _joined(path, key))
    elif isinstance(value, list):
        yield path
        for item in value:
            yield from _lists_in(item, path)


def _bracketed(text: str, brackets: str) -> str:
    """From the first opening bracket to the last closing one: JSON with a sentence before or after it."""
    return text[max(text.find(brackets[0]), 0) : text.rfind(brackets[1]) + 1]
