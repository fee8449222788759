"""Search by Lucene."""

from collections.abc import Sequence

from attrs import define, field

from evosmith import AgentContext, Asset, Hit
from evosmith_kit import terms
from evosmith_plugins.extras import require_extra
from evosmith_plugins.memory.indexes import Indexes, Scored
from evosmith_plugins.memory.lucene.index import Bm25Index, ImpactIndex
from evosmith_plugins.memory.lucene.java import java_home, start_java
from evosmith_plugins.memory.lucene.splade import Splade, cosine
from evosmith_plugins.memory.stop_words import similarity, stop_words_for

Vectors = list[dict[str, int]]


@define
class Pyserini:
    """Ranks with Lucene, which needs Java 21: by BM25, or by SPLADE's impacts if `encoder` names such a model.

    A hit's similarity is the share of the shorter text's stems that the other has, or the cosine of
    the SPLADE vectors. Each text is encoded once, and its vector kept in the run's store.
    """

    encoder: str | None = None
    _splade: Splade | None = field(default=None, init=False, repr=False)
    _by_words: Indexes[Bm25Index] = field(factory=Indexes, init=False, repr=False)
    _by_impact: Indexes[tuple[ImpactIndex, Vectors]] = field(factory=Indexes, init=False, repr=False)

    @staticmethod
    def require() -> None:
        require_extra("pyserini", ("pyserini", "jnius"), "The pyserini memory", 'Or use the memory "keyword".')
        java_home()

    def start(self) -> None:
        if self.encoder:
            require_extra("local", ("sentence_transformers",), "A SPLADE encoder", "Or leave it out, for BM25.")
        start_java()
        self._splade = Splade(self.encoder) if self.encoder else None

    def close(self) -> None:
        self._by_words.clear()
        self._by_impact.clear()

    async def search(self, ctx: AgentContext, query: str, kinds: Sequence[str], k: int) -> list[Hit]:
        k = min(k, len(ctx.library))  # Java's integers are narrower than Python's.
        if k <= 0:
            return []
        if self._splade:
            return await self._impact_search(self._splade, ctx, query, kinds, k)
        return await self._bm25_search(ctx, query, kinds, k)

    async def _bm25_search(self, ctx: AgentContext, query: str, kinds: Sequence[str], k: int) -> list[Hit]:
        async def build(assets: list[Asset]) -> Bm25Index:
            return Bm25Index([asset.search_text for asset in assets])

        assets, index = await self._by_words.of(ctx.library, kinds, build)
        wanted = index.terms(query)
        stop_words = index.terms(
            " ".join(stop_words_for(set(terms(query))))
        )  # Lucene's own list lacks "what" and "how".
        found = [(assets[place], score) for place, score in index.search(query, k)]
        return [Scored(a, similarity(wanted, index.terms(a.search_text), stop_words), score) for a, score in found]

    async def _impact_search(
        self, splade: Splade, ctx: AgentContext, query: str, kinds: Sequence[str], k: int
    ) -> list[Hit]:
        async def build(assets: list[Asset]) -> tuple[ImpactIndex, Vectors]:
            vectors = await splade.vectors(ctx, "document", [asset.search_text for asset in assets])
            return ImpactIndex(vectors), vectors

        assets, (index, vectors) = await self._by_impact.of(ctx.library, kinds, build)
        if not assets:
            return []
        (wanted,) = await splade.vectors(ctx, "query", [query])
        found = index.search(wanted, k)
        return [Scored(assets[place], cosine(wanted, vectors[place]), score) for place, score in found]
