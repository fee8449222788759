"""`ctx` for a component that works on one task: models, sandboxes and the library, but no answers."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, Self, TypeVar

from attrs import define, evolve, field

from evosmith.config.schema import Config
from evosmith.engine.conversations import Conversations
from evosmith.engine.trace import Trace
from evosmith.engine.trimming import trimmed
from evosmith.engine.workspace import Workspace
from evosmith.spec.concurrency import settle
from evosmith.spec.errors import ConfigError, EvosmithError
from evosmith.spec.folders import Folder
from evosmith.spec.library import Asset, Hit, Library
from evosmith.spec.protocols import HostFunctions, Model
from evosmith.spec.serialise import digest
from evosmith.spec.traits import traits
from evosmith.spec.values import Limits, Message, Reply, Request, Step, Task, ToolSpec

if TYPE_CHECKING:
    from evosmith.engine.engine import Engine

T = TypeVar("T")
R = TypeVar("R")

SAMPLING_TEMPERATURE = 0.8
MOST_TRIMS = 6
_FOR_LEARNERS = (
    *("history", "round", "train", "validation", "logged", "earlier", "carried", "reference", "attempt"),
    *("evaluate", "score", "review", "commit", "measure", "discard"),
)


@define(slots=False)
class AgentContext:
    """What a planner, selector, memory or toolkit may do. It shows no reference answer, and no other task.

    Attributes:
        seed: The seed of the run.
        place: Where in the run this work stands. Effects are journalled under it.
        stage: train, learn or gate while learning, and before or after in the test.
        library: The library in hand: the one being tried, learned from, or changed.
        notes: Plugins' own bookkeeping, as JSON under keys of their choice. It is stored with each
            round. An attempt gets a copy, and what it writes there is dropped.
        sample: 0 for a first try, which is greedy. Other samples are drawn at random.
        role: Whose model `ask` uses: agent, learner or judge.
        reader: For a selector: which of a planner's several parts will read the assets, if it says.
        brief: For a mutator: what its learner knows of the need, as text for a prompt.
        brief_task: For a mutator: the task that the need arose on, if its learner says.
    """

    _engine: "Engine" = field(repr=False)
    seed: int
    library: Library
    notes: dict[str, Any]
    place: tuple[object, ...] = ()
    stage: str = "learn"
    role: str = "agent"
    sample: int = 0
    reader: str = ""
    brief: str = ""
    brief_task: Task | None = None
    _speaker: str = ""
    _trace: Trace = field(factory=Trace, repr=False)
    _repeats: Counter[str] = field(factory=Counter, repr=False)  # Forks share it, as they may share a place.
    _restarts: int = 0  # How often the attempt has begun again.
    _may_restart: bool = False

    @property
    def config(self) -> Config:
        """The run's components and settings."""
        return self._engine.config

    @cached_property
    def rng(self) -> Random:
        """Seeded by the run's seed and this place, so that a resumed run draws the same."""
        return Random(digest(self.seed, self.place))

    @cached_property
    def _conversations(self) -> Conversations:
        return Conversations()

    def fork(
        self,
        *place: object,
        library: Library | None = None,
        sample: int | None = None,
        brief: str | None = None,
        role: str | None = None,
        brief_task: Task | None = None,
    ) -> Self:
        """A context for one part of the work. Give each concurrent part a place of its own.

        `role` names the model that its calls go to, if the config has one of that name.
        """
        return evolve(
            self,
            place=(*self.place, *place),
            library=self.library if library is None else library,
            sample=self.sample if sample is None else sample,
            brief=self.brief if brief is None else brief,
            brief_task=brief_task or self.brief_task,
            speaker=role or self._speaker,
            trace=self._trace.branch(),
        )

    @property
    def steps(self) -> list[Step]:
        """What has been done so far through this context and its forks."""
        return [part.step for part in self._trace if part.step]

    def abandon(self) -> None:
        """Marks this fork as a path not taken: its files, drafts and tool calls leave the attempt."""
        self._trace.abandon()

    def name_of(self, component: object) -> str:
        """A component's name in the config."""
        return self._engine.builder.registry.name_of(component)

    def identity(self, component: object) -> str:
        """A digest of all that decides a component's results, for the request of an effect."""
        return self._engine.identities.of(component)

    # Effects.

    async def effect(self, kind: str, request: object, returns: type[T], do: Callable[[], Awaitable[T]]) -> T:
        """Does something costly or unrepeatable once. Asking again at this place is a new effect.

        `request` holds all that decides the result, but for the code of `do`, which the engine counts itself.
        """
        return await self._engine.journal.once(kind, self._place_of(kind, request, do), request, returns, do)

    async def paid_effect(self, kind: str, request: object, returns: type[T], do: Callable[[], Awaitable[T]]) -> T:
        """As `effect`, for work that calls models by itself. It starts only if the budget allows.

        The result has `steps`, whose usage joins the run's, and a `fault`. If that is set, it is raised as an `Outage`.
        """
        return await self._engine.paid_effect(kind, self._place_of(kind, request, do), request, returns, do)

    async def cached(
        self, kind: str, requests: Sequence[R], returns: type[T], do: Callable[[list[R]], Awaitable[Sequence[T]]]
    ) -> list[T]:
        """A pure function's values, each computed once in the whole run. `do` gets the missing ones."""
        return await self._engine.journal.once_each(
            kind, self._engine.identities.code_behind([do]), requests, returns, do
        )

    def model(self, role: str | None = None) -> Model:
        """The model that `ask` calls for this role."""
        models, role = self.config.models, role or self._speaker
        if role == "agent":  # A learner that asks about the agent must not be given its own model.
            return models.get(role) or self.config.model
        return models.get(role) or models.get(self.role) or self.config.model

    async def ask(
        self,
        prompt: str | Sequence[Message],
        *,
        role: str | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        schema: dict[str, Any] | None = None,
        enough: str | None = None,
        tools: Sequence[ToolSpec] = (),
    ) -> Reply:
        """Calls the model of `role`. See `Request` for the options. A prompt that it finds too long is trimmed.

        One with `tools` is not, and gets an `overflow`: providers reject signed thinking after an edited message.
        """
        role, model, trace = role or self._speaker or self.role, self.model(role), self._trace.begin_step()
        messages = (Message("user", prompt),) if isinstance(prompt, str) else tuple(prompt)
        if tools and not traits(model).calls_tools:
            raise ConfigError(f"The model for the role {role} was offered tools, and cannot call any. Choose another.")
        if not traits(model).sees_images:
            messages = tuple(evolve(message, images=()) for message in messages)
        if temperature is None:
            temperature = SAMPLING_TEMPERATURE if self.sample else 0.0
        request = Request(messages, temperature, max_tokens, 0, schema, enough, tuple(tools))
        reply = await self._call(model, role, request)
        for _ in range(MOST_TRIMS):
            if reply.finish != "overflow" or tools:
                break
            shorter = evolve(request, messages=trimmed(request.messages))
            if shorter == request:
                break
            request = shorter
            reply = await self._call(model, role, request)
        error = None if reply.finish == "stop" else reply.finish
        trace.step = Step("model", request.messages[-1].content, reply.message.transcript, error, role, reply.usage)
        return reply

    async def _call(self, model: Model, role: str, request: Request) -> Reply:
        # Every step of a conversation repeats its images, so the journal holds only their digests.
        named = tuple(evolve(m, images=tuple(bytes.fromhex(digest(i)) for i in m.images)) for m in request.messages)
        stored = evolve(request, messages=named)
        record = {"role": role, "model": self.identity(model), **self._conversations.new_in(stored)}
        place = self._next_place("model", record)
        seeded = evolve(request, seed=int(digest(place, role, named), 16) % 2**31)
        reply = await self._engine.complete(model, role, seeded, place, record)
        self._conversations.add(stored, record, reply)
        return reply

    def functions(self, task: Task) -> HostFunctions:
        """What the toolkits offer on this task, and the sources whose tools call the host."""
        toolkits = [*self.config.toolkits, *self.config.host_sources]
        return {name: f for toolkit in toolkits for name, f in toolkit.functions(self, task).items()}

    def workspace(
        self,
        task: Task,
        tools: Iterable[Asset] = (),
        functions: HostFunctions | None = None,
        limits: Limits | None = None,
    ) -> Workspace:
        """A sandbox that holds the task's text and files and the toolkits' functions, for `async with`.

        `limits` take the place of the run's.
        """
        offered = {**self.functions(task), **(functions or {})}
        workspace = Workspace(self, task, offered, limits or self.config.limits)
        workspace.define(tools)
        return workspace

    # The library.

    async def search(self, query: str, kinds: Sequence[str] = (), k: int = 5) -> Sequence[Hit]:
        """The `k` assets of `kinds` that the run's memory ranks highest. No `kinds` means every kind."""
        return await settle(self.config.memory.search(self, query, kinds, k)) if self.library else []

    async def select(self, query: str, reader: str = "") -> Sequence[Asset]:
        """What the agent is to see: the pinned assets, the selector's choice, and the tools that those
        name. They are recorded as shown.
        """
        selecting = evolve(self, reader=reader)
        chosen = [*self.library.pinned, *await settle(self.config.selector.select(selecting, query))]
        named = [self.library[name] for asset in chosen if not asset.code for name in asset.uses]
        assets = list({asset.name: asset for asset in chosen + named}.values())
        self.show(assets)
        return assets

    def show(self, assets: Iterable[Asset]) -> None:
        """Records that the agent saw assets that did not come from `select`."""
        self._trace.shown += [asset.name for asset in assets]

    def offer(self, names: Iterable[str]) -> None:
        """Records that the agent is free to load these assets. Until a later `show`, they do not count as shown."""
        self._trace.offered += names
        self._trace.shown = [name for name in self._trace.shown if name not in self._trace.offered]

    def record_account(self, steps: Iterable[Step]) -> None:
        """Adds an outside agent's whole account. It has the tools' runs in their order, so it takes their place."""
        for part in self._trace:
            if part.step and part.step.kind == "code":
                part.step = None
        for step in steps:
            self.record(step)

    def record(self, step: Step) -> None:
        """Adds a step that the engine could not observe, such as an outside agent's own account."""
        self._trace.begin_step().step = step

    def record_files(self, changes: Mapping[str, bytes]) -> None:
        """Adds changes to the task's files that were made outside a sandbox, as `Folder.changes_in` gives them."""
        self._trace.begin_step().files = Folder(changes)

    def draft(self, asset: Asset) -> None:
        """Keeps an asset with this attempt, for a learner to propose."""
        self._trace.drafts.append(asset)

    def _place_of(self, kind: str, request: object, do: object) -> str:
        place, code = self._next_place(kind, request), self._engine.identities.code_behind([do])
        return f"{place}@{code}" if code else place

    def _next_place(self, kind: str, request: object) -> str:
        # Counting each request apart keeps places the same in whatever order replies arrive.
        key = digest(kind, self.place, request)
        self._repeats[key] += 1
        return "/".join(map(str, (self.seed, *self.place, self._repeats[key])))

    if not TYPE_CHECKING:  # A type checker is to flag such a name, and not to find it here.

        def __getattr__(self, name: str) -> Any:
            if name in _FOR_LEARNERS and type(self) is AgentContext:
                raise EvosmithError(f"ctx.{name} is not open to planners or selectors: it would show them other tasks.")
            return object.__getattribute__(self, name)
