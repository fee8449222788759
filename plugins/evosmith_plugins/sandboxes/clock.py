"""Times a step of code, leaving out the time that it spends waiting for a core.

Linux counts how long each thread has run, and how long it has been ready to run with no core free. Where those
counts cannot be read, a step is timed by the wall clock.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from attrs import define, field

from evosmith import Outage

T = TypeVar("T")

LONGEST_TICK = 0.2
MOST_SLOWDOWN = 100  # A step that gets less than one part in so many of a core is given up.


def threads_under(pid: int) -> Iterator[Path]:
    """The `/proc` folder of each thread of a process and of its descendants, parents first."""
    pending = [str(pid)]
    while pending:
        with suppress(OSError):  # Any process may end while it is being read.
            for thread in list(Path("/proc", pending.pop(), "task").iterdir()):
                yield thread
                pending += (thread / "children").read_text().split()


def thread_times(pid: int) -> dict[str, tuple[float, float]]:
    """For each thread under a process, the seconds that it has run and the seconds that it has waited for a core."""
    times = {}
    for thread in threads_under(pid):
        with suppress(OSError):
            ran, waited, _ = (thread / "schedstat").read_text().split()
            times[thread.name] = int(ran) / 1e9, int(waited) / 1e9
    return times


def time_used(wall: float, ran: float, waited: float) -> float:
    """The seconds that count against a step, given its wall time and the sums over its threads.

    Threads that compete with each other can wait for longer than the step lasts, so running always counts.
    """
    return max(wall - waited, min(ran, wall))


@define
class StepClock:
    """The time limit of one step. `find_pid` gives the process that runs it, and is called only for a slow step."""

    _seconds: float
    _find_pid: Callable[[], Awaitable[int | None]]
    _wall: float = field(default=0.0, init=False)
    _ran: float = field(default=0.0, init=False)
    _waited: float = field(default=0.0, init=False)
    _read_at: float = field(default=0.0, init=False)
    _pid: int | None = field(default=None, init=False)
    _last_times: dict[str, tuple[float, float]] = field(factory=dict, init=False)

    async def wait_for(self, work: Awaitable[T]) -> T:
        """Awaits `work` with the clock running. Time between calls does not count.

        Raises:
            TimeoutError: The step has used its time.
            Outage: The machine is too busy to run it.
        """
        tick = min(self._seconds / 10, LONGEST_TICK)
        task = asyncio.ensure_future(work)
        try:
            while not task.done():
                if self._wall - self._read_at >= tick / 2:
                    await self._read_times()
                    self._check()
                started = time.monotonic()
                await asyncio.wait([task], timeout=tick)
                self._wall += min(time.monotonic() - started, tick)  # Any more was this process being late.
            return task.result()
        finally:
            task.cancel()
            await asyncio.gather(task, return_exceptions=True)

    async def _read_times(self) -> None:
        self._read_at = self._wall
        if self._pid is None:
            self._pid = await self._find_pid()
            if self._pid is not None:
                self._last_times = thread_times(self._pid)  # These include earlier steps.
            return
        for thread, (ran, waited) in thread_times(self._pid).items():
            ran_before, waited_before = self._last_times.get(thread, (0.0, 0.0))
            self._ran += ran - ran_before
            self._waited += waited - waited_before
            self._last_times[thread] = ran, waited

    def _check(self) -> None:
        if time_used(self._wall, self._ran, self._waited) >= self._seconds:
            raise TimeoutError
        if self._wall >= MOST_SLOWDOWN * self._seconds:
            raise Outage(
                f"the machine is so busy that a step got {self._ran:.1f} seconds of a core in {self._wall:.0f}. "
                "Lower concurrency, or stop other programs."
            )
