"""Removing a tool."""

from typing import ClassVar

from attrs import evolve, field, frozen, validators

from evosmith import Asset, Edit, LearnerContext, Library, Mistake
from evosmith_kit import ToolWriter, first_failure, tool_named, tools_in
from evosmith_plugins.mutators.callers import callers, changeable_tools, redirected, with_callers_overruled


@frozen
class Retirement:
    tool: str
    superseded_by: str
    reason: str


@frozen
class Retire:
    """Removes a tool that is superseded, or that nothing has called for `idle_rounds`. It leaves an epitaph.

    A successor must pass the tool's own tests, unless graded evidence overrules them, and takes over its callers.
    """

    description: ClassVar = "Remove a tool that another tool supersedes, or that has long been unused."
    rule: ClassVar = (
        "`superseded_by` names a tool that takes the same arguments and passes this one's tests. Leave it empty for a "
        "tool that is only unused."
    )
    request: ClassVar = Retirement

    idle_rounds: int = field(default=5, validator=validators.ge(1))
    writer: ToolWriter = ToolWriter()

    def applies(self, ctx: LearnerContext, library: Library) -> bool:
        may_have_successor = len(tools_in(library)) > 1
        return any(may_have_successor or self._is_idle(ctx, name) for name in changeable_tools(ctx, library))

    async def mutate(self, ctx: LearnerContext, library: Library, request: Retirement) -> list[Edit]:
        old = tool_named(library, request.tool)
        if request.superseded_by != old.name and request.superseded_by in tools_in(library):
            return await self._supersede(ctx, library, old, library[request.superseded_by], request.reason)
        if not self._is_idle(ctx, old.name):
            raise Mistake(f"{old.name} has no successor, and has not been unused for {self.idle_rounds} rounds")
        if users := callers(library, old.name):
            raise Mistake(f"it breaks its caller {users[0].name}, as {old.name} has no successor")
        return [library.remove(old.name, f"unused for {self.idle_rounds} rounds: {request.reason}")]

    async def _supersede(
        self, ctx: LearnerContext, library: Library, old: Asset, new: Asset, reason: str
    ) -> list[Edit]:
        if old in library.with_dependencies([new]):
            raise Mistake(f"{new.name} cannot supersede {old.name}, which it calls")
        old = await self.writer.with_passing_tests(ctx, library, old)
        tests = redirected(evolve(old, code=""), old.name, new.name)
        fixtures = {path: data for path, data in old.files.items() if path.startswith("tests/")}
        required = evolve(new, tests=tests.tests, examples=tests.examples, files=new.files | fixtures)
        standing = await self.writer.overrule(ctx, library, required, new, old)
        if problem := await first_failure(ctx, library, standing):
            raise Mistake(f"{new.name} does not supersede {old.name}: {problem}")
        if count := len(required.tests) - len(standing.tests):
            reason += f" (graded evidence overruled {count} of its tests)"
        edits = [library.remove(old.name, f"superseded by {new.name}: {reason}")]
        for caller in callers(library, old.name):
            edits.append(library.put(redirected(caller, old.name, new.name), f"{old.name} was retired"))
        return await with_callers_overruled(ctx, self.writer, library, edits, new, old)

    def _is_idle(self, ctx: LearnerContext, name: str) -> bool:
        recent = ctx.history.rounds[-self.idle_rounds :]
        return len(recent) == self.idle_rounds and all(
            name in ctx.history.libraries[closed.library] and not any(name in each.called for each in closed.outcomes)
            for closed in recent
        )
