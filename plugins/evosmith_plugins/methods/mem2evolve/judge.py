"""The judge that needs no reference answers."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from attrs import evolve, frozen

from evosmith import Attempt, LearnerContext, Result, Task, Verdict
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

NOTE = "mem2evolve.judged"


@frozen
class Judgement:
    critique: str
    success: bool


def remember(ctx: LearnerContext, results: Sequence[Result]) -> None:
    """Keeps the round's verdicts for the judge. A tool's example comes to it as a bare answer, with no evidence."""
    ctx.notes[NOTE] = {
        r.task.key: {"answer": r.attempt.answer, "passed": r.verdict.passed, "critique": r.verdict.critique}
        for r in results
    }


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
        earlier = None if attempt.steps else ctx.notes.get(NOTE, {}).get(task.key)
        if earlier and earlier["answer"] == attempt.answer:
            return Verdict(earlier["passed"], earlier["critique"])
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
                earlier=earlier,
                chars=limit // 4,
                has_steps=bool(attempt.steps),
            )
        found = await ask_for(ctx, Judgement, prompt)
        return Verdict(found.success, found.critique.strip())
