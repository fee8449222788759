"""What the full form of a prompt tells the author of a tool: the sandbox, the evidence, the task and other tools."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from evosmith import Asset, LearnerContext, traits
from evosmith_kit.dialogue.fitting import BYTES_PER_TOKEN, clip, describe_files, prompt_limit
from evosmith_kit.dialogue.templates import render
from evosmith_kit.learning.evidence import fence
from evosmith_kit.tooling.tools import MODULE


def render_in_full(ctx: LearnerContext, prompt: Path, **variables: Any) -> str:
    """The prompt with `sandbox`, `task` and `evidence` filled in too. The evidence has the room that is left."""
    sandbox = ctx.config.sandbox
    variables = {"sandbox": f"{sandbox.description} {traits(sandbox).limitations}".strip(), **variables}
    room = prompt_limit(ctx) * BYTES_PER_TOKEN
    variables.setdefault("task", _describe_task(ctx, room // 8))
    room -= len(render(prompt, **variables, evidence=""))
    return render(prompt, **variables, evidence=clip(ctx.brief, max(room - 500, 1000)))


def _describe_task(ctx: LearnerContext, chars: int) -> str:
    """What the brief does not show of its task."""
    task = ctx.brief_task
    if task is None:
        return ""
    parts = [] if task.transcript in ctx.brief else [fence(clip(task.transcript, chars))]
    if task.files and "Its files:" not in ctx.brief:
        parts.append(fence(clip(describe_files(task, chars // len(task.files) // 4), chars)))
    return "\n".join(parts)


def describe_tools(ctx: LearnerContext, tools: Sequence[Asset], chars: int) -> list[str]:
    """Each tool with its whole code, while that fits in `chars`. The rest have only what the agent is told."""
    described = []
    for tool in tools:
        files = [ctx.library[name] for name in tool.uses if name in ctx.library and ctx.library[name].kind == MODULE]
        code = "\n".join(fence(each.code, "python") for each in [tool, *files])
        if len(code) <= chars:
            described.append(f"`{tool.name}`:\n{code}")
            chars -= len(code)
        else:
            described.append(
                f"`{tool.name}`, whose code there is no room for: {clip(tool.text or tool.description, 500)}"
            )
    return described
