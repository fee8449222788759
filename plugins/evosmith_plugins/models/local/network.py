"""Runs a transformers model over many sequences at once, with no padding.

Every layer but attention treats tokens one by one, so the new tokens of all sequences are laid end
to end and pass through the weights together. Attention is replaced by a function that cuts them
apart again, and gives each sequence its own keys and values.
"""

from collections.abc import Sequence
from ctypes import CDLL
from typing import Any

import torch
import transformers
from attrs import define, frozen
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from evosmith import ConfigError
from evosmith_plugins.models.local.avx2 import attend, compiled_kernel
from evosmith_plugins.models.local.linear import Precision, has_onednn, speed_up

# Model types whose layers are plain causal attention, perhaps in a sliding window.
PLAIN_ATTENTION = {"llama", "mistral", "qwen2", "qwen3", "smollm3", "phi3", "granite", "olmo2", "gemma3_text"}
_ATTENTION = "evosmith_packed"
_FEW_TOKENS = 10  # Up to so many new tokens, attention waits for memory and not for arithmetic.
_GROWTH = 128  # Tokens. A cache grows in steps, as each step copies it.


@define
class Cache:
    """A sequence's keys and values, in a tensor of shape (layers, 2, heads, capacity, width).

    One large block goes back to the system when it is freed. A small one for each layer would leave holes in the heap.
    """

    length: int = 0
    states: Tensor | None = None
    native: Any = None

    @property
    def bytes(self) -> int:
        return 0 if self.states is None else self.states.nbytes

    def prefix(self, length: int) -> "Cache":
        assert self.states is not None
        return Cache(length, self.states[..., :length, :].clone())

    def extended(self, index: int, layers: int, key: Tensor, value: Tensor) -> Tensor:
        """Layer `index`, with the new keys and values after the old. `length` moves once all layers have run."""
        heads, new, width = key.shape
        end = self.length + new
        if self.states is None or self.states.shape[3] < end:
            grown = key.new_empty(layers, 2, heads, end + _GROWTH, width)
            if self.states is not None:
                grown[..., : self.length, :] = self.states[..., : self.length, :]
            self.states = grown
        layer = self.states[index]
        layer[0, :, self.length : end] = key
        layer[1, :, self.length : end] = value
        return layer


@frozen
class Feed:
    """New tokens for one sequence. Logits are wanted after each of the last `wanted`."""

    cache: Cache
    tokens: Sequence[int]
    wanted: int


class Network:
    """A model that takes the new tokens of several sequences in one step.

    `packed` is false for architectures whose state is more than keys and values. Those run one
    sequence at a time through their own cache, which cannot be shared or rewound. With a `kernel`, attention
    goes through that where it is faster.
    """

    def __init__(self, model: Any, kernel: CDLL | None = None) -> None:
        self._model, self._kernel = model, kernel
        config = model.config.get_text_config()
        self.vocabulary: int = config.vocab_size
        stops = model.generation_config.eos_token_id
        self.stops: set[int] = set(stops if isinstance(stops, list) else [stops]) - {None}
        heads = getattr(config, "num_attention_heads", 1)
        width = getattr(config, "head_dim", None) or config.hidden_size // heads
        width *= getattr(config, "num_key_value_heads", None) or heads
        self._numbers_per_token: int = 2 * config.num_hidden_layers * width
        self.packed = config.model_type in PLAIN_ATTENTION
        if self.packed:
            transformers.AttentionInterface.register(_ATTENTION, _attend)
            model.set_attn_implementation(_ATTENTION)

    @property
    def bytes_per_token(self) -> int:
        dtype: torch.dtype = torch.float16 if self._kernel else self._model.dtype
        return self._numbers_per_token * dtype.itemsize

    @torch.inference_mode()
    def step(self, feeds: Sequence[Feed]) -> Sequence[Tensor]:
        """The logits that each feed wants."""
        logits = self._packed(feeds) if self.packed else [self._alone(feed) for feed in feeds]
        for feed in feeds:
            feed.cache.length += len(feed.tokens)
        return logits

    def _packed(self, feeds: Sequence[Feed]) -> Sequence[Tensor]:
        tokens: list[int] = []
        positions: list[int] = []
        wanted: list[int] = []
        for feed in feeds:
            tokens += feed.tokens
            positions += range(feed.cache.length, feed.cache.length + len(feed.tokens))
            wanted += range(len(tokens) - feed.wanted, len(tokens))
        output = self._model(
            input_ids=self._tensor([tokens]),
            position_ids=self._tensor([positions]),
            logits_to_keep=self._tensor(wanted or [0]),
            use_cache=False,
            feeds=feeds,
            kernel=self._kernel,
        )
        return list(output.logits[0, : len(wanted)].float().cpu().split([feed.wanted for feed in feeds]))

    def _alone(self, feed: Feed) -> Tensor:
        output = self._model(input_ids=self._tensor([feed.tokens]), cache=feed.cache.native, use_cache=True)
        feed.cache.native = output.cache
        logits: Tensor = output.logits[0, len(feed.tokens) - feed.wanted :]
        return logits.float().cpu()

    def _tensor(self, values: Any) -> Tensor:
        return torch.tensor(values, device=self._model.device)


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: object, *, feeds: Sequence[Feed], **options: Any
) -> tuple[Tensor, None]:
    """Attention for transformers to call: each feed's tokens attend to their own sequence only."""
    outputs, start, window = [], 0, options.get("sliding_window")
    kernel, scale = options["kernel"], options.get("scaling") or query.shape[-1] ** -0.5
    if kernel:
        key, value = key.half(), value.half()
    for feed in feeds:
        new, old = len(feed.tokens), feed.cache.length
        own = slice(start, start + new)
        start += new
        layer = feed.cache.extended(module.layer_idx, module.config.num_hidden_layers, key[0, :, own], value[0, :, own])
        if kernel and new <= _FEW_TOKENS and not window and query.shape[-1] % 8 == 0:
            outputs.append(attend(kernel, query[0, :, own] * scale, layer, old)[None])
            continue
        keys, values = layer[:, :, : old + new]
        mask = None
        if new > 1 or window:
            mask = torch.ones(new, old + new, dtype=torch.bool, device=query.device).tril(old)
            if window:
                mask = mask.triu(old - window + 1)
        # On a CPU, the bfloat16 kernel for one row takes twice as long as converting to float32.
        dtype = torch.float32 if new == 1 and query.is_cpu else query.dtype
        q, k, v = (tensor.to(dtype) for tensor in (query[:, :, own], keys[None], values[None]))
        attended = scaled_dot_product_attention(q, k, v, mask, scale=scale, enable_gqa=True)
        outputs.append(attended.to(query.dtype))
    return torch.cat(outputs, dim=2).transpose(1, 2), None


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError) as error:
        raise ConfigError(f'model.device: {name!r} cannot be used here ({error}). Try "auto" or "cpu".') from None


def load_network(name: str, device: torch.device, precision: Precision) -> Network:
    dtype = torch.float32 if precision == "float32" else torch.bfloat16
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype).to(device).eval()
    except (OSError, ValueError) as error:
        raise ConfigError(f"model.name: the weights of {name} cannot be loaded: {error}") from None
    network = Network(model, compiled_kernel() if precision == "int8" else None)
    if device.type == "cpu" and network.packed and has_onednn():
        speed_up(model, precision)
    if precision == "int8":  # Only now, so that the whole model is never in float32.
        model.float()
    return network
