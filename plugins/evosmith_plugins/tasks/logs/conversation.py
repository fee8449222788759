"""What every format is read into: a conversation, which is cut into one exchange for each request."""

import json
import re
import string
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from attrs import converters, define, evolve, field, frozen, validators

from evosmith import Message, Step

MOST_MESSAGE_CHARS = 20_000
MOST_STEP_CHARS = 2_000
FIRST_STEPS = 10
LAST_STEPS = 40
EARLIER_TURNS = 4

_ROLES: dict[str, Literal["system", "assistant"]] = {"system": "system", "assistant": "assistant"}
_KEY_CHARS = string.ascii_letters + string.digits + "+/=_-."
_SKILL_PAGE = re.compile(r"([\w.-]{1,64})[/\\]SKILL\.md")


@frozen
class Spent:
    """What model calls cost, as a log says. `sent` includes the tokens that were `cached`."""

    sent: int = field(default=0, converter=int, validator=validators.ge(0))
    received: int = field(default=0, converter=int, validator=validators.ge(0))
    cached: int = field(default=0, converter=int, validator=validators.ge(0))
    usd: float | None = field(default=None, converter=converters.optional(float))
    model: str = field(default="", converter=str)


@define
class Exchange:
    """A person's request, the agent's work on it, and how that went, as far as the log says.

    `feedback` is what people said of it afterwards. `critique` goes with the log's own `score`.
    """

    prompt: str
    turns: tuple[Message, ...] = ()
    time: str = ""
    steps: list[Step] = field(factory=list)
    answer: str | None = None
    skills: list[str] = field(factory=list)
    feedback: str = ""
    score: float | None = None
    critique: str = ""
    references: tuple[str, ...] = ()
    is_cut: bool = False
    dropped_steps: int = 0


@define
class Conversation:
    """Takes a log's events in order, and hands each exchange to `keep`. It holds only one, of bounded size.

    `left_out` counts whatever is not read, by its cause.
    """

    keep: Callable[[Exchange], None]
    left_out: Counter[str]
    current: Exchange | None = None
    _system: tuple[Message, ...] = ()
    _turns: deque[Message] = field(factory=lambda: deque(maxlen=EARLIER_TURNS))
    _calls: dict[str, Step] = field(factory=dict)  # Those that have no result yet, by their ids.

    def system(self, text: str) -> None:
        self._system = (Message("system", shortened(text, MOST_MESSAGE_CHARS)),)

    def user(self, text: str, time: str = "") -> None:
        """A person's message. It is feedback on the exchange before it, and the request of the next."""
        if not text.strip():
            return
        if self.current and not self.current.steps:  # The agent had not yet begun.
            text = f"{self.current.prompt}\n\n{text}"
        else:
            self.comment(f"The person then wrote: {text}")
            self.end()
        prompt = shortened(text, MOST_MESSAGE_CHARS)
        self.current = Exchange(prompt, (*self._system, *self._turns), time, is_cut=prompt != text)

    def comment(self, text: str) -> None:
        """What a person said or did about the exchange under way."""
        if self.current and self.current.steps:
            self.current.feedback = shortened(f"{self.current.feedback}\n{text}".strip(), 2 * MOST_STEP_CHARS)

    def assistant(self, text: str) -> None:
        if text.strip() and self._add(Step("model", "", shortened(text, MOST_STEP_CHARS), role="agent")):
            assert self.current
            self.current.answer = shortened(text, MOST_MESSAGE_CHARS)

    def call(self, call_id: object, name: str, arguments: object) -> None:
        step = Step("code", shortened(call_text(name, arguments), MOST_STEP_CHARS), "")
        if not self._add(step):
            return
        assert self.current
        self.current.answer = None  # What it said before was not its last word.
        self._calls[str(call_id)] = step
        loaded = _SKILL_PAGE.findall(step.input) if "SKILL.md" in step.input else []
        if name == "Skill" and isinstance(arguments, dict):
            loaded.append(str(arguments.get("skill"))[:200])
        self.current.skills = list(dict.fromkeys(self.current.skills + loaded))[:LAST_STEPS]

    def result(self, call_id: object, text: str, *, failed: bool = False) -> None:
        """A tool's output. It joins its call, or is a step of its own if the log has none."""
        text = shortened(text, MOST_STEP_CHARS)
        output, error = ("", text or "It failed.") if failed else (text, None)
        call = self._calls.pop(str(call_id), None)
        if call and self.current:
            done = evolve(call, output=output, error=error)
            self.current.steps = [done if step is call else step for step in self.current.steps]
        elif text or failed:
            self._add(Step("code", "", output, error))

    def submit(self, answer: str) -> None:
        """The answer, where a log has it apart from the replies."""
        if self.current and self.current.steps and answer.strip():
            self.current.answer = shortened(answer.strip(), MOST_MESSAGE_CHARS)

    # The next five matter only for an attempt that a run makes itself, whose reader fills them in.

    def charge(self, call_id: object, spent: Spent) -> None:
        """What the latest reply cost. A log may say so again, under the same id."""

    def charge_in_all(self, spent: Spent) -> None:
        """What all the calls cost, with any that the log does not show."""

    def inserted(self, text: str) -> None:
        """What the program itself put before the model, such as a skill's page."""

    def gave_up(self, why: str) -> None:
        """The agent ran out of turns, money or context."""

    def provider_failed(self, why: str) -> None:
        """A call failed. A later reply shows that the fault has passed."""

    def set_turns(self, turns: Sequence[tuple[str, str]]) -> None:
        """Gives the request under way its earlier turns, as pairs of a role and a text, in place of the log's."""
        assert self.current
        kept = [(role, shortened(text, MOST_MESSAGE_CHARS)) for role, text in turns[-LAST_STEPS:]]
        self.current.turns = tuple(Message(_ROLES.get(role, "user"), text) for role, text in kept)
        self.current.is_cut |= kept != list(turns)

    @contextmanager
    def one_event(self) -> Iterator[None]:
        """An event that is not what its format says costs only itself."""
        try:
            yield
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            self.left_out["malformed events"] += 1

    def unknown(self, kind: object) -> None:
        """Counts an event that no reader knows. Only so many kinds are named, so that the count stays small."""
        cause = f"unknown events of type {kind}"
        is_named = isinstance(kind, str) and len(kind) <= 40 and (cause in self.left_out or len(self.left_out) < 16)
        self.left_out[cause if is_named else "unknown events"] += 1

    def end(self) -> None:
        exchange, self.current, self._calls = self.current, None, {}
        if exchange is None:
            return
        if not exchange.steps:
            self.left_out["requests with no reply"] += 1
            return
        if exchange.dropped_steps:
            exchange.steps.insert(FIRST_STEPS, Step("code", "", f"[{exchange.dropped_steps:,} steps are left out.]"))
        self._turns.append(Message("user", shortened(exchange.prompt, MOST_STEP_CHARS)))
        self._turns.append(Message("assistant", shortened(exchange.answer or "(No reply.)", MOST_STEP_CHARS)))
        self.keep(exchange)

    def _add(self, step: Step) -> bool:
        if self.current is None:
            self.left_out["steps with no request before them"] += 1
            return False
        self.current.steps.append(step)
        if len(self.current.steps) > FIRST_STEPS + LAST_STEPS:
            dropped = self.current.steps.pop(FIRST_STEPS)
            self._calls = {key: call for key, call in self._calls.items() if call is not dropped}
            self.current.dropped_steps += 1
        return True


def shortened(text: str, chars: int) -> str:
    """`text` without its middle. No cut goes through a word, as half of a key would not be known for one."""
    if len(text) <= chars:
        return text
    head, tail = text[: chars // 2].rstrip(_KEY_CHARS), text[-chars // 2 :].lstrip(_KEY_CHARS)
    if "\n" in tail[:200]:  # Nor is a key parted from the name before it.
        tail = tail.partition("\n")[2]
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters cut]\n{tail}"


def text_of(content: Any) -> str:
    """The text of a message's content: a string, or a list of parts. Thinking is left out, and an image is named."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict) and isinstance(content.get("text"), str):
        return str(content["text"])
    if isinstance(content, dict) and isinstance(kind := content.get("type"), str):
        return "" if "thinking" in kind or "reasoning" in kind else f"[{kind}]"
    return json.dumps(content, ensure_ascii=False)


def decoded(value: object) -> Any:
    """A string that holds a JSON object, as that object. Any other value as it is."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            return json.loads(value)
        except ValueError:
            return value
    return value


def call_text(name: str, arguments: object) -> str:
    return f"{name}({_arguments(arguments)})"


def _arguments(arguments: object) -> str:
    """Strings are written as they are, with no escapes, for a reader and for the search for keys."""
    arguments = decoded(arguments)
    if not isinstance(arguments, dict):
        return text_of(arguments)
    written = []
    for name, value in arguments.items():
        if isinstance(value, str):
            quote = '"""' if "\n" in value or '"' in value else '"'
            written.append(f"{name}={quote}{value}{quote}")
        else:
            written.append(f"{name}={json.dumps(value, ensure_ascii=False)}")
    return ", ".join(written)
