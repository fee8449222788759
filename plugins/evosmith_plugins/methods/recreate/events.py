"""The index of critical events, and the other views of a trajectory. Each is short, however long the log is."""

import re
from collections.abc import Iterator, Sequence

from attrs import frozen

from evosmith import Step
from evosmith_kit import clip, describe_steps

_IN_CODE = {
    "file": re.compile(
        r"^.*(?:\bopen\(|\b(?:read|write)_(?:text|bytes|file|csv)\(|\bos\.(?:remove|rename)|\bshutil\.).*", re.M
    ),
    "test": re.compile(r"^.*\b(?:assert|pytest|unittest)\b.*", re.M),
    "answer": re.compile(r"^.*\bfinal_answer\(.*", re.M),
}
LINE = 160


@frozen
class Event:
    step: int
    kind: str
    summary: str

    def __str__(self) -> str:
        return f"step {self.step}, {self.kind}: {self.summary.strip()[:LINE]}"


def critical_events(steps: Sequence[Step]) -> Iterator[Event]:
    """Errors, file operations, tests and answers. Steps count from 1."""
    for number, step in enumerate(steps, 1):
        if step.error:
            yield Event(number, "error", step.error.splitlines()[-1])
        if step.kind != "code":
            continue
        for kind, pattern in _IN_CODE.items():
            if found := pattern.search(step.input):
                yield Event(number, kind, found[0])


def index(steps: Sequence[Step], chars: int) -> str:
    """Errors have the first claim on the room, and each different event comes before any repeat."""
    events = list(critical_events(steps))
    first = {(event.kind, event.summary): event for event in reversed(events)}
    ranked = sorted(events, key=lambda e: (first[e.kind, e.summary] is not e, e.kind != "error", -e.step))
    return _listing(ranked, chars) or "There were no errors, file operations or tests."


def outline(steps: Sequence[Step], chars: int) -> str:
    """One line for each step, in order."""
    lines = []
    for number, step in enumerate(steps, 1):
        text = step.output if step.kind == "model" else step.error or step.output or "It printed nothing."
        lines.append(Event(number, step.kind, " ".join(text[: 2 * LINE].split())))
    return _listing(lines, chars)


def search(steps: Sequence[Step], text: str, chars: int) -> str:
    """`text` is looked for as it is, in any case."""
    pattern = re.compile(re.escape(text.strip()), re.IGNORECASE)
    found = []
    for number, step in enumerate(steps, 1):
        body = _body(step)
        if match := pattern.search(body):
            found.append(Event(number, step.kind, " ".join(body[max(match.start() - 40, 0) :][:LINE].split())))
    return _listing(found, chars) or f"No step holds {text[:80]!r}."


def open_step(steps: Sequence[Step], number: str, chars: int) -> str:
    digits = re.search(r"\d{1,9}", number)
    if not (digits and 1 <= int(digits[0]) <= len(steps)):
        return f"Give a step's number, from 1 to {len(steps)}."
    return clip(_body(steps[int(digits[0]) - 1]), chars)


def open_steps(steps: Sequence[Step], numbers: str, chars: int) -> str:
    """The steps from the least to the greatest of `numbers`, such as "3-5"."""
    named = [int(digits) for digits in re.findall(r"\d{1,9}", numbers)]
    if not (named and 1 <= min(named) <= len(steps)):
        return f"Give steps' numbers, from 1 to {len(steps)}."
    return describe_steps(steps, chars, range(min(named), min(max(named), len(steps)) + 1))


def _body(step: Step) -> str:
    if step.kind == "model":
        return f"The agent wrote:\n{step.output}"
    return f"Code:\n{step.input}\nOutput:\n{step.output}" + (f"\nError:\n{step.error}" if step.error else "")


def _listing(ranked: Sequence[Event], chars: int) -> str:
    kept = sorted(ranked[: max(chars // (LINE + 25), 1)], key=lambda event: event.step)
    lines = [str(event) for event in kept]
    if len(ranked) > len(kept):
        lines.append(f"There are {len(ranked) - len(kept)} more.")
    return "\n".join(lines)
