"""Choosing what the agent is shown."""

from collections import Counter
from typing import Any

from attrs import field, frozen, validators

from evosmith import AgentContext, Asset
from evosmith_kit import Embedder, ExampleMemory, asset_tokens, fit_assets, prompt_limit, terms, with_given
from evosmith_kit.examples.memory import memory_in
from evosmith_kit.keywords import overlap
from evosmith_plugins.memory.indexes import Indexes
from evosmith_plugins.memory.onnx import Onnx

_SHARE = [validators.ge(0.0), validators.le(1.0)]


@frozen
class Nearest:
    """Up to `k` assets of each kind, among those that are close to the task.

    An asset is close at `min_similarity`, if it also has `within` of the best hit's similarity.
    One with `min_overlap` in its data must also share that much of its cue's terms with the task, and one with
    `fixed_wording` is only for tasks that have those texts, in that order.
    Together they take at most `max_tokens`, and a third of the model's room. What the user gave is shown as well.
    So are the nearest of a memory of examples, which `embedder` finds by meaning.
    """

    k: int = field(default=3, validator=validators.ge(1))
    min_similarity: float = field(default=0.3, validator=_SHARE)
    within: float = field(default=0.7, validator=_SHARE)
    max_tokens: int = field(default=6000, validator=validators.ge(1))
    embedder: Embedder = field(factory=Onnx)
    _indexes: Indexes[Any] = field(factory=Indexes, init=False, repr=False, eq=False)

    async def select(self, ctx: AgentContext, query: str) -> list[Asset]:
        asked, memory = set(terms(query)), memory_in(ctx.library)
        hits = await ctx.search(query, k=10 * self.k)
        hits = [hit for hit in hits if hit.asset is not memory and _fits_its_cue(hit.asset, query, asked)]
        floor = max([self.min_similarity, *(self.within * hit.similarity for hit in hits)])
        taken: Counter[str] = Counter()
        close = []
        for hit in hits:
            if hit.similarity >= floor and taken[hit.asset.kind] < self.k:
                taken[hit.asset.kind] += 1
                close.append(hit.asset)
        chosen = fit_assets(ctx, close, self.max_tokens)
        if memory and (examples := await self._recall(ctx, query, chosen)):
            chosen.append(examples)
        return await with_given(ctx, query, chosen)

    async def _recall(self, ctx: AgentContext, query: str, chosen: list[Asset]) -> Asset | None:
        from evosmith_plugins.memory.recall import ExampleIndex, recall

        async def build(_: list[Asset]) -> tuple[ExampleMemory, ExampleIndex]:
            memory = ExampleMemory.of(ctx.library)
            return memory, await ExampleIndex.build(ctx, self.embedder, memory)

        _, (memory, index) = await self._indexes.of(ctx.library, (), build)
        room = min(self.max_tokens, prompt_limit(ctx, "agent") // 3) - sum(map(asset_tokens, chosen))
        examples = recall(memory, index, query, await index.similarities(ctx, self.embedder, query), room)
        if examples and examples.examples and any(asset.code and asset.examples for asset in chosen):
            return None  # A tool's own examples show how to call it, and these would show another way.
        return examples


def _fits_its_cue(asset: Asset, query: str, asked: set[str]) -> bool:
    place = 0
    for text in asset.data.get("fixed_wording", ()):
        place = query.find(text, place)
        if place < 0:
            return False
        place += len(text)
    min_overlap: float = asset.data.get("min_overlap", 0)
    return overlap(asked, set(terms(asset.cue))) >= min_overlap
