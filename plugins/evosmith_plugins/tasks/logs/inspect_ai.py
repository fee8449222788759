"""Inspect's samples, from an `.eval` archive or a JSON log."""

from string import ascii_uppercase
from typing import Any

from evosmith_plugins.tasks.logs.chat import as_references, read_message
from evosmith_plugins.tasks.logs.conversation import MOST_STEP_CHARS, Conversation, shortened, text_of
from evosmith_plugins.tasks.logs.outcomes import read_score


def is_log(record: dict[str, Any]) -> bool:
    return "eval" in record and isinstance(record.get("samples"), list)


def is_sample(record: dict[str, Any]) -> bool:
    return record.keys() >= {"input", "target", "epoch", "messages"}


def read_sample(sample: dict[str, Any], conversation: Conversation) -> None:
    """A sample is one exchange. The request is its own input, without what a solver has put around that."""
    if sample.get("error"):
        conversation.left_out["samples that ended in an error of the harness"] += 1
        return
    given = sample["input"] if isinstance(sample["input"], list) else [{"role": "user", "content": sample["input"]}]
    *earlier, last = given
    choices = [
        f"{letter}. {choice}" for letter, choice in zip(ascii_uppercase, sample.get("choices") or (), strict=False)
    ]
    conversation.user("\n".join([text_of(last["content"]), *choices]))
    if not (exchange := conversation.current):
        return
    conversation.set_turns([(message["role"], text_of(message["content"])) for message in earlier])
    for message in sample["messages"]:
        with conversation.one_event():
            if message.get("source") == "input" or message["role"] == "system":
                continue
            if message["role"] != "user":
                read_message(_resolved(message, sample.get("attachments") or {}), conversation)
            elif exchange.steps:  # It is the solver that speaks.
                conversation.result(None, text_of(message["content"]))
    if exchange.answer is None:  # An agent submits through a tool.
        exchange.answer = shortened(text_of((sample.get("output") or {}).get("completion")), MOST_STEP_CHARS) or None
    scores = sample.get("scores") or {}
    exchange.score = read_score([score.get("value") for score in scores.values()], conversation)
    explanations = [text_of(score.get("explanation")) for score in scores.values()]
    exchange.critique = shortened("\n".join(text for text in explanations if text != exchange.answer), MOST_STEP_CHARS)
    exchange.references = as_references(sample["target"])


def _resolved(value: Any, attachments: dict[str, str]) -> Any:
    """Inspect keeps a long text once, and refers to it."""
    if isinstance(value, dict):
        return {key: _resolved(item, attachments) for key, item in value.items()}
    if isinstance(value, list):
        return [_resolved(item, attachments) for item in value]
    if isinstance(value, str) and value.startswith("attachment://"):
        return attachments.get(value.removeprefix("attachment://"), value)
    return value
