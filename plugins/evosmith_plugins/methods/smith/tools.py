"""Tool creation: code that was debugged until it worked becomes a tool, and is kept if it runs cleanly."""

from collections.abc import Sequence
from typing import ClassVar

from attrs import evolve, field, frozen, validators

from evosmith import Bundle, Config, Context, Dataset, Decision, Library, Result
from evosmith_kit.dialogue import room
from evosmith_kit.tooling.checks import failure
from evosmith_kit.tooling.evidence import account, errors, from_each, require_code, sourced
from evosmith_kit.tooling.offering import Menu, require_mutators


@frozen
class Tools:
    """Offers the mutators on up to `per_round` successes that wrote code of their own, the most debugged first.

    The tool keeps the errors that the attempt overcame, as `debugging` in its data.
    """

    needs_code: ClassVar = True

    per_round: int = field(default=2, validator=validators.ge(1))
    menu: Menu = Menu()

    def check(self, config: Config, dataset: Dataset) -> None:
        require_mutators(config, "smith.tools")
        require_code(config, "smith.tools")

    async def learn(
        self, ctx: Context, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        own = [
            r
            for r in results
            if r.verdict.passed and r.attempt.runs and not any(n in library for n in r.attempt.called)
        ]
        own.sort(key=lambda result: -len(errors(result.attempt)))
        return await from_each(ctx, "a tool", own[: self.per_round], bundles, self._draft)

    async def _draft(self, ctx: Context, library: Library, result: Result) -> Bundle | None:
        edits = await self.menu.offer(ctx, library, account(result, min(room(ctx), 6000)), result.task)
        for place, edit in enumerate(edits):
            if edit.asset and edit.asset.code and edit.replaces is None:
                history = errors(result.attempt) + edit.asset.data.get("debugging", [])
                edits[place] = evolve(edit, asset=evolve(edit.asset, data=edit.asset.data | {"debugging": history}))
        return sourced(result, edits, "This code solved its task.") if edits else None


@frozen
class RunsCleanly:
    """Runs each new tool, test and example in a fresh sandbox, and rejects the bundle at the first error."""

    async def review(self, ctx: Context, bundle: Bundle, candidate: Library) -> Decision:
        for asset in (edit.asset for edit in bundle.edits if edit.asset):
            if problem := await failure(ctx, candidate, asset):
                return Decision(False, f"{asset.name} does not run cleanly: {problem}")
        return Decision(True, "nothing in it fails to run")
