"""Runs test functions and classes. This file's text runs inside a sandbox, which may have no pytest.

So it also stands in for the part of pytest that most tests use. An image may have a Python as old as 3.9.
"""

from __future__ import annotations

import inspect
import itertools
import math
import re
import sys
import tempfile
import types
import unittest
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any


class Approx:
    """`pytest.approx`: a number, or a list or dict of them, with a tolerance."""

    __array_priority__ = 100  # So that NumPy leaves the comparison to this class.
    __array_ufunc__ = None

    def __init__(self, expected: Any, rel: float | None = None, abs: float | None = None, nan_ok: bool = False) -> None:
        self.expected, self.rel, self.abs, self.nan_ok = expected, rel, abs, nan_ok

    def __eq__(self, given: object) -> bool:
        return self._near(given, self.expected)

    def _near(self, given: Any, expected: Any) -> bool:
        given, expected = (each.tolist() if hasattr(each, "tolist") else each for each in (given, expected))
        if isinstance(expected, dict):
            same_keys = isinstance(given, dict) and given.keys() == expected.keys()
            return same_keys and all(self._near(given[key], expected[key]) for key in expected)
        if isinstance(expected, (list, tuple)):
            same_length = isinstance(given, (list, tuple)) and len(given) == len(expected)
            return same_length and all(map(self._near, given, expected))
        if isinstance(expected, bool):
            return given is expected
        if given == expected:
            return True
        try:
            if math.isnan(abs(expected)):
                return self.nan_ok and math.isnan(abs(given))
            return math.isfinite(abs(expected)) and bool(abs(given - expected) <= self._tolerance(expected))
        except TypeError:
            return False

    def _tolerance(self, expected: Any) -> float:
        if self.rel is None and self.abs is not None:
            return self.abs
        relative = float(1e-6 if self.rel is None else self.rel) * float(abs(expected))
        return max(relative, 1e-12 if self.abs is None else self.abs)


class Mark:
    """`pytest.mark.NAME`, with or without arguments."""

    def __init__(self, name: str, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None) -> None:
        self.name, self.args, self.kwargs = name, args, kwargs or {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) == 1 and not kwargs and (inspect.isfunction(args[0]) or inspect.isclass(args[0])):
            test: Any = args[0]
            test.marks_ = [*getattr(test, "marks_", ()), self]
            return test
        return Mark(self.name, args, kwargs)

    @property
    def skips(self) -> bool:
        """A test that is expected to fail says nothing of the answer either."""
        if self.name not in ("skipif", "xfail"):
            return self.name == "skip"
        condition = self.args[0] if self.args else self.kwargs.get("condition", True)
        return bool(eval(condition) if isinstance(condition, str) else condition)


class Marks:
    def __getattr__(self, name: str) -> Mark:
        return Mark(name)


class Param:
    def __init__(self, *values: Any, marks: Any = (), id: object = None) -> None:
        self.values, self.marks = values, [marks] if isinstance(marks, Mark) else marks


def raises(expected: Any, *call: Any, match: str | None = None, **kwargs: Any) -> Any:
    if not call:
        return _raising(expected, match)
    with _raising(expected, match) as caught:
        call[0](*call[1:], **kwargs)
    return caught


@contextmanager
def _raising(expected: Any, match: str | None) -> Iterator[types.SimpleNamespace]:
    caught = types.SimpleNamespace()
    try:
        yield caught
    except expected as error:
        caught.value, caught.type = error, type(error)
        caught.match = partial(_require_match, error)
        if match is not None:
            caught.match(match)
    else:
        fail("nothing was raised")


def _require_match(error: BaseException, pattern: str) -> bool:
    assert re.search(pattern, str(error)), "the message does not match"
    return True


class Failed(BaseException):
    """As in pytest, `except Exception` in a test does not catch this."""


def fail(reason: str = "", **_: object) -> None:
    raise Failed(reason)


def skip(reason: str = "", **_: object) -> None:
    raise unittest.SkipTest(reason)


def fixture(function: Any = None, *, autouse: bool = False, **_: object) -> Any:
    def marked(function: Any) -> Any:
        function.autouse_ = autouse
        return function

    return marked(function) if function else marked


def stand_in_for_pytest() -> None:
    module = sys.modules["pytest"] = types.ModuleType("pytest")
    vars(module).update(approx=Approx, fail=fail, fixture=fixture, mark=Marks(), param=Param, raises=raises, skip=skip)


def run(scope: dict[str, Any], names: list[str]) -> None:
    """Raises the first failure among the tests of these names. It is also a failure if all are skipped."""
    passed = 0
    for test in (scope[name] for name in names):
        if not inspect.isclass(test):
            passed += _run_function(test, scope, None)
        elif issubclass(test, unittest.TestCase):
            passed += _run_case(test)
        else:
            methods = [getattr(test, name) for name in dir(test) if name.startswith("test")]
            passed += sum(_run_function(method, scope, test) for method in methods if callable(method))
    assert passed, "no test ran"


def run_with_pytest(defined: list[str]) -> None:
    """As `run`. Of the tests and fixtures in the program, pytest is shown only those that the reference `defined`."""
    import pytest

    outcomes = []

    class Recorder:
        def pytest_runtest_logreport(self, report: Any) -> None:
            outcomes.append((report.when, report.outcome))

    path = Path(tempfile.mkdtemp(), "test_reference.py")
    path.write_text(f"from __main__ import {', '.join(defined)}")
    code = pytest.main([str(path), "-x", "-q", "-p", "no:cacheprovider", "-p", "no:faulthandler"], [Recorder()])
    assert code == 0, "a test fails"
    assert ("call", "passed") in outcomes, "no test ran"


def _run_case(case: type[unittest.TestCase]) -> int:
    errors = []

    class Recorder(unittest.TestResult):
        def addError(self, test: Any, error: Any) -> None:
            errors.append(error[1])

    result = Recorder()
    unittest.defaultTestLoader.loadTestsFromTestCase(case).run(result)
    if errors:
        raise errors[0]
    assert result.wasSuccessful(), "a test fails"
    return max(result.testsRun - len(result.skipped), 0)


def _run_function(function: Callable[..., Any], scope: dict[str, Any], owner: type | None) -> int:
    """How many of its cases ran, and passed."""
    marks = [*getattr(function, "marks_", ()), *getattr(owner, "marks_", ())]
    if any(mark.skips for mark in marks):
        return 0
    passed = 0
    for rows in itertools.product(*(_rows(*mark.args, **mark.kwargs) for mark in marks if mark.name == "parametrize")):
        values = {name: value for row in rows for name, value in row.items()}
        try:
            with ExitStack() as cleanup:
                for name in [name for name, value in scope.items() if _is_fixture(value) and value.autouse_]:
                    _fixture(name, values, scope, cleanup)
                bound = _bound(owner, function, cleanup) if owner else function
                _finish(bound(**_arguments(bound, values, scope, cleanup)))
        except unittest.SkipTest:
            continue
        passed += 1
    return passed


def _rows(argnames: Any, argvalues: Any, **_: object) -> list[dict[str, Any]]:
    names = re.findall(r"\w+", argnames) if isinstance(argnames, str) else list(argnames)
    is_bare = isinstance(argnames, str) and "," not in argnames
    rows = []
    for row in argvalues:
        if not isinstance(row, Param):
            row = Param(row) if is_bare else Param(*row)
        if not any(mark.skips for mark in row.marks):
            rows.append({name: row.values[place] for place, name in enumerate(names)})
    return rows


def _bound(owner: type, function: Callable[..., Any], cleanup: ExitStack) -> Any:
    """The method on a new instance, which is set up now and torn down with `cleanup`."""
    instance = owner()
    method = getattr(instance, function.__name__)

    def call(name: str) -> None:
        if hook := getattr(instance, name, None):
            arguments = [method] if inspect.signature(hook).parameters else []
            hook(*arguments)

    call("setup_method")
    cleanup.callback(call, "teardown_method")
    return method


def _arguments(function: Any, values: dict[str, Any], scope: dict[str, Any], cleanup: ExitStack) -> dict[str, Any]:
    arguments = {}
    for name in inspect.signature(function).parameters:
        if name in values or name == "tmp_path" or _is_fixture(scope.get(name)):
            arguments[name] = _fixture(name, values, scope, cleanup)
    return arguments


def _is_fixture(value: object) -> bool:
    return inspect.isfunction(value) and hasattr(value, "autouse_")


def _fixture(name: str, values: dict[str, Any], scope: dict[str, Any], cleanup: ExitStack) -> Any:
    if name in values:
        return values[name]
    if not _is_fixture(scope.get(name)):
        values[name] = Path(tempfile.mkdtemp())
        return values[name]
    value = scope[name](**_arguments(scope[name], values, scope, cleanup))
    if inspect.isgeneratorfunction(scope[name]):
        cleanup.callback(next, value, None)
        value = next(value)
    values[name] = value
    return value


def _finish(returned: Any) -> None:
    """The body of a coroutine or a generator has not run yet."""
    if inspect.iscoroutine(returned):
        import asyncio

        asyncio.run(returned)
    assert not inspect.isgenerator(returned), "a test may not yield"
