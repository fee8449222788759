"""Tool calls in OpenAI's chat format, and the thinking that providers want back with them."""

import json
import re
from copy import deepcopy
from typing import Any

from attrs import define, field

from evosmith import Message, Request, ToolCall, ToolSpec, digest

# Lists of blocks: Claude's as LiteLLM gives them, OpenRouter's, and those of OpenAI's Responses API through LiteLLM.
_BLOCK_LISTS = ("thinking_blocks", "reasoning_details", "reasoning_items")
# The types of block that a stream sends in pieces, with the field that holds the text.
_TEXT_FIELDS = {"thinking": "thinking", "reasoning.text": "text", "reasoning.summary": "summary"}
# Where a call has Gemini's signature: in Google's own form, and in LiteLLM's.
_SIGNATURE_FIELDS = ("extra_content", "provider_specific_fields")


@define
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(factory=list)
    echo: dict[str, Any] = field(factory=dict)

    def is_followed_by(self, id: str, name: str, arguments: str) -> bool:
        """Whether a fragment with this call's index starts another call. Gemini gives all its calls the index 0."""
        if not name:
            return False
        return id not in ("", self.id) or (arguments.startswith("{") and _is_object("".join(self.arguments)))


@define
class Calls:
    """The tool calls of one reply, as they arrive."""

    _calls: list[_Call] = field(factory=list)
    _by_index: dict[object, _Call] = field(factory=dict)

    @property
    def written(self) -> str:
        return "".join(call.name + "".join(call.arguments) for call in self._calls)

    def add(self, data: dict[str, Any], is_fragment: bool) -> str:
        """Takes in a call, or a fragment of one. Returns the text that it adds to the arguments."""
        function = data.get("function") or {}
        id, name = str(data.get("id") or ""), str(function.get("name") or "")
        arguments = function.get("arguments") or ""
        if not isinstance(arguments, str):  # Some servers send the object itself.
            arguments = json.dumps(arguments)
        call = self._by_index.get(data.get("index")) if is_fragment else None
        if call is None or call.is_followed_by(id, name, arguments):
            call = self._by_index[data.get("index")] = _Call()
            self._calls.append(call)
        call.id, call.name = call.id or id, call.name or name
        call.arguments.append(arguments)
        call.echo |= {key: data[key] for key in _SIGNATURE_FIELDS if data.get(key)}
        return arguments

    def whole(self, request: Request) -> list[ToolCall]:
        """Each has an id of its own within the reply, even where the server gave none."""
        calls: dict[str, ToolCall] = {}
        for number, call in enumerate(self._calls):
            id = call.id
            if not id or id in calls:
                id = digest(request.seed, len(request.messages), number)[:9]  # Mistral takes no other length.
            calls[id] = ToolCall(id, call.name, "".join(call.arguments).strip() or "{}", call.echo)
        return list(calls.values())


@define
class Echo:
    """What a provider wants back with one reply, as it arrives. Each part goes back under the name that it came with.

    A plain `reasoning` is left out: no provider requires it, and some refuse it.
    """

    _blocks: dict[str, list[dict[str, Any]]] = field(factory=dict)
    _reasoning_content: list[str] = field(factory=list)
    _signatures: list[str] = field(factory=list)
    _extra_content: Any = None

    def add(self, said: dict[str, Any], is_fragment: bool) -> None:
        own = said.get("provider_specific_fields") or {}
        for name in _BLOCK_LISTS:
            for block in said.get(name) or own.get(name) or ():
                blocks = self._blocks.setdefault(name, [])
                if is_fragment and blocks and _continues(blocks[-1], block):
                    _extend(blocks[-1], block)
                else:
                    blocks.append(dict(block))
        if isinstance(said.get("reasoning_content"), str):  # DeepSeek wants even an empty one.
            self._reasoning_content.append(said["reasoning_content"])
        self._signatures += own.get("thought_signatures") or ()
        self._extra_content = said.get("extra_content") or self._extra_content

    def fields(self) -> dict[str, Any]:
        """The fields to add to the reply's message."""
        fields: dict[str, Any] = dict(self._blocks)
        if self._reasoning_content and not self._blocks:  # Beside blocks, it only repeats their text.
            fields["reasoning_content"] = "".join(self._reasoning_content)
        if self._signatures:
            fields["provider_specific_fields"] = {"thought_signatures": self._signatures}
        if self._extra_content:
            fields["extra_content"] = self._extra_content
        return fields


def _continues(block: dict[str, Any], fragment: dict[str, Any]) -> bool:
    """A block's text comes in pieces, and its signature comes last."""
    is_same = all(block.get(key) == fragment.get(key) for key in ("type", "index"))
    return is_same and block.get("type") in _TEXT_FIELDS and not block.get("signature")


def _extend(block: dict[str, Any], fragment: dict[str, Any]) -> None:
    name = _TEXT_FIELDS[block["type"]]
    text = (block.get(name) or "") + (fragment.get(name) or "")
    block.update({key: value for key, value in fragment.items() if value})
    block[name] = text


def as_offered(tool: ToolSpec, model: str) -> dict[str, Any]:
    """A tool for a request. For Gemini, a value with no stated type would be taken to be an object."""
    anything: dict[str, Any] = {}
    if "gemini" in model.lower():
        others = [{"type": kind} for kind in ("string", "number", "boolean", "object")]
        anything = {"anyOf": [*others, {"type": "array", "items": {"anyOf": others}}]}
    function = {"name": tool.name, "description": tool.description, "parameters": _typed(tool.parameters, anything)}
    return {"type": "function", "function": json.loads(json.dumps(function))}  # LiteLLM changes it in place.


def _typed(schema: Any, anything: dict[str, Any]) -> Any:
    """The schema with `anything` where it is empty, and with the `items` that OpenAI and Gemini require of an array."""
    if not isinstance(schema, dict):
        return schema
    if not schema:
        return anything
    typed = dict(schema)
    if schema.get("type") == "array":
        typed["items"] = _typed(schema.get("items", {}), anything)
    for key in schema.keys() & {"properties", "$defs", "definitions"}:
        typed[key] = {name: _typed(each, anything) for name, each in schema[key].items()}
    for key in schema.keys() & {"anyOf", "oneOf", "allOf"}:
        typed[key] = [_typed(each, anything) for each in schema[key]]
    return typed


def tool_fields(message: Message) -> dict[str, Any]:
    """The fields that a message has beside its role and its content, if it is part of a conversation with tools."""
    fields: dict[str, Any] = {}
    if message.tool_call_id:
        fields["tool_call_id"] = message.tool_call_id
    if message.tool_calls:
        fields["tool_calls"] = [_as_sent(call) for call in message.tool_calls]
        fields["content"] = message.content or None
    return fields | deepcopy(message.echo)  # LiteLLM may change what it is given.


def _as_sent(call: ToolCall) -> dict[str, Any]:
    """Providers reject a whole conversation for one malformed call in it, though their own model wrote it."""
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", call.name)[:64] or "unnamed"
    arguments = call.arguments if _is_object(call.arguments) else "{}"
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": name, "arguments": arguments},
        **deepcopy(call.echo),
    }


def _is_object(text: str) -> bool:
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False)  # Python reads NaN, and providers do not.
    except (ValueError, RecursionError):
        return False
    return isinstance(value, dict)
