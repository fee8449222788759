"""Scores as logs write them."""

from typing import Any

from evosmith_plugins.tasks.logs.conversation import Conversation

_WORDS = {
    **dict.fromkeys(("c", "correct", "pass", "passed", "success", "true", "yes", "up", "thumbs_up", "good"), 1.0),
    **dict.fromkeys(
        ("i", "n", "incorrect", "fail", "failed", "failure", "false", "no", "down", "thumbs_down", "bad"), 0.0
    ),
    "p": 0.5,
}


def read_score(value: Any, conversation: Conversation) -> float | None:
    """A score from 0 to 1, or the mean of several. One on another scale is counted, and is not guessed at."""
    if value is None or value == "":
        return None
    if isinstance(value, dict | list):
        parts = [read_score(part, conversation) for part in (value.values() if isinstance(value, dict) else value)]
        scores = [score for score in parts if score is not None]
        return sum(scores) / len(scores) if scores else None
    try:
        score = float(_WORDS.get(str(value).strip().lower(), value))
        if 0 <= score <= 1:
            return score
    except (ValueError, OverflowError):
        pass
    conversation.left_out["scores that are not from 0 to 1"] += 1
    return None
