"""Episodes: the agent's own working programs, shown to it again as earlier turns."""

from collections.abc import Sequence

from attrs import field, frozen, validators

from evosmith import Asset, Bundle, Example, LearnerContext, Library, Mistake, Result, together
from evosmith_kit import clip, evaluate_with_retries, example_prompt, working_program
from evosmith_plugins.methods.default.drafting import Case, accepted_drafts, family_bundle, open_cases


@frozen
class Episodes:
    """Keeps up to `examples` short working programs for each family of tasks.

    Where a family has none, up to `resamples` of its failures are tried again at random, without the
    expected answer: a model that is shown the answer tends to print it. A program that worked out
    the right answer counts even if the agent then failed to report it.
    """

    examples: int = field(default=2, validator=validators.ge(1))
    resamples: int = field(default=4, validator=validators.ge(0))
    max_chars: int = field(default=2500, validator=validators.ge(1))
    per_round: int = field(default=4, validator=validators.ge(1))

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        cases = open_cases(ctx, results, bundles)[: self.per_round]
        return [*bundles, *await accepted_drafts(ctx, "an episode", cases, self._draft)]

    async def _draft(self, ctx: LearnerContext, case: Case) -> Bundle:
        tried = list(case.results)
        found = await self._examples(ctx, tried)
        if not found:
            failed = sorted((result.task for result in case.failures), key=lambda task: len(task.prompt))
            resampled = await evaluate_with_retries(ctx, ctx.library, failed[: self.resamples], sample=ctx.round)
            tried += resampled
            found = await self._examples(ctx, resampled)
        if not found:
            raise Mistake(self._why_none(tried))
        # Short programs are cheap to show and easy to imitate. Ones that read their input work on other input.
        found.sort(key=lambda pair: (not pair[1].code, len(pair[1].code) / len(pair[1].prompt)))
        sources, examples = zip(*found[: self.examples], strict=True)
        asset = Asset(
            "episode",
            f"episode-{case.family.key}",
            f"Worked examples for tasks like: {clip(examples[0].prompt, 200)}",
            examples=examples,
            uses=tuple(sorted({name for result in sources for name in result.attempt.called if name in ctx.library})),
        )
        return family_bundle(ctx, case, asset, "These solutions were judged right.", sources)

    def _why_none(self, tried: Sequence[Result]) -> str:
        right = sum(result.verdict.passed for result in tried)
        if not right:
            return "no attempt worked out a right answer"
        return (
            f"{right} of {len(tried)} attempts answered right, but none left a program of up to "
            f"{self.max_chars:,} characters that works the answer out by itself"
        )

    async def _examples(self, ctx: LearnerContext, results: Sequence[Result]) -> list[tuple[Result, Example]]:
        examples = await together(self._example(ctx.fork(result.attempt.id), result) for result in results)
        return [(result, example) for result, example in zip(results, examples, strict=True) if example]

    async def _example(self, ctx: LearnerContext, result: Result) -> Example | None:
        prompt = clip(example_prompt(ctx, result.task), self.max_chars)
        if worked := await working_program(ctx, result, self.max_chars):
            return Example(prompt, *worked)
        if result.verdict.passed and not result.attempt.runs:
            return Example(prompt, answer=result.attempt.answer or "")
        return None
