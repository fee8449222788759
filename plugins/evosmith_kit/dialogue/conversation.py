"""Tasks that are conversations: showing their earlier turns, and keeping them as examples."""

import logging
from collections.abc import Sequence
from functools import cache

from attrs import evolve

from evosmith import LearnerContext, Message, Task
from evosmith_kit.dialogue.fitting import BYTES_PER_TOKEN, clip, fit_turns, size

log = logging.getLogger("evosmith")

SAMPLE = 20  # The training tasks that are looked at, to tell whether all have one system message.

_SHORTENED = "\n\nThe start of the conversation has been left out, for lack of room."


def system_texts(task: Task) -> list[str]:
    return [turn.content for turn in task.turns if turn.role == "system"]


def dialogue(task: Task) -> list[Message]:
    """What the user and the assistant said before the prompt."""
    return [turn for turn in task.turns if turn.role != "system"]


def example_prompt(ctx: LearnerContext, task: Task) -> str:
    """The task as the prompt of an `Example`: its transcript, less any system message that every task has."""

    def is_shared(turn: Message) -> bool:
        return turn.role == "system" and all(turn in other.turns for other in ctx.train[:SAMPLE])

    return evolve(task, turns=tuple(turn for turn in task.turns if not is_shared(turn))).transcript


def fit_conversation(messages: Sequence[Message], limit: int) -> list[Message]:
    """A system message, turns and a question, shortened to `limit` tokens. The model and the user are told.

    The oldest turns go first. The system message keeps at least half of the room, and the question stays whole.
    """
    system, *turns, question = messages
    note = Message("system", _SHORTENED)
    system_tokens = max(limit - size([*turns, question, note]), limit // 2)
    system = evolve(system, content=clip(system.content, system_tokens * BYTES_PER_TOKEN))
    kept = fit_turns([], turns, limit - size([system, question, note]))
    if len(kept) < len(turns):
        system = evolve(system, content=system.content + _SHORTENED)
    fitted = [system, *kept, question]
    if fitted != list(messages):
        _warn_once(limit)
    return fitted


@cache
def _warn_once(limit: int) -> None:
    log.warning(
        "A task's conversation is longer than the %d tokens that there is room for, so the model sees it shortened. "
        "A model with a larger context would see all of it.",
        limit,
    )
