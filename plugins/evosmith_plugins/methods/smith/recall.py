"""Retrieval over semantic and episodic memory, with a store for each role."""

from collections.abc import Sequence

from attrs import field, frozen, validators

from evosmith import AgentContext, Asset, Bundle, LearnerContext, Library, Result
from evosmith_kit import fit_assets, unless_default, with_given
from evosmith_plugins.methods.smith.roles import is_small

# The kinds that are in one role's store only. Both roles read any other.
OWNER = {"plan": "planner", "episode": "developer", "tool": "developer"}


@frozen
class Recall:
    """The `planner` nearest memories for the planner, and the `developer` nearest for the developer.

    Any other reader gets as many as the developer, from both stores. A memory needs `min_similarity`. At its
    default that holds only for a small reader, which follows whatever it is shown.
    """

    planner: int = field(default=4, validator=validators.ge(0))
    developer: int = field(default=6, validator=validators.ge(0))
    min_similarity: float = field(default=0.35, validator=[validators.ge(0.0), validators.le(1.0)])
    max_tokens: int = field(default=6000, validator=validators.ge(1))

    async def select(self, ctx: AgentContext, query: str) -> list[Asset]:
        kinds = list(ctx.library.kinds)
        if ctx.reader in OWNER.values():
            kinds = [kind for kind in kinds if kind not in OWNER or OWNER[kind] == ctx.reader]
        if not kinds:
            return await with_given(ctx, query, [])
        hits = await ctx.search(query, kinds, self.planner if ctx.reader == "planner" else self.developer)
        floor = self.min_similarity if is_small(ctx, ctx.reader) else unless_default(self, "min_similarity", 0.0)
        near = [hit.asset for hit in hits if hit.similarity >= floor]
        return await with_given(ctx, query, fit_assets(ctx, near, self.max_tokens))


@frozen
class Retrievals:
    """Proposes nothing. It records each round's `semantic_share` and `episodic_share` of what was retrieved.

    Semantic memory is the starting library, and episodic memory is all that was learned.
    """

    def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> Sequence[Bundle]:
        shown = [name for result in results for name in result.attempt.shown]
        if shown:
            semantic_share = sum(name in ctx.history.start for name in shown) / len(shown)
            ctx.measure("semantic_share", semantic_share)
            ctx.measure("episodic_share", 1 - semantic_share)
        return bundles
