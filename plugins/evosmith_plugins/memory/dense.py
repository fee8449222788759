"""Search by meaning."""

from collections.abc import Sequence
from typing import Any

from attrs import define, field

from evosmith import AgentContext, Asset, EvosmithError, Hit, settle
from evosmith_kit import Embedder
from evosmith_plugins.memory.embedders import SentenceTransformers
from evosmith_plugins.memory.indexes import Indexes, best
from evosmith_plugins.memory.pretrained import encodable


@define
class Dense:
    """Ranks by the cosine of embeddings. Each text is embedded once, and its vector kept in the run's store."""

    embedder: Embedder = field(factory=SentenceTransformers)
    _indexes: Indexes[Any] = field(factory=Indexes, init=False, repr=False)
    _last: tuple[dict[str, int], Any] = field(factory=lambda: ({}, None), init=False, repr=False)
    _size: int = field(default=0, init=False, repr=False)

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
        import numpy as np

        async def embed(missing: list[tuple[str, str]]) -> list[bytes]:
            vectors = await settle(self.embedder.embed([encodable(text) for _, text in missing]))
            return [np.asarray(vector, "<f4").tobytes() for vector in vectors]

        embedder = ctx.identity(self.embedder) + getattr(self.embedder, "version", "")
        stored = await ctx.cached("embedding", [(embedder, text) for text in texts], bytes, embed)
        self._size = self._size or len(stored[0])
        if any(len(vector) != self._size for vector in stored):
            raise EvosmithError(
                "The embedder's vectors have changed in length, so another model now answers to its name. "
                "Start a new run."
            )
        matrix = np.frombuffer(b"".join(stored), "<f4").reshape(len(texts), -1)
        return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-12)
