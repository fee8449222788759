"""Help for testing components without a real model."""

import re
from collections.abc import Callable

from attrs import define, field, frozen

from evosmith.concurrency import MaybeAsync, settle
from evosmith.values import Reply, Request, Usage


@frozen
class Rule:
    """Gives `reply` to a last message that matches `when`. `\\1` in the reply is the first group."""

    when: str = field(validator=lambda _, __, pattern: re.compile(pattern))
    reply: str


@define
class Scripted:
    """A model that answers by rule. It proves control flow, never learning.

    `script` answers first, if it returns anything; then the first of `rules` that matches; then
    `default`. `requests` holds all that it was asked.
    """

    script: Callable[[Request], MaybeAsync[str | Reply | None]] | None = None
    rules: tuple[Rule, ...] = ()
    default: str = ""
    context_tokens: int = 8192
    requests: list[Request] = field(factory=list, init=False, repr=False)

    async def complete(self, request: Request) -> Reply:
        self.requests.append(request)
        reply = await settle(self.script(request)) if self.script else None
        if isinstance(reply, Reply):
            return reply
        text = self._by_rule(request.messages[-1].content) if reply is None else reply
        sent = sum(len(message.content) for message in request.messages)
        return Reply(text, usage=Usage(1, sent // 4, len(text) // 4))

    def _by_rule(self, message: str) -> str:
        for rule in self.rules:
            if match := re.search(rule.when, message, re.DOTALL):
                return re.sub(r"\\(\d)", lambda group: match[int(group[1])] or "", rule.reply)
        return self.default
