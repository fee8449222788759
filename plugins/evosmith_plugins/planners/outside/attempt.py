"""One attempt by an agent that calls its model by itself."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from attrs import define, evolve, field, frozen

from evosmith import AgentContext, Asset, Folder, Mistake, Outage, Step, Stopped, Task, Workspace, redacted
from evosmith_plugins.interchange.calling import HAND_BACK, call_code, callable_tools, result_of


@frozen
class AgentOutput:
    """What the agent said, and the code of its tool calls. `error` says why it has no answer.

    `files` are its changes to a copy of the task's folder, from `Folder.changes_in`. The rest comes from its log, if
    it keeps one: its `steps`, the skills that it `loaded` of those `offered`, and its provider's `fault`.
    """

    answer: str | None
    log: str = ""
    error: str | None = None
    calls: tuple[str, ...] = ()
    files: Folder = field(factory=Folder)
    steps: tuple[Step, ...] = ()
    offered: tuple[str, ...] = ()
    loaded: tuple[str, ...] = ()
    fault: str | None = None

    def with_texts(self, change: Callable[[str], str]) -> "AgentOutput":
        """The output with `change` made to all that the agent wrote."""
        steps = [
            evolve(step, input=change(step.input), output=change(step.output), error=step.error and change(step.error))
            for step in self.steps
        ]
        return evolve(
            self,
            answer=self.answer and change(self.answer),
            log=change(self.log),
            error=self.error and change(self.error),
            fault=self.fault and change(self.fault),
            steps=tuple(steps),
        )


@define
class AgentInputs:
    """What the agent is given. Its tools all run in one sandbox, one at a time."""

    task: Task
    assets: Sequence[Asset]
    functions: Mapping[str, Callable[..., Any]]
    _workspace: Workspace
    calls: list[str] = field(factory=list)
    fault: str | None = None
    _lock: asyncio.Lock = field(factory=asyncio.Lock)

    @property
    def tools(self) -> list[Asset]:
        return callable_tools(self.assets)

    async def call(self, name: str, /, *args: object, **kwargs: object) -> Any:
        code = call_code(name, args, kwargs)
        async with self._lock:
            self.calls.append(code)
            try:
                return await result_of(self._workspace, code)
            except Stopped as stopped:  # The agent takes it for the tool's error, and goes on without its fair chance.
                self.fault = f"a tool could not be run: {stopped}"
                raise


async def run_agent(
    ctx: AgentContext,
    planner: object,
    task: Task,
    run: Callable[[AgentInputs], Awaitable[AgentOutput]],
    *,
    reports_cost: bool = False,
) -> str | None:
    """Runs the agent once for each task, sample and set of assets. After that the journal answers for it."""
    assets = await ctx.select(task.query)
    functions = {name: function for name, function in ctx.functions(task).items() if not name.startswith("_")}
    async with ctx.workspace(task, [*assets, HAND_BACK]) as workspace:
        inputs = AgentInputs(task, assets, functions, workspace)

        async def do() -> AgentOutput:
            output = await run(inputs)
            output = evolve(output, calls=tuple(inputs.calls), fault=output.fault or inputs.fault)
            if output.fault and not reports_cost:  # Otherwise the engine first counts what was spent.
                raise Outage(output.fault)
            return output.with_texts(redacted)

        shown = [asset.digest for asset in ctx.library.with_dependencies(assets)]
        effect = ctx.paid_effect if reports_cost else ctx.effect
        try:
            output = await effect("agent", [ctx.identity(planner), shown, list(functions)], AgentOutput, do)
        except Outage:
            ctx.offer(asset.name for asset in assets if asset.kind == "skill")  # None is known to have been loaded.
            raise
        for code in output.calls[len(inputs.calls) :]:  # A journalled attempt reads as it did when it was made.
            await workspace.run(code)
    ctx.record_files(output.files)
    ctx.offer(output.offered)
    ctx.show(asset for asset in assets if asset.name in output.loaded)
    if output.steps:
        ctx.record_account(output.steps)
    else:
        ctx.record(Step("model", task.transcript, output.log or output.answer or "", output.error, "agent"))
    if output.error:
        raise Mistake(output.error)
    return output.answer
