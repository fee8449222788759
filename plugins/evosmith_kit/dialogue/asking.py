"""Asks a model for code, or for a value of a given type."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast

from attrs import evolve, field, make_class

from evosmith import AgentContext, Message, Mistake
from evosmith_kit.dialogue.code import find_code
from evosmith_kit.dialogue.fitting import clip
from evosmith_kit.dialogue.objects import find_object
from evosmith_kit.dialogue.replies import reply_text

T = TypeVar("T")

CODE_BLOCK = r"(?s)```[^\n`]*\n.*?\n```"
"""For `ask(enough=...)`: the first code block is complete."""


async def ask_code(ctx: AgentContext, prompt: str | Sequence[Message], **options: Any) -> str:
    """One block of code from the model. Raises `Mistake` if the reply has none."""
    reply = await ctx.ask(prompt, enough=CODE_BLOCK, **options)
    if code := find_code(reply):
        return code
    reply_text(reply)
    raise Mistake("unreadable: the reply held no code block")


async def ask_for(
    ctx: AgentContext,
    cls: type[T],
    prompt: str | Sequence[Message],
    *,
    among: Mapping[str, Sequence[str]] | None = None,
    tries: int = 2,
    **options: Any,
) -> T:
    """An instance of an attrs class from the model. Raises `Mistake` if `tries` replies give none.

    `among` holds the values that some of its fields may take.
    """
    import msgspec

    schema = _schema(cls)
    for key, choices in (among or {}).items():
        schema["properties"][key] = {"type": "string", "enum": list(choices)}
    *earlier, last = [Message("user", prompt)] if isinstance(prompt, str) else prompt
    keys = ", ".join(map(json.dumps, schema["properties"]))
    asked = [*earlier, evolve(last, content=f"{last.content}\n\nReply in JSON, with the keys {keys}.")]
    messages = asked
    for _ in range(tries):
        reply = await ctx.ask(messages, schema=schema, **options)
        text = reply_text(reply)
        try:
            value = msgspec.convert(find_object(text, schema["properties"]), cls, strict=False)
            for key, choices in (among or {}).items():
                if str(getattr(value, key)) not in choices:
                    raise ValueError(f"{key} must be one of {', '.join(choices)}")
            return value
        except (msgspec.ValidationError, ValueError, RecursionError) as error:
            problem = str(error)
        retry = [Message("assistant", clip(text, 1500)), Message("user", f"{problem}. Reply with the JSON alone.")]
        messages = asked + retry
    raise Mistake(
        f"unreadable: {tries} replies were not the JSON asked for ({problem}). "
        "The model may be too small, or its server may ignore response_format"
    )


async def ask_choice(ctx: AgentContext, key: str, choices: Sequence[str], prompt: str, **options: Any) -> str:
    """One of `choices`, asked for under `key`."""
    choice = make_class("Choice", {key: field(type=cast(type, str | int))})
    return str(getattr(await ask_for(ctx, choice, prompt, among={key: choices}, **options), key))


async def ask_text(ctx: AgentContext, key: str, prompt: str | Sequence[Message], **options: Any) -> str:
    """One piece of prose, asked for under `key`. In JSON, small models leave out the preamble and the code."""
    text = str(getattr(await ask_for(ctx, make_class("Text", {key: field(type=str)}), prompt, **options), key))
    if not text.strip():
        raise Mistake(f"unreadable: the {key} was empty")
    return text.strip()


def _schema(cls: type) -> dict[str, Any]:
    """Providers want an object at the root, and their strict modes want every key required."""
    import msgspec

    definitions = msgspec.json.schema(cls)["$defs"]
    for definition in definitions.values():
        if "properties" in definition:
            definition.update(required=list(definition["properties"]), additionalProperties=False)
            for option in definition["properties"].values():
                option.pop("default", None)
                if "enum" in option and all(isinstance(choice, str) for choice in option["enum"]):
                    option["type"] = "string"
    root: dict[str, Any] = definitions.pop(cls.__name__)
    return root | {"$defs": definitions} if definitions else root
