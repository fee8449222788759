"""Turns away what only remembers answers, before any model call is spent on it."""

from attrs import frozen

from evosmith import Bundle, Decision, LearnerContext, Library
from evosmith_kit import check_not_memorised


@frozen
class NotMemorised:
    """Rejects a table from tasks to answers, a program that just states its answer, and advice that gives one away."""

    def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> Decision:
        check_not_memorised(ctx, [edit.asset for edit in bundle.edits if edit.asset])
        return Decision(True, "it holds no answers")
