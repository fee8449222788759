"""`ctx`: a component's whole view of the engine."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, TypeVar

from attrs import define, evolve, field

from evosmith.config.schema import Config
from evosmith.engine import evaluation, review
from evosmith.engine.trace import Trace
from evosmith.engine.trimming import trimmed
from evosmith.engine.workspace import Workspace
from evosmith.spec.concurrency import settle
from evosmith.spec.errors import EvosmithError
from evosmith.spec.history import Decision, History, Proposal
from evosmith.spec.library import Asset, Bundle, Hit, Library
from evosmith.spec.protocols import HostFunctions, Model
from evosmith.spec.serialise import digest
from evosmith.spec.values import Attempt, Message, Reply, Request, Result, Step, Task, Verdict

if TYPE_CHECKING:
    from evosmith.engine.engine import Engine

T = TypeVar("T")
R = TypeVar("R")

SAMPLING_TEMPERATURE = 0.8
MOST_TRIMS = 6


@define(slots=False)
class Context:
    """A component's place in a run. Effects are journalled under that place.

    Attributes:
        library: The library in hand: the one being tried, learned from, or changed.
        notes: Plugins' own bookkeeping, as JSON under keys of their choice. It is stored with each
            round. An attempt gets a copy, and what it writes there is dropped.
        sample: 0 for a first try, which is greedy. Other samples are drawn at random.
        role: Whose model `ask` uses: agent, learner or judge.
        reader: For a selector: which of a planner's several parts will read the assets, if it says.
        brief: For a mutator: what its learner knows of the need, as text for a prompt.
    """

    _engine: "Engine" = field(repr=False)
    seed: int
    library: Library
    notes: dict[str, Any]
    _history: History = field(repr=False)
    place: tuple[object, ...] = ()
    stage: str = "learn"
    role: str = "learner"
    sample: int = 0
    reader: str = ""
    brief: str = ""
    _speaker: str = ""
    _trace: Trace = field(factory=Trace, repr=False)
    _repeats: Counter[str] = field(factory=Counter, init=False, repr=False)

    @property
    def config(self) -> Config:
        return self._engine.config

    @cached_property
    def rng(self) -> Random:
        """Seeded by the run's seed and this place, so that a resumed run draws the same."""
        return Random(digest(self.seed, self.place))

    def fork(
        self,
        *place: object,
        library: Library | None = None,
        sample: int | None = None,
        brief: str | None = None,
        role: str | None = None,
    ) -> "Context":
        """A context for one part of the work. Give each concurrent part a place of its own.

        `role` names the model that its calls go to, if the config has one of that name.
        """
        return evolve(
            self,
            place=(*self.place, *place),
            library=self.library if library is None else library,
            sample=self.sample if sample is None else sample,
            brief=self.brief if brief is None else brief,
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
        return self._engine.builder.name_of(component)

    def identity(self, component: object) -> str:
        """A digest of a component's name and options, for the request of an effect."""
        return self._engine.identity(component)

    # Effects.

    async def effect(self, kind: str, request: object, returns: type[T], do: Callable[[], Awaitable[T]]) -> T:
        """Does something costly or unrepeatable once. Asking again at this place is a new effect."""
        return await self._engine.journal.once(kind, self._next_place(kind, request), request, returns, do)

    async def cached(
        self, kind: str, requests: Sequence[R], returns: type[T], do: Callable[[list[R]], Awaitable[Sequence[T]]]
    ) -> list[T]:
        """A pure function's values, each computed once in the whole run. `do` gets the missing ones."""
        return await self._engine.journal.once_each(kind, requests, returns, do)

    def model(self, role: str | None = None) -> Model:
        models = self.config.models
        return models.get(role or self._speaker) or models.get(self.role) or self.config.model

    async def ask(
        self,
        prompt: str | Sequence[Message],
        *,
        role: str | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        schema: dict[str, Any] | None = None,
        enough: str | None = None,
    ) -> Reply:
        """Calls the model of `role`. See `Request` for the options. A prompt that it finds too long is trimmed."""
        role, model, trace = role or self._speaker or self.role, self.model(role), self._trace.branch()
        messages = (Message("user", prompt),) if isinstance(prompt, str) else tuple(prompt)
        if not getattr(model, "sees_images", False):
            messages = tuple(evolve(message, images=()) for message in messages)
        if temperature is None:
            temperature = SAMPLING_TEMPERATURE if self.sample else 0.0
        request = Request(messages, temperature, max_tokens, 0, schema, enough)
        reply = await self._call(model, role, request)
        for _ in range(MOST_TRIMS):
            if reply.finish != "overflow" or (shorter := trimmed(request.messages)) == request.messages:
                break
            reply = await self._call(model, role, request := evolve(request, messages=shorter))
        error = None if reply.finish == "stop" else reply.finish
        trace.step = Step("model", request.messages[-1].content, reply.text, error, role, reply.usage)
        return reply

    async def _call(self, model: Model, role: str, request: Request) -> Reply:
        # Every step of a conversation repeats its images, so the journal holds only their digests.
        named = tuple(evolve(m, images=tuple(bytes.fromhex(digest(i)) for i in m.images)) for m in request.messages)
        record = {"role": role, "model": self.identity(model), "request": evolve(request, messages=named)}
        place = self._next_place("model", record)
        seeded = evolve(request, seed=int(digest(place, record), 16) % 2**31)
        return await self._engine.complete(model, role, seeded, place, record)

    def functions(self, task: Task) -> HostFunctions:
        """What the toolkits offer on this task, and the sources whose tools call the host."""
        sources: list[Any] = [source for source in self.config.library if hasattr(source, "functions")]
        toolkits = [*self.config.toolkits, *sources]
        return {name: f for toolkit in toolkits for name, f in toolkit.functions(self, task).items()}

    def workspace(self, task: Task, tools: Iterable[Asset] = (), functions: HostFunctions | None = None) -> Workspace:
        """A sandbox that holds the task's text and files and the toolkits' functions, for `async with`."""
        offered = {**self.functions(task), **(functions or {})}
        workspace = Workspace(self, self._trace.branch(), task.prompt, task.files, offered)
        workspace.define(tools)
        return workspace

    # The library.

    async def search(self, query: str, kinds: Sequence[str] = (), k: int = 5) -> Sequence[Hit]:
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

    def record(self, step: Step) -> None:
        """Adds a step that the engine could not observe, such as an outside agent's own account."""
        self._trace.branch().step = step

    def draft(self, asset: Asset) -> None:
        """Keeps an asset with this attempt, for a learner to propose."""
        self._trace.drafts.append(asset)

    # Learning. None of this is open to an agent, which must not see answers or other tasks.

    @property
    def history(self) -> History:
        self._refuse_agents("history")
        return self._history

    @property
    def round(self) -> int:
        """The number of the round under way, from 1."""
        return len(self.history.rounds) + 1

    @property
    def train(self) -> tuple[Task, ...]:
        """Under the online protocol, only the scheduler sees those that have not been in a batch yet."""
        self._refuse_agents("train")
        if self.config.protocol == "online" and self.stage != "schedule":
            return tuple(task for task in self._engine.dataset.train if task.key in self._history.seen)
        return self._engine.dataset.train

    @property
    def validation(self) -> tuple[Task, ...]:
        self._refuse_agents("validation")
        return self._engine.dataset.validation

    def reference(self, task: Task) -> str | None:
        """The reference answer of a training task, if it has one."""
        self._require_split("reference", [task], "train")
        if self.config.protocol == "online" and task.key not in self._history.seen:
            raise EvosmithError(f"ctx.reference: under the online protocol, {task.id} must be scored first.")
        return self._engine.dataset.references.get(task.key)

    def attempt(self, attempt_id: str) -> Attempt:
        """An attempt that the history names, with its trajectory."""
        self._refuse_agents("attempt")
        return self._engine.store.attempt(attempt_id)

    async def evaluate(self, library: Library, tasks: Sequence[Task], sample: int = 0) -> list[Result]:
        """Runs the planner and the judge. An attempt that would be shown the same as before is free."""
        self._require_split("evaluate", tasks, "train", "validation")
        return await evaluation.evaluate(self, library, tasks, sample, self.config.judge)

    async def score(self, task: Task, answer: str | None) -> Verdict:
        """The judge's verdict on an answer that a learner came by without the planner."""
        self._require_split("score", [task], "train", "validation")
        return await evaluation.judge(self, self.config.judge, task, Attempt(task.key, answer, self.seed))

    async def review(self, bundle: Bundle) -> Proposal:
        """Puts a draft to the gates without committing it. A rejection is kept in the history."""
        self._refuse_agents("review")
        proposal = await review.review(self, bundle)
        if proposal.accepted:
            self._history.open_drafts.append(bundle)
        else:
            review.record(self, proposal)
        return proposal

    async def commit(self, bundle: Bundle) -> Library:
        """For a lineage's `pick`, as when it merges: the library with `bundle` applied, if the gates agree."""
        if self.stage != "pick":
            raise EvosmithError("ctx.commit is open only to a lineage's pick. A learner returns its bundles.")
        return await review.commit(self, bundle)

    def measure(self, name: str, value: float) -> None:
        """Records a figure with the round under way."""
        self.history.open_measures[name] = float(value)

    def discard(self, bundle: Bundle, reason: str) -> None:
        """Records a proposal that its own learner gave up on."""
        self._refuse_agents("discard")
        review.record(self, Proposal(bundle, self.library.id, (Decision(False, reason, "learner"),)))

    def _afresh(self, *place: object, **changes: Any) -> "Context":
        """A context that keeps nothing of its caller's place, so that the journal answers whoever asks."""
        return evolve(evolve(self, place=place, brief="", speaker="", trace=Trace()), **changes)

    def _next_place(self, kind: str, request: object) -> str:
        # Counting each request apart keeps places the same in whatever order replies arrive.
        key = digest(kind, request)
        self._repeats[key] += 1
        return "/".join(map(str, (self.seed, *self.place, self._repeats[key])))

    def _refuse_agents(self, what: str) -> None:
        if self.role == "agent":
            raise EvosmithError(f"ctx.{what} is not open to planners or selectors: it would show them other tasks.")

    def _require_split(self, what: str, tasks: Iterable[Task], *splits: str) -> None:
        self._refuse_agents(what)
        for task in tasks:
            if self._engine.split_of.get(task.key) not in splits:
                raise EvosmithError(f"ctx.{what} takes only {' and '.join(splits)} tasks, and {task.id} is not one.")
