"""A bundle's way through the gates."""

from typing import TYPE_CHECKING

from attrs import evolve

from evosmith.spec.concurrency import settle
from evosmith.spec.errors import Mistake
from evosmith.spec.events import ProposalDecided
from evosmith.spec.history import Decision, Proposal
from evosmith.spec.library import Bundle, Library
from evosmith.spec.traits import traits

if TYPE_CHECKING:
    from evosmith.engine.learner_context import LearnerContext


async def review(ctx: "LearnerContext", bundle: Bundle) -> Proposal:
    """Asks the gates in order, up to the first that says no."""
    try:
        candidate = ctx.library.apply(bundle)
    except Mistake as refusal:
        return Proposal(bundle, ctx.library.id, (Decision(False, str(refusal), "library"),))
    if locked := [edit.name for edit in bundle.edits if edit.replaces and ctx.config.locks(edit.name)]:
        return Proposal(bundle, ctx.library.id, (Decision(False, f"{locked[0]} is locked", "library"),))
    decisions: list[Decision] = []
    has_only_logs = bool(ctx.logged) and not ctx._engine.dataset.listed
    for index, gate in enumerate(ctx.config.gates):
        if has_only_logs and traits(gate).needs_tasks:
            continue
        # The place does not say who asks, so a draft that its learner has had reviewed passes for free.
        judging = ctx._afresh("gate", ctx.round, candidate.id, index, stage="gate", sample=0)
        try:
            decision = await settle(gate.review(judging, bundle, candidate))
        except Mistake as mistake:
            decision = Decision(False, str(mistake))
        decisions.append(evolve(decision, gate=ctx.name_of(gate)))
        if not decision.accepted:
            break
    else:
        if has_only_logs:
            decisions.append(Decision(True, "untested: there are no tasks to show that it helps", "logs"))
    return Proposal(bundle, ctx.library.id, tuple(decisions))


async def commit(ctx: "LearnerContext", bundle: Bundle) -> Library:
    """The library with `bundle` applied or, if a gate says no, as it was."""
    proposal, head = await review(ctx, bundle), ctx.library
    if proposal.accepted:
        head = head.apply(bundle)
        ctx.history.libraries[head.id] = head
        proposal = evolve(proposal, library=head.id)
    record(ctx, proposal)
    return head


def record(ctx: "LearnerContext", proposal: Proposal) -> None:
    ctx.history.open_proposals.append(proposal)
    ctx._engine.announce(ProposalDecided(proposal))
