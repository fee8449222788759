"""Turns away what only remembers answers, before any model call is spent on it."""

from attrs import frozen

from evosmith import Bundle, Decision, LearnerContext, Library
from evosmith_kit import check_not_memorised


@frozen
class NotMemorised:
    """Rejects a table from tasks to answers, a program that just states its answer, and advice that only pairs them."""

    def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> Decision:
        assets = [edit.asset for edit in bundle.edits if edit.asset]
        if not assets:
            return Decision(True, "it adds nothing")
        check_not_memorised(ctx, assets)
        reason = "no memorised answer was found in its code or advice"
        if any(example.answer for asset in assets for example in asset.examples):
            reason += "; its examples show their own answers, which is allowed"
        return Decision(True, reason)
