"""Finds the tests in a reference, from its syntax tree. Nothing here runs them."""

import ast
import builtins
import re
from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from attrs import frozen

from evosmith_kit import free_names, parse_python
from evosmith_plugins.judges.data import reference_data
from evosmith_plugins.judges.text import fenced_blocks

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

# What `runner.py` offers in pytest's place.
_STAND_IN_NAMES = {"approx", "fail", "fixture", "main", "mark", "param", "raises", "skip"}
_STAND_IN_FIXTURES = {"self", "tmp_path"}
_OTHER_FIXTURES = {"capfd", "caplog", "capsys", "monkeypatch", "recwarn", "request", "tmp_path_factory", "tmpdir"}
_OTHER_FEATURES = (
    r"\b(?:(?:setup|teardown)_(?:module|function|class)|pytestmark|usefixtures|indirect=|import pytest as)"
)
# Calls that raise an error when something is wrong, such as `np.testing.assert_equal` and `subprocess.check_call`.
_CHECKING_FUNCTION = r"(?i)assert.*|exec|exit|raises|fail"
_CHECKING_METHOD = r"(?i).*(?:assert|check|test|valid|verif).*|exit|raises|fail|run.*"


class NoTests(Exception):
    """The reference cannot be run as tests. The message finishes the sentence "The reference ..."."""


@frozen
class Suite:
    """`code` runs first. Then `tests` run: the functions and classes that it defines and does not call.

    `runner` is what those need: plain calls, our `stand-in` for pytest, which also runs unittest, or `pytest` itself.
    `code` imports `modules`, has `defined` at its top level, and uses `free_names` without defining them.
    """

    code: str
    tests: tuple[str, ...]
    runner: Literal["calls", "stand-in", "pytest"]
    modules: tuple[str, ...]
    defined: tuple[str, ...]
    free_names: frozenset[str]


def read_suite(reference: str, entry_point: str = "", files: Collection[str] = (), setup: str = "") -> Suite:
    """A `check(candidate)` that nothing calls is given the function named `entry_point`. Raises `NoTests`."""
    tree = _tree(reference)
    _WithoutMain().visit(tree)
    defined = {node.name: node for node in tree.body if isinstance(node, Definition)}
    script = [node for node in tree.body if not isinstance(node, Definition)]
    called = _reached(script, defined)
    fixtures = {name for name, node in _functions(tree) if _is_fixture(node)}
    tests: list[Definition] = []
    for name, node in defined.items():
        if isinstance(node, ast.ClassDef):
            if _is_test_class(node, defined):
                tests.append(node)
        elif name not in called and name not in fixtures and (name.startswith("test") or name == "check"):
            tests.append(node)
    helpers = _reached([statement for test in tests for statement in test.body], defined)
    tests = [test for test in tests if not (isinstance(test, Function) and test.name in helpers and _asks(test))]

    for test in [test for test in tests if isinstance(test, Function)]:
        if unknown := _asks(test) - fixtures - _STAND_IN_FIXTURES - _OTHER_FIXTURES:
            tests.remove(test)
            script.append(_call_with_answer(test, unknown, entry_point))
            tree.body.append(script[-1])
    tree.body[:0] = _setup(setup)
    modules = tuple(dict.fromkeys(_imported(tree)))
    runs = [*script, *(defined[name] for name in _reached(script, defined))]
    if not tests and not any(map(_checks, runs)) and not any(f"{module}.py" in files for module in modules):
        raise NoTests("runs no test. It must hold asserts, test functions or test classes, and not the solution")
    code = ast.unparse(tree)
    runner = _runner(tree, code, tests, fixtures)
    if runner == "calls":
        code, tests = "\n".join([code, *_calls(tests)]), []
    free = frozenset(free_names(tree) - vars(builtins).keys())
    return Suite(code, tuple(test.name for test in tests), runner, modules, tuple(defined), free)


def _setup(code: str) -> list[ast.stmt]:
    tree = parse_python(code)
    if tree is None:
        raise NoTests("has a test_setup that is not Python. Mend that column")
    return tree.body


def _tree(reference: str) -> ast.Module:
    lines = reference_data(reference)
    if isinstance(lines, list) and all(isinstance(line, str) for line in lines):
        reference = "\n".join(lines)
    elif reference.lstrip().startswith("```"):
        reference = "\n".join(fenced_blocks(reference))
    tree = parse_python(reference)
    if tree is None:
        raise NoTests("is not Python. It must hold the task's tests")
    return tree


class _WithoutMain(ast.NodeTransformer):
    """Drops `unittest.main()` and `pytest.main()`, which would end the program before it gave a verdict."""

    def visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.Expr | ast.Raise) and re.search(r"\b(unittest|pytest)\.main\(", ast.unparse(node)):
            return ast.Pass()
        return self.generic_visit(node)


def _reached(statements: Iterable[ast.stmt], defined: dict[str, Definition]) -> set[str]:
    """The definitions that `statements` use, directly or through others."""
    reached: set[str] = set()
    waiting = list(statements)
    while waiting:
        for node in ast.walk(waiting.pop()):
            if isinstance(node, ast.Name) and node.id in defined and node.id not in reached:
                reached.add(node.id)
                waiting.append(defined[node.id])
    return reached


def _functions(tree: ast.AST) -> Iterator[tuple[str, Function]]:
    return ((node.name, node) for node in ast.walk(tree) if isinstance(node, Function))


def _is_fixture(function: Function) -> bool:
    return any("fixture" in ast.unparse(decorator) for decorator in function.decorator_list)


def _is_test_class(node: ast.ClassDef, defined: dict[str, Definition]) -> bool:
    """It is named or derived as one, and has a test of its own or of a base's."""
    family = [node, *(defined[name] for name in _reached([ast.Expr(base) for base in node.bases], defined))]
    bases = [ast.unparse(base) for each in family if isinstance(each, ast.ClassDef) for base in each.bases]
    methods = [name for each in family for name, _ in _functions(each)]
    is_marked = node.name.startswith("Test") or any(base.endswith("TestCase") for base in bases)
    return is_marked and any(name.startswith("test") or name == "runTest" for name in methods)


def _asks(function: Function) -> set[str]:
    """The parameters that neither a default nor a decorator fills."""
    names = [argument.arg for argument in function.args.args]
    required = set(names[: len(names) - len(function.args.defaults)])
    for decorator in map(ast.unparse, function.decorator_list):
        if "parametrize" in decorator:
            required -= set(re.findall(r"\w+", decorator))
        elif "mark." not in decorator and "fixture" not in decorator:  # Such as `mock.patch`.
            return required & _OTHER_FIXTURES
    return required


def _call_with_answer(test: Function, unknown: set[str], entry_point: str) -> ast.stmt:
    if len(test.args.args) == 1 and entry_point.isidentifier() and _checks(test):
        return ast.parse(f"{test.name}({entry_point})").body[0]
    raise NoTests(
        f"defines {test.name}(), and nothing calls it or gives it {min(unknown)!r}. "
        "Add the call to the reference, or name the function to test in a column called entry_point"
    )


def _checks(statement: ast.stmt) -> bool:
    for node in ast.walk(statement):
        match node:
            case ast.Assert() | ast.Raise():
                return True
            case ast.Call(ast.Name(name)) if re.fullmatch(_CHECKING_FUNCTION, name):
                return True
            case ast.Call(ast.Attribute(attr=name)) if re.fullmatch(_CHECKING_METHOD, name):
                return True
    return False


def _imported(tree: ast.Module) -> Iterator[str]:
    """Those at the top level. An import under `try` may be meant to fail."""
    for node in tree.body:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and node.module != "__future__":
            yield node.module.partition(".")[0]


def _runner(
    tree: ast.Module, code: str, tests: list[Definition], fixtures: set[str]
) -> Literal["calls", "stand-in", "pytest"]:
    names = set(re.findall(r"\bpytest\.(\w+)", code))
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module == "pytest":
            names.update(alias.name for alias in node.names)
    functions = [function for test in tests for _, function in _functions(test)]
    asked = {name for _, function in _functions(tree) for name in _asks(function)}
    needs_pytest = (
        names - _STAND_IN_NAMES
        or (names and asked & (_OTHER_FIXTURES - fixtures))
        or any(_asks(function) & (_OTHER_FIXTURES - fixtures) for function in functions)
        or any(map(_is_fixture, functions))
        or re.search(rf"{_OTHER_FEATURES}|fixture\(.*\b(?:params|name)=", code)
    )
    if needs_pytest:
        return "pytest"
    if names or "pytest" in _imported(tree) or not all(map(_is_plain, tests)):
        return "stand-in"
    return "calls"


def _is_plain(test: ast.stmt) -> bool:
    """Whether calling it is all there is to running it, which every sandbox can do."""
    if isinstance(test, ast.ClassDef):
        methods = [node for node in test.body if isinstance(node, Function)]
        has_setup = any(method.name.lower().startswith(("setup", "teardown")) for method in methods)
        own = [method for method in methods if method.name.startswith("test")]
        return not (test.bases or test.decorator_list or has_setup) and all(map(_is_plain, own))
    if not isinstance(test, ast.FunctionDef) or test.decorator_list or _asks(test) - {"self"}:
        return False
    return not any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(test))


def _calls(tests: list[Definition]) -> Iterator[str]:
    for test in tests:
        if isinstance(test, ast.ClassDef):
            methods = [node.name for node in test.body if isinstance(node, Function)]
            yield from (f"{test.name}().{method}()" for method in methods if method.startswith("test"))
        else:
            yield f"{test.name}()"
