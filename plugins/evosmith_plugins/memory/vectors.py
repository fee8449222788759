"""Embeddings as unit vectors, each computed once in a run."""

from collections.abc import Sequence
from typing import Any

from evosmith import AgentContext, EvosmithError, settle
from evosmith_kit import Embedder
from evosmith_plugins.memory.pretrained import encodable


async def unit_vectors(ctx: AgentContext, embedder: Embedder, texts: Sequence[str], width: int = 0) -> Any:
    """A matrix with a row for each text. `width` is that of earlier rows, if there are any."""
    import numpy as np

    async def embed(missing: list[tuple[str, str]]) -> list[bytes]:
        vectors = await settle(embedder.embed([encodable(text) for _, text in missing]))
        return [np.asarray(vector, "<f4").tobytes() for vector in vectors]

    identity = ctx.identity(embedder) + getattr(embedder, "version", "")
    stored = await ctx.cached("embedding", [(identity, text) for text in texts], bytes, embed)
    rows = [np.frombuffer(vector, "<f4") for vector in stored]
    if any(len(row) != (width or len(rows[0])) for row in rows):
        raise EvosmithError(
            "The embedder's vectors have changed in length, so another model now answers to its name. Start a new run."
        )
    matrix = np.stack(rows)
    return matrix / np.linalg.norm(matrix, axis=1, keepdims=True).clip(1e-12)
