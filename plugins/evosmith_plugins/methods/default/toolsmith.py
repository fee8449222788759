"""The route by which any mutator takes part in the method."""

from collections.abc import Sequence

from attrs import field, frozen, validators

from evosmith import Bundle, Context, Library, Result
from evosmith_kit.dialogue import room
from evosmith_kit.tooling.evidence import account, from_each, sourced
from evosmith_kit.tooling.offering import Menu
from evosmith_plugins.methods.default.routes import open_cases


@frozen
class Toolsmith:
    """Offers the configured mutators for each family that could improve. With none, it does nothing."""

    per_round: int = field(default=4, validator=validators.ge(1))
    menu: Menu = Menu()

    async def learn(
        self, ctx: Context, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        cases = open_cases(ctx, results, bundles)[: self.per_round] if ctx.config.mutators else []
        return await from_each(ctx, "a tool", [(c.failures or c.successes)[0] for c in cases], bundles, self._draft)

    async def _draft(self, ctx: Context, library: Library, result: Result) -> Bundle | None:
        evidence = account(result, min(room(ctx), 8000), ctx.reference(result.task))
        if not (edits := await self.menu.offer(ctx, library, evidence, result.task)):
            return None
        proposal = await ctx.review(sourced(result, edits, f"The operation {edits[0].why}, after {result.task.id}."))
        return proposal.bundle if proposal.accepted else None
