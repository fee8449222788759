"""Keyword search."""

import logging
from collections.abc import Sequence
from typing import Any

from attrs import define, field, validators

from evosmith import AgentContext, Asset, Hit
from evosmith_kit import terms
from evosmith_plugins.memory.indexes import Indexes, Scored, best
from evosmith_plugins.memory.stop_words import similarity, stop_words_for


@define
class Keyword:
    """Ranks by BM25. A hit's similarity is the share of the shorter text's terms that the other has.

    Stop words, such as "what" and "the", count towards it only as far as the other terms agree too.
    """

    k1: float = field(default=1.2, validator=validators.ge(0))
    b: float = field(default=0.75, validator=[validators.ge(0), validators.le(1)])
    _indexes: Indexes[Any] = field(factory=Indexes, init=False, repr=False)

    async def search(self, ctx: AgentContext, query: str, kinds: Sequence[str], k: int) -> list[Hit]:
        assets, index = await self._indexes.of(ctx.library, kinds, self._build)
        wanted = set(terms(query))
        if not (index and wanted):
            return []
        scores = index.get_scores(sorted(wanted))
        stop_words = stop_words_for(wanted)
        hits: list[Hit] = []
        for place in best(scores, k):
            shared = similarity(wanted, set(terms(assets[place].search_text)), stop_words)
            if shared > 0:
                hits.append(Scored(assets[place], shared, float(scores[place])))
        return hits

    async def _build(self, assets: list[Asset]) -> Any:
        import bm25s

        logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG, and fills a user's log.
        documents = [terms(asset.search_text) for asset in assets]
        if not any(documents):
            return None
        index = bm25s.BM25(k1=self.k1, b=self.b)
        index.index(documents, show_progress=False)
        return index
