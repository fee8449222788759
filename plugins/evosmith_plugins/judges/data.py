"""Lists and objects, read from JSON or from what Python prints for them, and compared as data."""

import ast
import json
import re
from decimal import Decimal
from fractions import Fraction
from typing import Any

from evosmith import too_deep
from evosmith_kit import parse_python
from evosmith_plugins.judges.text import comparable, fenced_blocks

_JSON_WORDS = {"true": True, "false": False, "null": None}
# Python prints these as a call with the value for its one argument.
_WRAPPER = r"Counter|OrderedDict|array|frozenset|dict|(u?int|float)\d+|(str|bool)_"
_FLOAT_NOISE = Fraction(1, 10**12)


class Unordered(list[Any]):
    """The items of a Python set, which may themselves be lists by now."""


def read_data(text: str) -> Any:
    """The list or dict that `text` is, or that its last code block is. None if there is none."""
    for candidate in (text.strip(), *reversed(fenced_blocks(text))):
        value = _from_json(candidate)
        if value is None:
            value = _from_python(candidate)
        if isinstance(value, list | dict) and not too_deep(value):
            return value
    return None


def reference_data(reference: str) -> Any:
    """As `read_data`, but a reference in round brackets is text, such as a point or an open interval."""
    return read_data(reference) if reference.lstrip().startswith(("[", "{")) else None


def equal(given: Any, expected: Any, tolerance: float = 0.0) -> bool:
    """Keys may come in any order, and items only in a set. Strings are compared as `match` compares text."""
    if isinstance(expected, dict):
        if not isinstance(given, dict) or given.keys() != expected.keys():
            return False
        return all(equal(given[key], expected[key], tolerance) for key in expected)
    if isinstance(expected, list):
        if not isinstance(given, list) or len(given) != len(expected):
            return False
        if isinstance(expected, Unordered):
            return all(any(equal(item, wanted, tolerance) for item in given) for wanted in expected)
        if isinstance(given, Unordered) and len(given) > 1:  # The order in which a set prints is chance.
            return False
        return all(equal(item, wanted, tolerance) for item, wanted in zip(given, expected, strict=True))
    if kind_of(given) != kind_of(expected):
        return False
    if isinstance(expected, str):
        return comparable(given) == comparable(expected)
    if kind_of(expected) == "a number":
        try:
            return close(Fraction(given), Fraction(expected), tolerance)
        except (ValueError, OverflowError):  # Infinity and NaN have no fraction.
            return isinstance(given, float) and isinstance(expected, float) and repr(given) == repr(expected)
    return bool(given == expected)


def kind_of(value: Any) -> str:
    """A value's JSON type, in words."""
    kinds = {bool: "true or false", int: "a number", float: "a number", str: "a string", dict: "an object"}
    return "a list" if isinstance(value, list) else kinds.get(type(value), "null")


def close(given: Fraction, expected: Fraction, tolerance: float = 0.0) -> bool:
    """Whole numbers must be equal, however long. Others may differ by a float's rounding."""
    both_whole = given.denominator == expected.denominator == 1
    noise = 0 if both_whole else abs(expected) * _FLOAT_NOISE
    return abs(given - expected) - noise <= Decimal(str(tolerance))


def _from_json(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def _from_python(text: str) -> Any:
    """Nothing is run: the syntax tree is read."""
    if not text.endswith((")", "]", "}")):
        return None
    tree = parse_python(re.sub(r"defaultdict\((?:<[^\n{]*>|None), (?=\{)", "dict(", text))
    if tree is None or len(tree.body) != 1 or not isinstance(tree.body[0], ast.Expr):
        return None
    try:
        return _value(tree.body[0].value)
    except (ValueError, TypeError, RecursionError):
        return None


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Dict(keys, values):
            return {_key(_value(key)): _value(value) for key, value in zip(keys, values, strict=True)}
        case ast.List(items) | ast.Tuple(items):
            return [_value(item) for item in items]
        case ast.Set(items):
            return Unordered(_value(item) for item in items)
        case ast.Constant(None | str() | int() | float() as constant):
            return constant
        case ast.UnaryOp(ast.USub(), ast.Constant(int() | float() as number)):
            return -number
        case ast.Name(name) if name in _JSON_WORDS:
            return _JSON_WORDS[name]
        case ast.Attribute(attr="True_" | "False_" as name):
            return name == "True_"
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name), arguments):
            return _constructed(name, [_value(argument) for argument in arguments])
    raise ValueError("not data")


def _constructed(name: str, arguments: list[Any]) -> Any:
    """The value that Python prints as `name(*arguments)`."""
    match name, arguments:
        case "set" | "frozenset", []:
            return Unordered()
        case "Counter" | "OrderedDict", []:
            return {}
        case "OrderedDict", [list(pairs)]:
            return {_key(key): value for key, value in pairs}
        case "Decimal", [str(digits)]:
            return float(digits)
        case "date", [int(year), int(month), int(day)]:
            return f"{year:04}-{month:02}-{day:02}"
        case _, [value] if re.fullmatch(_WRAPPER, name):
            return value
    raise ValueError("not data")


def _key(value: Any) -> str:
    """JSON's keys are strings, so Python's key 1 is its "1"."""
    return value if isinstance(value, str) else json.dumps(value)
