"""Choosing what the agent is shown."""

from collections import Counter

from attrs import field, frozen, validators

from evosmith import Asset, Context
from evosmith_kit import fit_assets, terms
from evosmith_kit.terms import overlap

_SHARE = [validators.ge(0.0), validators.le(1.0)]


@frozen
class Nearest:
    """Up to `k` assets of each kind, among those that are close to the task.

    An asset is close at `min_similarity`, if it also has `within` of the best hit's similarity.
    One with `min_overlap` in its data must also share that much of its cue's terms with the task.
    Together they take at most `max_tokens`, and a third of the model's room.
    """

    k: int = field(default=3, validator=validators.ge(1))
    min_similarity: float = field(default=0.3, validator=_SHARE)
    within: float = field(default=0.7, validator=_SHARE)
    max_tokens: int = field(default=6000, validator=validators.ge(1))

    async def select(self, ctx: Context, query: str) -> list[Asset]:
        hits = await ctx.search(query, k=10 * self.k)
        asked = set(terms(query))
        hits = [
            hit for hit in hits if overlap(asked, set(terms(hit.asset.cue))) >= hit.asset.data.get("min_overlap", 0)
        ]
        floor = max([self.min_similarity, *(self.within * hit.similarity for hit in hits)])
        taken, close = Counter[str](), []
        for asset in (hit.asset for hit in hits if hit.similarity >= floor):
            taken[asset.kind] += 1
            close += [asset] * (taken[asset.kind] <= self.k)
        return fit_assets(ctx, close, self.max_tokens)
