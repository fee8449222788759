"""SPLADE: a text as weights on the words of a masked language model's vocabulary."""

import asyncio
from collections.abc import Mapping, Sequence
from math import hypot
from typing import Literal

from evosmith import AgentContext, ConfigError, digest
from evosmith_plugins.memory.pretrained import PROBE, encodable, load

# Lucene takes whole numbers, and hundredths are Pyserini's own scale.
SCALE = 100
# The heaviest terms of a text that are kept. It bounds the index whatever the encoder is.
TERMS = 256


class Splade:
    """Vectors map a token's number to its weight."""

    def __init__(self, name: str) -> None:
        from sentence_transformers import SparseEncoder

        self._model = load(SparseEncoder, name, "encoder")
        # Any other model is silently given a sparse head with random weights.
        if not any(type(module).__name__ == "SpladePooling" for module in self._model.modules()):
            raise ConfigError(
                f"The encoder {name!r} is not a SPLADE model. Name one, such as "
                '"naver/splade-cocondenser-ensembledistil", or give this model to the dense memory as its embedder.'
            )
        self._identity = digest(name, self._encode("query", [PROBE]), self._encode("document", [PROBE]))

    async def vectors(
        self, ctx: AgentContext, side: Literal["query", "document"], texts: Sequence[str]
    ) -> list[dict[str, int]]:
        """Some models encode queries and documents differently, so each side has its own vectors."""

        async def encode(missing: list[tuple[str, str, str]]) -> list[dict[str, int]]:
            return await asyncio.to_thread(self._encode, side, [encodable(text) for *_, text in missing])

        requests = [(self._identity, side, text) for text in texts]
        return await ctx.cached("sparse embedding", requests, dict[str, int], encode)

    def _encode(self, side: str, texts: list[str]) -> list[dict[str, int]]:
        encode = self._model.encode_query if side == "query" else self._model.encode_document
        # Each token of a batch has a logit for the whole vocabulary: 60 MB for one long text.
        found = encode(texts, batch_size=8, max_active_dims=TERMS, show_progress_bar=False).coalesce()
        vectors: list[dict[str, int]] = [{} for _ in texts]
        for row, token, weight in zip(*found.indices().tolist(), found.values().tolist(), strict=True):
            if (impact := round(weight * SCALE)) > 0:
                vectors[row][str(token)] = impact
        return vectors


def cosine(a: Mapping[str, int], b: Mapping[str, int]) -> float:
    product = sum(weight * b.get(term, 0) for term, weight in a.items())
    return min(product / (hypot(*a.values()) * hypot(*b.values())), 1.0) if product else 0.0
