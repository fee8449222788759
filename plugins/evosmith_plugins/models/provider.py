"""Any provider's model, through LiteLLM."""

import asyncio
import logging
import re
import sys
from contextlib import suppress
from typing import Any, Literal

from attrs import define, field, frozen, validators

from evosmith import Config, ConfigError, Dataset, Message, Reply, Request, Usage
from evosmith_plugins.documents import data_url
from evosmith_plugins.providers import (
    BACKOFF,
    RETRIES,
    Retrier,
    Transient,
    bounded_session,
    connection,
    import_litellm,
    refusal,
    without_key,
)

log = logging.getLogger("evosmith")

UNKNOWN_CONTEXT = 16_384
_OPTIONAL = ("temperature", "seed", "response_format", "max_tokens")
_FINISH: dict[str, Literal["stop", "length", "refused"]] = {"length": "length", "content_filter": "refused"}


@frozen
class Price:
    """Dollars for a million tokens."""

    input: float = field(validator=validators.ge(0))
    output: float = field(validator=validators.ge(0))


@define
class LiteLLM:
    """A model by its LiteLLM name, such as `anthropic/claude-sonnet-4-5`.

    The key comes from the provider's usual variable, or from the one that `api_key_env` names.
    `context_tokens`, `max_tokens`, `price` and `sees_images` default to what LiteLLM knows of the model.
    `params` are sent with every request, and stored with the run. `timeout` is in seconds for a whole call,
    and `backoff` is the pause before the first of the `retries`.
    """

    name: str
    api_base: str | None = None
    api_key_env: str | None = None
    _context_tokens: int | None = field(default=None, validator=validators.optional(validators.ge(256)))
    max_tokens: int | None = field(default=None, validator=validators.optional(validators.ge(1)))
    price: Price | None = None
    _sees_images: bool | None = None
    timeout: float = field(default=600.0, validator=validators.gt(0))
    retries: int = field(default=RETRIES, validator=validators.ge(0))
    backoff: float = field(default=BACKOFF, validator=validators.gt(0))
    params: dict[str, Any] = field(factory=dict)
    _connection: dict[str, Any] = field(factory=dict, init=False, repr=False)
    _known: dict[str, Any] = field(factory=dict, init=False, repr=False)
    _refused: set[str] = field(factory=set, init=False, repr=False)
    _longest_reply: int = field(default=sys.maxsize, init=False, repr=False)
    _retrier: Retrier | None = field(default=None, init=False, repr=False)
    _session: Any = field(default=None, init=False, repr=False)

    @params.validator
    def _holds_no_key(self, _: object, params: dict[str, Any]) -> None:
        if "api_key" in params:
            raise ValueError("params are stored with the run, so they cannot hold api_key. Use api_key_env.")

    @property
    def context_tokens(self) -> int:
        return self._context_tokens or self._known.get("max_input_tokens") or UNKNOWN_CONTEXT

    @property
    def sees_images(self) -> bool:
        return bool(self._known.get("supports_vision")) if self._sees_images is None else self._sees_images

    def check(self, config: Config, dataset: Dataset) -> None:
        self._connect()
        if config.budget.usd and not (self.price or self._known.get("output_cost_per_token")):
            raise ConfigError(
                f"budget.usd: the price of {self.name} is unknown. Give it in dollars for a million tokens, "
                "as in model.price = { input = 0.5, output = 2.0 }, or set budget.tokens instead."
            )

    def usd(self, input_tokens: int, output_tokens: int) -> float | None:
        if self.price:
            return (input_tokens * self.price.input + output_tokens * self.price.output) / 1e6
        if each := self._known.get("output_cost_per_token"):
            return float(input_tokens * self._known.get("input_cost_per_token", 0) + output_tokens * each)
        return None

    def start(self) -> str:
        self._connect()
        if self._context_tokens or self._known.get("max_input_tokens"):
            return f"Model: {self.name}."
        return f"Model: {self.name}. Its context is taken to be {UNKNOWN_CONTEXT:,} tokens (model.context_tokens)."

    async def close(self) -> None:
        if self._session:
            await self._session.close()
        self._session = self._retrier = None
        if self._connection:
            litellm = import_litellm()
            await litellm.close_litellm_async_clients()
            litellm.in_memory_llm_clients_cache.flush_cache()  # They belong to an event loop that is ending.

    async def complete(self, request: Request) -> Reply:
        self._connect()
        if self._retrier is None:
            self._retrier, self._session = Retrier(self.retries, self.backoff), bounded_session()
        return await self._retrier(self._send, request)

    def _connect(self) -> None:
        if not self._connection:
            self._connection = connection(self.name, self.api_base, self.api_key_env)
            prices = import_litellm().model_cost
            self._known = prices.get(self.name) or prices.get(self.name.partition("/")[2]) or {}

    async def _send(self, request: Request) -> Reply:
        litellm, arguments = import_litellm(), self._arguments(request)
        arguments["messages"] = [{"role": m.role, "content": await _content(m)} for m in request.messages]
        try:
            async with asyncio.timeout(self.timeout):  # LiteLLM's own starts again with every byte.
                response = await litellm.acompletion(**arguments, shared_session=self._session)
        except TimeoutError:
            raise Transient(
                f"{self.name} sent no whole reply within {self.timeout:g} seconds (model.timeout)"
            ) from None
        except litellm.ContextWindowExceededError as error:
            # The room that is asked for the reply counts too, and no trimming would make up for too much of it.
            stated = re.search(r"maximum context length is (\d+)", str(error))
            if stated and arguments.get("max_tokens", 0) > int(stated[1]) // 2 and "max_tokens" not in self.params:
                self._longest_reply = int(stated[1]) // 4
                return await self._send(request)
            return Reply("", "overflow")
        except litellm.ContentPolicyViolationError:
            return Reply("", "refused")
        except Exception as error:
            named = [name for name in _OPTIONAL if name in arguments and re.search(rf"\b{name}\b", str(error))]
            if getattr(error, "status_code", None) in (400, 422) and named:
                if named[0] not in self._refused:
                    log.warning("%s refuses the parameter %s, so it is left out from now on.", self.name, named[0])
                    self._refused.add(named[0])
                return await self._send(request)
            raise refusal(self._connection, error) from None
        if not response.choices:
            raise Transient(f"{self.name} sent a reply with no choices")
        choice = response.choices[0]
        extra = getattr(choice.message, "provider_specific_fields", None) or {}
        thinking = getattr(choice.message, "reasoning_content", None) or extra.get("reasoning") or ""
        finish = _FINISH.get(choice.finish_reason, "stop")
        text, thinking = (without_key(self._connection, said) for said in (choice.message.content or "", thinking))
        return Reply(text.lstrip("\n"), finish, self._usage(response), thinking)

    def _arguments(self, request: Request) -> dict[str, Any]:
        longest = min(self._known.get("max_output_tokens") or 4096, 32_000, self.context_tokens // 4)
        optional: dict[str, Any] = {
            "temperature": request.temperature,
            "seed": request.seed,
            "max_tokens": min(request.max_tokens or self.max_tokens or longest, self._longest_reply),
        }
        if request.schema:
            schema = {"name": "reply", "schema": request.schema, "strict": True}
            optional["response_format"] = {"type": "json_schema", "json_schema": schema}
        return {
            **{name: value for name, value in (optional | self.params).items() if name not in self._refused},
            **self._connection,
            "timeout": self.timeout,
            "max_retries": 0,
            "drop_params": True,
        }

    def _usage(self, response: Any) -> Usage:
        sent, received = response.usage.prompt_tokens, response.usage.completion_tokens
        usd = None
        if self.price:
            usd = self.usd(sent, received)
        elif self._known.get("output_cost_per_token"):
            with suppress(Exception):  # LiteLLM raises a bare Exception for a model that it cannot price.
                usd = import_litellm().completion_cost(response, model=self.name)
        return Usage(1, sent, received, usd)


async def _content(message: Message) -> str | list[dict[str, Any]]:
    """OpenAI's form, which LiteLLM translates for the others. Some servers take text only as a plain string."""
    if not message.images:
        return message.content
    parts: list[dict[str, Any]] = [{"type": "text", "text": message.content}]
    for number, image in enumerate(message.images, 1):
        if url := await asyncio.to_thread(data_url, image):
            parts.append({"type": "image_url", "image_url": {"url": url}})
        else:
            parts.append({"type": "text", "text": f"Image {number} is damaged or too large, and cannot be shown."})
    return parts
