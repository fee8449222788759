"""Small edits to a module's text, which leave the rest of it as its author wrote it, comments and all."""

import ast
import re
from collections.abc import Collection, Sequence

from evosmith import Mistake
from evosmith_kit.programs import parse_python
from evosmith_kit.tooling.scopes import globals_bound, references


def without(code: str, dropped: Collection[ast.stmt]) -> str:
    """`code` without these statements of its tree, or the comments right above them."""
    if not dropped:
        return code
    tree = ast.parse(code)
    places = {(node.lineno, node.col_offset) for node in dropped}
    lines = code.encode().splitlines(keepends=True)
    gone: set[int] = set()
    for node in dropped:
        first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))]) - 1
        last = node.end_lineno or node.lineno
        while first and lines[first - 1].lstrip().startswith(b"#"):
            first -= 1
        while last < len(lines) and not lines[last].strip():
            last += 1
        gone.update(range(first, last))
    for parent in ast.walk(tree):
        if isinstance(parent, ast.Module | ast.ClassDef):
            parent.body = [node for node in parent.body if (node.lineno, node.col_offset) not in places]
    return _checked(b"".join(line for number, line in enumerate(lines) if number not in gone).decode().rstrip(), tree)


def with_imports(code: str, imports: Sequence[str]) -> str:
    """`code` with these lines at its top, after its docstring and any import from `__future__`."""
    if not imports:
        return code
    tree = ast.parse(code)
    opening = tree.body[:1] if ast.get_docstring(tree) is not None else []
    opening += [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    lines = [line.decode() for line in code.encode().splitlines()]
    place = max((node.end_lineno or 0 for node in opening), default=0)
    return "\n".join([*lines[:place], *imports, *lines[place:]])


def rename_in_code(code: str, old: str, new: str) -> str:
    """`code` with the function `old` called `new`, where it is defined and where it is used.

    Strings, attributes, and parameters or variables of that name stay. Raises `Mistake` if the code has another
    use for `new`. Code that is not Python is returned as it is.
    """
    tree = parse_python(code)
    if tree is None or old == new:
        return code
    uses = list(references(tree, old))
    definitions = [node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == old]
    if not uses and not definitions:
        return code
    is_taken = new in globals_bound(*tree.body)
    lines = code.encode().splitlines(keepends=True)
    places: list[ast.Name | ast.FunctionDef] = [*uses, *definitions]
    for node in sorted(places, key=lambda node: -node.col_offset):
        line = lines[node.lineno - 1]
        rest = re.sub(rb"(?<!\w)%b(?!\w)" % old.encode(), new.encode(), line[node.col_offset :], count=1)
        lines[node.lineno - 1] = line[: node.col_offset] + rest
    for use in uses:
        use.id = new
    for definition in definitions:
        definition.name = new
    if is_taken or not set(uses) <= set(references(tree, new)):
        raise Mistake(f"{old} cannot be renamed {new}, as the code has another use for that name")
    return _checked(b"".join(lines).decode(), tree)


def _checked(edited: str, meant: ast.Module) -> str:
    """The edited text if it says what was meant. It may not, as where two statements share a line."""
    tree = parse_python(edited)
    return edited if tree and ast.dump(tree) == ast.dump(meant) else ast.unparse(meant)
