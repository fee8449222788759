"""Two tools as one."""

import ast
from typing import ClassVar, Literal

from attrs import frozen

from evosmith import Asset, Edit, LearnerContext, Library, Mistake
from evosmith_kit import ToolCode, ToolWriter, identifier, tool_named


@frozen
class Composition:
    first_tool: str
    second_tool: str
    how: Literal["series", "parallel"]
    new_function_name: str
    purpose: str


@frozen
class Compose:
    """Adds a tool that joins two others, which both stay.

    In series, one's result reaches the other. In parallel, neither's reaches the other.
    """

    description: ClassVar = "Join two tools into a new one, in series or in parallel."
    rule: ClassVar = (
        "In series, one tool's result goes into the other. In parallel, both are called and their results combined. "
        "Both stay."
    )
    request: ClassVar = Composition

    writer: ToolWriter = ToolWriter()

    async def mutate(self, ctx: LearnerContext, library: Library, request: Composition) -> list[Edit]:
        first, second = tool_named(library, request.first_tool), tool_named(library, request.second_tool)
        if first == second:
            raise Mistake(f"it takes two tools, not {first.name} twice")
        name = identifier(request.new_function_name, library)
        how = {
            "series": f"calls {first.name}, and passes its result to {second.name}",
            "parallel": f"calls {first.name} and {second.name} independently, and combines their results",
        }[request.how]

        def rule(tool: Asset) -> None:
            code = ToolCode(tool)
            joined = all(part.name in tool.uses and is_returned(code, part.name) for part in (first, second))
            # Models name the outer call first as often as the inner, so a series may run either way.
            flows = [feeds(code, first.name, second.name), feeds(code, second.name, first.name)]
            expected = 1 if request.how == "series" else 0
            if not joined or flows.count(True) != expected:
                raise Mistake(f"{name} is not a function that {how}")

        order = f"Write a function `{name}` that {how}. Do not define them again. Its purpose: {request.purpose}"
        tool = await self.writer.write(ctx, library, order, name, request.purpose, first, second)
        return [library.put(await self.writer.test_and_repair(ctx, library, tool, request.purpose, rule))]


def feeds(code: ToolCode, source: str, sink: str) -> bool:
    """Whether what `source` returns can reach an argument of `sink`."""
    carriers = _carriers(ast.parse(code.tool.code), source)
    helpers = [node for node in ast.parse(code.tool.code).body if isinstance(node, ast.FunctionDef)]
    sinks = [sink, *(helper.name for helper in helpers if sink in _names(helper) and source not in _names(helper))]
    calls = [call for name in sinks for call in code.calls_to(name)]
    return any(_names(arg) & carriers for call in calls for arg in (*call.args, *call.keywords))


def is_returned(code: ToolCode, source: str) -> bool:
    carriers = _carriers(ast.parse(code.tool.code), source)
    return any(_names(node) & carriers for node in ast.walk(code.function) if isinstance(node, ast.Return))


def _carriers(tree: ast.AST, source: str) -> set[str]:
    """`source`, and the names that take a value from it: by assignment, iteration, `return` or a method's call."""
    flows: list[tuple[set[str], set[str]]] = []
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=targets, value=value):
                flows.append((_names(value), _names(*targets)))
            case ast.AugAssign() | ast.AnnAssign() | ast.NamedExpr() if node.value:
                flows.append((_names(node.value), _names(node.target)))
            case ast.For(target=target, iter=items) | ast.comprehension(target=target, iter=items):
                flows.append((_names(items), _names(target)))
            case ast.FunctionDef(name=name):
                flows.append((_names(*(each for each in ast.walk(node) if isinstance(each, ast.Return))), {name}))
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=receiver), args=args)):
                flows.append((_names(*args), _names(receiver)))
    carriers = {source}
    while more := {name for read, written in flows if read & carriers for name in written} - carriers:
        carriers |= more
    return carriers


def _names(*nodes: ast.AST) -> set[str]:
    return {name.id for node in nodes for name in ast.walk(node) if isinstance(name, ast.Name)}
