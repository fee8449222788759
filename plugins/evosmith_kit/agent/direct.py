"""Answering without code."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from attrs import evolve, frozen

from evosmith import AgentContext, Asset, Example, File, Folder, Message, Mistake, Task
from evosmith_kit.agent.briefing import opening_messages
from evosmith_kit.agent.holding import answer_in, as_json_reply, describe_form, is_unknown_label, reply_schema
from evosmith_kit.dialogue.answers import stated_answer
from evosmith_kit.dialogue.fitting import describe_task, prompt_limit
from evosmith_kit.dialogue.replies import reply_text
from evosmith_kit.dialogue.templates import render, template, use_short_form
from evosmith_kit.documents import DOCUMENTS, images_of, read_document, suffix_of
from evosmith_kit.examples.recalled import Recalled

_UNKNOWN_LABEL = 'That is not one of the labels. Give the one that fits best, in JSON, with the key "answer".'


@frozen
class Direct:
    """One call, and no sandbox. It cannot call a tool, so it reads the tool's code as a method.

    With a memory of examples, the reply is held to their form: a small model's by a schema, under the prompt `held`.
    A strong model is told the `form`, and asked again if it gives an unknown label. Where learning has found that
    working it out helps, `reasoning` takes the place of `prompt`: a small model otherwise answers at once.
    """

    runs_code: ClassVar[bool] = False

    prompt: Path = template(__file__, "direct")
    held: Path = template(__file__, "held")
    form: Path = template(__file__, "form")
    reasoning: Path = template(__file__, "reasoning")

    async def solve(self, ctx: AgentContext, task: Task) -> str:
        return await self.answer(ctx, task, await ctx.select(task.query))

    async def answer(self, ctx: AgentContext, task: Task, assets: Sequence[Asset], role: str | None = None) -> str:
        """The call itself, for planners that choose the assets in their own way."""
        recalled = Recalled.among(assets)
        if recalled and recalled.vote is not None:
            return recalled.vote
        limit = prompt_limit(ctx, role)
        readable = [_as_prose(asset) for asset in assets]
        images = images_of(task)
        texts = Folder({name: await _as_text(ctx, task, name) for name in task.files if name not in images})
        with_texts = describe_task(evolve(task, files=texts, turns=()), limit // max(len(texts), 1))
        inline = evolve(task, files=images, prompt=with_texts)
        schema = recalled.schema if recalled else None
        if schema and use_short_form(ctx, role=role):
            messages = opening_messages(render(self.held), readable, inline, limit, partial(as_json_reply, schema))
            return answer_in(reply_text(await ctx.ask(messages, role=role, schema=reply_schema(schema))))
        prompt = self.reasoning if recalled and recalled.route == "reasoning" else self.prompt
        instructions = render(prompt) + (f"\n{describe_form(self.form, schema)}" if schema else "")
        messages = opening_messages(instructions, readable, inline, limit, _as_reply)
        text = reply_text(await ctx.ask(messages, role=role))
        answer = stated_answer(text) or text
        if schema and is_unknown_label(schema, answer):
            messages += [Message("assistant", text), Message("user", _UNKNOWN_LABEL)]
            return answer_in(reply_text(await ctx.ask(messages, role=role, schema=reply_schema(schema))))
        return recalled.held(answer) if recalled else answer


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
