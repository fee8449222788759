"""Nothing is paid for twice: each effect is done once, and replayed from the store after that."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from typing import TypeVar
from uuid import uuid4
from weakref import WeakValueDictionary

from attrs import define, field

from evosmith.spec.serialise import digest, from_json, to_data, to_json
from evosmith.spec.values import Reply
from evosmith.store.blobs import named_in
from evosmith.store.writing import Store

T = TypeVar("T")
R = TypeVar("R")

# These cost no money, so they reach the disk with the next effect that does.
_FREE = ("code", "verdict")
_QUICK = 0.02  # Seconds. So does pure work that is quicker than this, as no provider is.


@define
class Commons:
    """What runs of one seed, side by side, have in common: an effect that one of `stores` has, the others copy."""

    stores: list[Store] = field(factory=list)
    locks: WeakValueDictionary[str, asyncio.Lock] = field(factory=WeakValueDictionary)


class Journal:
    def __init__(self, store: Store, commons: Commons | None = None) -> None:
        commons = commons or Commons()
        self._store, self._siblings, self._locks = store, commons.stores, commons.locks

    async def once(
        self,
        kind: str,
        place: str,
        request: object,
        returns: type[T],
        do: Callable[[], Awaitable[T]],
        on_copy: Callable[[T], Awaitable[None]] | None = None,
    ) -> T:
        """The recorded response to `request` at `place`, or else that of `do`. Errors are not recorded."""
        key = digest(kind, place, request)
        async with self._locks.setdefault(key, asyncio.Lock()):
            response = self._store.response(key)
            if response is None:
                # A verdict is reached again, so that the calls behind it are copied too.
                if kind != "verdict" and (copied := self._copy(key)):
                    response, seconds = copied
                    if on_copy:
                        await on_copy(from_json(response, returns, self._store._blobs))
                else:
                    started = time.monotonic()
                    response = to_json(await do(), self._store._blobs)
                    seconds = time.monotonic() - started
                self._store.put("effects", key, kind, place, to_json(request), response, seconds)
                if kind not in _FREE:
                    # Replies that arrive together share a commit, which costs more than its rows.
                    await asyncio.sleep(0)
                    self._store.commit()
                self._store.publish(only_if_due=True)
        # The first caller also gets the stored form, so that a replay cannot differ from it.
        return from_json(response, returns, self._store._blobs)

    def add_failed_call(self, place: str, request: object, charged: Reply) -> None:
        """It counts in the run's cost like any call, but its key is random, so it is never replayed."""
        response = to_json(to_data(charged) | {"finish": "failed"})
        self._store.put("effects", digest(uuid4().hex), "model", f"{place}/failed", to_json(request), response, None)
        self._store.commit()

    def add_calls(self, place: str, request: object, replies: Sequence[Reply]) -> None:
        """Calls that an outside agent made. They count in the run's cost, and `has` finds the first."""
        for number, reply in enumerate(replies):
            key = digest("model", place, request, number) if number else digest("model", place, request)
            self._store.put("effects", key, "model", place, to_json(request), to_json(reply), None)
        self._store.commit()

    def _copy(self, key: str) -> tuple[str, float | None] | None:
        for sibling in self._siblings:
            if sibling is not self._store and (effect := sibling.effect(key)):
                self._store._blobs.copy_from(sibling._blobs, named_in(effect[0]))
                return effect
        return None

    def has(self, kind: str, place: str, request: object) -> bool:
        return self._store.response(digest(kind, place, request)) is not None

    async def once_each(
        self,
        kind: str,
        code: str,
        requests: Sequence[R],
        returns: type[T],
        do: Callable[[list[R]], Awaitable[Sequence[T]]],
    ) -> list[T]:
        """As `once`, for pure work that is cheaper in batches: `do` gets the requests not yet seen.

        `code` is a digest of the third party's code that does the work, or empty.
        """
        keys = [digest(kind, request, code) if code else digest(kind, request) for request in requests]
        responses = self._store.responses(keys)
        async with AsyncExitStack() as locks:
            # Always in one order, so that two overlapping batches cannot wait for each other.
            for key in sorted(set(keys) - responses.keys()):
                await locks.enter_async_context(self._locks.setdefault(key, asyncio.Lock()))
                if response := self._store.response(key):
                    responses[key] = response
            missing = {key: request for key, request in zip(keys, requests, strict=True) if key not in responses}
            fresh = {key: copied[0] for key in missing if (copied := self._copy(key))}
            started = time.monotonic()
            if new := [key for key in missing if key not in fresh]:
                values = await do([missing[key] for key in new])
                fresh |= zip(new, [to_json(value, self._store._blobs) for value in values], strict=True)
            for key, request in missing.items():
                responses[key] = fresh[key]
                self._store.put("effects", key, kind, "", to_json(request), fresh[key], None)
            if time.monotonic() - started > _QUICK:
                self._store.commit()
            self._store.publish(only_if_due=True)
        return [from_json(responses[key], returns, self._store._blobs) for key in keys]
