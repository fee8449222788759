"""Nothing is paid for twice: each effect is done once, and replayed from the store after that."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from typing import TypeVar
from weakref import WeakValueDictionary

from evosmith.serialise import digest, from_json, to_json
from evosmith.store import Store

T = TypeVar("T")
R = TypeVar("R")

# These cost no money, so they reach the disk with the next effect that does.
_FREE = ("code", "verdict")


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def once(self, kind: str, place: str, request: object, returns: type[T], do: Callable[[], Awaitable[T]]) -> T:
        """The recorded response to `request` at `place`, or else that of `do`. Errors are not recorded."""
        key = digest(kind, place, request)
        async with self._locks.setdefault(key, asyncio.Lock()):
            response = self._store.response(key)
            if response is None:
                started = time.monotonic()
                response = to_json(await do())
                self._store.put("effects", key, kind, place, to_json(request), response, time.monotonic() - started)
                if kind not in _FREE:
                    self._store.commit()
                self._store.publish(only_if_due=True)
        # The first caller also gets the stored form, so that a replay cannot differ from it.
        return from_json(response, returns)

    def has(self, kind: str, place: str, request: object) -> bool:
        return self._store.response(digest(kind, place, request)) is not None

    async def once_each(
        self, kind: str, requests: Sequence[R], returns: type[T], do: Callable[[list[R]], Awaitable[Sequence[T]]]
    ) -> list[T]:
        """As `once`, for pure work that is cheaper in batches: `do` gets the requests not yet seen."""
        keys = [digest(kind, request) for request in requests]
        responses = {key: response for key in keys if (response := self._store.response(key))}
        async with AsyncExitStack() as locks:
            # Always in one order, so that two overlapping batches cannot wait for each other.
            for key in sorted(set(keys) - responses.keys()):
                await locks.enter_async_context(self._locks.setdefault(key, asyncio.Lock()))
                if response := self._store.response(key):
                    responses[key] = response
            missing = {key: request for key, request in zip(keys, requests, strict=True) if key not in responses}
            if missing:
                values = await do(list(missing.values()))
                for (key, request), value in zip(missing.items(), values, strict=True):
                    responses[key] = to_json(value)
                    self._store.put("effects", key, kind, "", to_json(request), responses[key], None)
                self._store.commit()
        return [from_json(responses[key], returns) for key in keys]
