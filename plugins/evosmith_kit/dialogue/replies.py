"""Reads code and structured values out of replies."""

import ast
import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar, cast

from attrs import evolve, field, make_class

from evosmith import Context, Message, Mistake, Reply
from evosmith_kit.dialogue.fitting import clip
from evosmith_kit.programs import parse_python

T = TypeVar("T")

CODE_BLOCK = r"(?s)```[^\n`]*\n.*?\n```"
"""For `ask(enough=...)`: the first code block is complete."""

MOST_BLOCKS = 100
MOST_REPAIRED_CHARS = 20_000  # Repairing takes quadratic time at worst.

_OPENING = re.compile(
    r"(`{3,99}|~{3,99})[ \t]*(?:([\w+#-]+)(?:[ \t]+\w+=\S+|:\S+)*[ \t]*(?=\n)|(python3?|py)[ \t]+)?", re.I
)
_PYTHON = ("python", "python3", "py", "py3", "ipython", "tool_code")

_UNFINISHED = {
    "length": "truncated: the reply reached its length limit. Raise model.max_tokens if this is common",
    "overflow": "the prompt is longer than the model's context. Check model.context_tokens",
    "refused": "the provider refused to answer",
}


def reply_text(reply: Reply) -> str:
    """The text of a whole reply. Raises `Mistake` for one that is cut off or empty."""
    if reply.finish != "stop":
        raise Mistake(_UNFINISHED[reply.finish])
    if not reply.text.strip():
        raise Mistake("the reply held only thinking" if reply.thinking else "the reply was empty")
    return reply.text.strip()


def find_code(reply: Reply) -> str | None:
    """The code that the model meant, if there is any.

    Blocks marked as Python are joined. Failing those, the first unmarked block counts, and failing
    that, a reply that is a program from end to end. A block that the length limit cut does not count.
    """
    found = islice(_blocks(reply.text), MOST_BLOCKS)
    blocks = [(tag, code) for tag, code, closed in found if code and (closed or reply.finish == "stop")]
    if marked := [code for tag, code in blocks if tag in _PYTHON]:
        return "\n\n".join(dict.fromkeys(marked))
    if unmarked := [code for tag, code in blocks if not tag]:
        return unmarked[0]
    tagged, closing, _ = reply.text.partition("<code>")[2].partition("</code>")
    if closing:
        return _tidy(tagged)
    bare = _tidy(reply.text.strip("`\n"))
    return bare if reply.finish == "stop" and _is_program(bare) else None


async def ask_code(ctx: Context, prompt: str | Sequence[Message], **options: Any) -> str:
    """One block of code from the model. Raises `Mistake` if the reply has none."""
    reply = await ctx.ask(prompt, enough=CODE_BLOCK, **options)
    if code := find_code(reply):
        return code
    reply_text(reply)
    raise Mistake("unreadable: the reply held no code block")


async def ask_for(
    ctx: Context,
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
    import json_repair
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
            data = json_repair.loads(text) if len(text) <= MOST_REPAIRED_CHARS else json.loads(text)
            value = msgspec.convert(data[-1] if isinstance(data, list) and data else data, cls, strict=False)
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


async def ask_choice(ctx: Context, key: str, choices: Sequence[str], prompt: str, **options: Any) -> str:
    """One of `choices`, asked for under `key`."""
    choice = make_class("Choice", {key: field(type=cast(type, str | int))})
    return str(getattr(await ask_for(ctx, choice, prompt, among={key: choices}, **options), key))


async def ask_text(ctx: Context, key: str, prompt: str | Sequence[Message], **options: Any) -> str:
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


def _blocks(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each fenced block's tag and code, and whether it was closed."""
    text, at = text.replace("\r\n", "\n"), 0
    while opening := _OPENING.search(text, at):
        fence, start = opening[1], opening.end()
        ends = list(islice(re.compile(rf"{fence}{fence[0]}*(?![\"'])").finditer(text, start), 8))
        # A fence may stand inside one of the code's strings: the block ends where the code is whole.
        end = next((end for end in ends if parse_python(_tidy(text[start : end.start()]))), ends[0] if ends else None)
        yield (opening[2] or opening[3] or "").lower(), _tidy(text[start : end.start() if end else None]), bool(end)
        if not end:
            return
        reopens = text[end.end() :].lower().startswith(_PYTHON)  # The model forgot to close the block.
        at = end.start() if reopens else end.end()


def _tidy(code: str) -> str:
    code = textwrap.dedent(code).strip()
    if code.startswith(">>> "):
        return "\n".join(line[4:] for line in code.splitlines() if line.startswith((">>> ", "... ")))
    return re.sub(r"\A(?:python3?|py)\n", "", code)


def _is_program(text: str) -> bool:
    """Answers such as `42`, `x = 5` and `Paris (France)` are valid Python too, but do nothing."""
    tree = parse_python(text)
    return tree is not None and any(
        isinstance(node, ast.FunctionDef | ast.Import | ast.ImportFrom)
        or (isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("print", "final_answer"))
        for node in ast.walk(tree)
    )
