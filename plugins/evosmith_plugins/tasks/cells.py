"""One cell of a row: as text, or as the list or object that it holds."""

import ast
import json
import re
import warnings
from decimal import Decimal
from math import isnan
from typing import Any

from evosmith import too_deep

Row = tuple[str, dict[str, Any]]
"""A place in a file, and the cells there by column."""

# NumPy prints a list with no commas. Python would read that as one long string.
_NO_COMMA = re.compile(r"""['"]\s+['"]""")


class Typed(str):
    """Text from a CSV file or a sheet. Those have no types, so it may spell out a list or an object."""


class Number(Decimal):
    """A number from JSON, which keeps its digits and prints as a number inside a list too."""

    def __str__(self) -> str:
        return f"{self:f}" if -30 < self.adjusted() < 0 else super().__str__()

    __repr__ = __str__


def as_text(value: Any) -> str:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=_as_json)
    if value is None or type(value).__name__ == "NAType" or (isinstance(value, float) and isnan(value)):
        return ""
    return str(value).replace("\r\n", "\n").strip()


def _as_json(value: object) -> float | str:
    return float(value) if isinstance(value, Decimal) else str(value)


def is_empty(value: Any) -> bool:
    return not value if isinstance(value, list | dict) else not as_text(value)


def unpacked(value: Any) -> Any:
    """The cell, or the list or object that a table's cell spells out."""
    if isinstance(value, Typed):
        return parsed(value)
    if isinstance(value, tuple):
        return list(value)
    if type(value).__name__ == "ndarray":  # A data frame's lists
        return value.tolist()
    return value


def parsed(text: str) -> Any:
    """The list or object that `text` spells in JSON or in Python, or else the text."""
    if not text.startswith(("[", "{")):
        return text
    try:
        value = json.loads(text, parse_float=Number)
    except (ValueError, RecursionError):
        value = _python_literal(text)
    return value if isinstance(value, list | dict) and not too_deep(value) else text


def _python_literal(text: str) -> Any:
    if _NO_COMMA.search(text):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(text)
        return json.loads(json.dumps(value))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
