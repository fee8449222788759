"""Finds the JSON object in a reply that has prose around it."""

import json
import re
from collections import deque
from collections.abc import Collection, Iterator
from typing import Any

from evosmith_kit.dialogue.answers import CORRECTION

MOST_OBJECTS = 20
MOST_REPAIRED_CHARS = 20_000  # Repairing takes quadratic time at worst.

_OPENING = re.compile(r"""\{\s*+(?:["'“]|//|\w++\s*+:)""")
_STRING_OR_BRACE = re.compile(r""""(?:[^"\\]|\\.)*+"?|(?<=[{\[:, ])'[^'\n]*+'|[{}]""", re.DOTALL)


def find_object(text: str, keys: Collection[str]) -> Any:
    """The JSON that a reply means as its answer, repaired if need be. Raises `ValueError` if there is none.

    Of several objects, it is the one with most of `keys`. Then one that follows a correction is preferred,
    then one on lines of its own, and then the last.
    """
    best, best_rank = None, None
    corrections, position = 0, 0
    for start, end in deque(_spans(text), MOST_OBJECTS):
        if CORRECTION.search(text, position, start):
            corrections += 1
        position = end
        try:
            data = _load(text[start:end])
        except (ValueError, RecursionError):
            continue
        if isinstance(data, dict):
            rank = (sum(key in data for key in keys), corrections, _stands_alone(text, start, end))
            if best_rank is None or rank >= best_rank:
                best, best_rank = data, rank
    if best is not None:
        return best
    data = _load(text)
    return data[-1] if isinstance(data, list) and data else data


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Where each outermost object starts and ends. One that is never closed runs to the end of the text."""
    end = 0
    while opening := _OPENING.search(text, end):
        depth, end = 0, len(text)
        for token in _STRING_OR_BRACE.finditer(text, opening.start()):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 0:
                end = token.end()
                break
        yield opening.start(), end


def _load(text: str) -> Any:
    import json_repair

    data = json_repair.loads(text) if len(text) <= MOST_REPAIRED_CHARS else json.loads(text)
    if isinstance(data, list):  # json_repair makes a list of all that looks like JSON, such as a citation's [1].
        return next((item for item in reversed(data) if isinstance(item, dict)), data)
    return data


def _stands_alone(text: str, start: int, end: int) -> bool:
    return not (text[:start].rpartition("\n")[2].strip() or text[end:].partition("\n")[0].strip())
