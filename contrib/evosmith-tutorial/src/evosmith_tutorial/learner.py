"""A learner that changes tools through whichever mutators are configured."""

from collections.abc import Sequence

from attrs import frozen

from evosmith import Bundle, Config, Dataset, LearnerContext, Library, Result
from evosmith_kit import MutatorMenu, bundle_from, describe_result, prompt_limit, propose_each, require_mutators


@frozen
class ToolAfterFailure:
    """Offers the configured mutators after up to `per_round` failures."""

    per_round: int = 2
    menu: MutatorMenu = MutatorMenu()

    def check(self, config: Config, dataset: Dataset) -> None:
        require_mutators(config, "tutorial.tool_after_failure")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        failures = [result for result in results if not result.verdict.passed]
        return await propose_each(ctx, "a tool", failures[: self.per_round], bundles, self._draft)

    async def _draft(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
        evidence = describe_result(result, prompt_limit(ctx), ctx.reference(result.task))
        # The mutator that the model chooses writes the tool, tests it, and repairs it.
        edits = await self.menu.offer(ctx, library, evidence, result.task)
        return bundle_from(result, edits, "It follows a failure.") if edits else None
