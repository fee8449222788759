"""A judge."""

from attrs import frozen

from evosmith import Attempt, LearnerContext, Task, Verdict


@frozen
class SameWords:
    """The answer has the reference's words, in any order."""

    def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        if reference is None:
            return Verdict.unscored("the task has no reference")
        same = sorted((attempt.answer or "").split()) == sorted(reference.split())
        return Verdict(1) if same else Verdict(0, "The words are not the expected ones.")
