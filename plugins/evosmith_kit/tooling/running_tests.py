"""Turns one of a tool's tests, written as plain asserts or for pytest or unittest, into a program for any sandbox."""

import ast
import re
from functools import cache
from pathlib import Path

from evosmith_kit.programs import parse_python

_SKIPS = re.compile(r"(?:pytest\.)?mark\.(?:skip|xfail)|(?:unittest\.)?(?:skip|expectedFailure)")
_FOR_PYTEST = re.compile(r"(?:pytest\.)?(?:mark\.|fixture\b)")
_BUILT_IN_FIXTURES = {"tmp_path": "_stand_ins['new_folder']()", "monkeypatch": "_stand_ins['Monkeypatch']()"}


def program_of(test: str) -> str:
    """Code that raises an error if the test fails. It runs the top level, and then each test function and method."""
    tree = parse_python(test)
    if tree is None:
        return test
    calls = [line for owner, function in tests_in(tree) for line in _call(tree, owner, function)]
    program = "\n".join([ast.unparse(_Portable().visit(tree)), *calls])
    if not re.search(r"\b(?:pytest|unittest|_stand_ins)\b", program):
        return program
    loading = f"_stand_ins = {{}}\nexec(\n{_stand_ins()!r},\n_stand_ins)"
    return f"{loading}\npytest, unittest = _stand_ins['pytest'], _stand_ins['unittest']\n{program}"


@cache
def _stand_ins() -> str:
    return Path(__file__).with_name("stand_ins.py").read_text(encoding="utf-8")


def tests_in(tree: ast.Module) -> list[tuple[ast.ClassDef | None, ast.FunctionDef]]:
    """The test functions and methods, each with its class."""
    found: list[tuple[ast.ClassDef | None, ast.FunctionDef]] = []
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            found += [(node, each) for each in _functions(node) if _is_test(each)]
        elif isinstance(node, ast.FunctionDef) and _is_test(node):
            found.append((None, node))
    return found


def _functions(parent: ast.Module | ast.ClassDef | None) -> list[ast.FunctionDef]:
    return [node for node in parent.body if isinstance(node, ast.FunctionDef)] if parent else []


def _is_test(function: ast.FunctionDef) -> bool:
    return function.name.startswith("test") and not _fixture_mark(function)


def _fixture_mark(function: ast.FunctionDef) -> str:
    marks = map(ast.unparse, function.decorator_list)
    return next((mark for mark in marks if re.match(r"(?:pytest\.)?fixture\b", mark)), "")


def _call(tree: ast.Module, owner: ast.ClassDef | None, test: ast.FunctionDef) -> list[str]:
    """The lines that run one test function: for each of its cases, its set-up, its fixtures and itself."""
    marks = [*test.decorator_list, *(owner.decorator_list if owner else ())]
    if any(_SKIPS.match(ast.unparse(mark)) for mark in marks):
        return []
    lines = []
    for parent, prefix in ((tree, ""), (owner, f"{owner.name}." if owner else "")):
        hooks = [each for each in _functions(parent) if each.name in ("setUpModule", "setUpClass", "setup_class")]
        lines += [f"{prefix}{each.name}({'' if each.decorator_list or not owner else owner.name})" for each in hooks]
    if owner and _is_unittest(tree, owner):
        return [*lines, f"{owner.name}({test.name!r}).debug()"]

    lines.append("_cases = [{}]")
    for mark in marks:
        if isinstance(mark, ast.Call) and ast.unparse(mark.func).endswith("parametrize"):
            rows = ast.unparse(ast.Call(ast.Name("_stand_ins['rows']"), mark.args, mark.keywords))
            lines.append(f"_cases = [{{**_case, **_row}} for _case in _cases for _row in {rows}]")
    steps = [f"_self = {owner.name}()"] if owner else []
    callers = {each.name: (each, each.name) for each in _functions(tree)}
    callers |= {each.name: (each, f"_self.{each.name}") for each in _functions(owner)}
    for name in ("setup_function", "setup_method"):
        if name in callers:
            hook, target = callers[name]
            steps.append(f"{target}({'None' if _parameters(hook) else ''})")
    fixtures = {name: found for name, found in callers.items() if _fixture_mark(found[0])}
    automatic = [name for name, (each, _) in fixtures.items() if "autouse=True" in _fixture_mark(each)]
    made: set[str] = set()
    for name in [*automatic, *_parameters(test)]:
        steps += _making(name, fixtures, made)
    steps.append(_invocation(test, f"_self.{test.name}" if owner else test.name))
    return [*lines, "for _given in _cases:", *(f"    {step}" for step in steps)]


def _is_unittest(tree: ast.Module, owner: ast.ClassDef) -> bool:
    bases = [ast.unparse(base) for base in owner.bases]
    earlier = [node for node in tree.body[: tree.body.index(owner)] if isinstance(node, ast.ClassDef)]
    inherits = any(node.name in bases and _is_unittest(tree, node) for node in earlier)
    return inherits or any(base.endswith("TestCase") for base in bases)


def _making(name: str, fixtures: dict[str, tuple[ast.FunctionDef, str]], made: set[str]) -> list[str]:
    """The lines that put the fixture `name` in `_given`, after those that it needs. None is torn down."""
    if name in made:
        return []
    made.add(name)
    if name not in fixtures:
        return [f"_given[{name!r}] = {_BUILT_IN_FIXTURES[name]}"] if name in _BUILT_IN_FIXTURES else []
    fixture, target = fixtures[name]
    lines = [line for needed in _parameters(fixture) for line in _making(needed, fixtures, made)]
    value = _invocation(fixture, target)
    if any(isinstance(node, ast.Yield) for node in ast.walk(fixture)):
        lines.append(f"_open_{name} = {value}")  # A generator that is dropped would run its teardown at once.
        value = f"next(_open_{name})"
    return [*lines, f"_given[{name!r}] = {value}"]


def _parameters(function: ast.FunctionDef) -> list[str]:
    names = [arg.arg for arg in function.args.args]
    return [name for name in names[: len(names) - len(function.args.defaults)] if name != "self"]


def _invocation(function: ast.FunctionDef, target: str) -> str:
    return f"{target}({', '.join(f'{name}=_given[{name!r}]' for name in _parameters(function))})"


class _Portable(ast.NodeTransformer):
    """Takes out pytest's imports and marks, which `_call` has read, and has each assert say what it compared."""

    def visit_Import(self, node: ast.Import) -> list[ast.stmt]:
        lines = [
            f"{alias.asname or alias.name} = _stand_ins[{alias.name!r}]"
            if alias.name in ("pytest", "unittest")
            else f"import {ast.unparse(alias)}"
            for alias in node.names
        ]
        return ast.parse("\n".join(lines)).body

    def visit_ImportFrom(self, node: ast.ImportFrom) -> list[ast.stmt]:
        names = {alias.name: alias.asname or alias.name for alias in node.names}
        if node.module == "__future__":
            return []
        if node.module == "pytest" or (node.module == "unittest" and names.keys() <= {"TestCase", "main"}):
            wanted = [name for name in names if name not in ("mark", "fixture", "main")]
            return ast.parse("\n".join([f"{names[name]} = {node.module}.{name}" for name in wanted]) or "pass").body
        return [node]

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            marks = [(mark, ast.unparse(mark)) for mark in node.decorator_list]
            node.decorator_list = [mark for mark, text in marks if not (_FOR_PYTEST.match(text) or _SKIPS.match(text))]
        return super().generic_visit(node)

    def visit_Assert(self, node: ast.Assert) -> list[ast.stmt]:
        """A bare AssertionError is no help in a repair."""
        if node.msg or not isinstance(node.test, ast.Compare):
            return [node]
        left, node.test.left = ast.unparse(node.test.left), ast.Name("_got")
        return ast.parse(f"_got = ({left})\nassert {ast.unparse(node.test)}, 'it gave ' + repr(_got)").body
