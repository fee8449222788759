"""The default embedder, which needs no torch."""

import asyncio
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from attrs import field, frozen, validators

from evosmith import ConfigError

DEFAULT = "Xenova/all-MiniLM-L6-v2"
MOST_THREADS = 4


@frozen
class Onnx:
    """A sentence embedding model in ONNX form, from the Hugging Face hub or a folder. The default is a 90 MB download.

    `weights` is its file, beside a `tokenizer.json`. A vector is the mean over a text's first `max_tokens` tokens.
    """

    name: str = DEFAULT
    weights: str = "onnx/model.onnx"
    max_tokens: int = field(default=256, validator=validators.ge(8))

    def depends_on(self) -> Path | None:
        """Also checks a name that the user gave. The default loads at its first use, which many runs never make."""
        if self.name == DEFAULT:
            return None
        _load(self.name, self.weights, self.max_tokens)
        return _find(self.name, self.weights)

    async def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return await asyncio.to_thread(lambda: [self._vector(text) for text in texts])

    def _vector(self, text: str) -> list[float]:
        """One text at a time, so that no vector depends on its neighbours, and no time goes on padding."""
        import numpy as np

        tokenizer, session = _load(self.name, self.weights, self.max_tokens)
        tokens = tokenizer.encode(text[: 20 * self.max_tokens])
        given = {"input_ids": tokens.ids, "attention_mask": tokens.attention_mask, "token_type_ids": tokens.type_ids}
        inputs = {each.name: np.array([given[each.name]], np.int64) for each in session.get_inputs()}
        return list(session.run(None, inputs)[0][0].mean(axis=0).tolist())


@cache
def _load(name: str, weights: str, max_tokens: int) -> tuple[Any, Any]:
    import onnxruntime
    from tokenizers import Tokenizer

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = min(os.cpu_count() or 1, MOST_THREADS)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    try:
        tokenizer = Tokenizer.from_file(str(_find(name, "tokenizer.json")))
        session = onnxruntime.InferenceSession(_find(name, weights), options, ["CPUExecutionProvider"])
    except Exception as error:  # These libraries' errors have no common class.
        raise ConfigError(
            f"The embedder {name!r} cannot be loaded. Check the network, and that it is a folder, or a name on the "
            f"Hugging Face hub, that has {weights} and tokenizer.json.\n{str(error).splitlines()[0]}"
        ) from None
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer, session


def _find(name: str, file: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(name, file) if Path(name).is_dir() else Path(hf_hub_download(name, file))
