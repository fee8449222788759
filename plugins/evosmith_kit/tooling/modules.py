"""Whether a module has state, which its functions may share and which outlasts a call."""

import ast
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef

_IMMUTABLE = (ast.Constant, ast.Tuple, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop, ast.Load)
_READING_METHODS = {"get", "items", "keys", "values", "index", "count"}
_READING_FUNCTIONS = {"len", "sorted", "min", "max", "sum", "list", "set", "tuple", "dict", "enumerate", "zip"}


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
    """Whether each function would work the same with its own copy of the module's imports, helpers and constants."""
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
    return len(set(names)) == len(names) and _are_only_read(tree, tables)


def _has_plain_defaults(function: ast.FunctionDef) -> bool:
    """A default such as `[]` keeps state between calls."""
    defaults = [*function.args.defaults, *filter(None, function.args.kw_defaults)]
    return all(is_immutable(default) or isinstance(default, ast.Name) for default in defaults)


def _is_flat_table(value: ast.expr) -> bool:
    if isinstance(value, ast.Dict):
        return None not in value.keys and all(map(is_immutable, value.values))
    return isinstance(value, ast.List | ast.Set) and all(map(is_immutable, value.elts))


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
