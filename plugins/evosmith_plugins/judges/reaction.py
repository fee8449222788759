"""How an attempt in a log went, where the log has no score."""

from pathlib import Path
from typing import ClassVar, Literal

from attrs import frozen

from evosmith import Attempt, LearnerContext, Task, Verdict
from evosmith_kit import ask_for, clip, describe_attempt_in_full, prompt_limit, render, template

MOST_CHARS = 12_000


@frozen
class Reading:
    reason: str
    outcome: Literal["right", "wrong", "unclear"]


@frozen
class Reaction:
    """The `judge` model's reading of a logged attempt, and of what the person said next. An unclear one is unscored.

    What the person said is in the task's `metadata["feedback"]`.
    """

    needs_answer: ClassVar = False

    prompt: Path = template(__file__, "reaction")

    async def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        chars = min(prompt_limit(ctx), MOST_CHARS)
        prompt = render(
            self.prompt,
            attempt=describe_attempt_in_full(task, attempt, chars),
            feedback=clip(str(task.metadata.get("feedback", "")), chars // 3),
            reference=clip(reference or "", chars // 3),
        )
        reading = await ask_for(ctx, Reading, prompt)
        if reading.outcome == "unclear":
            return Verdict.unscored("the log does not show how it went")
        return Verdict(1 if reading.outcome == "right" else 0, f"As a model reads the log: {reading.reason}")
