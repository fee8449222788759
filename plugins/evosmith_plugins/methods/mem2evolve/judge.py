"""The judge that needs no reference answers."""

from pathlib import Path

from attrs import frozen

from evosmith import Attempt, LearnerContext, Task, Verdict
from evosmith_kit import ask_for, clip, describe_attempt, describe_files, prompt_limit, render, template


@frozen
class Judgement:
    critique: str
    success: bool


@frozen
class Critic:
    """The `judge` model reads the task, the work and the answer, and gives success and a critique.

    It is never shown a reference. A reply that cannot be read leaves the attempt unscored.
    """

    prompt: Path = template(__file__, "judge")

    async def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        chars = min(prompt_limit(ctx) * 2, 24_000)
        prompt = render(
            self.prompt, files=clip(describe_files(task), chars // 4), work=describe_attempt(task, attempt, chars)
        )
        found = await ask_for(ctx, Judgement, prompt)
        return Verdict(found.success, found.critique.strip())
