"""Counts what model calls cost, and holds them to the budget and the concurrency."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import NoReturn

from attrs import evolve

from evosmith.config.schema import Config
from evosmith.engine.reserve import Reserve, Reserved
from evosmith.spec.bounds import MOST_REPLY_CHARS
from evosmith.spec.charges import recorder
from evosmith.spec.concurrency import without_blocking
from evosmith.spec.errors import ConfigError, Outage, Stopped
from evosmith.spec.events import Event, ModelCalled
from evosmith.spec.protocols import Model
from evosmith.spec.values import Reply, Request, Usage

MOST_OUTAGES = 16  # In a row. After that the provider is down, and trying every other task only wastes time.

_NOTHING = Usage()
_is_in_outside_work: ContextVar[bool] = ContextVar("is_in_outside_work", default=False)


class _OverBudget(Stopped):
    """Ends a call between two of its requests. The message names the limit."""


class Meter:
    """`spent` and `seconds` start at what the run had used before this process. `reserve` is set while it learns."""

    def __init__(
        self,
        config: Config,
        spent: Usage,
        seconds: float,
        announce: Callable[[Event], None],
        slots: asyncio.Semaphore | None,
    ) -> None:
        self.spent = spent
        self.reserve: Reserve | None = None
        self._budget, self._announce = config.budget, announce
        self._started = time.monotonic() - seconds
        self._first_reply: tuple[float, int] | None = None
        self.slots = slots or asyncio.Semaphore(config.concurrency)
        self._in_flight = self._outages = 0
        self._idle = asyncio.Event()
        self._outside = 0  # Outside agents that are at work.
        self._outside_ended = asyncio.Event()
        self._dearest_outside = Usage()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    async def call(self, model: Model, role: str, request: Request, keep_failure: Callable[[Reply], None]) -> Reply:
        """The caller holds one of the `slots`. `keep_failure` stores each request that was charged for in vain."""

        def on_failure(failed: Reply) -> None:
            keep_failure(failed)
            self._count(role, failed)
            if limit := self._limit_reached(self._in_flight - 1):
                raise _OverBudget(limit)

        await self.check_budget()
        try:
            reply = await self._complete(model, request, on_failure)
        except _OverBudget as over:
            await self._refuse(str(over))
        self._count(role, reply)
        if len(reply.message.transcript) > MOST_REPLY_CHARS:
            reply = evolve(reply, text=reply.text[:MOST_REPLY_CHARS], finish="length", tool_calls=())
        return evolve(reply, thinking=reply.thinking[:MOST_REPLY_CHARS]).with_thinking_apart()

    async def _complete(self, model: Model, request: Request, on_failure: Callable[[Reply], None]) -> Reply:
        self._in_flight += 1
        self._idle.clear()
        recording = recorder.set(on_failure)
        try:
            reply: Reply = await without_blocking(model.complete, request)
            self._outages = 0
            return reply
        except Outage as outage:
            self._count_outage(outage)
            raise
        finally:
            recorder.reset(recording)
            self._in_flight -= 1
            if not self._in_flight:
                self._idle.set()

    def _count_outage(self, outage: Outage) -> None:
        self._outages += 1
        if self._outages >= MOST_OUTAGES:
            raise Stopped(f"{self._outages} calls in a row have failed: {outage}") from None

    @asynccontextmanager
    async def outside_work(self) -> AsyncIterator[None]:
        """For an agent whose cost is known only when it ends. It waits while those at work may spend the rest."""
        while self._outside and self._may_be_spent_outside():
            await self._outside_ended.wait()
        await self.check_budget()
        self._outside += 1
        inside = _is_in_outside_work.set(True)
        try:
            yield
            self._outages = 0
        except Outage as outage:
            self._count_outage(outage)
            raise
        finally:
            _is_in_outside_work.reset(inside)
            self._outside -= 1
            self._outside_ended.set()
            self._outside_ended = asyncio.Event()

    def _may_be_spent_outside(self) -> bool:
        if not self._dearest_outside.calls:  # The first works alone, to show what one costs.
            return bool(self._budget.usd or self._budget.tokens or self._budget.calls)
        return bool(self._limit_reached(self._in_flight, self._dearest_outside.times(self._outside)))

    def charge_outside(self, replies: Sequence[Reply]) -> None:
        """The calls of one attempt by an outside agent."""
        for reply in replies:
            self._count("agent", reply)
        usage = sum((reply.usage for reply in replies), Usage())
        self._dearest_outside = max(usage, self._dearest_outside, key=lambda each: (each.tokens, each.calls))

    async def charge(self, role: str, reply: Reply) -> None:
        """A reply that another variant paid for counts in full, or budgets would favour whichever came second."""
        await self.check_budget()
        self._count(role, reply)

    async def check_budget(self) -> None:
        """Raises `Reserved` if what is left is for the test, and `Stopped` if nothing is."""
        if limit := self._limit_reached(self._in_flight):
            await self._refuse(limit)

    def _limit_reached(self, in_flight: int, expected: Usage = _NOTHING) -> str | None:
        if self._budget.usd and self.spent.usd is None:
            raise ConfigError("budget.usd: a model's price is unknown. Give its price, or set budget.tokens instead.")
        spent, seconds, share = self.spent + Usage(in_flight) + expected, self.seconds, 1.0
        if self.reserve:
            kept = self.reserve.amount
            owed = evolve(self.spent.times(in_flight / max(self.spent.calls, 1)), calls=0)
            spent, share = spent + owed + kept, self.reserve.share
            seconds += kept.calls * self._seconds_a_call()
        return self._budget.exhausted_by(spent.times(1 / share), seconds / share)

    async def _refuse(self, limit: str) -> NoReturn:
        while self._outside and not _is_in_outside_work.get():  # An agent's tool must not wait for that agent.
            await self._outside_ended.wait()
        if self._in_flight:  # Those calls are already paid for: let them reach the journal.
            await self._idle.wait()
        raise Reserved(limit) if self.reserve else self._stop(limit)

    def check_time(self) -> None:
        """For work that may call no model, as a user's own agent does not."""
        if self._budget.seconds and self.seconds >= self._budget.seconds and not (self._in_flight or self._outside):
            raise self._stop("seconds")

    def _stop(self, limit: str) -> Stopped:
        amount = getattr(self._budget, limit)
        return Stopped(f"The budget is spent ({limit} = {amount:,}). To go on, resume with --set budget.{limit}=MORE.")

    def _count(self, role: str, reply: Reply) -> None:
        self.spent += reply.usage
        self._first_reply = self._first_reply or (self.seconds, self.spent.calls)
        self._announce(ModelCalled(role, self.spent))

    def _seconds_a_call(self) -> float:
        """From the first reply on, so that loading a model does not count. A few calls say too little."""
        then, calls = self._first_reply or (self.seconds, self.spent.calls)
        return (self.seconds - then) / max(self.spent.calls - calls, 8)
