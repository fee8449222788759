"""An index belongs to one library, so a search sees exactly that library's assets, also on a fork."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar
from weakref import WeakValueDictionary

from attrs import define, field, frozen

from evosmith import Asset, Hit, Library

if TYPE_CHECKING:
    from numpy import floating
    from numpy.typing import NDArray

T = TypeVar("T")

KEPT = 8


@frozen
class Scored(Hit):
    """A hit that was ranked by something other than its similarity, such as BM25. `score` is 0 or more."""

    score: float


@define
class Indexes(Generic[T]):
    """The indexes of the libraries that were searched last. Any other is rebuilt when it is needed."""

    _built: dict[tuple[str, ...], tuple[list[Asset], T]] = field(factory=dict)
    _locks: WeakValueDictionary[tuple[str, ...], asyncio.Lock] = field(factory=WeakValueDictionary)

    async def of(
        self, library: Library, kinds: Sequence[str], build: Callable[[list[Asset]], Awaitable[T]]
    ) -> tuple[list[Asset], T]:
        key = (library.id, *kinds)
        # A batch's attempts all search a new library at once, and only the first need build its index.
        async with self._locks.setdefault(key, asyncio.Lock()):
            entry = self._built.pop(key, None)  # It is put back last, as the most recently used.
            if not entry:
                assets = [asset for asset in library if not kinds or asset.kind in kinds]
                entry = assets, await build(assets)
            self._built[key] = entry
        if len(self._built) > KEPT:
            del self._built[next(iter(self._built))]
        return entry

    def clear(self) -> None:
        self._built.clear()


def best(scores: "NDArray[floating]", k: int) -> list[int]:
    """The places of the `k` highest scores. A tie goes to the earlier one."""
    import numpy as np

    if k <= 0:
        return []
    # At least k scores reach the k-th best of a sample, and few pass it, so only those need sorting.
    sample = scores[::32]
    floor = np.sort(sample)[-k] if k <= len(sample) else -np.inf
    places = np.flatnonzero(scores > floor)
    if len(places) < k:
        places = np.concatenate([places, np.flatnonzero(scores == floor)[:k]])
    return [int(place) for place in places[np.argsort(-scores[places], kind="stable")[:k]]]
