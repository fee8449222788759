"""What an attempt did, recorded as it happens, whatever the planner claims."""

from collections.abc import Iterator

from attrs import define, evolve, field

from evosmith.spec.library import Asset
from evosmith.spec.values import HostCall, Step


@define
class Trace:
    """A tree, in the order in which work was begun: concurrent work reads the same in every run."""

    step: Step | None = None
    shown: list[str] = field(factory=list)
    called: list[str] = field(factory=list)
    host_calls: list[HostCall] = field(factory=list)
    drafts: list[Asset] = field(factory=list)
    files: dict[str, bytes] = field(factory=dict)
    _branches: list["Trace"] = field(factory=list)

    def branch(self) -> "Trace":
        self._branches.append(Trace())
        return self._branches[-1]

    def abandon(self) -> None:
        """The steps stay, as they were paid for. What they called, drafted and wrote no longer counts."""
        for part in self:
            part.step = part.step and evolve(part.step, abandoned=True)
            part.called, part.host_calls, part.drafts, part.files = [], [], [], {}

    def __iter__(self) -> Iterator["Trace"]:
        yield self
        for branch in self._branches:
            yield from branch
