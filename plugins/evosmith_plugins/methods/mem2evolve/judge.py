"""The judge that needs no reference answers."""

from pathlib import Path
from typing import ClassVar

from attrs import evolve, frozen

from evosmith import Attempt, LearnerContext, Task, Verdict
from evosmith_kit import (
    ask_for,
    clip,
    clip_all,
    describe_asset,
    describe_attempt,
    describe_attempt_in_full,
    describe_files,
    prompt_limit,
    render,
    template,
    use_short_form,
)


@frozen
class Judgement:
    critique: str
    success: bool


@frozen
class Critic:
    """The `judge` model reads the task, the work and the answer, and gives success and a critique.

    It is never shown a reference. A reply that cannot be read leaves the attempt unscored.
    """

    uses_references: ClassVar = False

    prompt: Path = template(__file__, "judge")
    full_prompt: Path = template(__file__, "judge_full")

    async def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        limit = prompt_limit(ctx)
        if use_short_form(ctx, self.prompt):
            chars = min(limit * 2, 24_000)
            files = clip(describe_files(task), chars // 4)
            prompt = render(self.prompt, files=files, work=describe_attempt(task, attempt, chars))
        else:
            known = [ctx.library[name] for name in dict.fromkeys(attempt.shown + attempt.called) if name in ctx.library]
            prompt = render(
                self.full_prompt,
                known=clip_all([describe_asset(evolve(asset, tests=(), examples=())) for asset in known], limit // 2),
                work=describe_attempt_in_full(task, attempt, limit * 2),
                has_steps=bool(attempt.steps),
            )
        found = await ask_for(ctx, Judgement, prompt)
        return Verdict(found.success, found.critique.strip())
