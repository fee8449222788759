"""The kinds of component.

A component is an attrs class with the methods of one of these protocols. Its fields are its
options, and any method may be `def` or `async def`. It may also have:

- `check(config, dataset)`, to raise `ConfigError` for a pairing that could not work;
- `start()` and `close()`, to take and release resources. A string from `start` is shown to the user
  and recorded with the run;
- a static `require()`, to raise `ConfigError`, quickly, if this machine lacks something that it needs;
- `depends_on()`, called after `start()`, to return whatever decides its results beside its options and its code:
  JSON values, and `Path`s, which count by their content. Work is reused only while that is the same;
- `use_store(folder)`, called before `check`, to be told where runs are kept;
- any of the attributes of `Traits`.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from evosmith.spec.concurrency import MaybeAsync
from evosmith.spec.history import Decision
from evosmith.spec.library import Asset, Bundle, Edit, Hit, Library
from evosmith.spec.values import Attempt, Dataset, Estimate, Limits, Observation, Reply, Request, Result, Task, Verdict

if TYPE_CHECKING:
    from evosmith.engine.agent_context import AgentContext
    from evosmith.engine.learner_context import LearnerContext

T = TypeVar("T")
R = TypeVar("R")

HostFunctions: TypeAlias = Mapping[str, Callable[..., MaybeAsync[Any]]]
"""Functions that run on the host when sandboxed code calls them, with JSON in and out."""


class Model(Protocol):
    """Answers requests. Raises `Outage` for a fault that may pass.

    One that knows its price has `usd(input_tokens, output_tokens)`. A plain `def complete` runs in a thread.
    """

    @property
    def context_tokens(self) -> int:
        """How many tokens a request and its reply may hold together."""

    def complete(self, request: Request) -> MaybeAsync[Reply]: ...


class Session(Protocol):
    """One interpreter, whose variables and files last from step to step."""

    def run(self, code: str) -> MaybeAsync[Observation]:
        """`SystemExit` ends the step without an error. A last expression's value is printed."""

    def close(self) -> MaybeAsync[None]: ...


class Sandbox(Protocol):
    """Runs code that nobody has read. One that gives no protection says so, with `confines = False`.

    The engine's `files` are a `Folder`. One that can run a task in its own `Container` has
    `open_in(container, files, limits, functions)`.
    """

    @property
    def description(self) -> str:
        """A sentence that tells a model which Python it is writing for."""

    def open(self, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions) -> MaybeAsync[Session]: ...


class Toolkit(Protocol):
    """Offers functions that run on the host. A model is shown each one's signature and docstring,
    unless its name starts with an underscore.

    A function may be called again when a sandbox is rebuilt, so costly work belongs in `ctx.cached`.
    """

    def functions(self, ctx: AgentContext, task: Task) -> HostFunctions: ...


class Source(Protocol):
    """Gives assets for the starting library. If their code calls the host, it is a `Toolkit` as well."""

    def assets(self, ctx: LearnerContext) -> MaybeAsync[Sequence[Asset]]: ...


class Planner(Protocol):
    """Solves a task. Raises `Mistake` to give up with a reason."""

    def solve(self, ctx: AgentContext, task: Task) -> MaybeAsync[str | None]: ...


class Memory(Protocol):
    """Ranks the assets of `ctx.library`, best first. No `kinds` means every kind."""

    def search(self, ctx: AgentContext, query: str, kinds: Sequence[str], k: int) -> MaybeAsync[Sequence[Hit]]: ...


class Selector(Protocol):
    """Chooses which assets of `ctx.library` the agent is shown."""

    def select(self, ctx: AgentContext, query: str) -> MaybeAsync[Sequence[Asset]]: ...


class Judge(Protocol):
    """Scores an attempt. Learners read the critique: keep the reference out.

    An attempt with no answer scores 0 unjudged, unless the judge has `needs_answer = False`.
    A plain `def judge` runs in a thread.
    """

    def judge(
        self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None
    ) -> MaybeAsync[Verdict]: ...


class Scheduler(Protocol):
    """Gives the next batch of training tasks, or none to end the learning."""

    def next(self, ctx: LearnerContext) -> MaybeAsync[Sequence[Task]]: ...


class Learner(Protocol):
    """Turns scored results into bundles. It gets the earlier learners' bundles, and returns all."""

    def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> MaybeAsync[Sequence[Bundle]]: ...


class Mutator(Protocol):
    """One way to change a library, which learners offer to the model."""

    @property
    def description(self) -> str: ...

    @property
    def request(self) -> type:
        """The attrs class that the model fills in."""

    def mutate(self, ctx: LearnerContext, library: Library, request: Any) -> MaybeAsync[Sequence[Edit]]: ...


class Gate(Protocol):
    """Decides whether `candidate`, which is `ctx.library` with `bundle` applied, is kept."""

    def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> MaybeAsync[Decision]: ...


class Lineage(Protocol):
    """Says which library to build on, and which to hand over at the end."""

    def pick(self, ctx: LearnerContext) -> MaybeAsync[Library]: ...

    def best(self, ctx: LearnerContext) -> MaybeAsync[Library]: ...


class Loader(Protocol):
    """Reads the tasks and splits them."""

    def load(self) -> MaybeAsync[Dataset]: ...


class Executor(Protocol):
    """Runs attempts, no more than `concurrency` at once over all calls, and keeps their order.

    `work(job)` makes an attempt in this process, and `work(job, on=remote)` in that of a `Remote`'s worker.
    """

    def map(
        self, work: Callable[..., Awaitable[R]], jobs: Sequence[T], concurrency: int
    ) -> MaybeAsync[Sequence[R]]: ...


class Statistics(Protocol):
    """Puts an interval around a mean. `table` has a row for each seed, and a column for each task."""

    def score(self, table: Sequence[Sequence[float]]) -> Estimate:
        """The values are scores."""

    def difference(self, table: Sequence[Sequence[float]], comparisons: int) -> Estimate:
        """The values are paired differences in [-1, 1], and this is one of so many `comparisons`."""


class Command(Protocol):
    """A CLI command. Its docstring is its help, and `execute` returns the exit code."""

    def configure(self, parser: ArgumentParser) -> None: ...

    def execute(self, args: Namespace) -> int: ...
