"""Answers questions with a finished run's library. It stores nothing."""

import asyncio
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import AsyncExitStack, contextmanager
from copy import deepcopy
from threading import Thread
from typing import Any, Self

from evosmith.api.questions import Question, TaskForm
from evosmith.config.registry import Registry
from evosmith.config.settings import DEFAULTS, Table, with_ablations
from evosmith.config.setup import Setup, started
from evosmith.engine import evaluation, loop
from evosmith.engine.engine import Engine
from evosmith.engine.learner_context import LearnerContext
from evosmith.spec.errors import EvosmithError, Mistake, Outage
from evosmith.spec.library import Library
from evosmith.spec.values import Attempt, Dataset, Task
from evosmith.store.writing import Store

_LEARNING = ("scheduler", "learners", "mutators", "gates", "locked", "judge", "grader", "ablate", "log_judge")


class Agent:
    """Its models and sandbox stay loaded for a `with` or `async with` block. The budget counts for each question."""

    def __init__(
        self, setup: Setup, library: Library | None, notes: dict[str, Any], form: TaskForm | None = None
    ) -> None:
        self.library = library or Library()
        self._setup, self._notes, self._untaught = setup, notes, library is None
        self._form = form or TaskForm({})
        self._stack = AsyncExitStack()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: Thread | None = None

    def __call__(self, question: Question) -> str:
        """The answer, within `with`, and from any thread. Raises `Outage`, or `Mistake` if there is none."""
        if not (self._thread and self._loop):
            raise EvosmithError("Call an agent inside `with agent:`. Inside `async with`, await agent.attempt(...).")
        attempt = asyncio.run_coroutine_threadsafe(self.attempt(question), self._loop).result()
        if attempt.fault:
            raise Outage(attempt.fault)
        if attempt.answer is None:
            raise Mistake(f"There is no answer: {attempt.error}")
        return attempt.answer

    async def attempt(self, question: Question) -> Attempt:
        """The whole attempt, within `async with`."""
        with self.context() as ctx:
            return await evaluation.attempt(ctx, self.task_for(question))

    def task_for(self, question: Question) -> Task:
        """The task that the agent gets: the bare input or the columns, put together as the run's tasks were."""
        return self._form.task(question, self._setup.builder)

    @contextmanager
    def context(self) -> Iterator[LearnerContext]:
        """For a plugin, within `async with`: a context on the agent's library, whose journal is thrown away."""
        with Store(None) as scratch:
            yield LearnerContext(Engine(self._setup, Dataset(), scratch), 0, self.library, deepcopy(self._notes))

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(started(self._setup.builder.components))
            if self._untaught:
                with self.context() as ctx:
                    self.library = await loop.starting_library(ctx)
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    def __enter__(self) -> Self:
        ready, self._leave = Future[None](), asyncio.Event()

        async def stay() -> None:
            try:
                async with self:
                    self._loop = asyncio.get_running_loop()
                    ready.set_result(None)
                    await self._leave.wait()
            except Exception as error:
                if ready.done():
                    raise
                ready.set_exception(error)

        self._thread = Thread(target=asyncio.run, args=(stay(),), daemon=True)
        self._thread.start()
        ready.result()
        return self

    def __exit__(self, *_: object) -> None:
        assert self._loop
        assert self._thread
        self._loop.call_soon_threadsafe(self._leave.set)
        self._thread.join()
        self._loop = self._thread = None


def for_solving(stored: Table, overrides: Mapping[str, Any], registry: Registry) -> Table:
    """A run's settings without what only learning needs, so that those files, objects and keys may be gone."""
    given = {key: value for key, value in with_ablations(stored, registry).items() if key not in _LEARNING}
    hosts = [offer.name for offer in registry if offer.kind == "source" and hasattr(offer.value, "functions")]
    given["library"] = [s for s in given.get("library", ()) if (s["use"] if isinstance(s, dict) else s) in hosts]
    given |= {key: DEFAULTS[key] for key in ("lineage", "executor")}
    if "model" in overrides:
        given["models"] = {}
    given["models"] = {role: spec for role, spec in given.get("models", {}).items() if role not in ("learner", "judge")}
    return given
