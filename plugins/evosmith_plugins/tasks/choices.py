"""Multiple choice: a row's choices under their labels, and which of them its answer names."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from string import ascii_uppercase
from typing import Any, Literal, get_args

from evosmith import ConfigError
from evosmith_plugins.tasks.cells import as_text, unpacked
from evosmith_plugins.tasks.columns import plain, setting

log = logging.getLogger("evosmith")

Choices = dict[str, str]
"""Each choice's text, by the label that the prompt gives it."""

Naming = Literal["label", "text", "index_from_0", "index_from_1"]
"""How a file's answers name a choice."""

_ONE_OF_A_SERIES = re.compile(r"(?:(option|choice|answer|ending|alternative|sol|opt|op)_?)?([a-j]|\d)")
_WAYS = {"label": "labels", "text": "texts", "index_from_0": "positions from 0", "index_from_1": "positions from 1"}


def series(header: Iterable[str]) -> list[str]:
    """Columns that hold a choice each, such as `A` to `D`, or `option1` and `option2`."""
    stems: dict[str, dict[str, str]] = defaultdict(dict)
    for column in header:
        match = _ONE_OF_A_SERIES.fullmatch(plain(column))
        if match and (match[1] or match[2].isalpha()):
            stems[match[1]][match[2]] = column
    for columns in stems.values():
        for order in ("abcdefghij", "0123456789", "123456789"):
            if len(columns) > 1 and columns.keys() == set(order[: len(columns)]):
                return [columns[mark] for mark in sorted(columns)]
    return []


def read_choices(row: Mapping[str, Any], columns: Sequence[str]) -> Choices:
    """The choices in a series of columns, or in one column of lists or objects."""
    if len(columns) == 1:
        pairs = _labelled(unpacked(row.get(columns[0])))
    else:
        pairs = _lettered([row.get(column) for column in columns])
    choices = {as_text(label): as_text(text) for label, text in pairs if as_text(text)}
    return choices if len(choices) > 1 else {}


def _labelled(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict) and isinstance(texts := unpacked(value.get("text")), list):
        labels = unpacked(value.get("label"))
        if isinstance(labels, list) and len(labels) == len(texts):
            return list(zip(labels, texts, strict=True))
        return _lettered(texts)
    if isinstance(value, dict):
        return list(value.items()) if all(re.fullmatch(r"[A-Za-z]|\d+", str(key)) for key in value) else []
    if not isinstance(value, list):
        return []
    if all(isinstance(item, dict) and "text" in item for item in value):
        if all("label" in item for item in value):
            return [(item["label"], item["text"]) for item in value]
        return _lettered([item["text"] for item in value])
    return _lettered(value)


def _lettered(texts: Sequence[Any]) -> list[tuple[Any, Any]]:
    """Letters that the texts already start with are not shown twice."""
    pairs = [(_letters(index), as_text(text)) for index, text in enumerate(texts)]
    marks = [re.match(rf"\(?{label}\s*(?:\)|[.:]\s)\s*(?=\S)", text, re.IGNORECASE) for label, text in pairs]
    if all(marks):
        return [(label, text[mark.end() :]) for (label, text), mark in zip(pairs, marks, strict=True) if mark]
    return list(pairs)


def _letters(index: int) -> str:
    """A to Z, then AA, AB and so on."""
    rounds, letter = divmod(index, 26)
    return (_letters(rounds - 1) if rounds else "") + ascii_uppercase[letter]


def listing(choices: Choices) -> str:
    """The choices as a prompt shows them."""
    lines = "\n".join(f"{label}. {text}" for label, text in choices.items())
    kind = "number" if all(map(str.isdigit, choices)) else "letter"
    return f"{lines}\n\nAnswer with the {kind} of the right choice."


def are_listed_in(question: str, choices: Choices) -> bool:
    """Whether the question already shows each choice after its label."""
    return all(
        text in question and re.search(rf"\b{re.escape(label)}\W{{1,4}}{re.escape(text)}", question, re.IGNORECASE)
        for label, text in choices.items()
    )


def label_of(answer: str, choices: Choices, naming: Naming) -> str | None:
    """The label of the choice that `answer` names in this way, if there is one."""
    if naming == "label":
        wanted = re.sub(r"^(?:option|choice)[ _]?", "", answer.casefold())
        for label, text in choices.items():
            rest = wanted.removeprefix("(").removeprefix(label.casefold())
            if rest != wanted.removeprefix("(") and rest.lstrip(").: ") in ("", text.casefold()):
                return label
        return None
    if naming == "text":
        exact = [label for label, text in choices.items() if text == answer]
        close = [label for label, text in choices.items() if text.casefold() == answer.casefold()]
        return next(iter(exact + close), None)
    if not (number := re.fullmatch(r"(\d{1,4})(?:\.0+)?", answer)):
        return None
    index = int(number[1]) - (1 if naming == "index_from_1" else 0)
    if index < 0:
        return None
    if all(map(str.isupper, choices)):  # An empty choice was left out, and those after it kept their letters.
        return _letters(index) if _letters(index) in choices else None
    return list(choices)[index] if index < len(choices) else None


def names_a_choice(answer: str, choices: Choices) -> bool:
    return any(label_of(answer, choices, naming) for naming in get_args(Naming))


def right_labels(answered: Sequence[tuple[str, str, Choices]], naming: Naming | None) -> list[str]:
    """The label that each answer names. An item is a row's place, its answer and its choices."""
    ways = (naming,) if naming else get_args(Naming)
    readings = {way: [label_of(answer, choices, way) for _, answer, choices in answered] for way in ways}
    whole = [way for way in ways if all(readings[way])]
    if whole:
        _raise_doubts(whole, readings)
        return [str(label) for label in readings[whole[0]]]
    best = max(ways, key=lambda way: sum(map(bool, readings[way])))
    labels = []
    for (where, answer, choices), label in zip(answered, readings[best], strict=True):
        if not label and not naming and best in ("label", "text"):  # A file that was typed may mix the two.
            label = label_of(answer, choices, "label") or label_of(answer, choices, "text")
        if not label:
            raise ConfigError(
                f"{where}: the answers are read as the choices' {_WAYS[best]}, and {answer!r:.60} is none of this "
                "row's. Mend it, or remove the row."
            )
        labels.append(label)
    return labels


def _raise_doubts(ways: list[Naming], readings: Mapping[Naming, list[str | None]]) -> None:
    """Refuses or warns where the answers can be read in several ways that disagree."""
    first = ways[0]
    others = [way for way in ways if readings[way] != readings[first]]
    if others and first == "text":
        raise ConfigError(
            f"tasks: the answers could be the choices' texts, or their {_WAYS[others[0]]}. "
            f"Say which: {setting('choice_by', 'text')} or {setting('choice_by', others[0])}"
        )
    if others and first == "index_from_0":
        log.warning(
            "The answers are read as positions from 0, so 1 is the second choice, though no answer is 0. "
            "If 1 is the first choice: %s",
            setting("choice_by", "index_from_1"),
        )
