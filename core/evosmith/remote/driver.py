"""The driver's end. It calls the models and writes the journal, so budgets and rate limits hold for all workers."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

from attrs import define, field

from evosmith.engine.engine import Engine
from evosmith.remote import files
from evosmith.remote.channel import Channel
from evosmith.remote.payload import Payload
from evosmith.spec.library import Library
from evosmith.spec.serialise import from_json, to_json
from evosmith.spec.values import Attempt, Reply, Request, Task

if TYPE_CHECKING:
    from evosmith.engine.agent_context import AgentContext

LIBRARIES_KEPT = 8
_JSON: Any = Any  # The driver keeps a worker's responses without knowing their types.


@define
class _Job:
    engine: Engine
    services: set["asyncio.Future[Any]"] = field(factory=set)


class Remote(Channel):
    """A `Worker` as an executor holds it: `await work(job, on=remote)` makes the attempt there.

    Pass each one's `outgoing()` to the other's `incoming()`. If the worker dies, call `lose()`: its attempts
    raise `Outage`, and when they are made again, all that they had paid for is replayed.
    """

    def __init__(self) -> None:
        services: dict[str, Any] = {
            "complete": self._complete,
            "once": self._once,
            "paid_effect": self._paid_effect,
            "once_each": self._once_each,
            "pieces": self._pieces,
        }
        super().__init__({name: partial(self._serve, service) for name, service in services.items()})
        self._jobs: dict[int, _Job] = {}
        self._job_numbers = count()
        self._engines: dict[Engine, int] = {}
        self._components: dict[int, object] = {}
        self._libraries: dict[str, Library] = {}  # As the worker holds them, the last used last.
        self._opening = asyncio.Lock()
        self._refusal: Exception | None = None

    async def _attempt(self, ctx: "AgentContext", task: Task) -> Attempt:
        run = await self._open(ctx._engine)
        number = next(self._job_numbers)
        job = self._jobs[number] = _Job(ctx._engine)
        try:
            setting = (ctx.seed, ctx.notes, ctx.stage, ctx.sample)
            blobs = ctx._engine.store._blobs
            given = to_json(task, blobs)
            tried = await self._call("attempt", number, run, self._changes_in(ctx.library), setting, given)
            await files.fetch(blobs, tried, partial(self._call, "pieces"))
            return from_json(tried, Attempt, blobs)
        finally:
            del self._jobs[number]
            if not self.is_lost:  # A lost worker's calls are already paid for.
                for service in job.services:
                    service.cancel()
            await asyncio.gather(*job.services, return_exceptions=True)

    async def _open(self, engine: Engine) -> int:
        async with self._opening:
            if self._refusal:
                raise self._refusal
            if engine not in self._engines:
                try:
                    await self._call("open", len(self._engines), Payload.of(engine, self._components))
                except Exception as error:
                    self._refusal = error
                    raise
                self._engines[engine] = len(self._engines)
        return self._engines[engine]

    def _changes_in(self, library: Library) -> tuple[object, ...]:
        """The library as changes to one that the worker has, and those that it may forget."""
        held = self._libraries
        base = next((held[id] for id in (library.id, *library.parents, *reversed(held)) if id in held), Library())
        held.pop(library.id, None)
        held[library.id] = library
        forgotten = [held.pop(id).id for id in list(held)[:-LIBRARIES_KEPT]]
        return base.id, library.id, library.parents, library._changes_from(base), forgotten

    def _serve(self, service: Callable[..., Awaitable[Any]], number: int, *arguments: object) -> Awaitable[Any]:
        job = self._jobs.get(number)
        if not job:  # It was cancelled, and the worker has yet to hear.
            refused = asyncio.get_running_loop().create_future()
            refused.cancel()
            return refused
        serving = asyncio.ensure_future(service(job.engine, *arguments))
        job.services.add(serving)
        serving.add_done_callback(job.services.discard)
        return serving

    async def _complete(
        self, engine: Engine, name: str | None, role: str, request: Request, place: str, record: object
    ) -> Reply:
        model = engine.config.model if name is None else engine.config.models[name]
        return await engine.complete(model, role, request, place, record)

    async def _pieces(self, engine: Engine, names: list[str], offset: int) -> list[files.Piece]:
        return files.pieces(engine.store._blobs, names, offset)

    async def _do(self, engine: Engine, callback: int, *arguments: object) -> Any:
        """Has the worker do what the journal lacks. The files that it made are here before that is recorded."""
        stored = await self._call("do", callback, *arguments)
        await files.fetch(engine.store._blobs, stored, partial(self._call, "pieces"))
        return json.loads(stored)

    async def _once(self, engine: Engine, callback: int, kind: str, place: str, request: object) -> object:
        return await engine.journal.once(kind, place, request, _JSON, partial(self._do, engine, callback))

    async def _paid_effect(self, engine: Engine, callback: int, kind: str, place: str, request: object) -> object:
        return await engine.paid_effect(kind, place, request, _JSON, partial(self._do, engine, callback))

    async def _once_each(
        self, engine: Engine, callback: int, kind: str, code: str, requests: list[object]
    ) -> list[object]:
        async def do(missing: list[object]) -> Any:
            return await self._do(engine, callback, [places[id(request)] for request in missing])

        places = {id(request): place for place, request in enumerate(requests)}
        return await engine.journal.once_each(kind, code, requests, _JSON, do)
