"""The forward pass: plan, recruit, execute."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from attrs import evolve, field, frozen, validators

from evosmith import AgentContext, Asset, Mistake, Task, Workspace, settle
from evosmith_kit import (
    Direct,
    React,
    ask_code,
    ask_for,
    clip,
    describe_task,
    identifier,
    make_tool,
    prompt_limit,
    rename_tool,
    render,
    stated_answer,
    template,
    with_cue,
    with_given,
)
from evosmith_plugins.methods.mem2evolve.experts import new_expert


@frozen
class Plan:
    subtasks: list[str]


@frozen
class Aggregate:
    answer: str | int | float


@frozen
class Team:
    """Splits a task into up to `max_subtasks`. Each goes to an expert, who works as `actor` does.

    Where the selector finds no expert, or no tool, one is made, guided by experience and by `web_search`
    if a toolkit offers it. It is used at once, and stays a draft until a learner admits it. One that
    cannot be made is done without. Without `runs_code`, experts work in prose.
    """

    roles: ClassVar = ("planner", "toolmaker", "expert")
    searches_web: ClassVar = True

    max_subtasks: int = field(default=4, validator=validators.ge(1))
    create_experts: bool = True
    create_tools: bool = True
    runs_code: bool = True
    actor: React = React(max_steps=8)
    plan_prompt: Path = template(__file__, "plan")
    expert_prompt: Path = template(__file__, "expert")
    tool_prompt: Path = template(__file__, "tool")
    subtask_prompt: Path = template(__file__, "subtask")
    aggregate_prompt: Path = template(__file__, "aggregate")

    async def solve(self, ctx: AgentContext, task: Task) -> str:
        subtasks = await self._plan(ctx.fork("plan", role="planner"), task)
        reports: list[dict[str, str]] = []
        drafts: dict[str, Asset] = {}
        async with ctx.workspace(task) as workspace:
            for number, subtask in enumerate(subtasks):
                part = ctx.fork(number)
                assets = await self._recruit(part, task, subtask, drafts)
                tools = [asset.name for asset in assets if asset.code and self.runs_code]
                prompt = render(self.subtask_prompt, task=task.prompt, subtask=subtask, reports=reports, tools=tools)
                try:
                    answer = await self._execute(
                        part.fork(role="expert"), workspace, evolve(task, prompt=prompt), assets
                    )
                except Mistake as mistake:
                    if len(subtasks) == 1:
                        raise
                    answer = mistake.answer or f"(it failed: {mistake})"
                if len(subtasks) == 1:
                    return answer
                reports.append({"subtask": subtask, "answer": clip(answer, prompt_limit(ctx) // len(subtasks))})
        prompt = render(self.aggregate_prompt, task=clip(task.transcript, prompt_limit(ctx)), reports=reports)
        answer = str((await ask_for(ctx, Aggregate, prompt, role="planner")).answer)
        return stated_answer(answer) or answer

    async def _plan(self, ctx: AgentContext, task: Task) -> list[str]:
        """A task that is not split, or whose plan is unreadable, is its own sub-task: the empty string."""
        if self.max_subtasks == 1:
            return [""]
        experience = _advice(await ctx.select(task.query, reader="planner"))
        text = clip(describe_task(task), prompt_limit(ctx))
        prompt = render(self.plan_prompt, task=text, experience=experience, most=self.max_subtasks)
        try:
            plan = await ask_for(ctx, Plan, prompt)
        except Mistake:
            return [""]
        subtasks = list(dict.fromkeys(clip(subtask.strip(), 1000) for subtask in plan.subtasks if subtask.strip()))
        if len(subtasks) > self.max_subtasks:
            subtasks[self.max_subtasks - 1 :] = [" Then: ".join(subtasks[self.max_subtasks - 1 :])]
        return subtasks if len(subtasks) > 1 else [""]

    async def _recruit(self, ctx: AgentContext, task: Task, subtask: str, drafts: dict[str, Asset]) -> list[Asset]:
        need = evolve(task, prompt=f"{subtask}\n{task.prompt}".strip())
        found = list(await ctx.select(need.query, reader="expert"))
        tools = [asset for asset in found if asset.code]
        expert = next((asset for asset in found if asset.kind == "expert"), None)
        needs_tool = self.create_tools and self.runs_code and not tools
        needs_expert = self.create_experts and not expert
        web = await _web(ctx, task, subtask or task.query) if needs_tool or needs_expert else []
        if needs_tool:
            with suppress(Mistake):
                tool = await self._new_tool(ctx.fork(role="toolmaker"), need, web)
                tool = rename_tool(tool, identifier(tool.name, {*drafts, *(asset.name for asset in ctx.library)}))
                drafts[tool.name] = tool
                ctx.draft(tool)
                tools = [tool]
        if needs_expert:
            with suppress(Mistake):
                names = tuple(tool.name for tool in tools)
                expert = await new_expert(
                    ctx.fork(role="planner"), self.expert_prompt, need, _advice(found), web, names
                )
                ctx.draft(expert)
        rest = [asset for asset in found if not asset.code and asset.kind != "expert"]
        assets = await with_given(ctx, need.query, tools + rest)
        ctx.show(asset for asset in assets if asset.name not in drafts)
        if expert:
            return [evolve(expert, pinned=True), *assets]
        return assets

    async def _new_tool(self, ctx: AgentContext, need: Task, web: list[str]) -> Asset:
        prompt = render(
            self.tool_prompt,
            task=clip(describe_task(need), prompt_limit(ctx)),
            experience=_advice(await ctx.select(need.query, reader="toolmaker")),
            web=web,
            sandbox=ctx.config.sandbox.description,
        )
        return with_cue(make_tool(await ask_code(ctx, prompt), ctx.library), need)

    async def _execute(self, ctx: AgentContext, workspace: Workspace, order: Task, assets: list[Asset]) -> str:
        if not self.runs_code:
            return await Direct().answer(ctx, order, assets)
        workspace.define(assets)
        return await self.actor.act(ctx, workspace, self.actor.opening(ctx, order, assets))


def _advice(assets: Sequence[Asset]) -> list[str]:
    return [asset.text for asset in assets if asset.text and not asset.code and asset.kind != "expert"]


async def _web(ctx: AgentContext, task: Task, query: str) -> list[str]:
    if search := ctx.functions(task).get("web_search"):
        with suppress(Mistake):
            hits: list[dict[str, str]] = await settle(search(query[:300]))
            return [clip(f"{hit['title']}: {hit['snippet']}", 300) for hit in hits[:3]]
    return []
