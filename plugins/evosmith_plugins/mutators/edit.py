"""A change to one part of a tool."""

from inspect import Signature
from typing import ClassVar, Literal

from attrs import evolve, frozen

from evosmith import Asset, Edit, LearnerContext, Library, Mistake
from evosmith_kit import ToolCode, ToolWriter, tool_named
from evosmith_plugins.mutators.callers import changeable_tools, with_callers_overruled

_KEPT = {
    "body": "Keep its parameters and its return type.",
    "inputs": "Change its parameters, and keep its return type.",
    "output": "Change its return type, and keep its parameters.",
}


@frozen
class Change:
    tool: str
    part: Literal["body", "inputs", "output"]
    change: str


@frozen
class EditTool:
    """Changes exactly one of a tool's body, inputs and output.

    A new body must pass the old tests too, unless graded evidence overrules them. New inputs or output get new tests,
    and every caller migrates.
    """

    description: ClassVar = "Fix a tool's body, or change either its inputs or its output."
    rule: ClassVar = (
        "Exactly one part changes: `body` keeps the signature, `inputs` changes the parameters, and `output` the "
        "return type. Callers are updated."
    )
    request: ClassVar = Change

    writer: ToolWriter = ToolWriter()

    def applies(self, ctx: LearnerContext, library: Library) -> bool:
        return bool(changeable_tools(ctx, library))

    async def mutate(self, ctx: LearnerContext, library: Library, request: Change) -> list[Edit]:
        old = tool_named(library, request.tool)

        def rule(new: Asset) -> None:
            parts = changed_parts(old, new, request.part)
            if not parts:
                raise Mistake(f"unchanged: {old.name} is as it was")
            if parts != [request.part]:
                raise Mistake(f"it was to change only the {request.part}, but changes the {' and '.join(parts)}")

        order = f"Rewrite `{old.name}` in this way: {request.change}\n{_KEPT[request.part]}"
        new = await self.writer.rewrite(ctx, library, old, order)
        new = await self.writer.obeying(ctx, library, new, rule, order)
        if request.part == "body":
            new = await self.writer.test_and_repair(ctx, library, new, request.change, rule)
            return await with_callers_overruled(ctx, self.writer, library, [library.put(new)], new, old)
        change = f"{ToolCode(old).heading} has become {ToolCode(new).heading}. {request.change}"
        new = await self.writer.migrate(ctx, library, evolve(new, tests=()), old, [new], change)
        new = await self.writer.test_and_repair(ctx, library, new, request.change, rule)
        return [library.put(new), *await self.writer.migrate_callers(ctx, library, old, [new], change)]


def changed_parts(old: Asset, new: Asset, meant: str) -> list[str]:
    """Which of "inputs", "output" and "body" differ. A body follows its signature, so it counts
    only where that is the same. A first type hint changes nothing, unless it says what a new output is.
    """
    before, after = ToolCode(old).signature, ToolCode(new).signature
    hints = [(p.annotation, after.parameters.get(name, p).annotation) for name, p in before.parameters.items()]
    inputs = ToolCode(old).parameters != ToolCode(new).parameters or any(_differ(*pair) for pair in hints)
    output = _differ(before.return_annotation, after.return_annotation)
    if meant == "output" and before.return_annotation != after.return_annotation:
        output = True
    parts = []
    if inputs:
        parts.append("inputs")
    if output:
        parts.append("output")
    if not parts and ToolCode(old).behaviour != ToolCode(new).behaviour:
        parts.append("body")
    return parts


def _differ(old: object, new: object) -> bool:
    return Signature.empty not in (old, new) and str(old).lower() != str(new).lower()
