"""Runs a user's Python file as written, in a sandbox whose one namespace all tools and the agent share.

Most files are just functions and constants, and each function can stand alone. Any other file becomes the body of one
loader function, which runs it once in a session. Its globals are then that function's variables, which its functions
share and nothing else can reach.
"""

import ast
import sys
import typing
from collections import Counter
from collections.abc import Iterator, Sequence

from evosmith_kit.programs import free_names

Function = ast.FunctionDef | ast.AsyncFunctionDef

_IMMUTABLE = (ast.Constant, ast.Tuple, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop, ast.Load)
_READING_METHODS = {"get", "items", "keys", "values", "index", "count"}
_READING_FUNCTIONS = {"len", "sorted", "min", "max", "sum", "list", "set", "tuple", "dict", "enumerate", "zip"}

_LOADER = """\
def {name}(_wanted, _loaded={{}}):
    if not _loaded:
        _loaded.update({exports})
    return _loaded[_wanted]
"""


def as_imported(tree: ast.Module) -> ast.Module:
    """The file without its `if __name__ == "__main__":` block, which an import does not run."""
    body: list[ast.stmt] = []
    for node in tree.body:
        if isinstance(node, ast.If) and ast.unparse(node.test) in ("__name__ == '__main__'", "'__main__' == __name__"):
            body += node.orelse
        else:
            body.append(node)
    return ast.Module(body, [])


def top_level(node: ast.AST) -> Iterator[ast.stmt]:
    """The statements that a file runs itself, with those under `if`, `try` and the like."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        if not isinstance(child, Function | ast.ClassDef):
            yield from top_level(child)


def is_immutable(value: ast.AST) -> bool:
    """Whether an expression is made only of numbers, strings and tuples of those."""
    return all(isinstance(node, _IMMUTABLE) for node in ast.walk(value))


def functions_stand_alone(tree: ast.Module) -> bool:
    """Whether each function would work the same with its own copy of the file's imports, helpers and constants."""
    names: list[str] = []
    tables: set[str] = set()
    for node in tree.body:
        match node:
            case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
                names += [alias.asname or alias.name.partition(".")[0] for alias in aliases]
            case ast.FunctionDef(name=name, decorator_list=[]) if _has_plain_defaults(node):
                names.append(name)
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                names.append(name)
                if _is_flat_table(value):
                    tables.add(name)
                elif not is_immutable(value):
                    return False
            case ast.Expr(ast.Constant() | ast.Call(ast.Name("print"))) | ast.Assert():
                pass
            case _:
                return False
    if "*" in names or any(isinstance(node, ast.Global) for node in ast.walk(tree)):
        return False
    return not _is_any_rebound(tree, names) and _are_only_read(tree, tables)


def _has_plain_defaults(function: ast.FunctionDef) -> bool:
    """A default such as `[]` keeps state between calls."""
    defaults = [*function.args.defaults, *filter(None, function.args.kw_defaults)]
    return all(is_immutable(default) or isinstance(default, ast.Name) for default in defaults)


def _is_flat_table(value: ast.expr) -> bool:
    if isinstance(value, ast.Dict):
        return None not in value.keys and all(map(is_immutable, value.values))
    return isinstance(value, ast.List | ast.Set) and all(map(is_immutable, value.elts))


def _is_any_rebound(tree: ast.Module, names: list[str]) -> bool:
    """Whether one of the file's `names` is bound twice, or is also some function's parameter or variable."""
    bindings = Counter(names)
    for function in tree.body:
        if not isinstance(function, ast.FunctionDef):
            continue
        for node in ast.walk(function):
            if isinstance(node, ast.arg):
                bindings[node.arg] += 1
            elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                bindings[node.id] += 1
    return any(bindings[name] > 1 for name in names)


def _are_only_read(tree: ast.Module, tables: set[str]) -> bool:
    for parent in ast.walk(tree):
        for child in ast.iter_child_nodes(parent):
            if not (isinstance(child, ast.Name) and child.id in tables and isinstance(child.ctx, ast.Load)):
                continue
            match parent:
                case ast.Subscript(ctx=ast.Load()) | ast.Compare() | ast.For() | ast.comprehension():
                    pass
                case ast.Attribute(attr=method) if method in _READING_METHODS:
                    pass
                case ast.Call(ast.Name(function)) if function in _READING_FUNCTIONS:
                    pass
                case _:
                    return False
    return True


def loader_code(name: str, tree: ast.Module, exports: Sequence[str]) -> str:
    """The code of a function `name`, which runs the file at its first call and returns the export asked for."""
    tree = ast.parse(ast.unparse(tree))  # A copy to change.
    outside: list[ast.stmt] = []
    body: list[ast.stmt] = []
    for node in tree.body:
        match node:
            case ast.ImportFrom(module="__future__"):
                _quote_annotations(tree)
            case ast.ImportFrom(names=[ast.alias(name="*")]):  # Python allows no such import in a function.
                outside.append(node)
            case ast.Expr(ast.Call(ast.Name("print"), arguments)):  # What it printed would look like the agent's own.
                body.append(ast.Expr(ast.Tuple(arguments, ast.Load())))
            case _:
                body.append(node)

    setup = _missing_imports(tree)
    declared = sorted({each for node in ast.walk(tree) if isinstance(node, ast.Global) for each in node.names})
    if declared:  # `nonlocal` needs a variable of the loader's, even if only a function gives it a value.
        setup.append(f"if False:\n    {' = '.join(declared)} = None")

    listed = ", ".join(f"{export!r}: {export}" for export in exports)
    loader = ast.parse(_LOADER.format(name=name, exports=f"{{{listed}}}"))
    first_call = next(node for node in ast.walk(loader) if isinstance(node, ast.If))
    first_call.body[:0] = [*ast.parse("\n".join(setup)).body, *body]
    return ast.unparse(_GlobalToNonlocal().visit(ast.Module([*outside, *loader.body], [])))


def _missing_imports(tree: ast.Module) -> list[str]:
    """A function that was given as an object comes without its file's imports."""
    free = free_names(tree)
    modules = {n.value.id for n in ast.walk(tree) if isinstance(n, ast.Attribute) and isinstance(n.value, ast.Name)}
    imports = [f"import {module}" for module in sorted(free & modules & sys.stdlib_module_names)]
    return imports + [f"from typing import {hint}" for hint in sorted(free & set(typing.__all__))]


def _quote_annotations(tree: ast.Module) -> None:
    """Does in place what `from __future__ import annotations` does, which cannot stand in a function."""
    for node in ast.walk(tree):
        for part in ("annotation", "returns"):
            if annotation := getattr(node, part, None):
                setattr(node, part, ast.Constant(ast.unparse(annotation)))


class _GlobalToNonlocal(ast.NodeTransformer):
    def visit_Global(self, node: ast.Global) -> ast.Nonlocal:
        return ast.Nonlocal(node.names)
