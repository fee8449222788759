"""Why each learned change was made, and how it fared before it was kept."""

from attrs import frozen

from evosmith import Archive, Library

_SOURCES = """
SELECT DISTINCT id, score FROM scores WHERE seed = ? AND list_contains(?::TEXT[], attempt) AND score < 1 ORDER BY id
"""


@frozen
class Evidence:
    """`why` is the learner's own account. `failures` are the ids of the failed tasks that it had read.

    `trials` are the gates' findings on the whole proposal, which may have had other edits too.
    """

    asset: str
    round: int
    why: str
    failures: tuple[str, ...]
    trials: dict[str, str]


def evidence_in(run: Archive, seed: int, library: Library) -> list[Evidence]:
    """For each edit on the way from the starting library to `library`, oldest first."""
    made = {
        proposal.library: (closed.number, proposal)
        for closed in run.history(seed).rounds
        for proposal in closed.proposals
        if proposal.library
    }
    found, due = [], [library.id]
    while due:
        if not (entry := made.pop(due.pop(), None)):
            continue
        number, proposal = entry
        bundle = proposal.bundle
        due += filter(None, [proposal.parent, bundle.merges])
        failures = tuple(dict.fromkeys(row["id"] for row in run.sql(_SOURCES, [seed, list(bundle.attempts)])))
        trials = {decision.gate: decision.reason for decision in proposal.decisions}
        found += [Evidence(edit.name, number, edit.why or bundle.rationale, failures, trials) for edit in bundle.edits]
    found.reverse()  # The edits of one round keep this order.
    return sorted(found, key=lambda evidence: evidence.round)
