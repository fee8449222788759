"""One attempt by an agent whose model calls the engine cannot see."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from attrs import define, field, frozen

from evosmith import AgentContext, Asset, Folder, Mistake, Step, Task, Workspace, redacted
from evosmith_plugins.interchange.calling import HAND_BACK, call_code, callable_tools, result_of


@frozen
class AgentOutput:
    """What the agent said, and the code of its tool calls. `error` says why it has no answer.

    `files` are its changes to a copy of the task's folder, from `Folder.changes_in`.
    """

    answer: str | None
    log: str = ""
    error: str | None = None
    calls: tuple[str, ...] = ()
    files: Folder = field(factory=Folder)


@define
class AgentInputs:
    """What the agent is given. Its tools all run in one sandbox, one at a time."""

    task: Task
    assets: Sequence[Asset]
    functions: Mapping[str, Callable[..., Any]]
    _workspace: Workspace
    calls: list[str] = field(factory=list)
    _lock: asyncio.Lock = field(factory=asyncio.Lock)

    @property
    def tools(self) -> list[Asset]:
        return callable_tools(self.assets)

    async def call(self, name: str, /, *args: object, **kwargs: object) -> Any:
        code = call_code(name, args, kwargs)
        async with self._lock:
            self.calls.append(code)
            return await result_of(self._workspace, code)


async def run_agent(
    ctx: AgentContext, planner: object, task: Task, run: Callable[[AgentInputs], Awaitable[AgentOutput]]
) -> str | None:
    """Runs the agent once for each task, sample and set of assets. After that the journal answers for it."""
    assets = await ctx.select(task.query)
    functions = {name: function for name, function in ctx.functions(task).items() if not name.startswith("_")}
    async with ctx.workspace(task, [*assets, HAND_BACK]) as workspace:
        inputs = AgentInputs(task, assets, functions, workspace)

        async def do() -> AgentOutput:
            raw = await run(inputs)
            answer = redacted(raw.answer) if raw.answer else raw.answer
            return AgentOutput(answer, redacted(raw.log), raw.error, tuple(inputs.calls), raw.files)

        shown = [asset.digest for asset in ctx.library.with_dependencies(assets)]
        output = await ctx.effect("agent", [ctx.identity(planner), shown, list(functions)], AgentOutput, do)
        for code in output.calls[len(inputs.calls) :]:  # A journalled attempt reads as it did when it was made.
            await workspace.run(code)
    ctx.record_files(output.files)
    ctx.record(Step("model", task.transcript, output.log or output.answer or "", output.error, "agent"))
    if output.error:
        raise Mistake(output.error)
    return output.answer
