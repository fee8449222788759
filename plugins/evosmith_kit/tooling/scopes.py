"""Which of a module's names its code defines, and which it reads, by Python's own rules of scope."""

import ast
import builtins
import symtable
import warnings
from collections.abc import Iterator

_FUNCTIONS = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def globals_bound(*statements: ast.stmt) -> set[str]:
    """The module's names that the statements define, assign or import, also through `global`."""
    top, *inner = _tables(statements)
    names = {symbol.get_name() for symbol in top.get_symbols() if symbol.is_assigned() or symbol.is_imported()}
    declared = [symbol for table in inner for symbol in table.get_symbols() if symbol.is_declared_global()]
    return names | {symbol.get_name() for symbol in declared if symbol.is_assigned() or symbol.is_imported()}


def globals_read(*statements: ast.stmt) -> set[str]:
    """The module's names that the statements read, at once or when their functions are called."""
    top, *inner = _tables(statements)
    symbols = [*top.get_symbols(), *(symbol for table in inner for symbol in table.get_symbols() if symbol.is_global())]
    names = {symbol.get_name() for symbol in symbols if symbol.is_referenced() or symbol.is_declared_global()}
    updated = [node.target for each in statements for node in ast.walk(each) if isinstance(node, ast.AugAssign)]
    return names | ({target.id for target in updated if isinstance(target, ast.Name)} & set(top.get_identifiers()))


def outside_names(*statements: ast.stmt) -> set[str]:
    """The names that the statements read, and that neither they nor Python define."""
    return globals_read(*statements) - globals_bound(*statements) - vars(builtins).keys() - {"__file__"}


def references(node: ast.AST, name: str) -> Iterator[ast.Name]:
    """The places where `name` means the module's own, and not some function's parameter or variable."""
    if isinstance(node, ast.Name) and node.id == name:
        yield node
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, _FUNCTIONS) and _is_local(name, node):
        body = node.body if isinstance(node.body, list) else [node.body]
        children = [child for child in children if child not in body]
    elif isinstance(node, _COMPREHENSIONS) and any(_is_target(name, each.target) for each in node.generators):
        children = [node.generators[0].iter]
    for child in children:
        yield from references(child, name)


def _is_target(name: str, target: ast.expr) -> bool:
    return any(isinstance(node, ast.Name) and node.id == name for node in ast.walk(target))


def _is_local(name: str, function: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> bool:
    if any(isinstance(node, ast.arg) and node.arg == name for node in ast.iter_child_nodes(function.args)):
        return True
    if isinstance(function, ast.Lambda):
        return False
    scopes = [table for table in _tables((function,))[0].get_children() if table.get_name() == function.name]
    return any(name in scope.get_identifiers() and scope.lookup(name).is_local() for scope in scopes)


def _tables(statements: tuple[ast.stmt, ...]) -> list[symtable.SymbolTable]:
    """The module's symbol table, and then those of all the scopes in it. Code that cannot compile has no symbols."""
    with warnings.catch_warnings(action="ignore"):
        try:
            tables = [symtable.symtable(ast.unparse(ast.Module(list(statements), [])), "<tool>", "exec")]
        except (SyntaxError, ValueError, RecursionError):
            tables = [symtable.symtable("", "<tool>", "exec")]
    for table in tables:
        tables += table.get_children()
    return tables
