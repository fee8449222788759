"""Counts what model calls cost, and holds them to the budget and the concurrency."""

import asyncio
from collections.abc import Callable

from evosmith.concurrency import settle
from evosmith.config import Config
from evosmith.errors import ConfigError, Outage, Stopped
from evosmith.events import Event, ModelCalled
from evosmith.protocols import Model
from evosmith.values import Reply, Request, Usage

MOST_OUTAGES = 16  # In a row. After that the provider is down, and trying every other task only wastes time.


class Meter:
    def __init__(
        self, config: Config, spent: Usage, announce: Callable[[Event], None], slots: asyncio.Semaphore | None
    ) -> None:
        self.spent = spent
        self._budget, self._announce = config.budget, announce
        self._slots = slots or asyncio.Semaphore(config.concurrency)
        self._in_flight = self._outages = 0
        self._idle = asyncio.Event()

    async def call(self, model: Model, role: str, request: Request) -> Reply:
        async with self._slots:
            await self._check_budget()
            self._in_flight += 1
            self._idle.clear()
            try:
                reply = await settle(model.complete(request))
                self._outages = 0
            except Outage as outage:
                self._outages += 1
                if self._outages >= MOST_OUTAGES:
                    raise Stopped(f"{self._outages} calls in a row have failed: {outage}") from None
                raise
            finally:
                self._in_flight -= 1
                if not self._in_flight:
                    self._idle.set()
        self._count(role, reply)
        return reply.with_thinking_apart()

    async def charge(self, role: str, reply: Reply) -> None:
        """A reply that another variant paid for counts in full, or budgets would favour whichever came second."""
        await self._check_budget()
        self._count(role, reply)

    def _count(self, role: str, reply: Reply) -> None:
        self.spent += reply.usage
        self._announce(ModelCalled(role, self.spent))

    async def _check_budget(self) -> None:
        if self._budget.usd and self.spent.usd is None:
            raise ConfigError("budget.usd: a model's price is unknown. Give its price, or set budget.tokens instead.")
        if limit := self._budget.exhausted_by(self.spent):
            if self._in_flight:  # Those calls are already paid for: let them reach the journal.
                await self._idle.wait()
            amount = getattr(self._budget, limit)
            raise Stopped(
                f"The budget is spent ({limit} = {amount:,}). To go on, resume with --set budget.{limit}=MORE."
            )
