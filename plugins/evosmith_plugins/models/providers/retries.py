"""The only retry layer. It also finds how many calls at once a provider will take."""

import asyncio
import logging
import math
import random
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from attrs import define, field

from evosmith_plugins.models.providers.faults import LONGEST_WAIT, Transient

T = TypeVar("T")
R = TypeVar("R")

log = logging.getLogger("evosmith")

RETRIES = 12  # If 3 calls in 10 fail, one in six million fails this often.
RETRIES_BEFORE_ANY_ANSWER = 5
BACKOFF = 0.25
LONGEST_BACKOFF = 60  # Times the first.
WARN_EVERY = 60.0


@define
class Throttle:
    """A rate limit takes a quarter off the calls in flight, and every four answers allow one more.

    That is gentler than TCP's rule, under which a few stray 429s would leave almost no concurrency.
    """

    window: float = math.inf
    _in_flight: int = 0
    _narrowed_at: float = -math.inf
    _closed_until: float = -math.inf
    _freed: asyncio.Event = field(factory=asyncio.Event)

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        await self._wait_for_room()
        self._in_flight += 1
        started = time.monotonic()
        try:
            yield
            if self._in_flight + 1 > self.window:  # A window that is not filled proves nothing.
                self.window += 0.25
        except Transient as error:
            if error.crowded:
                self._closed_until = max(
                    self._closed_until, time.monotonic() + min(error.retry_after or 0, LONGEST_WAIT)
                )
                if started >= self._narrowed_at:  # Calls that were sent together are one piece of news.
                    self.window, self._narrowed_at = max(min(self._in_flight, self.window) * 0.75, 1), time.monotonic()
            raise
        finally:
            self._in_flight -= 1
            self._freed.set()

    async def _wait_for_room(self) -> None:
        while True:
            pause = self._closed_until - time.monotonic()
            if pause > 0:
                await asyncio.sleep(pause)
            elif self._in_flight + 1 > self.window:
                self._freed.clear()
                await self._freed.wait()
            else:
                return


@define
class Retrier:
    """For the calls to one provider. One that has never answered is given up on sooner: its address may be wrong."""

    retries: int = RETRIES
    backoff: float = BACKOFF
    throttle: Throttle = field(factory=Throttle)
    has_answered: bool = False
    _warned_at: float = -math.inf

    async def __call__(self, send: Callable[[R], Awaitable[T]], request: R) -> T:
        tries = 0
        while True:
            tries += 1
            try:
                async with self.throttle.slot():
                    response = await send(request)
            except Transient as error:
                if tries > self._most_retries(error):
                    raise
                self._warn(tries, error)
                await asyncio.sleep(self._pause(tries, error))
            else:
                self.has_answered = True
                return response

    def _most_retries(self, error: Transient) -> int:
        is_there = self.has_answered or error.crowded
        return self.retries if is_there else min(self.retries, RETRIES_BEFORE_ANY_ANSWER)

    def _pause(self, tries: int, error: Transient) -> float:
        """An exponential back-off with jitter, and at least what the provider asked for."""
        backoff = self.backoff * min(2 ** (tries - 1), LONGEST_BACKOFF) * random.uniform(0.5, 1.0)
        return float(max(backoff, min(error.retry_after or 0, LONGEST_WAIT)))

    def _warn(self, tries: int, error: Transient) -> None:
        if tries >= 4 and time.monotonic() > self._warned_at + WARN_EVERY:
            self._warned_at = time.monotonic()
            log.warning("Still trying: %.200s", error)
