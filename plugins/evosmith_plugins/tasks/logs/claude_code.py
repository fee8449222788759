"""Claude Code's session files, and what it prints as `stream-json`: one event a line."""

import re
from typing import Any

from evosmith_plugins.tasks.logs.conversation import Conversation, Spent, text_of

_BOOKKEEPING = {
    *("summary", "system", "progress", "attachment", "queue-operation", "file-history-snapshot", "last-prompt"),
    *("custom-title", "ai-title", "agent-name", "permission-mode", "mode", "pr-link", "tag"),
    *("api-request", "api-request-route", "api-request-shape", "api-request-blob", "atis-latch", "call-started"),
    *("tools-used", "cost-state"),
    *("result", "rate_limit_event", "stream_event", "tool_progress"),  # What `claude --print` adds.
}
# What the program itself writes into the user's turn.
_INSERTED = re.compile(
    r"<(system-reminder|local-command-\w+|command-message|ide_\w+|task-notification|bash-(?:input|stdout|stderr))>"
    r".*?(?:</\1>|\Z)",
    re.DOTALL,
)
_COMMAND_TAG = re.compile(r"</?command-(?:name|args)>")
_INTERRUPTED = "[Request interrupted by user"
_OWN_FAILURE = re.compile(r"prompt is too long|output token maximum|usage policy", re.IGNORECASE)
_REFUSED = ("The user doesn't want to", "The user doesn\N{RIGHT SINGLE QUOTATION MARK}t want to")


def is_event(record: dict[str, Any]) -> bool:
    if record.get("type") in ("user", "assistant"):
        return isinstance(record.get("message"), dict)
    return record.get("type") in _BOOKKEEPING


def read_event(event: dict[str, Any], conversation: Conversation) -> None:
    if event.get("isSidechain"):
        conversation.left_out["events of sub-agents"] += 1
    elif event.get("isApiErrorMessage") or (event["type"] == "assistant" and event.get("error")):
        _read_error(text_of(event["message"]["content"]), conversation)
    elif event.get("isMeta") or event.get("isCompactSummary") or event.get("isSynthetic"):
        conversation.inserted(text_of(event.get("message", {}).get("content")))
    elif event["type"] == "assistant":
        message = event["message"]
        read_assistant(message["content"], conversation)
        if message.get("usage"):
            conversation.charge(message.get("id"), _spent(message["usage"], message.get("model") or ""))
    elif event["type"] == "result":
        _read_ending(event, conversation)
    elif event.get("subtype") == "api_retry":
        conversation.provider_failed(f"{event.get('error')} (status {event.get('error_status')})")
    elif event["type"] == "user":
        _read_user(event, conversation)
    elif event["type"] == "attachment" and event["attachment"].get("type") == "queued_command":
        typed = _typed(text_of(event["attachment"].get("prompt")))
        if typed:
            conversation.comment(f"While the agent worked, the person wrote: {typed}")


def _spent(usage: dict[str, Any], model: str) -> Spent:
    cached, stored = usage.get("cache_read_input_tokens") or 0, usage.get("cache_creation_input_tokens") or 0
    return Spent(usage["input_tokens"] + cached + stored, usage.get("output_tokens") or 0, cached, model=model)


def _read_error(text: str, conversation: Conversation) -> None:
    if _OWN_FAILURE.search(text):
        conversation.gave_up(text)
    else:
        conversation.provider_failed(text)


def _read_ending(event: dict[str, Any], conversation: Conversation) -> None:
    """The last line of a headless run. Its count for each model includes sub-agents, and its `usage` does not."""
    if models := list((event.get("modelUsage") or {}).values()):
        fresh, cached, stored, received = (
            sum(model.get(f"{kind}Tokens") or 0 for model in models)
            for kind in ("input", "cacheReadInput", "cacheCreationInput", "output")
        )
        conversation.charge_in_all(Spent(fresh + cached + stored, received, cached, event.get("total_cost_usd")))
    said = "; ".join(map(str, event.get("errors") or ())) or event.get("result") or str(event.get("subtype"))
    if str(event.get("subtype")).startswith("error_max_"):
        conversation.gave_up(f"the agent reached a limit: {said}")
    elif event.get("is_error"):
        _read_error(said, conversation)
    else:
        conversation.submit(event.get("result") or "")


def read_assistant(content: Any, conversation: Conversation) -> None:
    """A reply in Anthropic's form, where tool calls are among its parts."""
    calls, rest = _parts(content, "tool_use")
    conversation.assistant(text_of(rest))
    for call in calls:
        conversation.call(call.get("id"), call["name"], call.get("input", call.get("arguments")))


def read_results(content: Any, conversation: Conversation) -> str:
    """Reads the tools' results in a user's turn of Anthropic's form, and gives the rest of it."""
    results, rest = _parts(content, "tool_result")
    for result in results:
        text, failed = text_of(result.get("content")), bool(result.get("is_error"))
        if failed and text.startswith(_REFUSED):
            said = text.partition("the user said:")[2].strip()
            conversation.comment(
                f"The person refused a tool call, and wrote: {said}" if said else "The person refused a tool call."
            )
            text = "The person refused this call."
        conversation.result(result.get("tool_use_id"), text, failed=failed)
    return text_of(rest)


def _read_user(event: dict[str, Any], conversation: Conversation) -> None:
    text = read_results(event["message"]["content"], conversation)
    if text.startswith(_INTERRUPTED):
        conversation.comment("The person interrupted the agent.")
    elif text.startswith(
        "<command-name>"
    ):  # A command of the program's own, such as /model, asks nothing of the agent.
        if text.startswith("<command-name>/clear<"):
            conversation.end()
    else:
        conversation.user(_typed(text), str(event.get("timestamp") or ""))


def _typed(text: str) -> str:
    return _COMMAND_TAG.sub("", _INSERTED.sub("", text)).strip()


def _parts(content: Any, kind: str) -> tuple[list[dict[str, Any]], list[Any]]:
    """The parts of one kind, and the others."""
    found, others = [], []
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, dict) and part.get("type") == kind:
            found.append(part)
        else:
            others.append(part)
    return found, others
