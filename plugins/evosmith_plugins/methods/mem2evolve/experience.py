"""Experience memory: lessons on strategy for the experts, and on implementation for whoever writes tools."""

from collections.abc import Sequence
from pathlib import Path

from attrs import asdict, field, frozen, validators

from evosmith import Asset, Bundle, LearnerContext, Library, Mistake, Result, digest
from evosmith_kit import (
    ask_for,
    bundle_from,
    clip,
    describe_result,
    edits_to_add,
    error_lines,
    prompt_limit,
    propose_each,
    render,
    template,
    with_cue,
)


@frozen
class Lesson:
    title: str
    description: str
    use_cases: str
    content: str


@frozen
class AgentExperience:
    """Draws a strategy from each success, and a pitfall with its fix from each failure. It keeps `capacity`."""

    capacity: int = field(default=200, validator=validators.ge(1))
    prompt: Path = template(__file__, "agent_experience")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        return await propose_each(ctx, "agent experience", results, bundles, self._draft)

    async def _draft(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle:
        success = result.verdict.passed
        prompt = render(self.prompt, attempt=describe_result(result, min(prompt_limit(ctx), 8000)), success=success)
        lesson = await _distil(ctx, prompt, "agent_experience", "strategy" if success else "pitfall", result)
        return bundle_from(result, edits_to_add(ctx, library, lesson, self.capacity), lesson.data["description"])


@frozen
class ToolExperience:
    """Draws a lesson from each tool that an attempt led to, kept or not, or else from errors in its code."""

    capacity: int = field(default=200, validator=validators.ge(1))
    prompt: Path = template(__file__, "tool_experience")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        # Each bundle of this round so far, with the reason why it was rejected, if it was.
        proposed = [(bundle, "") for bundle in bundles]
        proposed += [(proposal.bundle, proposal.reason) for proposal in ctx.history.open_proposals]

        async def draft(ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
            written = _code_written(result, proposed)
            if not written:
                return None
            code, problems, works = written
            prompt = render(self.prompt, code=clip(code, prompt_limit(ctx)), problems=problems[-2:], works=works)
            lesson = await _distil(ctx, prompt, "tool_experience", "technique" if works else "pitfall", result)
            return bundle_from(result, edits_to_add(ctx, library, lesson, self.capacity), lesson.data["description"])

        return await propose_each(ctx, "tool experience", results, bundles, draft)


def _code_written(result: Result, proposed: Sequence[tuple[Bundle, str]]) -> tuple[str, list[str], bool] | None:
    """The first tool made from the attempt, or else its own faulty code: that code, its errors, and if it works."""
    for bundle, rejection in proposed:
        for edit in bundle.edits:
            if result.attempt.id in bundle.attempts and edit.asset and edit.asset.code:
                problems = list(edit.asset.data.get("debugging", []))
                if rejection:
                    problems.append(rejection)
                return edit.asset.code, problems, not rejection
    if errors := error_lines(result.attempt):
        return result.attempt.runs[-1].input, errors, result.verdict.passed
    return None


async def _distil(ctx: LearnerContext, prompt: str, kind: str, prefix: str, result: Result) -> Asset:
    lesson = await ask_for(ctx, Lesson, prompt)
    content = " ".join(lesson.content.split())
    if not 0 < len(content) <= 800:
        raise Mistake(f"the lesson has {len(content)} characters, and 1 to 800 are allowed")
    title = clip(lesson.title.strip(" ."), 100)
    about = f"{title}. For: {clip(lesson.use_cases, 200)}"
    asset = Asset(kind, f"{prefix}-{digest(kind, content)[:6]}", about, f"{title}: {content}", data=asdict(lesson))
    return with_cue(asset, result.task)
