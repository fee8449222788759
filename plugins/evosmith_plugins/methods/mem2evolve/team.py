"""The forward pass: plan, recruit, execute."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import ClassVar

from attrs import evolve, field, frozen, validators

from evosmith import AgentContext, Asset, Mistake, Task, Workspace
from evosmith_kit import (
    Direct,
    React,
    ask_code,
    ask_for,
    clip,
    clip_all,
    describe_agent,
    describe_task,
    identifier,
    make_tool,
    prompt_limit,
    rename_tool,
    render,
    stated_answer,
    template,
    use_short_form,
    with_cue,
    with_given,
)
from evosmith_plugins.methods.mem2evolve import web
from evosmith_plugins.methods.mem2evolve.experts import MAX_CHARS, new_expert, new_expert_in_full
from evosmith_plugins.methods.mem2evolve.planning import (
    Subtask,
    at_most,
    has_tool_for_all_of,
    plan_in_full,
    plan_in_short,
)
from evosmith_plugins.methods.mem2evolve.roles import is_small, recruiter

Reports = list[dict[str, str]]
"""Each sub-task so far, and its answer."""


@frozen
class Aggregate:
    answer: str | int | float


@frozen
class FullAggregate:
    reasoning: str
    answer: str | int | float


@frozen
class Team:
    """Splits a task into up to `max_subtasks`. Each goes to an expert, who works as `actor` does.

    Where the selector finds no expert, or no tool, for a sub-task, one is made, guided by experience and by
    `web_pages` results of `web_search`, if a toolkit offers it. It is used at once, and stays a draft until a learner
    admits it. One that cannot be made is done without. Without `runs_code`, experts work in prose.
    A strong model sees the first `preview_chars` of each of the task's files.
    """

    roles: ClassVar = ("planner", "recruiter", "toolmaker", "expert")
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
    web_pages: int = field(default=3, validator=validators.ge(0))
    max_expert_chars: int = field(default=MAX_CHARS, validator=validators.ge(1))
    plan_full_prompt: Path = template(__file__, "plan_full")
    expert_full_prompt: Path = template(__file__, "expert_full")
    tool_full_prompt: Path = template(__file__, "tool_full")
    subtask_full_prompt: Path = template(__file__, "subtask_full")
    aggregate_full_prompt: Path = template(__file__, "aggregate_full")
    preview_chars: int = field(default=2000, validator=validators.ge(0))

    async def solve(self, ctx: AgentContext, task: Task) -> str:
        planner = ctx.fork("plan", role="planner")
        lessons = _lessons(await planner.select(task.query, reader="planner")) if self.max_subtasks > 1 else []
        subtasks = await self._plan(planner, task, lessons)
        reports: Reports = []
        drafts: dict[str, Asset] = {}
        async with ctx.workspace(task) as workspace:
            for number, subtask in enumerate(subtasks):
                part = ctx.fork(number)
                assets = await self._recruit(part, task, subtask, lessons, reports, drafts)
                expert = part.fork(role="expert")
                order = self._order(expert, task, subtask, reports, assets, drafts)
                try:
                    answer = await self._execute(expert, workspace, order, assets)
                except Mistake as mistake:
                    if len(subtasks) == 1:
                        raise
                    answer = mistake.answer or f"(it failed: {mistake})"
                if len(subtasks) == 1:
                    return answer
                answer = clip(answer, prompt_limit(expert) // len(subtasks))
                reports.append({"subtask": subtask.instruction, "answer": answer})
        return await self._aggregate(ctx.fork(role="planner"), task, reports)

    async def _plan(self, ctx: AgentContext, task: Task, lessons: Sequence[Asset]) -> list[Subtask]:
        """A task that is not split, or whose plan is unreadable, is its own sub-task."""
        whole, most = [Subtask(task.query, "")], self.max_subtasks
        if most == 1:
            return whole
        try:
            if not use_short_form(ctx, self.plan_prompt):
                prompt, seen = self.plan_full_prompt, describe_task(task, self.preview_chars)
                subtasks = await plan_in_full(ctx, prompt, task, seen, _texts(lessons), most, self.runs_code)
            elif await has_tool_for_all_of(ctx, task):
                return whole
            else:
                subtasks = await plan_in_short(ctx, self.plan_prompt, task, _texts(lessons), most)
        except Mistake:
            return whole
        subtasks = at_most(subtasks, most)
        if len(subtasks) == 1:
            return [evolve(subtasks[0], instruction="")]
        return subtasks or whole

    async def _recruit(
        self,
        ctx: AgentContext,
        task: Task,
        subtask: Subtask,
        lessons: Sequence[Asset],
        reports: Reports,
        drafts: dict[str, Asset],
    ) -> list[Asset]:
        """What suits the sub-task itself. With the task in the query, a tool for any of its parts would suit all."""
        found = list(await ctx.select(subtask.kind_of_work, reader="expert"))
        if not subtask.instruction and subtask.kind_of_work != task.query:
            found += await ctx.select(task.query, reader="expert")
        found = list({asset.name: asset for asset in [*found, *lessons]}.values())
        tools = [asset for asset in found if asset.code]
        expert = next((asset for asset in found if asset.kind == "expert"), None)
        needs_tool = self.create_tools and self.runs_code and not tools
        needs_expert = self.create_experts and not expert
        makers = {"toolmaker": needs_tool, recruiter(ctx): needs_expert}
        pages = await self._research(ctx, task, subtask, [role for role, is_asked in makers.items() if is_asked])
        need = Task(task.id, subtask.kind_of_work)
        if needs_tool:
            with suppress(Mistake):
                tool = await self._new_tool(ctx.fork(role="toolmaker"), task, subtask, reports, pages)
                tool = rename_tool(tool, identifier(tool.name, {*drafts, *(asset.name for asset in ctx.library)}))
                drafts[tool.name] = with_cue(tool, need)
                ctx.draft(drafts[tool.name])
                tools = [drafts[tool.name]]
        if needs_expert:
            with suppress(Mistake):
                asked = ctx.fork(role=recruiter(ctx))
                expert = with_cue(await self._new_expert(asked, task, subtask, _lessons(found), pages, tools), need)
                ctx.draft(expert)
        assets = await with_given(ctx, _with_subtask(task, subtask).query, tools + _lessons(found))
        ctx.show(asset for asset in assets if asset.name not in drafts)
        if expert:
            return [evolve(expert, pinned=True), *assets]
        return assets

    async def _research(self, ctx: AgentContext, task: Task, subtask: Subtask, makers: list[str]) -> list[web.Page]:
        if not makers:
            return []
        pages = await web.search(ctx, task, subtask.instruction or task.query, self.web_pages)
        if limits := [prompt_limit(ctx, role) for role in makers if not is_small(ctx, role)]:
            return await web.read(ctx, task, pages, max(limits))
        return pages

    async def _new_tool(
        self, ctx: AgentContext, task: Task, subtask: Subtask, reports: Reports, pages: list[web.Page]
    ) -> Asset:
        limit, need = prompt_limit(ctx), _with_subtask(task, subtask)
        experience = _texts(_lessons(await ctx.select(need.query, reader="toolmaker")))
        if use_short_form(ctx, self.tool_prompt):
            prompt = render(
                self.tool_prompt,
                task=clip(describe_task(need), limit),
                experience=experience,
                web=web.in_brief(pages),
                sandbox=ctx.config.sandbox.description,
            )
            return make_tool(await ask_code(ctx, prompt), ctx.library)
        prompt = render(
            self.tool_full_prompt,
            agent=describe_agent(ctx),
            task=clip(describe_task(task, self.preview_chars), limit * 2 // 3),
            subtask=subtask.instruction,
            reports=reports,
            experience=clip_all(experience, limit // 3),
            web=web.in_full(pages, limit),
        )
        return make_tool(await ask_code(ctx, prompt), ctx.library, whole_docstring=not is_small(ctx, "expert"))

    async def _new_expert(
        self,
        ctx: AgentContext,
        task: Task,
        subtask: Subtask,
        lessons: Sequence[Asset],
        pages: list[web.Page],
        tools: Sequence[Asset],
    ) -> Asset:
        if use_short_form(ctx, self.expert_prompt):
            need, names = _with_subtask(task, subtask), tuple(tool.name for tool in tools)
            return await new_expert(ctx, self.expert_prompt, need, _texts(lessons), web.in_brief(pages), names)
        work = f"The task:\n{clip(describe_task(task, self.preview_chars), prompt_limit(ctx) * 2 // 3)}"
        if subtask.instruction:
            work += f"\n\nThe part of it that is this expert's: {subtask.instruction}"
        read = web.in_full(pages, prompt_limit(ctx))
        prompt, chars = self.expert_full_prompt, self.max_expert_chars
        return await new_expert_in_full(ctx, prompt, work, _texts(lessons), read, tools, chars)

    def _order(
        self,
        ctx: AgentContext,
        task: Task,
        subtask: Subtask,
        reports: Reports,
        assets: Sequence[Asset],
        drafts: dict[str, Asset],
    ) -> Task:
        """The task as its expert is given it."""
        tools = [asset.name for asset in assets if asset.code and self.runs_code]
        shown = {"task": task.prompt, "subtask": subtask.instruction, "reports": reports}
        if use_short_form(ctx, self.subtask_prompt):
            return evolve(task, prompt=render(self.subtask_prompt, **shown, tools=tools))
        untested = [name for name in tools if name in drafts]
        return evolve(task, prompt=render(self.subtask_full_prompt, **shown, tools=tools, untested=untested))

    async def _execute(self, ctx: AgentContext, workspace: Workspace, order: Task, assets: list[Asset]) -> str:
        if not self.runs_code:
            return await Direct().answer(ctx, order, assets)
        workspace.define(assets)
        return await self.actor.act(ctx, workspace, self.actor.opening(ctx, order, assets))

    async def _aggregate(self, ctx: AgentContext, task: Task, reports: Reports) -> str:
        shown = {"task": clip(task.transcript, prompt_limit(ctx)), "reports": reports}
        if use_short_form(ctx, self.aggregate_prompt):
            answer = str((await ask_for(ctx, Aggregate, render(self.aggregate_prompt, **shown))).answer)
            return stated_answer(answer) or answer
        return str((await ask_for(ctx, FullAggregate, render(self.aggregate_full_prompt, **shown))).answer)


def _with_subtask(task: Task, subtask: Subtask) -> Task:
    return evolve(task, prompt=f"{subtask.instruction}\n{task.prompt}".strip())


def _lessons(assets: Sequence[Asset]) -> list[Asset]:
    return [asset for asset in assets if not asset.code and asset.kind != "expert"]


def _texts(assets: Sequence[Asset]) -> list[str]:
    return [asset.text for asset in assets if asset.text]
