"""Splits a task into sub-tasks."""

from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from evosmith import AgentContext, Task, settle
from evosmith_kit import ask_for, clip, clip_all, describe_task, prompt_limit, render


@frozen
class Plan:
    subtasks: list[str]


@frozen
class Subtask:
    """Assets are recruited by `kind_of_work`. Without an `instruction`, it is the whole task."""

    kind_of_work: str
    instruction: str


@frozen
class FullPlan:
    reasoning: str
    subtasks: list[Subtask]


async def plan_in_short(
    ctx: AgentContext, prompt: Path, task: Task, experience: Sequence[str], most: int
) -> list[Subtask]:
    """None, if the task is not split: a small model's one sub-task says less than the task does."""
    text = clip(describe_task(task), prompt_limit(ctx))
    plan = await ask_for(ctx, Plan, render(prompt, task=text, experience=experience, most=most))
    texts = dict.fromkeys(clip(subtask.strip(), 1000) for subtask in plan.subtasks if subtask.strip())
    return [Subtask(text, text) for text in texts] if len(texts) > 1 else []


async def plan_in_full(
    ctx: AgentContext, prompt: Path, task: Task, seen: str, experience: Sequence[str], most: int, runs_code: bool
) -> list[Subtask]:
    """The planner reads the task as `seen`, and the nearest experts and tools, to split it along what they do."""
    limit = prompt_limit(ctx)
    hits = await ctx.search(task.query, ["expert", "tool"], 3 * most)
    asked = render(
        prompt,
        task=clip(seen, limit),
        experience=clip_all(experience, limit),
        bank=clip_all([f"{hit.asset.kind} {hit.asset.name}: {hit.asset.description}" for hit in hits], limit // 2),
        most=most,
        runs_code=runs_code,
    )
    plan = await ask_for(ctx, FullPlan, asked)
    subtasks = [each for each in dict.fromkeys(plan.subtasks) if each.instruction.strip()]
    return [Subtask(each.kind_of_work.strip() or each.instruction, each.instruction) for each in subtasks]


def at_most(subtasks: list[Subtask], most: int) -> list[Subtask]:
    """Those past the limit join the last."""
    if len(subtasks) <= most:
        return subtasks
    rest = subtasks[most - 1 :]
    kinds, instructions = [each.kind_of_work for each in rest], [each.instruction for each in rest]
    return [*subtasks[: most - 1], Subtask(" Then: ".join(kinds), " Then: ".join(instructions))]


async def has_tool_for_all_of(ctx: AgentContext, task: Task) -> bool:
    """Whether a tool that was seen to solve a whole task suits this one. A small planner would split it anyway."""
    if not any(asset.data.get("whole_task") for asset in ctx.library):
        return False
    return any(asset.data.get("whole_task") for asset in await settle(ctx.config.selector.select(ctx, task.query)))
