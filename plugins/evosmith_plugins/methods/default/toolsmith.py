"""The learner through which any mutator takes part in the method."""

from collections.abc import Sequence

from attrs import field, frozen, validators

from evosmith import Bundle, LearnerContext, Library, Result
from evosmith_kit import MutatorMenu, bundle_from, describe_result, prompt_limit, propose_each
from evosmith_plugins.methods.default.drafting import caught_up, logged_cases, open_cases


@frozen
class Toolsmith:
    """Offers the configured mutators for each family that could improve. With none, it does nothing."""

    per_round: int = field(default=4, validator=validators.ge(1))
    menu: MutatorMenu = MutatorMenu()

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        if not ctx.config.mutators:
            return list(bundles)
        head, results = await caught_up(ctx, results, bundles)
        cases = open_cases(head, results)[: self.per_round] + logged_cases(head, results)
        one_each = [(case.failures or case.successes)[0] for case in cases]
        return await propose_each(ctx, "a tool", one_each, bundles, self._draft)

    async def _draft(self, ctx: LearnerContext, library: Library, result: Result) -> Bundle | None:
        evidence = describe_result(result, min(prompt_limit(ctx), 8000), ctx.reference(result.task))
        if not (edits := await self.menu.offer(ctx, library, evidence, result.task)):
            return None
        proposal = await ctx.review(bundle_from(result, edits, f"After {result.task.id}: {edits[0].why}."))
        return proposal.bundle if proposal.accepted else None
