"""What all the contexts of one run share: its config, tasks, store, journal and meter."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import TypeVar

from attrs import frozen

from evosmith.config.setup import Setup
from evosmith.engine.journal import Commons, Journal
from evosmith.engine.meter import Meter
from evosmith.spec.errors import Outage
from evosmith.spec.events import Event
from evosmith.spec.protocols import Model
from evosmith.spec.serialise import digest, from_json, to_json
from evosmith.spec.values import Dataset, Reply, Request, Result, Step
from evosmith.store.writing import Store

T = TypeVar("T")


@frozen
class _Bill:
    """What the engine reads of a paid effect's result."""

    steps: tuple[Step, ...] = ()
    fault: str | None = None

    @property
    def replies(self) -> list[Reply]:
        return [Reply(step.output, usage=step.usage) for step in self.steps if step.usage.calls]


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

    async def paid_effect(
        self, kind: str, place: str, request: object, returns: type[T], do: Callable[[], Awaitable[T]]
    ) -> T:
        """Each of the result's model calls gets a row of its own, once, whoever did the work and when."""
        record = {"role": "agent", "effect": digest(kind, place, request)}
        async with AsyncExitStack() as held:

            async def work() -> T:
                await held.enter_async_context(self.meter.outside_work())
                result = await do()
                bill = self._bill(result)
                if bill.fault:
                    for reply in bill.replies:
                        self.journal.add_failed_call(place, record, reply)
                    self.meter.charge_outside(bill.replies)
                    raise Outage(bill.fault)
                return result

            async def copy(_: T) -> None:
                await self.meter.check_budget()

            result = await self.journal.once(kind, place, request, returns, work, copy)
            if not self.journal.has("model", place, record) and (replies := self._bill(result).replies):
                self.journal.add_calls(place, record, replies)
                self.meter.charge_outside(replies)
            return result

    def _bill(self, result: object) -> _Bill:
        """A worker's result is JSON here, and any other is a value of the planner's own class."""
        fields = result if isinstance(result, dict) else {name: getattr(result, name) for name in ("steps", "fault")}
        return from_json(to_json(fields), _Bill)
