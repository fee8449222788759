"""What tasks, models, sandboxes and judges exchange. All of it is frozen, and all of it is JSON."""

import json
import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal

from attrs import evolve, field, frozen, validators

from evosmith.spec.folders import Folder, as_folder
from evosmith.spec.library import Asset
from evosmith.spec.serialise import digest

_THINKING = re.compile(
    r"""\s*+<(think|thinking)> (?P<tagged>.*?) (?:</\1>|\Z)  # A reply that was cut off has no closing tag.
    | (?P<bare>(?:(?!<think(?:ing)?>).)*?)                   # The opening tag may be in the chat template.
      (?! (?<=['"])</\w+>['"] | (?<=`)</\w+>`(?!`) | (?<=\w[ ])</\w+>[ ][a-z]  # A tag that is spoken of ends nothing,
        | </\w+>[^\n'"]{0,80}['"][)\],}] )                                     # nor does one in a string.
      </think(?:ing)?>""",
    re.DOTALL | re.VERBOSE,
)


@frozen
class ToolSpec:
    """A function that a model may call. `parameters` is the JSON Schema of an object that holds the arguments."""

    name: str
    description: str
    parameters: dict[str, Any] = field(hash=False)


@frozen
class ToolCall:
    """A model's call of a `ToolSpec`. `arguments` is its own text, which may not be JSON. For `echo`, see `Reply`."""

    id: str
    name: str
    arguments: str
    echo: dict[str, Any] = field(factory=dict, repr=False, hash=False)


@frozen
class Message:
    """One turn of a conversation. `images` are image files. Only a model whose `sees_images` is true is sent them.

    After a message with `tool_calls` comes a `tool` message for each, with its `tool_call_id` and its result.
    """

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    images: tuple[bytes, ...] = field(default=(), repr=False)
    tool_calls: tuple[ToolCall, ...] = field(default=(), repr=False)
    tool_call_id: str = field(default="", repr=False)
    echo: dict[str, Any] = field(factory=dict, repr=False, hash=False)

    @property
    def transcript(self) -> str:
        """The content, and then a line for each tool call."""
        calls = [f"{call.name}({call.arguments})" for call in self.tool_calls]
        return "\n".join([self.content, *calls] if self.content else calls)


@frozen
class Container:
    """A task's own machine. `context` holds a `Dockerfile` and what that needs.

    `workdir` and `variables` are set over the image's. `memory_mb` and `disk_mb` raise the run's limits.
    """

    context: Folder = field(converter=as_folder, repr=False)
    workdir: str = ""
    variables: dict[str, str] = field(factory=dict)
    network: bool = False
    memory_mb: int = 0
    disk_mb: int = 0


@frozen
class Task:
    """What the agent is asked. The reference answer travels apart, in the `Dataset`.

    In a conversation, `turns` are the earlier messages, and `prompt` is the user's last. With a `container`, the
    names in the task's `files`, and in an attempt's, start at its root and not at the working folder.
    """

    id: str
    prompt: str
    files: Folder = field(factory=Folder, converter=as_folder, repr=False)
    category: str = ""
    metadata: dict[str, Any] = field(factory=dict)
    turns: tuple[Message, ...] = ()
    container: Container | None = None

    @property
    def transcript(self) -> str:
        """The whole task as one text, with each turn after its speaker. Without turns it is the prompt."""
        if not self.turns:
            return self.prompt
        messages = [*self.turns, Message("user", self.prompt)]
        return "\n\n".join(f"{message.role.capitalize()}: {message.content}" for message in messages)

    @property
    def query(self) -> str:
        """What assets are retrieved by: all that the user has said. Without turns it is the prompt."""
        return "\n".join([*(turn.content for turn in self.turns if turn.role == "user"), self.prompt])

    @cached_property
    def key(self) -> str:
        """Tells tasks apart even when a file gives two of them one id."""
        return digest(self)


@frozen
class Dataset:
    """Tasks in their splits, with the reference answers by `Task.key`.

    `order` holds the keys as their source had them, if that is known. `alternatives` holds further right answers:
    an attempt is judged against each, and gets the best score. `notes` tell the user how the tasks were read.
    `judge_files` are those of a task's files that only a judge may see, such as its tests.

    Two more things are in no split. `logged` are attempts from the user's logs, oldest first, whose verdict has no
    score if the log has none. `earlier` are tasks that the runs before this one learned from.
    """

    train: tuple[Task, ...] = ()
    validation: tuple[Task, ...] = ()
    test: tuple[Task, ...] = ()
    references: dict[str, str] = field(factory=dict, repr=False)
    order: tuple[str, ...] = field(default=(), repr=False)
    alternatives: dict[str, tuple[str, ...]] = field(factory=dict, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False, eq=False)
    judge_files: dict[str, Folder] = field(factory=dict, repr=False)
    logged: tuple["Result", ...] = field(default=(), repr=False)
    earlier: tuple[Task, ...] = field(default=(), repr=False)

    @property
    def listed(self) -> list[Task]:
        tasks = {task.key: task for task in self.train + self.validation + self.test}
        return [tasks[key] for key in self.order or tasks if key in tasks]

    @property
    def splits(self) -> dict[str, tuple[Task, ...]]:
        return {"train": self.train, "validation": self.validation, "test": self.test}

    @property
    def groups(self) -> dict[str, tuple[Task, ...]]:
        """The splits, and the tasks that are in none."""
        return self.splits | {"logs": tuple(each.task for each in self.logged), "earlier": self.earlier}


@frozen
class Usage:
    """What model calls cost. `usd` is None when any of them had no known price."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float | None = 0.0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def times(self, factor: float) -> "Usage":
        calls, sent, received = (round(factor * n) for n in (self.calls, self.input_tokens, self.output_tokens))
        return Usage(calls, sent, received, self.usd and factor * self.usd)

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.calls + other.calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if self.usd is None or other.usd is None else self.usd + other.usd,
        )


@frozen
class Request:
    """One call to a model.

    `schema` is a JSON Schema for the reply. `enough` is a regular expression: once the reply
    matches it, the rest is of no use, and a model that can stop early may do so. The model may call `tools`.
    """

    messages: tuple[Message, ...]
    temperature: float = 0.0
    max_tokens: int | None = None
    seed: int = 0
    schema: dict[str, Any] | None = None
    enough: str | None = None
    tools: tuple[ToolSpec, ...] = ()


@frozen
class Reply:
    """A model's reply. `finish` says why it ended: `overflow` means that the prompt was too long.

    `estimated` says that its `usage` is an estimate, as the provider did not report it.
    `echo` is what the provider wants back with this reply when the conversation goes on, such as signed thinking.
    """

    text: str
    finish: Literal["stop", "length", "refused", "overflow"] = "stop"
    usage: Usage = Usage(calls=1)
    thinking: str = ""
    estimated: bool = False
    tool_calls: tuple[ToolCall, ...] = ()
    echo: dict[str, Any] = field(factory=dict, repr=False, hash=False)

    @property
    def message(self) -> Message:
        """The reply as a turn of the conversation."""
        return Message("assistant", self.text, tool_calls=self.tool_calls, echo=self.echo)

    def with_thinking_apart(self) -> "Reply":
        """The same reply, whether its provider sent the thinking inline or in a field of its own."""
        match = _THINKING.match(self.text)
        if not match:
            return self
        thinking = (match["tagged"] or match["bare"] or "").strip()
        return evolve(self, text=self.text[match.end() :].lstrip(), thinking=self.thinking + thinking)


@frozen
class Limits:
    """What code may use in a sandbox. `seconds` and `output_chars` count for each step.

    No built-in sandbox uses `kept_file_bytes`: all that fits in `disk_mb` is kept.
    """

    seconds: float = field(default=30.0, validator=validators.gt(0))
    memory_mb: int = field(default=2048, validator=validators.ge(64))
    disk_mb: int = field(default=512, validator=validators.ge(1))
    processes: int = field(default=64, validator=validators.ge(8))
    output_chars: int = field(default=16_000, validator=validators.ge(100))
    kept_file_bytes: int = field(default=1_000_000, validator=validators.ge(0))


@frozen
class HostCall:
    """A call from sandboxed code to a function on the host. `result` is a digest, or None if it raised an error."""

    name: str
    args: list[Any]
    kwargs: dict[str, Any]
    result: str | None = None

    def returning(self, value: object) -> "HostCall":
        return evolve(self, result=digest(json.dumps(value, default=repr)))


@frozen
class Observation:
    """What one run of code did.

    `files` are those it made, changed or deleted. `ended` says that the interpreter did not survive. The
    workspace, not the sandbox, fills in `answer`, `called`, `host_calls` and `diverged`, which says that
    the code was not run, because earlier steps did something else when they were run again.
    """

    output: str = ""
    error: str | None = None
    files: Folder = field(factory=Folder, converter=as_folder, repr=False)
    ended: bool = False
    answer: str | None = None
    called: tuple[str, ...] = ()
    host_calls: tuple[HostCall, ...] = ()
    diverged: bool = False


@frozen
class Step:
    """A model call (its last message, and the reply with any tool calls) or a run of code (the code and its output).

    An `abandoned` step was paid for, but belongs to a path that did not give the answer.
    """

    kind: Literal["model", "code"]
    input: str
    output: str
    error: str | None = None
    role: str = ""
    usage: Usage = Usage()
    abandoned: bool = False


@frozen
class Attempt:
    """One try at one task. `error` is the agent's own failure, and `fault` an outage.

    `files` are the agent's changes to the task's: `task.files | attempt.files` is what it left.
    `shown` names the assets that reached its model. `offered` names the skills that it was free to load: those that it
    did load are also `shown`.
    """

    task: str
    answer: str | None
    seed: int = 0
    sample: int = 0
    steps: tuple[Step, ...] = ()
    shown: tuple[str, ...] = ()
    called: tuple[str, ...] = ()
    drafts: tuple[Asset, ...] = ()
    files: Folder = field(factory=Folder, converter=as_folder, repr=False)
    error: str | None = None
    fault: str | None = None
    host_calls: tuple[HostCall, ...] = ()
    offered: tuple[str, ...] = ()

    @cached_property
    def id(self) -> str:
        return digest(self)

    @property
    def usage(self) -> Usage:
        return sum((step.usage for step in self.steps), Usage())

    @property
    def runs(self) -> list[Step]:
        """The runs of code on the way to the answer."""
        return [step for step in self.steps if step.kind == "code" and not step.abandoned]


def _as_score(score: float | None) -> float | None:
    return None if score is None else float(score)


@frozen
class Verdict:
    """A score in [0, 1], or None with the cause as the critique. `outage` marks a cause that may pass."""

    score: float | None = field(
        converter=_as_score,
        validator=validators.optional([validators.ge(0), validators.le(1)]),
    )
    critique: str = ""
    outage: bool = False

    @classmethod
    def unscored(cls, cause: str) -> "Verdict":
        return cls(None, cause)

    @property
    def passed(self) -> bool:
        return self.score == 1


@frozen
class Result:
    """An attempt at a task, and the judge's verdict on it."""

    task: Task
    attempt: Attempt
    verdict: Verdict


@frozen
class Estimate:
    """A mean and its interval. If that includes 0, about `tasks_needed` tasks and `seeds_needed` seeds would not."""

    mean: float
    interval: tuple[float, float]
    tasks_needed: int | None = None
    seeds_needed: int | None = None


def mean_score(results: Iterable[Result]) -> float | None:
    """The mean over those that were scored."""
    scores = [r.verdict.score for r in results if r.verdict.score is not None]
    return sum(scores) / len(scores) if scores else None
