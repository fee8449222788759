"""Tool creation: code that was debugged until it worked becomes a tool, and is kept if it runs cleanly."""

from collections.abc import Sequence
from typing import ClassVar

from attrs import evolve, field, frozen, validators

from evosmith import Bundle, Config, Dataset, Decision, LearnerContext, Library, Result
from evosmith_kit import (
    MutatorMenu,
    bundle_from,
    describe_result,
    error_lines,
    first_failure,
    prompt_limit,
    propose_each,
    require_code,
    require_mutators,
)


@frozen
class Tools:
    """Offers the mutators on up to `per_round` successes that wrote code of their own, the most debugged first.

    The tool keeps the errors that the attempt overcame, as `debugging` in its data.
    """

    needs_code: ClassVar = True

    per_round: int = field(default=2, validator=validators.ge(1))
    menu: MutatorMenu = MutatorMenu()

    def check(self, config: Config, dataset: Dataset) -> None:
        require_mutators(config, "smith.tools")
        require_code(config, "smith.tools")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        coded = [result for result in results if result.verdict.passed and result.attempt.runs]
        own = [result for result in coded if not any(name in library for name in result.attempt.called)]
        own.sort(key=lambda result: -len(error_lines(result.attempt)))
        return await propose_each(ctx, "a tool", own[: self.per_round], bundles, self._draft)

    async def _draft(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
        edits = await self.menu.offer(ctx, library, describe_result(result, min(prompt_limit(ctx), 6000)), result.task)
        for index, edit in enumerate(edits):
            if edit.asset and edit.asset.code and edit.replaces is None:
                errors = error_lines(result.attempt) + edit.asset.data.get("debugging", [])
                edits[index] = evolve(edit, asset=evolve(edit.asset, data=edit.asset.data | {"debugging": errors}))
        return bundle_from(result, edits, "It was made from code that solved its task.") if edits else None


@frozen
class RunsCleanly:
    """Runs each new tool, test and example in a fresh sandbox, and rejects the bundle at the first error."""

    async def review(self, ctx: LearnerContext, bundle: Bundle, candidate: Library) -> Decision:
        for edit in bundle.edits:
            if edit.asset and (problem := await first_failure(ctx, candidate, edit.asset)):
                return Decision(False, f"{edit.name} does not run cleanly: {problem}")
        return Decision(True, "nothing in it fails to run")
