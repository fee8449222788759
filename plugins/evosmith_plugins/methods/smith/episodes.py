"""Episodic memory: each success is abstracted, and stored for the planner and for the developer."""

from collections.abc import Sequence
from pathlib import Path

from attrs import field, frozen, validators

from evosmith import Asset, Bundle, Example, LearnerContext, Library, Mistake, Result
from evosmith_kit import (
    ask_for,
    bundle_from,
    clip,
    describe_result,
    edits_to_add,
    error_lines,
    example_prompt,
    prompt_limit,
    propose_each,
    render,
    template,
    with_cue,
    working_program,
)


@frozen
class Abstraction:
    kind_of_task: str
    method: str


@frozen
class Episodes:
    """Stores a success twice: its method for the planner, and its working code, with the errors that it
    overcame, for the developer. Up to `capacity` of each are kept.

    Failures are dropped, as in the paper. With `warnings`, they are stored too, and retrieved like the rest.
    """

    warnings: bool = False
    max_chars: int = field(default=2500, validator=validators.ge(1))
    capacity: int = field(default=500, validator=validators.ge(1))
    prompt: Path = template(__file__, "abstract")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        successes = [result for result in results if result.verdict.passed]
        failures = [result for result in results if self.warnings and not result.verdict.passed]
        bundles = await propose_each(ctx, "an episode", successes, bundles, self._episode)
        bundles = await propose_each(ctx, "a plan", successes, bundles, self._plan)
        return await propose_each(ctx, "a warning", failures, bundles, self._warning)

    async def _episode(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
        worked = await working_program(ctx, result, self.max_chars)
        if not worked and result.attempt.runs:
            raise Mistake(
                f"it answered right, but left no program of up to {self.max_chars:,} characters "
                "that works the answer out by itself"
            )
        code, answer = worked or ("", result.attempt.answer or "")
        errors = error_lines(result.attempt)
        text = f"Code for such a task worked once these errors were fixed: {'; '.join(errors[-3:])}" if errors else ""
        episode = Asset(
            "episode",
            f"episode-{result.task.key[:6]}",
            f"A solution to: {clip(result.task.query, 200)}",
            text=text,
            examples=(Example(clip(example_prompt(ctx, result.task), self.max_chars), code, answer),),
            cue=clip(result.task.query, 1000),
            uses=tuple(name for name in result.attempt.called if name in library),
            data={"debugging": errors},
        )
        return self._bundle(ctx, library, result, episode, "This solved its task.")

    async def _plan(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
        found = await ask_for(
            ctx, Abstraction, render(self.prompt, attempt=describe_result(result, min(prompt_limit(ctx), 6000)))
        )
        kind = clip(found.kind_of_task.strip(" ."), 200)
        plan = Asset("plan", f"plan-{result.task.key[:6]}", kind, text=f"{kind}: {clip(found.method, 600)}")
        return self._bundle(ctx, library, result, with_cue(plan, result.task), "It was abstracted from a success.")

    async def _warning(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
        attempt = result.attempt
        errors = error_lines(attempt)
        if attempt.answer is None and errors:
            outcome = errors[-1]
        else:
            outcome = f"it answered {clip(attempt.answer or 'nothing', 100)!r}. {result.verdict.critique}"
        code = f"\n```python\n{clip(attempt.runs[-1].input, 400)}\n```" if attempt.runs else ""
        text = f"Avoid this. On {clip(result.task.query, 150)!r} it failed: {clip(outcome, 400)}{code}"
        about = f"A failure on: {clip(result.task.query, 200)}"
        warning = Asset("warning", f"warning-{result.task.key[:6]}", about, text, cue=clip(result.task.query, 1000))
        return self._bundle(ctx, library, result, warning, "This failed its task.")

    def _bundle(
        self, ctx: LearnerContext, library: Library, result: Result, asset: Asset, rationale: str
    ) -> Bundle | None:
        if library.get(asset.name) == asset:
            return None
        return bundle_from(result, edits_to_add(ctx, library, asset, self.capacity), rationale)
