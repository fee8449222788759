"""A new tool."""

import ast
from typing import ClassVar

from attrs import evolve, frozen

from evosmith import Asset, Edit, LearnerContext, Library, Mistake
from evosmith_kit import ToolCode, ToolWriter, identifier, rename_in_code, tools_in


@frozen
class NewTool:
    kind_of_task: str  # First, or a small model describes this task's data, and names the function after the operation.
    function_name: str
    what_it_computes: str


@frozen
class Create:
    """Writes a tool, with tests that it passes. It must not return a constant, or be a copy of another."""

    description: ClassVar = "Add a function that takes a task's data as its parameters."
    rule: ClassVar = "It may call other tools, but must not be a copy of one."
    request: ClassVar = NewTool

    writer: ToolWriter = ToolWriter()

    async def mutate(self, ctx: LearnerContext, library: Library, request: NewTool) -> list[Edit]:
        name = identifier(request.function_name, library)

        def rule(tool: Asset) -> None:
            if _returns_a_constant(tool):
                raise Mistake(f"memorised: {name} returns a constant")
            behaviour = _whatever_its_name(tool)
            for other in tools_in(library).values():
                if _whatever_its_name(other) == behaviour:
                    raise Mistake(f"unchanged: {other.name} already is this tool")

        order = f"Write a Python function `{name}`, for any task of this kind: {request.kind_of_task}\n"
        order += request.what_it_computes
        tool = await self.writer.write(ctx, library, order, name, request.what_it_computes)
        return [library.put(await self.writer.test_and_repair(ctx, library, tool, request.what_it_computes, rule))]


def _whatever_its_name(tool: Asset) -> str:
    return ToolCode(evolve(tool, code=rename_in_code(tool.code, tool.name, "__tool__"))).behaviour


def _returns_a_constant(tool: Asset) -> bool:
    returned = [node.value for node in ast.walk(ToolCode(tool).function) if isinstance(node, ast.Return)]
    if len(returned) != 1 or returned[0] is None:
        return False
    return not any(isinstance(node, ast.Name) for node in ast.walk(returned[0]))
