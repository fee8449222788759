"""Keeps the journal of a long conversation with tools from growing with the square of its length."""

from attrs import define, evolve, field

from evosmith.spec.serialise import digest
from evosmith.spec.values import Message, Reply, Request, ToolSpec


@define
class Conversations:
    """The calls with tools that one context has made: each one's tools, its messages with the reply, and a digest."""

    _calls: list[tuple[tuple[ToolSpec, ...], tuple[Message, ...], str]] = field(factory=list)

    def new_in(self, request: Request) -> dict[str, object]:
        """What the journal holds of a request. Of one that `continues` an earlier call, that is only what it adds."""
        for tools, messages, key in reversed(self._calls):
            added = request.messages[len(messages) :]
            if added and request.tools == tools and request.messages[: len(messages)] == messages:
                return {"request": evolve(request, messages=added, tools=()), "continues": key}
        return {"request": request}

    def add(self, request: Request, record: object, reply: Reply) -> None:
        if request.tools:
            self._calls.append((request.tools, (*request.messages, reply.message), digest(record, reply)))
