"""Several rankings as one."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from math import inf

from attrs import field, frozen, validators

from evosmith import AgentContext, Hit, Memory, settle
from evosmith_plugins.memory.dense import Dense
from evosmith_plugins.memory.indexes import Scored
from evosmith_plugins.memory.keyword import Keyword

# Enough to settle the first memory's near ties, and too little to overturn it.
LATER_WEIGHT = 0.2


@frozen
class Fusion:
    """A weighted sum over the `depth` best hits of each of `memories`.

    A hit adds its score as a share of the best score in its ranking, and `weights` are by default 1
    for the first memory and 0.2 for the others. With `constant` it adds `1 / (constant + rank)`
    instead, and the weights are by default equal: reciprocal rank fusion.

    A hit's similarity comes from the first of `memories` that matches it at all.
    """

    memories: tuple[Memory, ...] = field(factory=lambda: (Dense(), Keyword()), validator=validators.min_len(1))
    weights: tuple[float, ...] | None = field(default=None)
    constant: float | None = field(default=None, validator=validators.optional(validators.ge(0)))
    depth: int = field(default=50, validator=validators.ge(1))

    @weights.validator
    def _one_each(self, _: object, weights: tuple[float, ...] | None) -> None:
        if weights is None:
            return
        if len(weights) != len(self.memories):
            raise ValueError(f"there are {len(self.memories)} memories but {len(weights)} weights. Give one for each.")
        if not (any(weights) and all(0 <= weight < inf for weight in weights)):
            raise ValueError(f"the weights {list(weights)} cannot rank. Give numbers of 0 or more, not all 0.")

    async def search(self, ctx: AgentContext, query: str, kinds: Sequence[str], k: int) -> list[Hit]:
        async def ask(memory: Memory, depth: int) -> Sequence[Hit]:
            return await settle(memory.search(ctx, query, kinds, depth))

        depth = max(k, self.depth)
        rankings = [await ask(memory, depth) for memory in self.memories]
        scores: dict[str, float] = defaultdict(float)
        for ranking, weight in zip(rankings, self._weights(), strict=True):
            for hit, share in zip(ranking, self._shares(ranking), strict=True):
                scores[hit.asset.name] += weight * share
        names = sorted(scores, key=lambda name: -scores[name])[: max(k, 0)]
        similarities = await self._similarities(set(names), rankings, depth, ask)
        return [Scored(ctx.library[name], similarities[name], scores[name]) for name in names]

    def _weights(self) -> Sequence[float]:
        later = LATER_WEIGHT if self.constant is None else 1.0
        return self.weights or [1.0] + [later] * (len(self.memories) - 1)

    def _shares(self, ranking: Sequence[Hit]) -> list[float]:
        if self.constant is not None:
            return [1 / (self.constant + rank) for rank in range(1, len(ranking) + 1)]
        scores = [hit.score if isinstance(hit, Scored) else hit.similarity for hit in ranking]
        top = max(scores, default=0.0) or 1.0
        return [score / top for score in scores]

    async def _similarities(
        self,
        names: set[str],
        rankings: Sequence[Sequence[Hit]],
        depth: int,
        ask: Callable[[Memory, int], Awaitable[Sequence[Hit]]],
    ) -> dict[str, float]:
        """Looks past `depth` where it must, or a similarity would depend on what else was in the way."""
        found: dict[str, float] = {}
        for memory, ranking in zip(self.memories, rankings, strict=True):
            asked = depth
            while len(ranking) == asked and names - found.keys() - {hit.asset.name for hit in ranking}:
                asked *= 8
                ranking = await ask(memory, asked)
            found = {hit.asset.name: hit.similarity for hit in ranking} | found
        return found
