import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from attrs import field, frozen

from evosmith import Offer, hookimpl, together


@frozen
class OneAtATime:
    """Runs one attempt at a time, as when debugging."""

    _turn: asyncio.Lock = field(factory=asyncio.Lock, init=False)

    async def map(self, work: Callable[[Any], Awaitable[Any]], jobs: Sequence[Any], concurrency: int) -> list[Any]:
        async def in_turn(job: Any) -> Any:
            async with self._turn:
                return await work(job)

        return await together(map(in_turn, jobs))


@hookimpl
def evosmith_executors() -> Offer:
    return {"example": OneAtATime}
