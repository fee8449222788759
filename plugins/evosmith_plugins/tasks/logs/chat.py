"""Chat records: a list of messages, as OpenAI, Anthropic or ShareGPT writes them, with any outcome beside it."""

from collections.abc import Sequence
from typing import Any

from evosmith_plugins.tasks.logs import claude_code, codex
from evosmith_plugins.tasks.logs.conversation import Conversation, Spent, text_of
from evosmith_plugins.tasks.logs.outcomes import read_score

_MESSAGES = ("messages", "conversations", "conversation")
_SCORE = ("score", "reward", "passed", "success", "correct")
_FEEDBACK = ("correction", "feedback", "comment")
_REFERENCE = ("reference", "expected", "ideal", "target")
_ROLES = {"human": "user", "gpt": "assistant", "ai": "assistant", "model": "assistant", "developer": "system"}


def is_chat(record: dict[str, Any]) -> bool:
    return isinstance(_first(record, _MESSAGES), list)


def is_message(record: dict[str, Any]) -> bool:
    return "role" in record and ("content" in record or "tool_calls" in record)


def read_chat(record: dict[str, Any], conversation: Conversation) -> None:
    """The record's outcome is that of its last request."""
    if record.get("system"):
        conversation.system(text_of(record["system"]))
    for message in _first(record, _MESSAGES):
        with conversation.one_event():
            read_message(message, conversation, str(record.get("timestamp") or ""))
    if exchange := conversation.current:
        exchange.score = read_score(_first(record, _SCORE), conversation)
        exchange.references = as_references(_first(record, _REFERENCE))
        for name in _FEEDBACK:
            if record.get(name):
                conversation.comment(f"A person's {name}: {text_of(record[name])}")


def read_message(message: dict[str, Any], conversation: Conversation, time: str = "") -> None:
    speaker = str(message.get("role") or message.get("from") or "").strip().lower()
    role, content = _ROLES.get(speaker, speaker), message.get("content", message.get("value"))
    if role == "system":
        conversation.system(text_of(content))
    elif role == "user":
        conversation.user(claude_code.read_results(content, conversation), time)
    elif role == "assistant":
        claude_code.read_assistant(content, conversation)
        for call in message.get("tool_calls") or ():
            # Inspect has the name where OpenAI has a table of the name and the arguments.
            function = call["function"] if isinstance(call["function"], dict) else call | {"name": call["function"]}
            conversation.call(call.get("id"), function["name"], function.get("arguments"))
        if isinstance(message.get("usage"), dict):
            conversation.charge(None, read_usage(message["usage"]))
    elif role in ("tool", "function"):
        error = message.get("error")
        text = text_of(error.get("message") if isinstance(error, dict) else error or content)
        conversation.result(message.get("tool_call_id"), text, failed=bool(error))
    elif "type" in message and not role:
        codex.read_item(message, conversation)
    else:
        conversation.unknown(role or None)


def read_usage(usage: dict[str, Any]) -> Spent:
    """A reply's `usage`, in either of OpenAI's forms."""
    sent = _first(usage, ("prompt_tokens", "input_tokens"))
    received = _first(usage, ("completion_tokens", "output_tokens"))
    details = _first(usage, ("prompt_tokens_details", "input_tokens_details")) or {}
    return Spent(sent or 0, received or 0, details.get("cached_tokens") or 0, usage.get("cost"))


def as_references(value: object) -> tuple[str, ...]:
    """A right answer, or a list of them."""
    texts = map(text_of, value if isinstance(value, list) else [value])
    return tuple(text for text in texts if text.strip())


def _first(record: dict[str, Any], names: Sequence[str]) -> Any:
    return next((record[name] for name in names if record.get(name) is not None), None)
