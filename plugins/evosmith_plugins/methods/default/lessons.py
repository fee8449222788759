"""Lessons: a sentence of advice drawn from failures."""

from collections.abc import Sequence
from pathlib import Path

from attrs import field, frozen, validators

from evosmith import Asset, Bundle, LearnerContext, Library, Mistake, Result, Step, digest, traits
from evosmith_kit import ask_for, clip, paired_trial, prompt_limit, render, template, use_short_form
from evosmith_plugins.methods.default.drafting import (
    Case,
    accepted_drafts,
    caught_up,
    family_bundle,
    logged_cases,
    open_cases,
)
from evosmith_plugins.methods.default.playbook import Playbook
from evosmith_plugins.methods.default.playing import is_interactive
from evosmith_plugins.methods.default.refusals import Refusals


@frozen
class Lesson:
    mistake: str
    advice: str


@frozen
class Lessons:
    """Shows the model up to `failures` failed attempts at one family, and asks what would have prevented them.

    The advice goes to the gates only if it mends one of those failures. Where a strong model writes a `playbook`, this
    learner does nothing. Nor does it in a world, beside `refusals`: it would see only an episode's last two steps.
    """

    failures: int = field(default=2, validator=validators.ge(1))
    max_chars: int = field(default=600, validator=validators.ge(1))
    per_round: int = field(default=4, validator=validators.ge(1))
    prompt: Path = template(__file__, "lesson")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        if not use_short_form(ctx, self.prompt) and any(isinstance(each, Playbook) for each in ctx.config.learners):
            return list(bundles)
        if is_interactive(ctx.config) and any(isinstance(each, Refusals) for each in ctx.config.learners):
            return list(bundles)
        ctx, results = await caught_up(ctx, results, bundles)
        cases = [case for case in open_cases(ctx, results) if any(result.attempt.steps for result in case.failures)]
        cases = cases[: self.per_round] + logged_cases(ctx, results)
        return [*bundles, *await accepted_drafts(ctx, "a lesson", cases, self._draft)]

    async def _draft(self, ctx: LearnerContext, case: Case) -> Bundle | None:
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
        bundle = family_bundle(ctx, case.family, asset, clip(lesson.mistake, 600), sources)
        if sources[0].task in ctx.logged:  # It cannot be attempted again.
            return bundle
        trial = await paired_trial(ctx, ctx.library.apply(bundle), [result.task for result in sources])
        if max(trial.gains) > 0:
            return bundle
        ctx.discard(bundle, f"it mends none of the {len(sources)} failures that it was made from")
        return None


def _failure_details(ctx: LearnerContext, result: Result) -> dict[str, object]:
    attempt = result.attempt
    steps = list({step.input: step for step in attempt.runs}.values())[-2:]
    if traits(ctx.config.planner).is_outside and attempt.steps and not attempt.usage.calls:
        log = attempt.steps[-1].output  # All that is known of its work.
        if log and log != attempt.answer:
            steps.append(Step("code", "# The agent's own log", log))
    return {
        "task": result.task.transcript,
        "steps": steps,
        "answer": result.attempt.answer,
        "expected": ctx.reference(result.task),
        "critique": result.verdict.critique,
    }
