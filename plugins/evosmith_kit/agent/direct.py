"""Answering without code."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from attrs import evolve, frozen

from evosmith import AgentContext, Asset, Example, File, Folder, Mistake, Task
from evosmith_kit.agent.briefing import opening_messages
from evosmith_kit.dialogue.answers import stated_answer
from evosmith_kit.dialogue.fitting import describe_task, prompt_limit
from evosmith_kit.dialogue.replies import reply_text
from evosmith_kit.dialogue.templates import render, template
from evosmith_kit.documents import DOCUMENTS, images_of, read_document, suffix_of


@frozen
class Direct:
    """One call, and no sandbox. It cannot call a tool, so it reads the tool's code as a method."""

    runs_code: ClassVar[bool] = False

    prompt: Path = template(__file__, "direct")

    async def solve(self, ctx: AgentContext, task: Task) -> str:
        return await self.answer(ctx, task, await ctx.select(task.query))

    async def answer(self, ctx: AgentContext, task: Task, assets: Sequence[Asset], role: str | None = None) -> str:
        """The call itself, for planners that choose the assets in their own way."""
        limit = prompt_limit(ctx, role)
        readable = [_as_prose(asset) for asset in assets]
        images = images_of(task)
        texts = Folder({name: await _as_text(ctx, task, name) for name in task.files if name not in images})
        with_texts = describe_task(evolve(task, files=texts, turns=()), limit // max(len(texts), 1))
        inline = evolve(task, files=images, prompt=with_texts)
        messages = opening_messages(render(self.prompt), readable, inline, limit, _as_reply)
        text = reply_text(await ctx.ask(messages, role=role))
        return stated_answer(text) or text


def _as_prose(asset: Asset) -> Asset:
    """A tool becomes its code, to be read. With no sandbox, there is no place for an asset's files."""
    if not asset.code:
        return evolve(asset, files={})
    return evolve(asset, code="", files={}, text=f"A method that works:\n{asset.code}")


def _as_reply(example: Example) -> str:
    return f"Final answer: {example.answer}"


async def _as_text(ctx: AgentContext, task: Task, name: str) -> bytes | File:
    """A document's text, or why there is none. Any other file stays as it is."""
    if suffix_of(name) not in DOCUMENTS:
        return task.files.entries[name]
    try:
        text = await read_document(ctx, name, task.files[name])
    except Mistake as mistake:
        text = str(mistake)
    return text.replace("\0", "?").replace("\ufffd", "?").encode()  # One lost glyph must not make it look binary.
