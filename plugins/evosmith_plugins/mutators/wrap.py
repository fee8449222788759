"""Pre- or post-processing around a tool."""

import ast
from typing import ClassVar

from attrs import frozen

from evosmith import Asset, Edit, LearnerContext, Library, Mistake
from evosmith_kit import ToolCode, ToolWriter, identifier, tool_named
from evosmith_plugins.mutators.callers import callers, redirected


@frozen
class Wrapping:
    tool: str
    new_function_name: str
    processing_to_add: str


@frozen
class Wrap:
    """Adds a tool that calls another, and takes the same parameters or fewer. The inner tool stays as it is.

    Skills and experts move to the wrapper. Code that calls the inner tool goes on doing so.
    """

    description: ClassVar = "Add a step before or after a tool, such as cleaning its input or formatting its result."
    rule: ClassVar = (
        "The new tool calls the old one, which stays, and takes the same parameters or fewer. Skills move to it."
    )
    request: ClassVar = Wrapping

    writer: ToolWriter = ToolWriter()

    async def mutate(self, ctx: LearnerContext, library: Library, request: Wrapping) -> list[Edit]:
        inner = tool_named(library, request.tool)
        name = identifier(request.new_function_name, library)
        order = (
            f"Write a function `{name}` that calls {inner.name}, with the same parameters or fewer. "
            f"Do not define {inner.name} again. It adds this: {request.processing_to_add}"
        )
        draft = await self.writer.write(ctx, library, order, name, request.processing_to_add, inner)
        outer = await self.writer.test_and_repair(
            ctx, library, draft, request.processing_to_add, lambda tool: rule(inner, tool)
        )
        edits = [library.put(outer)]
        for caller in callers(library, inner.name):
            if caller.code or caller.examples or ctx.config.locks(caller.name):
                continue
            if ToolCode(outer).parameters == ToolCode(inner).parameters:
                moved = redirected(caller, inner.name, name)
            else:
                change = f"{ToolCode(outer).heading} now stands in for {ToolCode(inner).heading}."
                moved = await self.writer.migrate(ctx.fork(caller.name), library, caller, inner, [outer], change)
            edits.append(library.put(moved, f"{inner.name} was wrapped"))
        return edits


def rule(inner: Asset, outer: Asset) -> None:
    tree = ast.parse(ToolCode(outer).behaviour)
    if inner.name not in outer.uses or not ToolCode(outer).calls_to(inner.name):
        raise Mistake(f"{outer.name} must call {inner.name} as it is")
    allowed, taken = ToolCode(inner).signature.parameters, ToolCode(outer).signature.parameters
    if wider := [name for name in taken if name not in allowed or taken[name].kind != allowed[name].kind]:
        raise Mistake(f"{outer.name} must not take more than {ToolCode(inner).heading}, but takes {', '.join(wider)}")
    if ToolCode(outer).parameters == ToolCode(inner).parameters and _only_forwards(tree, outer.name, inner.name):
        raise Mistake(f"unchanged: {outer.name} adds nothing to {inner.name}")


def _only_forwards(tree: ast.Module, outer: str, inner: str) -> bool:
    function = next(node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == outer)
    match function:
        case ast.FunctionDef(body=[ast.Return(ast.Call(ast.Name(called), args, words))], decorator_list=[]):
            own = {arg.arg for arg in ast.walk(function.args) if isinstance(arg, ast.arg)}
            return called == inner and all(getattr(arg, "id", "") in own for arg in (*args, *(w.value for w in words)))
    return False
