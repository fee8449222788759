"""An attempt's steps in order, each model call with the whole request that it sent.

A stored step holds only the last message of its request. The journal holds the rest, and this module finds it there.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from attrs import field, frozen

from evosmith import Archive, Asset, History, Library, Message, ToolCall, digest

Row = dict[str, Any]

_OPTIONS = ("temperature", "max_tokens", "schema", "tools")
_ATTEMPTS = """
SELECT key, value -> 'steps' AS steps, value -> 'shown' AS shown, value -> 'called' AS called,
    value ->> 'sample' AS sample
FROM attempts WHERE key IN (SELECT unnest(?))
"""
# An attempt's calls have the place SEED/attempt/TASK/SAMPLE/..., whichever library it had.
# Those of an outside agent have no request.
_CALLS = """
SELECT split_part(place, '/', 3) AS task, split_part(place, '/', 4) AS sample, request, response
FROM effects WHERE kind = 'model' AND starts_with(place, ?) AND task IN (SELECT unnest(?))
AND json_exists(request, 'request') ORDER BY seq
"""


@frozen
class Turn:
    """One message of a request. The store keeps how many images it had, and not the images."""

    role: str
    content: str
    images: int = 0


@frozen
class Sent:
    """A request. If it `continues` a step, it began with that step's request and reply, and `turns` are the rest.

    `options` are its temperature and the like. It is not `certain` if the store has other requests that fit as well.
    """

    turns: tuple[Turn, ...]
    continues: int | None = None
    options: dict[str, Any] = field(factory=dict)
    thinking: str = ""
    certain: bool = True


@frozen
class Transcript:
    """`steps` are `Step`s as JSON. `sent` has a request for each, or None for code and for an outside agent's log.

    `shown` maps the name of each asset that the agent was shown to the version that it saw.
    """

    steps: list[Row]
    sent: list[Sent | None]
    shown: dict[str, Asset | None]
    called: list[str]


@frozen
class _Call:
    """If it `continues` the call with that `key`, the journal holds only the `turns` that it added."""

    turns: tuple[Turn, ...]
    options: dict[str, Any]
    thinking: str
    key: str
    continues: str | None


def read_transcripts(run: Archive, seed: int, history: History, results: Sequence[Row]) -> list[Transcript]:
    """One for each of `results`, which are rows of the `scores` view."""
    attempts = {row["key"]: row for row in run.sql(_ATTEMPTS, [[result["attempt"] for result in results]])}
    calls = _calls(run, seed, {result["task"] for result in results})
    is_grouped = _has_grouped_steps(run)
    transcripts = []
    for result in results:
        attempt = attempts[result["attempt"]]
        steps = json.loads(attempt["steps"])
        if is_grouped:
            steps = interleaved(steps)
        library = history.libraries.get(result["library"], Library())  # A rejected draft's library is not kept.
        shown = {name: library.get(name) for name in json.loads(attempt["shown"])}
        fitting = [calls.get((result["task"], attempt["sample"], *_signature(step)), []) for step in steps]
        sent = _requests(steps, fitting, [asset for asset in shown.values() if asset])
        transcripts.append(Transcript(steps, sent, shown, json.loads(attempt["called"])))
    return transcripts


def _calls(run: Archive, seed: int, tasks: Iterable[str]) -> dict[tuple[object, ...], list[_Call]]:
    """The tasks' calls, each under its task, its sample and all that a step records of it."""
    calls: dict[tuple[object, ...], list[_Call]] = defaultdict(list)
    for row in run.sql(_CALLS, [f"{seed}/attempt/", list(tasks)]):
        record, reply = json.loads(row["request"]), json.loads(row["response"])
        request = record["request"]
        turns = tuple(
            Turn(sent["role"], _with_calls(sent["content"], sent), len(sent["images"])) for sent in request["messages"]
        )
        options = {name: request[name] for name in _OPTIONS if request.get(name) is not None}
        output = _with_calls(reply["text"], reply)
        step = {"role": record["role"], "input": turns[-1].content, "output": output, "usage": reply["usage"]}
        call = _Call(turns, options, reply["thinking"], digest(record, reply), record.get("continues"))
        calls[row["task"], row["sample"], *_signature(step)].append(call)
    return calls


def _with_calls(text: str, stored: Row) -> str:
    """The text of a stored message or reply, and then its tool calls."""
    calls = tuple(ToolCall(**call) for call in stored.get("tool_calls", ()))
    return Message("assistant", text, tool_calls=calls).transcript


def _signature(step: Row) -> tuple[object, ...]:
    return step["role"], step["input"], step["output"], step["usage"]["input_tokens"], step["usage"]["output_tokens"]


def _requests(steps: Sequence[Row], fitting: Sequence[Sequence[_Call]], shown: Sequence[Asset]) -> list[Sent | None]:
    requests: list[Sent | None] = []
    conversations: list[tuple[int, tuple[Turn, ...]]] = []
    numbers: dict[str, int] = {}
    for number, (step, found) in enumerate(zip(steps, fitting, strict=True), 1):
        calls = [call for call in found if call.continues is None or call.continues in numbers]
        if not calls:
            requests.append(None)
            continue
        call, certain = _best_fit(calls, shown)
        numbers |= dict.fromkeys((each.key for each in calls), number)
        if call.continues:
            requests.append(Sent(call.turns, numbers[call.continues], call.options, call.thinking, certain))
            continue
        continues, repeated = None, 0
        for earlier, turns in conversations:
            if repeated <= len(turns) and call.turns[: len(turns)] == turns:
                continues, repeated = earlier, len(turns)
        requests.append(Sent(call.turns[repeated:], continues, call.options, call.thinking, certain))
        conversations.append((number, (*call.turns, Turn("assistant", step["output"]))))
    return requests


def _best_fit(calls: Sequence[_Call], shown: Sequence[Asset]) -> tuple[_Call, bool]:
    """Two libraries can get the same reply. This attempt's request has the most of its assets, and the least else."""
    if len(calls) == 1:
        return calls[0], True
    lines = {line.strip() for asset in shown for part in _parts(asset) for line in part.splitlines()}

    def fit(call: _Call) -> tuple[int, int]:
        tools = [tool["description"] for tool in call.options.get("tools", ())]
        text = "\n".join([*tools, *(turn.content for turn in call.turns)])
        return sum(len(line) for line in lines if line in text), -len(text)

    best = max(calls, key=fit)
    return best, all(call.turns == best.turns or fit(call) < fit(best) for call in calls)


def _parts(asset: Asset) -> list[str]:
    examples = [part for example in asset.examples for part in (example.prompt, example.code, example.answer)]
    return [asset.description, asset.text, asset.code, *examples]


def _has_grouped_steps(run: Archive) -> bool:
    """Release 0.1.0 stored a workspace's runs of code before the model's replies. Its runs lack this fact."""
    return run.fact("alternatives") is None


def interleaved(steps: Sequence[Row]) -> list[Row]:
    """Puts each run of code after the reply that wrote it. Code that no reply wrote follows the code before it."""
    unclaimed = [place for place, step in enumerate(steps) if step["kind"] == "model"]
    follows = list(range(len(steps)))  # For each step, the place of the step that it goes at or after.
    latest = 0
    for place, step in enumerate(steps):
        if step["kind"] == "code":
            author = next((reply for reply in unclaimed if _wrote(steps[reply]["output"], step["input"])), None)
            if author is not None:
                unclaimed.remove(author)
            latest = follows[place] = max(place, latest, author or 0)
    order = sorted(range(len(steps)), key=lambda place: (follows[place], steps[place]["kind"] == "code"))
    return [steps[place] for place in order]


def _wrote(reply: str, code: str) -> bool:
    """A planner may join a reply's blocks, or add a line."""
    lines = [line.strip() for line in code.splitlines() if line.strip()]
    return 2 * sum(line in reply for line in lines) >= len(lines)


def step_title(step: Row) -> str:
    if step["kind"] == "code":
        title = "Code run in the sandbox"
    elif step["usage"]["calls"] or step["usage"]["input_tokens"]:
        title = f"Call to the {step['role'] or 'agent'} model"
    else:
        title = "An outside agent's own log"
    return f"{title}, on a path that was not taken" if step["abandoned"] else title


def step_problem(step: Row) -> str:
    """A run's error, or why a reply ended early."""
    endings = {
        "length": "The reply was cut off at the token limit.",
        "refused": "The model refused.",
        "overflow": "The prompt did not fit the model's context.",
    }
    error = step["error"] or ""
    return endings.get(error, error) if step["kind"] == "model" else error
