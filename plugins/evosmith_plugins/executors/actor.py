"""One worker as a Ray actor, and the two loops that relay its messages."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from evosmith import Remote, Worker, together

CLOSING_SECONDS = 20


class Actor:
    async def start(self, team: str) -> None:
        self._worker = Worker(Path(gettempdir(), f"evosmith-files-{team}"))

    async def deliver(self, batch: list[bytes]) -> None:
        self._worker.incoming(batch)

    async def collect(self) -> list[bytes]:
        return await self._worker.outgoing()

    async def close(self) -> None:
        await self._worker.close()


@asynccontextmanager
async def running_actor(team: str) -> AsyncIterator[Any]:
    """An actor, once the cluster has a CPU for it. Ray ends it if this process dies.

    The actors of one `team` on a node share the tasks' files.
    """
    import ray

    actor = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(Actor).remote()
    try:
        await actor.start.remote(team)
        try:
            yield actor
        except asyncio.CancelledError:  # Its sandboxes may hold containers, which would outlive it.
            with suppress(ray.exceptions.RayError, TimeoutError):
                await asyncio.wait_for(actor.close.remote(), CLOSING_SECONDS)
            raise
    finally:
        ray.kill(actor)


async def relay(remote: Remote, actor: Any) -> None:
    """Passes messages both ways until the actor is gone. Those sent while a batch is on its way make the next."""

    async def send() -> None:
        while True:
            await actor.deliver.remote(await remote.outgoing())

    async def receive() -> None:
        while True:
            remote.incoming(await actor.collect.remote())

    await together([send(), receive()])
