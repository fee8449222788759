"""Reads and rewrites model-written Python as syntax trees. Nothing here runs it."""

import ast
import builtins
import keyword
import re
import sys
import typing
import warnings
from collections.abc import Container, Iterator

from attrs import evolve

from evosmith import Asset

_RESERVED = {*dir(builtins), *keyword.kwlist, *sys.stdlib_module_names, "task", "final_answer", "shell", "solve"}
_HINTS = {name for name in typing.__all__ if name.istitle()}


def parse_python(code: str) -> ast.Module | None:
    """None if it is not Python."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(code)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None


def identifier(wish: str, taken: Container[str] = ()) -> str:
    """A free name for a function, as near to `wish` as can be."""
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", wish).lower())
    name = stem = "_".join(words[:5])[:48].lstrip("0123456789_") or "tool"
    number = 1
    while name in _RESERVED or name in taken:
        number += 1
        name = f"{stem}_{number}"
    return name


def definitions(tree: ast.Module) -> ast.Module:
    """Imports, functions, classes, and the constants that they use: a program without its demonstration."""
    kept: list[ast.stmt]
    kept = [n for n in tree.body if isinstance(n, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)]
    defined = {node.name for node in kept if isinstance(node, ast.FunctionDef)}
    for node in reversed(tree.body):
        if isinstance(node, ast.Assign | ast.AnnAssign) and not _names(node, ast.Load) & defined:
            needed = {name for user in kept for name in _names(user, ast.Load) - _bound(user)}
            if _names(node, ast.Store) & needed:
                kept.append(node)
    return ast.Module([node for node in tree.body if node in kept], [])


def with_local_imports(tree: ast.Module) -> ast.Module:
    """Moves imports into the functions that use them, and adds any standard module or type hint that was forgotten.

    Tools and the agent share one namespace, where `import datetime` and `from datetime import
    datetime` would undo each other.
    """
    imports = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    rest = [node for node in tree.body if node not in imports]
    imports += [ast.ImportFrom("typing", [ast.alias(name)], 0) for name in sorted(free_names(tree) & _HINTS)]
    stay = [node for node in imports if "*" in _imported(node)]
    known = _bound(tree) | {
        n for i in ast.walk(tree) if isinstance(i, ast.Import | ast.ImportFrom) for n in _imported(i)
    }
    for node in rest:
        used = _names(node, ast.Load)
        modules = {n.value.id for n in ast.walk(node) if isinstance(n, ast.Attribute) and isinstance(n.value, ast.Name)}
        forgotten = [ast.Import([ast.alias(name)]) for name in sorted(modules & sys.stdlib_module_names - known)]
        needed: list[ast.Import | ast.ImportFrom] = [*(i for i in imports if _imported(i) & used), *forgotten]
        if isinstance(node, ast.FunctionDef):
            outside = {
                name
                for part in (node.args, node.returns, *node.decorator_list)
                if part
                for name in _names(part, ast.Load)
            }
            start = int(ast.get_docstring(node) is not None)
            node.body[start:start] = [i for i in needed if not _imported(i) & outside]
            needed = [i for i in needed if _imported(i) & outside]
        stay += [i for i in needed if i not in stay]
    return ast.Module([*stay, *rest], [])


def entry_point(tree: ast.Module) -> ast.FunctionDef | None:
    """The last function that no other calls."""
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    outer = [
        f for f in functions if not any(f.name in _names(other, ast.Load) for other in functions if other is not f)
    ]
    return (outer or functions)[-1] if functions else None


def rename(tree: ast.Module, old: str, new: str) -> None:
    """Renames a function, and the calls to it, in place."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and node.name == old:
            node.name = new
        elif isinstance(node, ast.Name) and node.id == old:
            node.id = new


def rename_tool(tool: Asset, name: str) -> Asset:
    """The same tool under another name, in its code, its examples and its text."""

    def change(code: str) -> str:
        rename(tree := ast.parse(code), tool.name, name)
        return ast.unparse(tree)

    examples = tuple(evolve(example, code=change(example.code)) for example in tool.examples)
    return evolve(
        tool, name=name, text=tool.text.replace(tool.name, name, 1), code=change(tool.code), examples=examples
    )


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
    """The names that code reads and does not define."""
    nodes = list(ast.walk(tree))
    defined = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    imported = {name for node in nodes if isinstance(node, ast.Import | ast.ImportFrom) for name in _imported(node)}
    return _names(tree, ast.Load) - _bound(tree) - defined - imported


def calls_to(name: str, tree: ast.AST) -> list[ast.Call]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.Call) and getattr(node.func, "id", "") == name]


def without_docstrings(tree: ast.Module) -> str:
    """The code as text. The tree is changed in place."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef) and ast.get_docstring(node) and len(node.body) > 1:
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
    last = _last_call(tree) if tree else None
    if not (tree and last and last.args):
        return False
    value = last.args[-1]
    for _ in range(10):
        if isinstance(value, ast.Call) and getattr(value.func, "id", "") in ("str", "int", "float") and value.args:
            value = value.args[0]
        elif isinstance(value, ast.Name):
            stores = [
                n for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id == value.id and type(n.ctx) is ast.Store
            ]
            plain = [n.value for n in tree.body if isinstance(n, ast.Assign) and n.targets == stores]
            value = plain[0] if plain else ast.Starred(value)
    value = value.operand if isinstance(value, ast.UnaryOp) and isinstance(value.op, ast.USub) else value
    return isinstance(value, ast.Constant)


def with_final_answer(code: str) -> Iterator[str]:
    """The program, changed to answer with what it shows last: first all of that, then only its last value."""
    tree = parse_python(code)
    if not tree or not tree.body:
        return
    last, call = tree.body[-1], _last_call(tree)
    if call and getattr(call.func, "id", "") == "final_answer":
        yield code
        return
    if not isinstance(last, ast.Expr):
        return
    shown = call.args[-1:] if call else [last.value]
    shown += [
        part.value
        for s in shown
        if isinstance(s, ast.JoinedStr)
        for part in s.values
        if isinstance(part, ast.FormattedValue)
    ][-1:]
    for value in shown:
        yield f"{ast.unparse(ast.Module(tree.body[:-1], []))}\nfinal_answer({ast.unparse(value)})".strip()


def _last_call(tree: ast.Module) -> ast.Call | None:
    """The `print` or `final_answer` with which a program ends."""
    last = tree.body[-1] if tree.body else None
    if isinstance(last, ast.Expr) and isinstance(last.value, ast.Call):
        return last.value if getattr(last.value.func, "id", "") in ("print", "final_answer") else None
    return None


def _names(node: ast.AST, use: type[ast.expr_context]) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name) and isinstance(name.ctx, use)}


def _imported(node: ast.Import | ast.ImportFrom) -> set[str]:
    return {alias.asname or alias.name.partition(".")[0] for alias in node.names}


def _bound(node: ast.AST) -> set[str]:
    return _names(node, ast.Store) | {arg.arg for arg in ast.walk(node) if isinstance(arg, ast.arg)}
