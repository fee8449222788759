"""Several rankings as one."""

from collections import defaultdict
from collections.abc import Sequence

from attrs import field, frozen, validators

from evosmith import Context, Hit, Memory, settle
from evosmith_plugins.memory.dense import Dense
from evosmith_plugins.memory.keyword import Keyword


@frozen
class Fusion:
    """Weighted reciprocal rank fusion: an asset scores `weight / (constant + rank)` in each ranking.

    A hit's similarity comes from the first of `memories` that found it.
    """

    memories: tuple[Memory, ...] = field(factory=lambda: (Dense(), Keyword()), validator=validators.min_len(1))
    weights: tuple[float, ...] = field(default=(1.0, 0.3))
    constant: float = field(default=2.0, validator=validators.ge(0))
    depth: int = field(default=50, validator=validators.ge(1))

    @weights.validator
    def _one_each(self, _: object, weights: tuple[float, ...]) -> None:
        if len(weights) != len(self.memories):
            raise ValueError(f"there are {len(self.memories)} memories but {len(weights)} weights. Give one for each.")

    async def search(self, ctx: Context, query: str, kinds: Sequence[str], k: int) -> list[Hit]:
        scores: dict[str, float] = defaultdict(float)
        hits: dict[str, Hit] = {}
        for memory, weight in zip(self.memories, self.weights, strict=True):
            for rank, hit in enumerate(await settle(memory.search(ctx, query, kinds, max(k, self.depth))), 1):
                scores[hit.asset.name] += weight / (self.constant + rank)
                hits.setdefault(hit.asset.name, hit)
        return sorted(hits.values(), key=lambda hit: -scores[hit.asset.name])[:k]
