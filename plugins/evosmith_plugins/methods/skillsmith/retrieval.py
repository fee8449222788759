"""Retrieval that weighs a skill's utility, and how it gets on with those already chosen."""

from attrs import field, frozen, validators

from evosmith import AgentContext, Asset, Hit
from evosmith_kit import asset_tokens, fit_assets, prompt_limit, unless_default, use_short_form, with_given
from evosmith_plugins.methods.skillsmith.ecology import EcologyState
from evosmith_plugins.methods.skillsmith.equations import retrieval_score


@frozen
class Ecological:
    """Greedily takes up to `k` assets by similarity, utility, synergy and cost, with these `weights`.

    An asset needs `min_similarity` and `min_score`. Its cost is its share of `max_tokens`, which binds a strong agent
    only if it is changed.
    """

    k: int = field(default=5, validator=validators.ge(1))
    weights: tuple[float, ...] = field(
        default=(0.4, 0.3, 0.2, 0.1), validator=[validators.min_len(4), validators.max_len(4)]
    )
    min_similarity: float = field(default=0.4, validator=[validators.ge(0.0), validators.le(1.0)])
    min_score: float = 0.25
    max_tokens: int = field(default=4000, validator=validators.ge(1))

    async def select(self, ctx: AgentContext, query: str) -> list[Asset]:
        ecology = EcologyState.of(ctx)
        max_tokens = self.max_tokens
        if not use_short_form(ctx, role="agent"):
            max_tokens = unless_default(self, "max_tokens", prompt_limit(ctx, "agent") // 3)
        chosen: list[Asset] = []
        hits = await ctx.search(query, k=6 * self.k)
        hits = [hit for hit in hits if hit.similarity >= self.min_similarity and not hit.asset.pinned]

        def score(hit: Hit) -> float:
            synergy = sum(ecology.beta(hit.asset, other) for other in chosen)
            cost = min(asset_tokens(hit.asset) / max_tokens, 1.0)
            return retrieval_score(hit.similarity, ecology.utility(hit.asset), synergy, cost, self.weights)

        while hits and len(chosen) < self.k:
            best = max(hits, key=score)
            if score(best) < self.min_score:
                break
            hits.remove(best)
            chosen.append(best.asset)
        # Utilities drift every round. In a fixed order, the same choice is the same prompt, and is not paid for again.
        in_order = sorted(fit_assets(ctx, chosen, max_tokens), key=lambda asset: asset.name)
        return await with_given(ctx, query, in_order)
