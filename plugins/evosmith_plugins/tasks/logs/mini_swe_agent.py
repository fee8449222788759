"""mini-swe-agent's trajectory: its messages, each with what the program knows of it under `extra`."""

from typing import Any

from attrs import evolve

from evosmith_plugins.tasks.logs.chat import read_usage
from evosmith_plugins.tasks.logs.conversation import Conversation, text_of

_OWN_FAILURES = {
    "LimitsExceeded": "the agent reached its limit of steps or of cost",
    "TimeExceeded": "the agent reached its limit of time",
    "RepeatedFormatError": "the agent's replies held no command, several times in a row",
    "ContextWindowExceededError": "the agent's conversation outgrew its model's context",
}


def is_trajectory(record: dict[str, Any]) -> bool:
    return str(record.get("trajectory_format")).startswith("mini-swe-agent") and "messages" in record


def read_trajectory(record: dict[str, Any], conversation: Conversation) -> None:
    waiting: list[object] = []  # The ids of the commands that have no result yet.
    config = (record.get("info") or {}).get("config", {})
    template = config.get("agent", {}).get("instance_template") or ""
    model = config.get("model", {}).get("model_name") or ""
    for number, message in enumerate(record["messages"]):
        with conversation.one_event():
            extra, role = message.get("extra") or {}, message.get("role")
            if "actions" in extra or "response" in extra:
                waiting = _read_reply(number, message, model, conversation)
            elif "returncode" in extra:
                text = "\n".join(filter(None, [extra.get("raw_output"), extra.get("exception_info")]))
                conversation.result(waiting.pop(0) if waiting else None, text, failed=bool(extra["returncode"]))
            elif role == "exit":
                _read_exit(extra, text_of(record["messages"][number - 1].get("content")), conversation)
            elif role == "user":
                conversation.user(_task_in(text_of(message["content"]), template))
            elif role != "system":
                conversation.unknown(role)


def _read_reply(number: int, message: dict[str, Any], model: str, conversation: Conversation) -> list[object]:
    """A reply that held no command is kept only inside the program's complaint about it."""
    extra, is_refused = message["extra"], message.get("role") == "user"
    response = extra["response"] if isinstance(extra.get("response"), dict) else message
    if response.get("choices"):
        conversation.assistant(text_of(response["choices"][0]["message"].get("content")))
    elif not is_refused:
        conversation.assistant(text_of(message.get("content")))
    actions = extra.get("actions") or []
    for place, action in enumerate(actions):
        conversation.call((number, place), "bash", {"command": action["command"]})
    spent = read_usage(response.get("usage") or {})
    usd = extra.get("cost") or spent.usd  # It writes 0 where it could not work out the cost.
    conversation.charge(number, evolve(spent, usd=usd, model=model))
    if is_refused:
        conversation.result(None, "The reply held no command that could be run.", failed=True)
    return [(number, place) for place in range(len(actions))]


def _read_exit(extra: dict[str, Any], last_words: str, conversation: Conversation) -> None:
    status = extra["exit_status"]
    if status == "Submitted":
        conversation.submit(extra.get("submission") or last_words)
    elif status in _OWN_FAILURES:
        conversation.gave_up(_OWN_FAILURES[status])
    elif "minisweagent/models/" in extra.get("traceback", ""):
        conversation.provider_failed(extra.get("exception_str") or status)
    else:
        conversation.gave_up(f"the agent crashed with {status}: {extra.get('exception_str', ''):.300}")


def _task_in(message: str, template: str) -> str:
    """The person's own words, without the template that the program put around them."""
    before, has_task, after = template.replace("{{ task }}", "{{task}}").partition("{{task}}")
    following = after.partition("{")[0].rstrip()
    if not has_task or not message.startswith(before):
        return message
    message = message.removeprefix(before)
    return message.rpartition(following)[0] if following and following in message else message
