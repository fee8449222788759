"""What one seed of a run has done so far."""

from attrs import define, field, frozen

from evosmith.spec.library import Asset, Bundle, Library
from evosmith.spec.values import Result


@frozen
class Decision:
    """A gate's answer. The engine fills in `gate`."""

    accepted: bool
    reason: str
    gate: str = ""


@frozen
class Proposal:
    """A bundle and its fate. `library` is the one that it made, if it was committed."""

    bundle: Bundle
    parent: str
    decisions: tuple[Decision, ...] = ()
    library: str | None = None

    @property
    def accepted(self) -> bool:
        return all(decision.accepted for decision in self.decisions)

    @property
    def reason(self) -> str:
        return self.decisions[-1].reason if self.decisions else "no gate is configured"


@frozen
class Outcome:
    """A result without its trajectory, so that a long history stays small."""

    task: str
    category: str
    score: float | None
    attempt: str
    shown: tuple[str, ...]
    called: tuple[str, ...]

    @classmethod
    def of(cls, result: Result) -> "Outcome":
        task, attempt = result.task, result.attempt
        return cls(task.key, task.category, result.verdict.score, attempt.id, attempt.shown, attempt.called)


@frozen
class Round:
    """One batch: how `library` did on it, and what was proposed."""

    number: int
    library: str
    outcomes: tuple[Outcome, ...]
    proposals: tuple[Proposal, ...]
    measures: dict[str, float] = field(factory=dict)


@frozen
class Epitaph:
    """What was removed, why, and in which round."""

    asset: Asset
    why: str
    round: int


@define
class History:
    """Closed rounds, and committed libraries by id, both oldest first. Components only read it."""

    libraries: dict[str, Library] = field(factory=lambda: {Library().id: Library()})
    rounds: list[Round] = field(factory=list)
    seen: set[str] = field(factory=set)  # The keys of the training tasks that have been in a batch.
    open_proposals: list[Proposal] = field(factory=list)
    open_measures: dict[str, float] = field(factory=dict)
    open_drafts: list[Bundle] = field(factory=list)  # Those that passed `ctx.review` in the round under way.

    @property
    def start(self) -> Library:
        return next(iter(self.libraries.values()))

    @property
    def latest(self) -> Library:
        return next(reversed(self.libraries.values()))

    @property
    def proposals(self) -> list[Proposal]:
        """All of them, accepted or not, with those of the round under way."""
        return [p for closed in self.rounds for p in closed.proposals] + self.open_proposals

    @property
    def epitaphs(self) -> list[Epitaph]:
        return [
            Epitaph(self.libraries[proposal.parent][edit.name], edit.why or proposal.bundle.rationale, closed.number)
            for closed in self.rounds
            for proposal in closed.proposals
            for edit in proposal.bundle.edits
            if proposal.library and edit.asset is None and edit.name in self.libraries[proposal.parent]
        ]
