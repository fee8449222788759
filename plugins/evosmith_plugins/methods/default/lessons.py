"""Lessons: a sentence of advice drawn from failures."""

from collections.abc import Sequence
from pathlib import Path

from attrs import field, frozen, validators

from evosmith import Asset, Bundle, LearnerContext, Library, Mistake, Result, digest
from evosmith_kit import ask_for, clip, prompt_limit, render, template
from evosmith_plugins.methods.default.drafting import Case, accepted_drafts, family_bundle, open_cases


@frozen
class Lesson:
    mistake: str
    advice: str


@frozen
class Lessons:
    """Shows the model up to `failures` failed attempts at one family, and asks what would have prevented them."""

    failures: int = field(default=2, validator=validators.ge(1))
    max_chars: int = field(default=600, validator=validators.ge(1))
    per_round: int = field(default=4, validator=validators.ge(1))
    prompt: Path = template(__file__, "lesson")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        cases = [case for case in open_cases(ctx, results, bundles) if case.failures][: self.per_round]
        return [*bundles, *await accepted_drafts(ctx, "a lesson", cases, self._draft)]

    async def _draft(self, ctx: LearnerContext, case: Case) -> Bundle:
        sources = ctx.rng.sample(case.failures, min(self.failures, len(case.failures)))
        own = {task.key for task in case.family.tasks}
        tried = [
            edit.asset.text
            for proposal in ctx.history.proposals
            for edit in proposal.bundle.edits
            if edit.asset and edit.asset.kind == "lesson" and own.intersection(proposal.bundle.tasks)
        ]
        prompt = render(
            self.prompt,
            failures=[_failure_details(ctx, result) for result in sources],
            tried=tried[-3:],
            chars=min(prompt_limit(ctx) // (3 * len(sources)), 6000),
        )
        lesson = await ask_for(ctx, Lesson, prompt)
        advice = " ".join(lesson.advice.split())
        if not 0 < len(advice) <= self.max_chars:
            raise Mistake(f"the advice has {len(advice)} characters, and 1 to {self.max_chars} are allowed")
        asset = Asset("lesson", f"lesson-{digest(advice)[:6]}", advice, text=advice)
        return family_bundle(ctx, case, asset, clip(lesson.mistake, 600), sources)


def _failure_details(ctx: LearnerContext, result: Result) -> dict[str, object]:
    return {
        "task": result.task.transcript,
        "steps": list({step.input: step for step in result.attempt.runs}.values())[-2:],
        "answer": result.attempt.answer,
        "expected": ctx.reference(result.task),
        "critique": result.verdict.critique,
    }
