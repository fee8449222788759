"""Codex's rollout files: lines of a `timestamp`, a `type` and a `payload`.

Most things are there twice: as a `response_item`, which the model saw, and as an `event_msg`, which the person saw.
Requests are taken from the events, since the items also hold what the program put into the user's turn.
"""

import re
from typing import Any

from evosmith_plugins.tasks.logs.conversation import Conversation, Spent, decoded, text_of

_BOOKKEEPING = {
    *("session_meta", "turn_context", "compacted", "world_state", "reasoning", "compaction", "ghost_snapshot"),
    "additional_tools",
}
_OWN_FAILURE = re.compile(r"context.window|context_length|ran out of room", re.IGNORECASE)
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,9})$", re.MULTILINE)


def is_event(record: dict[str, Any]) -> bool:
    return "type" in record and isinstance(record.get("payload"), dict)


def read_event(event: dict[str, Any], conversation: Conversation) -> None:
    payload = event["payload"]
    if event["type"] == "event_msg":
        _read_shown(payload, str(event.get("timestamp") or ""), conversation)
    elif event["type"] == "response_item":
        read_item(payload, conversation)
    elif event["type"] == "token_usage_record":
        _read_usage(payload["usage"], payload["thread_token_usage"], payload.get("model") or "", conversation)
    elif event["type"] not in _BOOKKEEPING:
        conversation.unknown(event["type"])


def _read_shown(event: dict[str, Any], time: str, conversation: Conversation) -> None:
    if event["type"] == "user_message":
        conversation.user(text_of(event["message"]), time)
    elif event["type"] == "item_completed" and event["item"]["type"] == "UserMessage":
        conversation.user(text_of(event["item"]["content"]), time)
    elif event["type"] == "turn_aborted" and event.get("reason") == "interrupted":
        conversation.comment("The person interrupted the agent.")
    elif event["type"] == "token_count" and (counts := event.get("info")):
        _read_usage(counts["last_token_usage"], counts["total_token_usage"], "", conversation)
    elif event["type"] == "task_complete" and event.get("error"):
        read_error(event["error"]["message"], conversation)


def _read_usage(last: dict[str, Any], so_far: dict[str, Any], model: str, conversation: Conversation) -> None:
    """Several events tell of one call. The count so far is the same in all of them."""
    spent = Spent(last["input_tokens"], last["output_tokens"], last.get("cached_input_tokens") or 0, model=model)
    conversation.charge(so_far["total_tokens"], spent)


def read_error(message: str, conversation: Conversation) -> None:
    if _OWN_FAILURE.search(message):
        conversation.gave_up(message)
    else:
        conversation.provider_failed(message)


def read_item(item: dict[str, Any], conversation: Conversation) -> None:
    """An item of OpenAI's Responses API."""
    kind = item["type"]
    if kind == "message":
        if item["role"] == "assistant":
            conversation.assistant(text_of(item["content"]))
        elif text_of(item["content"]).startswith("<skill>"):  # A request that names a skill gets its page.
            conversation.inserted(text_of(item["content"]))
    elif kind.endswith("_call"):
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        conversation.call(item.get("call_id"), item.get("name") or kind.removesuffix("_call"), arguments)
    elif kind.endswith("_output"):
        text, exit_code = _output(item.get("output"))
        conversation.result(item.get("call_id"), text, failed=bool(exit_code))
    elif kind not in _BOOKKEEPING:
        conversation.unknown(kind)


def _output(output: object) -> tuple[str, int]:
    wrapped = decoded(output)
    if isinstance(wrapped, dict) and "output" in wrapped and isinstance(wrapped.get("metadata"), dict):
        return text_of(wrapped["output"]), wrapped["metadata"].get("exit_code", 0)
    text = text_of(output)
    stated = _EXIT_CODE.search(text[:300])
    return text, int(stated[1]) if stated else 0
