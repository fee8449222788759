"""A conversation that only grows, until it is full and starts again from a recap.

No message is ever edited or dropped from its middle. That would lose the provider's prefix cache, and Claude
rejects signed thinking if anything before it has changed.
"""

from collections.abc import Sequence
from pathlib import Path

from attrs import define, evolve, field, frozen

from evosmith import AgentContext, Message, Reply, ToolSpec
from evosmith_kit import clip, clip_all, render
from evosmith_kit.dialogue.fitting import BYTES_PER_TOKEN, count_tokens, size

KEPT_AFTER_OVERFLOW = 0.6
LEAST_ROOM = 600  # Tokens.


@frozen
class _Call:
    text: str
    result: str

    @property
    def tokens(self) -> int:
        return count_tokens(self.text) + count_tokens(self.result)


@define
class Conversation:
    """`limit` is in tokens, and counts the `tools` too."""

    opening: list[Message]
    tools: tuple[ToolSpec, ...]
    limit: int
    messages: list[Message] = field(init=False)
    _answered: int = 0  # How many of the messages were in the last request that the model answered.
    _uncounted: int = 0  # By how many tokens the provider's count of those was over ours.
    _calls: list[_Call] = field(factory=list)
    _seen: int = 0  # How many of those had their results in that request.
    _notes: str = ""
    _has_overflowed: bool = False

    def __attrs_post_init__(self) -> None:
        self.messages = list(self.opening)

    @property
    def is_full(self) -> bool:
        return self._has_overflowed or (self._answered > 0 and self._tokens > self.limit)

    def add(self, reply: Reply, results: Sequence[str]) -> None:
        """Adds a reply, and a result for each of its calls."""
        self._answered, self._seen = len(self.messages), len(self._calls)
        self._uncounted = max(reply.usage.input_tokens - size(self.messages, self.tools), 0)
        if reply.tool_calls or reply.text.strip():  # Providers reject an empty message.
            self.messages.append(reply.message)
        for call, result in zip(reply.tool_calls, clip_all(results, self._result_chars), strict=True):
            self.messages.append(Message("tool", result, tool_call_id=call.id))
            self._calls.append(_Call(f"{call.name}({call.arguments})", result))

    def tell(self, text: str) -> None:
        self.messages.append(Message("user", text))

    def lower_limit(self) -> None:
        """For a conversation that the model has found too long, whatever its context was thought to be."""
        self.limit, self._has_overflowed = int(self._tokens * KEPT_AFTER_OVERFLOW), True
        for_opening = self.limit * 2 // 3 - size([], self.tools)
        if size(self.opening) > for_opening:
            texts = clip_all(
                [message.content for message in self.opening], max(for_opening, LEAST_ROOM) * BYTES_PER_TOKEN
            )
            self.opening = [evolve(message, content=text) for message, text in zip(self.opening, texts, strict=True)]

    async def compact(self, ctx: AgentContext, notes_prompt: Path, recap_prompt: Path) -> None:
        """Starts again from the opening, with the model's notes and its latest calls as text."""
        if self._answered:
            # The last request is known to fit, and is in the provider's cache.
            asking = Message("user", render(notes_prompt, words=min(self._room // 12, 1500)))
            reply = await ctx.ask([*self.messages[: self._answered], asking], tools=self.tools)
            if reply.text.strip() and not reply.tool_calls:
                self._notes = reply.text.strip()
        self.messages = list(self.opening)
        if self._calls:
            latest = self._latest_calls(self._room // 5)
            notes = clip(self._notes, self._room // 6 * BYTES_PER_TOKEN)
            recap = render(recap_prompt, notes=notes, calls=latest, left_out=len(self._calls) - len(latest))
            # A message of its own would put two of the user's in a row, which some chat templates refuse.
            self.messages[-1] = evolve(self.opening[-1], content=f"{self.opening[-1].content}\n\n{recap}")
        self._answered, self._uncounted, self._has_overflowed = 0, 0, False

    @property
    def _tokens(self) -> int:
        return size(self.messages, self.tools) + self._uncounted

    @property
    def _room(self) -> int:
        """The tokens that the opening leaves for the steps."""
        return max(self.limit - size(self.opening, self.tools), LEAST_ROOM)

    @property
    def _result_chars(self) -> int:
        """One reply's results may take a third of the room."""
        return self._room * BYTES_PER_TOKEN // 3

    def _latest_calls(self, tokens: int) -> list[_Call]:
        """The last reply's calls, whose results the model has not seen, and earlier ones while all fit in `tokens`."""
        seen, unseen = self._calls[: self._seen], self._calls[self._seen :]
        texts = clip_all([call.text for call in unseen], tokens * BYTES_PER_TOKEN // 3)
        results = clip_all([call.result for call in unseen], self._result_chars)
        latest = [_Call(text, result) for text, result in zip(texts, results, strict=True)]
        tokens -= sum(call.tokens for call in latest)
        for call in reversed(seen):
            tokens -= call.tokens
            if tokens < 0:
                break
            latest.insert(0, call)
        return latest
