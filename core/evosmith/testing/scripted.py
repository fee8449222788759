"""Models that follow rules."""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

from attrs import define, evolve, field, frozen

from evosmith.spec.concurrency import MaybeAsync, settle
from evosmith.spec.values import Reply, Request, ToolCall, Usage


@frozen
class Rule:
    """Gives `reply` to a last message that matches `when`. `\\1` in the reply is the first group."""

    when: str = field(validator=lambda _, __, pattern: re.compile(pattern))
    reply: str


@define
class Scripted:
    """A model that answers by rule. It proves control flow, never learning.

    `script` answers first, if it returns anything; then the first of `rules` that matches; then
    `default`. `requests` holds all that it was asked. To call tools, a script returns a list of `tool_call`s.
    """

    calls_tools: ClassVar[bool] = True

    script: Callable[[Request], MaybeAsync[str | Reply | Sequence[ToolCall] | None]] | None = None
    rules: tuple[Rule, ...] = ()
    default: str = ""
    context_tokens: int = 8192
    prompts: Literal["full", "short"] = field(default="short", kw_only=True)
    requests: list[Request] = field(factory=list, init=False, repr=False)

    async def complete(self, request: Request) -> Reply:
        self.requests.append(request)
        reply = await settle(self.script(request)) if self.script else None
        if isinstance(reply, Reply):
            return reply
        if reply is None:
            said = Reply(self._by_rule(request.messages[-1].content))
        elif isinstance(reply, str):
            said = Reply(reply)
        else:
            calls = [evolve(call, id=f"call_{len(request.messages)}_{n}") for n, call in enumerate(reply)]
            said = Reply("", tool_calls=tuple(calls))
        sent = sum(len(message.transcript) for message in request.messages)
        return evolve(said, usage=Usage(1, sent // 4, len(said.message.transcript) // 4))

    def _by_rule(self, message: str) -> str:
        for rule in self.rules:
            if match := re.search(rule.when, message, re.DOTALL):
                return re.sub(r"\\(\d)", lambda group: match[int(group[1])] or "", rule.reply)
        return self.default


def tool_call(name: str, /, **arguments: object) -> ToolCall:
    """For a script's reply. `Scripted` gives it an id."""
    return ToolCall("", name, json.dumps(arguments))


def improvise(request: Request) -> str | list[ToolCall]:
    """A script whose replies have the form that was asked for, and no merit. It keeps any method moving."""
    if any(tool.name == "python" for tool in request.tools):
        return [tool_call("python", code="final_answer(len(task))")]
    if request.schema:
        return json.dumps(_instance(request.schema, request.schema, f"item {request.seed % 1000}"))
    asked = request.messages[-1].content
    if tested := re.search(r"assert (\w+)\(", asked):
        return f"```python\nassert {tested[1]}(1) == 1\n```"
    if request.messages[0].role != "system" and "function" in asked:
        return f"```python\ndef solve(value, *rest):\n    return [value, {request.seed}][0]\n```"
    return "```python\nfinal_answer(len(task))\n```" if request.enough else "Final answer: 0"


def _instance(schema: dict[str, Any], root: dict[str, Any], text: str) -> object:
    if "$ref" in schema:
        return _instance(root["$defs"][schema["$ref"].rpartition("/")[2]], root, text)
    if choices := schema.get("anyOf"):
        return _instance(choices[0], root, text)
    if choices := schema.get("enum"):
        return choices[0]
    if schema.get("type") == "object":
        return {key: _instance(part, root, text) for key, part in schema.get("properties", {}).items()}
    return {"array": [], "boolean": True, "integer": 1, "number": 1}.get(schema.get("type", ""), text)
