"""Reads model-written Python as syntax trees. Nothing here runs it."""

import ast
import builtins
import keyword
import re
import sys
import warnings
from collections.abc import Container, Iterator

_RESERVED = {*dir(builtins), *keyword.kwlist, *sys.stdlib_module_names, "task", "final_answer", "shell", "solve"}
_BINDS_ITS_NAME = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.ExceptHandler, ast.MatchAs, ast.MatchStar)

_Import = ast.Import | ast.ImportFrom


def parse_python(code: str) -> ast.Module | None:
    """The syntax tree of `code`, or None if it is not Python. It never raises or warns, whatever a model wrote."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def statements(code: str) -> list[ast.stmt]:
    """The top-level statements of `code`. There are none if it is not Python."""
    tree = parse_python(code)
    return tree.body if tree else []


def identifier(wish: str, taken: Container[str] = ()) -> str:
    """A name for a function, as near to `wish` as can be, that is neither `taken` nor one of Python's own."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", wish).lower())
    name = stem = "_".join(words[:5])[:48].lstrip("0123456789_") or "tool"
    number = 1
    while name in _RESERVED or name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def imported_packages(code: str) -> set[str]:
    """The top-level modules that code imports from outside the standard library."""
    names = set()
    for node in ast.walk(parse_python(code) or ast.Pass()):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            names.add("." * node.level + (node.module or ""))
    return {name.partition(".")[0] or name for name in names} - sys.stdlib_module_names


def free_names(tree: ast.AST) -> set[str]:
    """The names that the code in `tree` reads and does not define."""
    defined = {node.name for node in ast.walk(tree) if isinstance(node, _BINDS_ITS_NAME)}
    defined |= {node.rest for node in ast.walk(tree) if isinstance(node, ast.MatchMapping)}
    return _names(tree, ast.Load) - _bound(tree) - defined - _all_imported(tree)


def calls_to(name: str, tree: ast.AST) -> list[ast.Call]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call) and getattr(node.func, "id", "") == name]


def without_docstrings(tree: ast.Module) -> str:
    """The code as text. The tree is changed in place."""
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef)
            and ast.get_docstring(node)
            and len(node.body) > 1
        ):
            del node.body[0]
    return ast.unparse(tree)


def literals(code: str) -> set[str]:
    """The strings and numbers in code, as text, without its docstrings."""
    nodes = list(ast.walk(parse_python(code) or ast.Pass()))
    docstrings = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    constants = [node for node in nodes if isinstance(node, ast.Constant) and id(node) not in docstrings]
    negated = [node for node in nodes if isinstance(node, ast.UnaryOp) and isinstance(node.operand, ast.Constant)]
    return {str(node.value) for node in constants} | set(map(ast.unparse, negated))


def states_its_answer(code: str) -> bool:
    """Whether a program hands `final_answer` a constant, as in `n = -33; final_answer(n)`."""
    tree = parse_python(code)
    call = _last_call(tree) if tree else None
    if not (tree and call and call.args):
        return False
    value: ast.expr | None = call.args[-1]
    for _ in range(10):  # Bounded, as `a = a` would never end.
        match value:
            case ast.Call(func=ast.Name(id="str" | "int" | "float"), args=[argument, *_]):
                value = argument
            case ast.Name(id=name):
                value = _only_value(tree, name)
    if isinstance(value, ast.UnaryOp) and isinstance(value.op, ast.USub):
        value = value.operand
    return isinstance(value, ast.Constant)


def _only_value(tree: ast.Module, name: str) -> ast.expr | None:
    """What a variable is set to, if it is set just once, by a plain assignment at the top level."""
    mentions = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id == name]
    stores = [node for node in mentions if isinstance(node.ctx, ast.Store)]
    return next((node.value for node in tree.body if isinstance(node, ast.Assign) and node.targets == stores), None)


def with_final_answer(code: str) -> Iterator[str]:
    """The program, changed to answer with what it shows last: first all of that, then only its last value."""
    tree = parse_python(code)
    if not tree or not tree.body:
        return
    *earlier, last = tree.body
    call = _last_call(tree)
    if call and getattr(call.func, "id", "") == "final_answer":
        yield code
        return
    if not isinstance(last, ast.Expr) or (call and not call.args):
        return
    shown = call.args[-1] if call else last.value
    answers = [shown]
    if isinstance(shown, ast.JoinedStr):
        answers += [part.value for part in shown.values if isinstance(part, ast.FormattedValue)][-1:]
    for answer in answers:
        yield f"{ast.unparse(ast.Module(earlier, []))}\nfinal_answer({ast.unparse(answer)})".strip()


def _last_call(tree: ast.Module) -> ast.Call | None:
    """The `print` or `final_answer` with which a program ends."""
    match tree.body:
        case [*_, ast.Expr(value=ast.Call(func=ast.Name(id="print" | "final_answer")) as call)]:
            return call
    return None


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name) and isinstance(name.ctx, use)}


def _imported(node: _Import) -> set[str]:
    return {alias.asname or alias.name.partition(".")[0] for alias in node.names}


def _all_imported(tree: ast.AST) -> set[str]:
    return {name for node in ast.walk(tree) if isinstance(node, _Import) for name in _imported(node)}


def _bound(node: ast.AST) -> set[str]:
    return _names(node, ast.Store) | {arg.arg for arg in ast.walk(node) if isinstance(arg, ast.arg)}
