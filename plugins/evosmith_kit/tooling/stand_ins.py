"""The parts of pytest and unittest that a tool's tests use. This file's text runs inside a sandbox.

So it keeps to what monty has: no generators, no decorators on methods and no `super`. An image may have Python 3.9.
"""

from __future__ import annotations

import math
import os
import re
from pathlib import Path
from typing import Any


def check(condition: Any, message: str) -> None:
    if not condition:
        raise AssertionError(message)


class Approx:
    __array_ufunc__ = None  # So that NumPy leaves the comparison to this class.

    def __init__(self, expected: Any, rel: Any = None, abs: Any = None, nan_ok: bool = False) -> None:
        self.expected, self.nan_ok = expected, nan_ok
        self.abs = 1e-12 if abs is None else float(abs)
        self.rel = float(rel or 0)
        if rel is None and abs is None:
            self.rel = 1e-6

    def __eq__(self, given: object) -> bool:
        return self.is_near(given, self.expected)

    def __repr__(self) -> str:
        return f"about {self.expected!r}"

    def is_near(self, given: Any, expected: Any) -> bool:
        given, expected = [each.tolist() if hasattr(each, "tolist") else each for each in (given, expected)]
        if isinstance(expected, dict):
            has_keys = isinstance(given, dict) and set(given) == set(expected)
            return has_keys and all(self.is_near(given[key], expected[key]) for key in expected)
        if isinstance(expected, (list, tuple)):
            has_length = isinstance(given, (list, tuple)) and len(given) == len(expected)
            return has_length and all(self.is_near(given[n], expected[n]) for n in range(len(expected)))
        if given == expected:
            return True
        if any(each is None or isinstance(each, (str, bool, list, tuple, dict)) for each in (given, expected)):
            return False
        given, expected = float(given), float(expected)
        if math.isnan(expected):
            return self.nan_ok and math.isnan(given)
        return math.isfinite(expected) and bool(abs(given - expected) <= max(self.rel * abs(expected), self.abs))


class Raising:
    def __init__(self, expected: Any, pattern: Any = None) -> None:
        self.expected, self.pattern = expected, pattern

    def __enter__(self) -> Raising:
        return self

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> bool:
        check(error is not None, "nothing was raised")
        if not isinstance(error, self.expected):
            return False
        self.type, self.value, self.exception = kind, error, error
        return self.pattern is None or self.match(self.pattern)

    def match(self, pattern: Any) -> bool:
        check(re.search(pattern, str(self.value)), f"the message was {str(self.value)!r}")
        return True


class Row:
    def __init__(self, *values: Any, id: Any = None) -> None:
        self.values = values


class Pytest:
    approx = Approx
    param = Row

    def raises(self, expected: Any, *call: Any, match: Any = None, **named: Any) -> Raising:
        raising = Raising(expected, match)
        if call:
            with raising:
                call[0](*call[1:], **named)
        return raising

    def fail(self, reason: str = "") -> None:
        raise AssertionError(reason)


def rows(argnames: Any, argvalues: Any, ids: Any = None) -> list[dict[str, Any]]:
    """The cases of `pytest.mark.parametrize`, each as arguments by name."""
    names = re.findall(r"\w+", argnames) if isinstance(argnames, str) else list(argnames)
    is_bare = isinstance(argnames, str) and "," not in argnames
    found = []
    for row in argvalues:
        values = [row] if is_bare else row
        if isinstance(row, Row):
            values = row.values
        found.append({names[n]: values[n] for n in range(len(names))})
    return found


class Monkeypatch:
    """It undoes nothing, as each test has a sandbox of its own."""

    def chdir(self, path: Any) -> None:
        os.chdir(str(path))

    def setenv(self, name: str, value: str) -> None:
        os.environ[name] = value

    def setattr(self, target: Any, name: str, value: Any) -> None:
        setattr(target, name, value)


folders: list[Path] = []


def new_folder() -> Path:
    folders.append(Path(os.getcwd()) / f"tmp_path_{len(folders)}")
    folders[-1].mkdir()
    return folders[-1]


class Anything:
    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: Any, traceback: Any) -> None:
        pass


class TestCase:
    """For a sandbox that has no unittest."""

    def __init__(self, method: str) -> None:
        self._method = method

    def setUp(self) -> None:
        pass

    def tearDown(self) -> None:
        pass

    def debug(self) -> None:
        self.setUp()
        getattr(self, self._method)()
        self.tearDown()

    def subTest(self, msg: Any = None, **values: Any) -> Anything:
        return Anything()

    def fail(self, msg: str = "") -> None:
        raise AssertionError(msg)

    def assertAlmostEqual(self, a: Any, b: Any, places: int = 7, msg: Any = None, delta: Any = None) -> None:
        is_near = round(abs(a - b), places) == 0 if delta is None else abs(a - b) <= delta
        check(is_near, f"{a!r} is not about {b!r}")

    def assertRaises(self, expected: Any, *call: Any, **named: Any) -> Raising:
        return pytest.raises(expected, *call, **named)

    def assertRaisesRegex(self, expected: Any, pattern: Any, *call: Any, **named: Any) -> Raising:
        return pytest.raises(expected, *call, match=pattern, **named)


def add_assertion(name: str, count: int, holds: Any) -> None:
    def assertion(self: Any, *given: Any, msg: Any = None) -> None:
        check(holds(*given[:count]), f"assert{name} fails for {', '.join([repr(each) for each in given[:count]])}")

    setattr(TestCase, f"assert{name}", assertion)


for name in ("Equal", "ListEqual", "TupleEqual", "DictEqual", "SetEqual", "SequenceEqual", "MultiLineEqual"):
    add_assertion(name, 2, lambda a, b: a == b)
add_assertion("NotEqual", 2, lambda a, b: a != b)
add_assertion("CountEqual", 2, lambda a, b: all(list(a).count(each) == list(b).count(each) for each in [*a, *b]))
add_assertion("True", 1, lambda a: a)
add_assertion("False", 1, lambda a: not a)
add_assertion("Is", 2, lambda a, b: a is b)
add_assertion("IsNot", 2, lambda a, b: a is not b)
add_assertion("IsNone", 1, lambda a: a is None)
add_assertion("IsNotNone", 1, lambda a: a is not None)
add_assertion("In", 2, lambda a, b: a in b)
add_assertion("NotIn", 2, lambda a, b: a not in b)
add_assertion("IsInstance", 2, lambda a, b: isinstance(a, b))
add_assertion("Greater", 2, lambda a, b: a > b)
add_assertion("GreaterEqual", 2, lambda a, b: a >= b)
add_assertion("Less", 2, lambda a, b: a < b)
add_assertion("LessEqual", 2, lambda a, b: a <= b)
add_assertion("Regex", 2, lambda a, b: re.search(b, a))


class Unittest:
    TestCase = TestCase


pytest = Pytest()
unittest: Any
try:
    import unittest
except ImportError:
    unittest = Unittest()
