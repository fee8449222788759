"""ATIF, Harbor's format for trajectories. The other files that one refers to are not opened."""

from typing import Any

from evosmith_plugins.tasks.logs.conversation import Conversation, Spent, text_of
from evosmith_plugins.tasks.logs.outcomes import read_score


def is_trajectory(record: dict[str, Any]) -> bool:
    return str(record.get("schema_version")).startswith("ATIF") and isinstance(record.get("steps"), list)


def read_trajectory(record: dict[str, Any], conversation: Conversation, reward: object = None) -> None:
    """The format has no field for an outcome. `reward` is the one beside the file, and some writers use `extra`."""
    for extra in (record.get("extra"), (record.get("final_metrics") or {}).get("extra")):
        if reward is None and isinstance(extra, dict):
            reward = extra.get("reward")
    score = read_score(reward, conversation)
    for step in record["steps"]:
        with conversation.one_event():
            _read_step(step, conversation, is_one_task=score is not None)
    if conversation.current:
        conversation.current.score = score


def _read_step(step: dict[str, Any], conversation: Conversation, *, is_one_task: bool) -> None:
    text = text_of(step.get("message"))
    if step["source"] == "user":
        if is_one_task and conversation.current and conversation.current.steps:
            conversation.result(None, text)  # It is the harness that speaks.
        else:
            conversation.user(text, str(step.get("timestamp") or ""))
    elif step["source"] == "agent":
        conversation.assistant(text)
        calls = step.get("tool_calls") or []
        for call in calls:
            conversation.call(call.get("tool_call_id"), call["function_name"], call.get("arguments"))
        if metrics := step.get("metrics"):
            sent, received, cached = (metrics.get(f"{kind}_tokens") or 0 for kind in ("prompt", "completion", "cached"))
            conversation.charge(step.get("step_id"), Spent(sent, received, cached, metrics.get("cost_usd")))
        results = (step.get("observation") or {}).get("results") or []
        for result in results:
            call_id = result.get("source_call_id") or (calls[0].get("tool_call_id") if len(calls) == 1 else None)
            conversation.result(call_id, text_of(result.get("content")))
        if calls and not results and conversation.current:  # It ended with a call, such as `finish`.
            conversation.current.answer = conversation.current.steps[-1].input
    elif step["source"] != "system":
        conversation.unknown(step["source"])
