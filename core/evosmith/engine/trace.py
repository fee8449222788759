"""What an attempt did, recorded as it happens, whatever the planner claims."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from attrs import define, evolve, field

from evosmith.spec.folders import Folder
from evosmith.spec.library import Asset
from evosmith.spec.values import HostCall, Step

# The asyncio task that began the last step on this line of work, and that step's logical time.
_LAST: ContextVar[tuple[object, tuple[int, ...]]] = ContextVar("last_step", default=(None, ()))


@define
class Trace:
    """A tree of forks and steps, which is read in the order in which the steps happened.

    Work that is done concurrently is read fork by fork, so that it reads the same in every run.
    """

    step: Step | None = None
    shown: list[str] = field(factory=list)
    offered: list[str] = field(factory=list)
    called: list[str] = field(factory=list)
    host_calls: list[HostCall] = field(factory=list)
    drafts: list[Asset] = field(factory=list)
    files: Folder = field(factory=Folder)
    _branches: list["Trace"] = field(factory=list)
    _path: tuple[int, ...] = ()
    _time: tuple[int, ...] = ()

    def branch(self) -> "Trace":
        self._branches.append(Trace(path=(*self._path, len(self._branches))))
        return self._branches[-1]

    def begin_step(self) -> "Trace":
        branch, (task, time) = self.branch(), _LAST.get()
        if task is _current_task():
            branch._time = (*time[:-1], time[-1] + 1)
        else:  # A new line of work, which comes between two steps of the one that started it.
            branch._time = (*time, *branch._path, 0)
        _LAST.set((_current_task(), branch._time))
        return branch

    def abandon(self) -> None:
        """The steps stay, as they were paid for. What they called, drafted and wrote no longer counts."""
        for part in self:
            part.step = part.step and evolve(part.step, abandoned=True)
            part.called, part.host_calls, part.drafts, part.files = [], [], [], Folder()

    def __iter__(self) -> Iterator["Trace"]:
        parts = [self, *(part for branch in self._branches for part in branch)]
        return iter(sorted(parts, key=lambda part: part._time))


@contextmanager
def own_clock() -> Iterator[None]:
    """Counts steps from 0, whatever the calling task did before."""
    token = _LAST.set((_current_task(), (0,)))
    try:
        yield
    finally:
        _LAST.reset(token)


def _current_task() -> object:
    try:
        return asyncio.current_task()
    except RuntimeError:  # A plain `def` runs in a thread.
        return "thread"
