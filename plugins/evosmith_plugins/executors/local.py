"""Attempts as coroutines in the driver's process."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from attrs import define, field

from evosmith import together

T = TypeVar("T")
R = TypeVar("R")


@define
class InProcess:
    """Runs attempts concurrently in this process. A slow one holds up only its own slot."""

    _slots: asyncio.Semaphore | None = field(default=None, init=False, repr=False)

    async def map(self, work: Callable[..., Awaitable[R]], jobs: Sequence[T], concurrency: int) -> list[R]:
        if self._slots is None:  # Calls that overlap share the limit.
            self._slots = asyncio.Semaphore(concurrency)
        slots = self._slots
        queue = iter(enumerate(jobs))
        results: dict[int, R] = {}

        async def worker() -> None:
            for index, job in queue:
                async with slots:
                    results[index] = await work(job)

        await together(worker() for _ in range(min(concurrency, len(jobs))))
        return [results[index] for index in range(len(jobs))]
