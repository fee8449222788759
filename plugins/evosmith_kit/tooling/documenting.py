"""What a caller is told of a tool: its whole docstring, its parameters, and the classes that those need."""

import ast
import copy
from collections.abc import Mapping

from attrs import evolve

from evosmith import Asset
from evosmith_kit.tooling.forwarding import tool_text
from evosmith_kit.tooling.modules import Function
from evosmith_kit.tooling.tools import input_schema


def documented(tool: Asset, function: Function, tree: ast.Module) -> Asset:
    """The tool, with all that its module tells a caller: the whole docstring, and the types of the parameters."""
    header = ast.FunctionDef(function.name, _without_aliases(function.args, tree), [], [], function.returns)
    summary, _, details = (ast.get_docstring(function) or tool.description).partition("\n\n")
    parts = [" ".join(summary.split()), details, *map(_outline, _classes_taken(function, tree))]
    text = tool_text(tool.name, ast.unparse(header.args), "\n".join(parts))
    return evolve(tool, text=text, data=tool.data | {"input_schema": input_schema(header)})


def _without_aliases(parameters: ast.arguments, tree: ast.Module) -> ast.arguments:
    """The parameters, with each of the module's type aliases and constants written out."""
    values: dict[str, ast.expr] = {}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                if isinstance(value, ast.Subscript | ast.BinOp | ast.Name | ast.Constant | ast.Tuple):
                    values[name] = _Substitute(values).visit(copy.deepcopy(value))
    written_out: ast.arguments = _Substitute(values).visit(copy.deepcopy(parameters))
    return written_out


class _Substitute(ast.NodeTransformer):
    def __init__(self, values: Mapping[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._values.get(node.id, node)


def _classes_taken(function: Function, tree: ast.Module) -> list[ast.ClassDef]:
    """The module's classes that the function's parameters name, and those that their fields name."""
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    found: list[ast.ClassDef] = []
    pending: list[ast.AST] = [_without_aliases(function.args, tree)]
    while pending:
        for node in ast.walk(pending.pop()):
            if isinstance(node, ast.Name) and node.id in classes:
                found.append(classes.pop(node.id))
                pending += [part for part in found[-1].body if not isinstance(part, Function)]
    return found


def _outline(definition: ast.ClassDef) -> str:
    """A class with its fields and constructor, but no method's body."""
    outline = copy.deepcopy(definition)
    outline.body = [node for node in outline.body if not isinstance(node, Function) or node.name == "__init__"]
    for node in outline.body:
        if isinstance(node, Function):
            node.body = [ast.Expr(ast.Constant(...))]
    return ast.unparse(outline)
