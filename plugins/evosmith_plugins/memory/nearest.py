"""Choosing what the agent is shown."""

from collections import Counter

from attrs import field, frozen, validators

from evosmith import AgentContext, Asset
from evosmith_kit import fit_assets, terms, with_given
from evosmith_kit.keywords import overlap

_SHARE = [validators.ge(0.0), validators.le(1.0)]


@frozen
class Nearest:
    """Up to `k` assets of each kind, among those that are close to the task.

    An asset is close at `min_similarity`, if it also has `within` of the best hit's similarity.
    One with `min_overlap` in its data must also share that much of its cue's terms with the task.
    Together they take at most `max_tokens`, and a third of the model's room. What the user gave is shown as well.
    """

    k: int = field(default=3, validator=validators.ge(1))
    min_similarity: float = field(default=0.3, validator=_SHARE)
    within: float = field(default=0.7, validator=_SHARE)
    max_tokens: int = field(default=6000, validator=validators.ge(1))

    async def select(self, ctx: AgentContext, query: str) -> list[Asset]:
        asked = set(terms(query))
        hits = [hit for hit in await ctx.search(query, k=10 * self.k) if _fits_its_cue(hit.asset, asked)]
        floor = max([self.min_similarity, *(self.within * hit.similarity for hit in hits)])
        taken: Counter[str] = Counter()
        close = []
        for hit in hits:
            if hit.similarity >= floor and taken[hit.asset.kind] < self.k:
                taken[hit.asset.kind] += 1
                close.append(hit.asset)
        return await with_given(ctx, query, fit_assets(ctx, close, self.max_tokens))


def _fits_its_cue(asset: Asset, asked: set[str]) -> bool:
    min_overlap: float = asset.data.get("min_overlap", 0)
    return overlap(asked, set(terms(asset.cue))) >= min_overlap
