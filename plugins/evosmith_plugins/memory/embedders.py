"""Embedders: text as vectors, in this process or from a provider."""

import asyncio
import logging
from collections.abc import Sequence
from typing import Any

from attrs import define, field

from evosmith import AgentContext, digest, settle
from evosmith_kit import Embedder
from evosmith_plugins.extras import require_extra
from evosmith_plugins.memory.pretrained import PROBE, load
from evosmith_plugins.models.providers import (
    Fault,
    Retrier,
    connection,
    error_for,
    failure_of,
    fault_of,
    import_litellm,
    listed,
    retirement_warning,
    without_key,
)

log = logging.getLogger("evosmith")

SHORTEST_TEXT = 100


@define
class SentenceTransformers:
    """A sentence-transformers model from the Hugging Face hub or a folder."""

    name: str = "sentence-transformers/all-MiniLM-L6-v2"
    version: str = field(default="", init=False)
    _model: Any = field(default=None, init=False, repr=False)

    @staticmethod
    def require() -> None:
        require_extra("local", ("sentence_transformers",), "This embedder", 'Or use the embedder "onnx".')

    def start(self) -> None:
        from sentence_transformers import SentenceTransformer

        self._model = load(SentenceTransformer, self.name, "embedder")
        # Rounded, since processors differ in the last digits.
        self.version = digest([round(1000 * x) for x in self._model.encode(PROBE, show_progress_bar=False).tolist()])

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        vectors = await asyncio.to_thread(self._model.encode, list(texts), show_progress_bar=False)
        return list(vectors.tolist())


@define
class LiteLLMEmbedder:
    """An embedding model by its LiteLLM name, such as `openai/text-embedding-3-small`."""

    name: str
    api_base: str | None = None
    api_key_env: str | None = None
    _connection: dict[str, Any] = field(factory=dict, init=False, repr=False)
    _retrier: Retrier = field(factory=Retrier, init=False, repr=False)

    def start(self) -> str | None:
        self._connection = connection(self.name, self.api_base, self.api_key_env)
        return retirement_warning(self.name, listed(self.name))

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        vectors = []
        for start in range(0, len(texts), 96):  # The smallest batch limit among the large providers.
            vectors += await self._retrier(self._send, [text[:8000] or " " for text in texts[start : start + 96]])
        return vectors

    async def _send(self, texts: list[str]) -> list[list[float]]:
        try:
            response = await import_litellm().aembedding(input=texts, timeout=120, max_retries=0, **self._connection)
        except Exception as error:
            failure = failure_of(error)
            failure.message = without_key(self._connection, failure.message)
            if fault_of(failure) is Fault.TOO_LONG and (len(texts) > 1 or len(texts[0]) > SHORTEST_TEXT):
                return await self._send_less(texts)
            raise error_for(self.name, failure) from None
        return [item["embedding"] for item in sorted(response.data, key=lambda item: item["index"])]

    async def _send_less(self, texts: list[str]) -> list[list[float]]:
        """Halves the batch, and only then the text, so that a text's vector never depends on its neighbours."""
        if len(texts) > 1:
            middle = len(texts) // 2
            return await self._send(texts[:middle]) + await self._send(texts[middle:])
        (text,) = texts
        log.warning("A text of %d characters is too long for %s, so its first half is embedded.", len(text), self.name)
        return await self._send([text[: len(text) // 2]])


async def gives_one_vector_a_text_all_of_one_length(embedder: Embedder, ctx: AgentContext) -> None:
    vectors = await settle(embedder.embed(["rain", "", "a longer text " * 999]))
    assert (len(vectors), len({len(vector) for vector in vectors})) == (3, 1), "three texts need three alike vectors"
