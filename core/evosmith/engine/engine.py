"""What all the contexts of one run share: its config, tasks, store, journal and meter."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from functools import partial

from evosmith.config.setup import Setup
from evosmith.engine.journal import Commons, Journal
from evosmith.engine.meter import Meter
from evosmith.spec.events import Event
from evosmith.spec.protocols import Model
from evosmith.spec.values import Dataset, Reply, Request, Result
from evosmith.store.writing import Store


class Engine:
    """One run under way. The keywords are for a run that is one of several."""

    def __init__(
        self,
        setup: Setup,
        dataset: Dataset,
        store: Store,
        *,
        announce: Callable[[Event], None] | None = None,
        commons: Commons | None = None,
        slots: asyncio.Semaphore | None = None,
    ) -> None:
        self.config, self.builder, self.dataset, self.store = setup.config, setup.builder, dataset, store
        self.announce = announce or setup.builder.registry.announce
        self.journal = Journal(store, commons)
        self.meter = Meter(self.config, store.usage(), store.fact("seconds") or 0.0, self.announce, slots)
        self.split_of = {task.key: split for split, tasks in dataset.groups.items() for task in tasks}
        self.logged = {each.task.key: each for each in dataset.logged}
        self.logged_in_round: dict[str, Result] = {}
        self.identities = setup.identities

    async def complete(self, model: Model, role: str, request: Request, place: str, record: object) -> Reply:
        """A call keeps its slot until its reply is on the disk, so a kill loses at most `concurrency` of them."""
        async with AsyncExitStack() as held:

            async def call() -> Reply:
                await held.enter_async_context(self.meter.slots)
                return await self.meter.call(model, role, request, partial(self.journal.add_failed_call, place, record))

            return await self.journal.once("model", place, record, Reply, call, partial(self.meter.charge, role))
