"""Claude Code's session files: one event a line."""

import re
from typing import Any

from evosmith_plugins.tasks.logs.conversation import Conversation, text_of

_BOOKKEEPING = {
    *("summary", "system", "progress", "attachment", "queue-operation", "file-history-snapshot", "last-prompt"),
    *("custom-title", "ai-title", "agent-name", "permission-mode", "mode", "pr-link", "tag"),
}
# What the program itself writes into the user's turn.
_INSERTED = re.compile(
    r"<(system-reminder|local-command-\w+|command-message|ide_\w+|task-notification|bash-(?:input|stdout|stderr))>"
    r".*?(?:</\1>|\Z)",
    re.DOTALL,
)
_COMMAND_TAG = re.compile(r"</?command-(?:name|args)>")
_INTERRUPTED = "[Request interrupted by user"
_REFUSED = "The user doesn't want to"


def is_event(record: dict[str, Any]) -> bool:
    if record.get("type") in ("user", "assistant"):
        return isinstance(record.get("message"), dict)
    return record.get("type") in _BOOKKEEPING


def read_event(event: dict[str, Any], conversation: Conversation) -> None:
    if event.get("isSidechain"):
        conversation.left_out["events of sub-agents"] += 1
    elif event.get("isMeta") or event.get("isCompactSummary") or event.get("isApiErrorMessage"):
        return
    elif event["type"] == "assistant":
        read_assistant(event["message"]["content"], conversation)
    elif event["type"] == "user":
        _read_user(event, conversation)
    elif event["type"] == "attachment" and event["attachment"].get("type") == "queued_command":
        typed = _typed(text_of(event["attachment"].get("prompt")))
        if typed:
            conversation.comment(f"While the agent worked, the person wrote: {typed}")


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
