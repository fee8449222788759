"""Reads from a set's reference answers what form an answer has."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal
from functools import cached_property
from typing import Any, Literal

from attrs import frozen

Form = Literal["label", "labels", "number", "json", "text"]

LONGEST_LABEL = 80
LEAST_EVIDENCE = 8  # With fewer answers than this, what they have in common may be chance.

_NUMBER = re.compile(r"-?\d{1,15}(?:\.(\d{1,30}))?")
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "null"}


@frozen
class Forms:
    """What the answers of a set are like. One set may have answers of several forms.

    `labels` are the answers that recur, and `items` the entries that recur in answers that are lists. No number has
    more than `decimals` places, and each answer that is a JSON object fits `schema`.
    """

    labels: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    decimals: int | None = None
    schema: dict[str, Any] | None = None

    @classmethod
    def read(cls, answers: Sequence[str]) -> "Forms":
        data = [_data(answer) for answer in answers]
        plain = [answer for answer, value in zip(answers, data, strict=True) if value is None]
        numbers = [answer for answer in plain if _NUMBER.fullmatch(answer)]
        words = [answer for answer in plain if not _NUMBER.fullmatch(answer)]
        items = [item for value in data if _is_list_of_text(value) for item in set(value)]
        labels = _recurring(words)
        if len(numbers) >= LEAST_EVIDENCE and _novelty(numbers) <= 0.02 and 3 * len(set(numbers)) <= len(numbers):
            labels += sorted(set(numbers))  # They are classes or ratings, and not quantities.
        return cls(
            tuple(labels),
            tuple(_recurring(items)) if _novelty(items) <= 0.2 else (),
            _decimals(numbers),
            _object_schema([value for value in data if isinstance(value, dict)]),
        )

    def of(self, answer: str) -> Form:
        if answer in self._label_set:
            return "label"
        value = _data(answer)
        if self.items and _is_list_of_text(value):
            return "labels"
        if value is not None:
            return "json"
        return "number" if _NUMBER.fullmatch(answer) else "text"

    def labels_in(self, answer: str) -> list[str]:
        """The labels that an answer of the form `label` or `labels` gives."""
        return [answer] if answer in self._label_set else list(json.loads(answer))

    @cached_property
    def _label_set(self) -> frozenset[str]:
        return frozenset(self.labels)


def rounded(answer: str, decimals: int | None) -> str:
    """A number with no more than so many places. Any other answer stays as it is."""
    number = _NUMBER.fullmatch(answer.strip())
    if decimals is None or not number or len(number[1] or "") <= decimals:
        return answer
    return str(Decimal(number[0]).quantize(Decimal(10) ** -decimals, ROUND_HALF_UP))


def _data(answer: str) -> Any:
    """The JSON list or object that the answer is, if it is one."""
    try:
        return json.loads(answer) if answer.startswith(("[", "{")) else None
    except (ValueError, RecursionError):
        return None


def _is_list_of_text(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _novelty(values: Sequence[str]) -> float:
    """The chance that the next value is a new one: the share that occurs once (Good and Turing)."""
    return sum(count == 1 for count in Counter(values).values()) / len(values) if values else 1.0


def _recurring(values: Sequence[str]) -> list[str]:
    """The short values that recur. Where nearly all do, the rest are rare labels."""
    least = 1 if _novelty(values) <= 0.25 else 3
    return sorted(value for value, count in Counter(values).items() if count >= least and len(value) <= LONGEST_LABEL)


def _decimals(numbers: Sequence[str]) -> int | None:
    """The most places that any has, if several have that many: then they were rounded."""
    places = Counter(len(number.partition(".")[2].rstrip("0")) for number in numbers)
    most = max(places, default=0)
    return most if 0 < most <= 8 and places[most] >= 3 and len(numbers) >= LEAST_EVIDENCE else None


def _object_schema(objects: Sequence[dict[str, Any]]) -> dict[str, Any] | None:
    """None unless all have the same keys, each with plain values, or lists or objects of such."""
    if not objects or any(each.keys() != objects[0].keys() for each in objects):
        return None
    properties = {key: _schema([each[key] for each in objects]) for key in objects[0]}
    if None in properties.values():
        return None
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _schema(values: Sequence[Any]) -> dict[str, Any] | None:
    if values and all(type(value) in _JSON_TYPES for value in values):
        types = sorted({_JSON_TYPES[type(value)] for value in values})
        return {"type": types[0] if len(types) == 1 else types}
    if values and all(isinstance(value, list) for value in values):
        items = _schema([item for value in values for item in value])
        return {"type": "array", "items": items} if items else None
    return _object_schema(values) if all(isinstance(value, dict) for value in values) else None
