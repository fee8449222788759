"""Answering without code."""

from pathlib import Path

from attrs import evolve, frozen

from evosmith import Context, Task
from evosmith_plugins.dialogue import render, room, template, text_of
from evosmith_plugins.planners.briefing import briefing, stated_answer, statement


@frozen
class Direct:
    """One call, and no sandbox. It cannot call a tool, so it reads the tool's code as a method."""

    prompt: Path = template(__file__, "direct")

    async def solve(self, ctx: Context, task: Task) -> str:
        assets = [
            evolve(asset, code="", text=f"A method that works:\n{asset.code}") if asset.code else asset
            for asset in await ctx.select(task.prompt)
        ]
        inline = evolve(task, files={}, prompt=statement(task, room(ctx) // max(len(task.files), 1)))
        messages = briefing(
            render(self.prompt), assets, inline, lambda shown: f"Final answer: {shown.answer}", room(ctx)
        )
        text = text_of(await ctx.ask(messages))
        return stated_answer(text) or text
