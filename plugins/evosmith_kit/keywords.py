"""Text as the terms that keyword search and task grouping compare."""

import re
from collections.abc import Set
from math import sqrt

# Scripts without spaces are matched a character at a time.
_TERM = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|\d+|[^\W\d_]+|[^\w\s]")


def terms(text: str) -> list[str]:
    """Words, symbols, and `0` for any number: what a formula or a log line is like, as well as prose."""
    return ["0" if term[0].isdigit() else term for term in _TERM.findall(text.casefold())]


def cosine(a: Set[str], b: Set[str]) -> float:
    """How alike two sets of terms are, from 0 to 1."""
    return len(a & b) / sqrt(len(a) * len(b)) if a and b else 0.0


def overlap(a: Set[str], b: Set[str]) -> float:
    """How much of the smaller set is in the larger."""
    return len(a & b) / min(len(a), len(b)) if a and b else 0.0
