"""Reads an agent's reply: the code to run, or else the answer. Every planner reads replies through this."""

from attrs import frozen

from evosmith import Mistake, Reply
from evosmith_kit.dialogue.answers import announces_answer, stated_answer
from evosmith_kit.dialogue.code import blocks_to_run, code_blocks, join_blocks, submits

_UNFINISHED = {
    "length": "truncated: the reply reached its length limit. Raise model.max_tokens if this is common",
    "overflow": "the prompt is longer than the model's context. Check model.context_tokens",
    "refused": "the provider refused to answer",
}


@frozen
class Reading:
    """What a reply asks for: `code` to be run, an `answer` to be submitted, or neither.

    `text` is the part of the reply that belongs in the conversation.
    """

    text: str
    code: str | None = None
    answer: str | None = None


def read_reply(reply: Reply) -> Reading:
    """Reads the reply of an agent that can run code. Raises `Mistake` if it has no code and is cut off or empty.

    The turn ends where the model needs its code's output. Any output that it made up, and whatever it
    built on that, is neither run nor kept. One program in several blocks is run whole.
    """
    blocks = blocks_to_run(reply.text, code_blocks(reply))
    code = join_blocks(blocks)
    if not code:
        return Reading(reply.text, answer=stated_answer(reply_text(reply)))
    is_labelled_answer = announces_answer(reply.text[: blocks[0].start])
    if is_labelled_answer and not submits(code) and "print(" not in code:
        return Reading(reply.text, answer=stated_answer(reply_text(reply)))
    end = blocks[-1].end
    return Reading(reply.text[:end] if reply.text[end:].strip() else reply.text, code)


def reply_text(reply: Reply) -> str:
    """The text of a whole reply. Raises `Mistake` for one that is cut off or empty."""
    if reply.finish != "stop":
        raise Mistake(_UNFINISHED[reply.finish])
    if not reply.text.strip():
        raise Mistake("the reply held only thinking" if reply.thinking else "the reply was empty")
    return reply.text.strip()
