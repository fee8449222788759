"""A conversation in a cell, as its earlier turns, its last question and the reply to that."""

from typing import Any, Literal

from attrs import frozen

from evosmith import ConfigError, Message, nearest
from evosmith_plugins.tasks.cells import as_text, unpacked

_ROLES: dict[str, Literal["system", "user", "assistant"]] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "example_user": "user",
    "tool": "user",
    "function": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "gpt": "assistant",
    "model": "assistant",
    "example_assistant": "assistant",
}


@frozen
class Chat:
    turns: tuple[Message, ...]
    question: str
    reply: str


def is_chat(cell: Any) -> bool:
    value = unpacked(cell)
    return isinstance(value, list) and bool(value) and all(map(is_message, value))


def is_message(value: Any) -> bool:
    """Whether this is a turn as OpenAI, ShareGPT or LangChain writes one."""
    if not isinstance(value, dict):
        return False
    if "role" in value:
        has_content = bool(value.keys() & {"content", "parts", "tool_calls", "function_call"})
        return has_content or (len(value) == 1 and as_text(value["role"]) == "system")
    speaker = as_text(value.get("from") or value.get("type")).lower()
    return speaker in _ROLES and bool(value.keys() & {"value", "content", "data"})


def read_chat(cell: Any, where: str) -> Chat:
    """What the assistant says after the last question is never among the turns, since it answers that question."""
    messages = read_turns(cell, where)
    asking = [index for index, message in enumerate(messages) if message.role == "user"]
    if not asking:  # Some files put the whole task in a system message.
        asking = [index for index, message in enumerate(messages) if message.role == "system"]
    if not asking:
        raise ConfigError(f"{where}: the conversation has no turn of the user's. Add one, or remove the row.")
    last = asking[-1]
    instructions = [message for message in messages[last + 1 :] if message.role == "system"]
    replies = [message.content for message in messages[last + 1 :] if message.role == "assistant"]
    return Chat((*messages[:last], *instructions), messages[last].content, replies[-1] if replies else "")


def read_turns(cell: Any, where: str) -> list[Message]:
    messages = [read_message(item, where) for item in unpacked(cell)]
    return [message for message in messages if message.content or message.role == "user"]


def read_message(item: dict[str, Any], where: str) -> Message:
    speaker = as_text(item.get("role") or item.get("from") or item.get("type")).lower()
    if item.get("name") in ("example_user", "example_assistant"):
        speaker = item["name"]
    if speaker not in _ROLES:
        raise ConfigError(f"{where}: {speaker!r} is not a role. {nearest(speaker, ['system', 'user', 'assistant'])}")
    body = item["data"] if isinstance(item.get("data"), dict) else item
    text = _content(next((body[key] for key in ("content", "value", "parts") if key in body), None), where)
    if calls := body.get("tool_calls") or body.get("function_call"):
        text = f"{text}\n{as_text(calls)}".strip()
    if speaker in ("tool", "function"):
        text = f"The tool returned: {text}"
    return Message(_ROLES[speaker], text)


def _content(content: Any, where: str) -> str:
    if not isinstance(content, list):
        return as_text(content)
    texts = []
    for part in content:
        if isinstance(part, dict) and "text" not in part:
            raise ConfigError(
                f"{where}: a turn holds a part of type {part.get('type', 'unknown')!r}, and turns can hold only text. "
                "Save an image or a document as a file, and name it in a `files` column."
            )
        texts.append(as_text(part["text"] if isinstance(part, dict) else part))
    return "\n".join(texts)
