"""For a prompt that a model has found too long, whatever its component thought."""

from collections.abc import Sequence

from attrs import evolve

from evosmith.spec.values import Message

KEPT = 0.6
SHORTEST = 200


def trimmed(messages: Sequence[Message]) -> tuple[Message, ...]:
    """About `KEPT` of the text. The longest messages lose their middles, as instructions and errors are at the ends."""
    lengths = sorted(len(message.content) for message in messages)
    room = KEPT * sum(lengths)
    while len(lengths) > 1 and lengths[0] * len(lengths) <= room:
        room -= lengths.pop(0)
    half = max(int(room / len(lengths)), SHORTEST) // 2

    def cut(text: str) -> str:
        return min(text, f"{text[:half]}\n[{len(text) - 2 * half} characters cut]\n{text[-half:]}", key=len)

    return tuple(evolve(message, content=cut(message.content)) for message in messages)
