"""Removing a tool."""

from typing import ClassVar

from attrs import evolve, field, frozen, validators

from evosmith import Asset, Edit, LearnerContext, Library, Mistake
from evosmith_kit import ToolWriter, first_failure, tool_named, tools_in
from evosmith_plugins.mutators.callers import callers, redirected


@frozen
class Retirement:
    tool: str
    superseded_by: str
    reason: str


@frozen
class Retire:
    """Removes a tool that is superseded, or that nothing has called for `idle_rounds`. It leaves an epitaph.

    A successor must pass the tool's own tests, and takes over its callers.
    """

    description: ClassVar = "Remove a tool that another tool supersedes, or that has long been unused."
    request: ClassVar = Retirement

    idle_rounds: int = field(default=5, validator=validators.ge(1))
    writer: ToolWriter = ToolWriter()

    async def mutate(self, ctx: LearnerContext, library: Library, request: Retirement) -> list[Edit]:
        old = tool_named(library, request.tool)
        if request.superseded_by != old.name and request.superseded_by in tools_in(library):
            return await self._supersede(ctx, library, old, library[request.superseded_by], request.reason)
        recent = ctx.history.rounds[-self.idle_rounds :]
        idle = [
            closed
            for closed in recent
            if old.name in ctx.history.libraries[closed.library]
            and not any(old.name in outcome.called for outcome in closed.outcomes)
        ]
        if len(idle) < self.idle_rounds:
            raise Mistake(f"{old.name} has no successor, and has not been unused for {self.idle_rounds} rounds")
        if users := callers(library, old.name):
            raise Mistake(f"it breaks its caller {users[0].name}, as {old.name} has no successor")
        return [library.remove(old.name, f"unused for {self.idle_rounds} rounds: {request.reason}")]

    async def _supersede(
        self, ctx: LearnerContext, library: Library, old: Asset, new: Asset, reason: str
    ) -> list[Edit]:
        if old in library.with_dependencies([new]):
            raise Mistake(f"{new.name} cannot supersede {old.name}, which it calls")
        required = redirected(await self.writer.with_passing_tests(ctx, library, old), old.name, new.name)
        if problem := await first_failure(ctx, library, evolve(new, tests=required.tests, examples=required.examples)):
            raise Mistake(f"{new.name} does not supersede {old.name}: {problem}")
        return [
            library.remove(old.name, f"superseded by {new.name}: {reason}"),
            *(
                library.put(redirected(caller, old.name, new.name), f"{old.name} was retired")
                for caller in callers(library, old.name)
            ),
        ]
