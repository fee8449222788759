"""What a run announces. Events are for watching: no listener can change a result."""

from typing import TypeAlias

from attrs import frozen

from evosmith.spec.history import Proposal, Round
from evosmith.spec.values import Result, Task, Usage


@frozen
class RunStarted:
    """`example` is one of the tasks, and `notes` are the data set's."""

    run: str
    train: int
    validation: int
    test: int
    learns: bool
    usage: Usage
    example: Task | None = None
    notes: tuple[str, ...] = ()


@frozen
class StageStarted:
    """`stage` is logs, train, learn, gate, before or after. `tasks` is 0 where the work is open-ended."""

    seed: int
    round: int
    stage: str
    tasks: int = 0


@frozen
class AttemptJudged:
    """An attempt has its verdict."""

    stage: str
    result: Result


@frozen
class ModelCalled:
    """A call that was paid for, not one replayed from the journal."""

    role: str
    total: Usage


@frozen
class ProposalDecided:
    """A proposal was committed, or rejected."""

    proposal: Proposal


@frozen
class RoundClosed:
    """A round of learning has ended, and is stored."""

    round: Round


@frozen
class InVariant:
    """An event of one of a comparison's runs, which go on side by side."""

    variant: str
    seed: int
    event: "Event"


Event: TypeAlias = RunStarted | StageStarted | AttemptJudged | ModelCalled | ProposalDecided | RoundClosed | InVariant
"""What the hook `evosmith_event` is given."""
