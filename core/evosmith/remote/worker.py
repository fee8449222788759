"""The worker's end. Planners, toolkits and sandboxes run here, on an engine that asks the driver for all else."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, cast

from attrs import frozen

from evosmith.config.builder import Builder
from evosmith.config.identity import Identities
from evosmith.config.registry import Registry
from evosmith.config.schema import Config
from evosmith.config.setup import started
from evosmith.engine import evaluation
from evosmith.engine.agent_context import AgentContext
from evosmith.engine.engine import Engine
from evosmith.remote import files
from evosmith.remote.channel import Channel
from evosmith.remote.payload import Payload, RemoteModel
from evosmith.spec.errors import ConfigError
from evosmith.spec.library import Library
from evosmith.spec.serialise import from_json, to_json
from evosmith.spec.values import Reply, Request, Task
from evosmith.store.blobs import BLOBS, Blobs

T = TypeVar("T")
R = TypeVar("R")


class Worker(Channel):
    """Makes the attempts that its `Remote` sends. It starts components when it first needs them.

    Workers on one machine that are given the same `shared` folder fetch each of the tasks' files once between them.
    It is removed when the last of them closes.
    """

    def __init__(self, shared: Path | None = None) -> None:
        super().__init__({"open": self._open, "attempt": self._attempt, "do": self._do, "pieces": self._pieces})
        self._stack = AsyncExitStack()
        self._folder = Path(self._stack.enter_context(TemporaryDirectory(prefix="evosmith-")))
        if shared:
            self._stack.enter_context(files.shared_folder(shared))
        self._shared, self._blobs = shared, Blobs(shared or self._folder / BLOBS)
        self._fetching = asyncio.Lock()
        self._registries: dict[tuple[Path, ...], Registry] = {}
        self._runs: dict[int, tuple[Config, Builder]] = {}
        self._components: dict[int, object] = {}
        self._identities: dict[int, str] = {}
        self._libraries: dict[str, Library] = {}
        self._callbacks: dict[int, Callable[..., Awaitable[object]]] = {}
        self._callback_numbers = count()

    async def close(self) -> None:
        answers = list(self._answering.values())
        for answer in answers:
            answer.cancel()
        await asyncio.gather(*answers, return_exceptions=True)
        await self._stack.aclose()

    async def _open(self, run: int, payload: Payload) -> None:
        paths = payload.paths(self._folder)
        plugins = tuple(paths[path] for path in payload.plugin_files.values())
        if plugins not in self._registries:
            self._registries[plugins] = Registry(plugins)
        config, new = payload.unpack(self._registries[plugins], paths, self._components)
        for number, component, identity in new:
            self._components[number], self._identities[id(component)] = component, identity
        await self._stack.enter_async_context(started(component for _, component, _ in new))
        if config.sandbox.description != payload.sandbox:
            raise ConfigError(
                f"sandbox: a worker's differs from the driver's, and so would its results. Set up every node alike.\n"
                f"Here: {payload.sandbox}\nThere: {config.sandbox.description}"
            )
        self._runs[run] = config, Builder(self._registries[plugins], ())

    def _attempt(self, job: int, run: int, update: Any, setting: Any, task: str) -> Awaitable[str]:
        """The library is taken before anything is awaited: the next message may say to forget it."""
        base, id, parents, changes, forgotten = update
        library = self._libraries.get(id) or self._libraries.get(base, Library())._changed(id, parents, changes)
        self._libraries[id] = library
        for old in forgotten:
            del self._libraries[old]
        seed, notes, stage, sample = setting
        engine = cast(Engine, _Relay(self, job, *self._runs[run]))
        return self._try(job, AgentContext(engine, seed, library, notes, stage=stage, sample=sample), task)

    async def _try(self, job: int, ctx: AgentContext, task: str) -> str:
        return to_json(await evaluation.attempt(ctx, await self._received(job, task, Task)), self._blobs)

    async def _received(self, job: int, stored: str, cls: type[T]) -> T:
        """A value from the driver, once its files are here."""
        if files.missing(self._blobs, stored):
            async with self._fetching, files.turn_to_fetch(self._shared):
                await files.fetch(self._blobs, stored, partial(self._call, "pieces", job))
        return from_json(stored, cls, self._blobs)

    async def _pieces(self, names: list[str], offset: int) -> list[files.Piece]:
        return files.pieces(self._blobs, names, offset)

    async def _do(self, callback: int, *arguments: object) -> str:
        return to_json(await self._callbacks[callback](*arguments), self._blobs)

    async def _journalled(self, name: str, job: int, do: Callable[..., Awaitable[object]], *arguments: object) -> Any:
        """The driver calls back for what its journal lacks. An error of `do` is raised as itself, not as a copy."""
        errors: list[BaseException] = []

        async def callback(*given: object) -> object:
            try:
                return await do(*given)
            except BaseException as error:
                errors.append(error)
                raise

        number = next(self._callback_numbers)
        self._callbacks[number] = callback
        try:
            return await self._call(name, job, number, *json.loads(to_json(arguments)))
        except Exception as error:
            raise (errors[0] if errors else error) from None
        finally:
            del self._callbacks[number]


@frozen
class _Relay:
    """As much of an engine, and of its journal and identities, as one attempt uses."""

    worker: Worker
    job: int
    config: Config
    builder: Builder

    @property
    def journal(self) -> "_Relay":
        return self

    @property
    def identities(self) -> "_Relay":
        return self

    def code_behind(self, functions: Iterable[object]) -> str:
        return self._own_identities().code_behind(functions)

    def _own_identities(self) -> Identities:
        return Identities(self.builder.describer, self.config, ())

    def of(self, component: object) -> str:
        if isinstance(component, RemoteModel):
            return component.identity
        return self.worker._identities.get(id(component)) or self._own_identities().of(component)

    async def complete(self, model: RemoteModel, role: str, request: Request, place: str, record: object) -> Reply:
        reply: Reply = await self.worker._call("complete", self.job, model.name, role, request, place, record)
        return reply

    async def once(self, kind: str, place: str, request: object, returns: type[T], do: Callable[[], Awaitable[T]]) -> T:
        found = await self.worker._journalled("once", self.job, do, kind, place, request)
        return await self.worker._received(self.job, to_json(found), returns)

    async def paid_effect(
        self, kind: str, place: str, request: object, returns: type[T], do: Callable[[], Awaitable[T]]
    ) -> T:
        found = await self.worker._journalled("paid_effect", self.job, do, kind, place, request)
        return await self.worker._received(self.job, to_json(found), returns)

    async def once_each(
        self,
        kind: str,
        code: str,
        requests: Sequence[R],
        returns: type[T],
        do: Callable[[list[R]], Awaitable[Sequence[T]]],
    ) -> list[T]:
        async def those_at(places: list[int]) -> object:
            return list(await do([requests[place] for place in places]))

        found = await self.worker._journalled("once_each", self.job, those_at, kind, code, list(requests))
        return [await self.worker._received(self.job, to_json(value), returns) for value in found]
