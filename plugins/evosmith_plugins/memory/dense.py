"""Search by meaning."""

from collections.abc import Sequence
from typing import Any

from attrs import define, field

from evosmith import AgentContext, Asset, Hit
from evosmith_kit import Embedder
from evosmith_plugins.memory.indexes import Indexes, best
from evosmith_plugins.memory.onnx import Onnx
from evosmith_plugins.memory.vectors import unit_vectors


@define
class Dense:
    """Ranks by the cosine of embeddings. Each text is embedded once, and its vector kept in the run's store."""

    embedder: Embedder = field(factory=Onnx)
    _indexes: Indexes[Any] = field(factory=Indexes, init=False, repr=False)
    _last: tuple[dict[str, int], Any] = field(factory=lambda: ({}, None), init=False, repr=False)
    _width: int = field(default=0, init=False, repr=False)

    async def search(self, ctx: AgentContext, query: str, kinds: Sequence[str], k: int) -> list[Hit]:
        async def build(assets: list[Asset]) -> Any:
            return await self._matrix(ctx, [asset.search_text for asset in assets]) if assets else None

        assets, vectors = await self._indexes.of(ctx.library, kinds, build)
        if not assets:
            return []
        cosines = vectors @ (await self._unit_vectors(ctx, [query]))[0]
        return [Hit(assets[place], min(max(float(cosines[place]), 0.0), 1.0)) for place in best(cosines, k)]

    async def _matrix(self, ctx: AgentContext, texts: list[str]) -> Any:
        """A new library is mostly the last one, whose rows are copied rather than read from the store again."""
        rows, last = self._last
        places = [rows.get(text, -1) for text in texts]
        new = [n for n, place in enumerate(places) if place < 0]
        if len(new) == len(texts):
            matrix = await self._unit_vectors(ctx, texts)
        else:
            matrix = last[places]
            if new:
                matrix[new] = await self._unit_vectors(ctx, [texts[n] for n in new])
        self._last = {text: n for n, text in enumerate(texts)}, matrix
        return matrix

    async def _unit_vectors(self, ctx: AgentContext, texts: list[str]) -> Any:
        matrix = await unit_vectors(ctx, self.embedder, texts, self._width)
        self._width = matrix.shape[1]
        return matrix
