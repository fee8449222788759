"""The embedded model: transformers in this process, with no key and no server."""

import asyncio
import os
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

from attrs import define, field, validators

from evosmith import ConfigError, Mistake, Reply, Request
from evosmith_plugins.extras import require_extra
from evosmith_plugins.models.local.weights import identify_weights

if TYPE_CHECKING:
    from evosmith_plugins.models.local.batcher import Batcher


@define
class Local:
    """A chat model from the Hugging Face hub or a folder.

    `device` is a torch device, by default a GPU if there is one. `precision` is by default bfloat16
    where the device has it, and else int8 on x86. `cache_mb` bounds the keys and values of the
    requests under way, and again those that are kept for their prefixes.
    """

    name: str = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    max_tokens: int = field(default=512, validator=validators.ge(1))
    device: str = "auto"
    precision: Literal["auto", "bfloat16", "float32", "int8"] = "auto"
    cache_mb: int = field(default=2048, validator=validators.ge(1))
    prompts: Literal["full", "short"] = field(default="short", kw_only=True)
    context_tokens: int = field(default=0, init=False)
    _tokenizer: Any = field(default=None, init=False, repr=False)
    _arithmetic: str = field(default="", init=False, repr=False)
    _batcher: "Batcher | None" = field(default=None, init=False, repr=False)

    @staticmethod
    def require() -> None:
        require_extra("local", ("torch", "transformers", "llguidance"), "The embedded model", "Or pass --model NAME.")

    def usd(self, input_tokens: int, output_tokens: int) -> float:
        return 0.0

    def start(self) -> str:
        """Checks the name. The weights load at the first request, which a finished run never makes."""
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # Torch then asks Linux for huge pages, which are faster.
        import transformers

        from evosmith_plugins.models.local.batcher import Batcher
        from evosmith_plugins.models.local.linear import precisions
        from evosmith_plugins.models.local.network import PLAIN_ATTENTION, choose_device, load_network

        transformers.logging.set_verbosity_error()
        try:
            config = transformers.AutoConfig.from_pretrained(self.name).get_text_config()
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(self.name)
        except (OSError, ValueError) as error:
            raise ConfigError(
                f"model.name: {self.name!r} is neither a model's folder nor one that the Hugging Face hub serves. "
                f"Check the name and the network.\n{str(error).splitlines()[0]}"
            ) from None
        if not self._tokenizer.chat_template:
            raise ConfigError(f"model.name: {self.name} has no chat template. Use an instruction-tuned model.")
        device = choose_device(self.device)
        self.context_tokens = getattr(config, "max_position_embeddings", 8192)
        possible = precisions(device, config.model_type in PLAIN_ATTENTION)
        precision = possible[0] if self.precision == "auto" else self.precision
        if precision not in possible:
            raise ConfigError(f'model.precision: {self.name} cannot run in {precision} on this {device}. Use "auto".')
        self._arithmetic = f"{precision} on {device.type}"
        load = partial(load_network, self.name, device, precision)
        self._batcher = Batcher(load, self._tokenizer, self.cache_mb * 2**20)
        return f"Model: {self.name}, on {device} in {precision}."

    def depends_on(self) -> dict[str, object]:
        """The weights that `name` stands for, and the precision and device that `auto` chose."""
        return {"weights": identify_weights(self.name), "arithmetic": self._arithmetic}

    def close(self) -> None:
        if self._batcher:
            self._batcher.close()
            self._batcher = None

    async def complete(self, request: Request) -> Reply:
        if self._batcher is None:
            self.start()
        assert self._batcher
        prompt = self._encode([{"role": m.role, "content": m.content} for m in request.messages])
        limit = min(request.max_tokens or self.max_tokens, self.context_tokens - len(prompt))
        if limit < 1:
            return Reply("", "overflow")
        return await asyncio.wrap_future(self._batcher.submit(prompt, limit, request))

    def _encode(self, messages: list[dict[str, str]]) -> list[int]:
        from jinja2 import TemplateError

        try:
            text = self._tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
            )
        except TemplateError as error:
            if messages[0]["role"] != "system" or len(messages) == 1:
                raise Mistake(f"the chat template of {self.name} refuses this conversation: {error}") from None
            system, first, *rest = messages
            # Some templates have no system role.
            return self._encode([first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest])
        return list(self._tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False))
