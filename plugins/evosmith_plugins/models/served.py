"""What every model behind a server does the same way: its options, its retries, and what it makes of a refusal."""

import asyncio
import logging
import re
import sys
from abc import ABC, abstractmethod
from typing import Any, Literal

from attrs import define, field, frozen, validators

from evosmith import Config, ConfigError, Dataset, Message, Reply, Request, Usage
from evosmith_kit.documents import data_url
from evosmith_plugins.models.providers import (
    BACKOFF,
    RETRIES,
    Retrier,
    Transient,
    bounded_session,
    classify,
    without_key,
)

log = logging.getLogger("evosmith")

UNKNOWN_CONTEXT = 16_384
_OPTIONAL = ("temperature", "seed", "response_format", "max_tokens")
_FINISH: dict[str, Literal["stop", "length", "refused"]] = {"length": "length", "content_filter": "refused"}


@frozen
class Price:
    """Dollars for a million tokens. `cached` is for input that the provider had in its prompt cache."""

    input: float = field(validator=validators.ge(0))
    output: float = field(validator=validators.ge(0))
    cached: float | None = field(default=None, validator=validators.optional(validators.ge(0)))

    def of(self, sent: int, received: int, cached: int = 0) -> float:
        saved = 0 if self.cached is None else cached * (self.input - self.cached)
        return (sent * self.input - saved + received * self.output) / 1e6


@define
class Unanswered(Exception):
    """`status` is None if no reply came. `finish` is set where the prompt is at fault, not the provider."""

    message: str
    status: int | None = None
    retry_after: str | None = None
    finish: Literal["overflow", "refused"] | None = None


@define
class Served(ABC):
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
    _known: dict[str, Any] = field(factory=dict, init=False, repr=False)  # In the form of LiteLLM's list of models.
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
        if config.budget.usd and self.usd(0, 0) is None:
            raise ConfigError(
                f"budget.usd: the price of {self.name} is unknown. Give it in dollars for a million tokens, "
                "as in model.price = { input = 0.5, output = 2.0 }, or set budget.tokens instead."
            )

    def usd(self, input_tokens: int, output_tokens: int) -> float | None:
        if self.price:
            return self.price.of(input_tokens, output_tokens)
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

    async def complete(self, request: Request) -> Reply:
        self._connect()
        if self._retrier is None:
            self._retrier, self._session = Retrier(self.retries, self.backoff), bounded_session()
        return await self._retrier(self._send, request)

    @abstractmethod
    def _connect(self) -> None:
        """Fills in `_connection`, with its `api_key`, and what is `_known`, unless that has been done."""

    @abstractmethod
    async def _post(self, arguments: dict[str, Any]) -> tuple[Any, float | None]:
        """The response as OpenAI's JSON, and its cost if that is known. Raises `Unanswered`."""

    async def _send(self, request: Request) -> Reply:
        arguments = self._arguments(request)
        arguments["messages"] = [{"role": m.role, "content": await _content(m)} for m in request.messages]
        try:
            async with asyncio.timeout(self.timeout):  # A client's own starts again with every byte.
                return self._reply(*await self._post(arguments))
        except TimeoutError:
            raise Transient(
                f"{self.name} sent no whole reply within {self.timeout:g} seconds (model.timeout)"
            ) from None
        except Unanswered as refusal:
            if self._adapts(arguments, refusal):
                return await self._send(request)
            if refusal.finish:
                return Reply("", refusal.finish)
            message = without_key(self._connection, refusal.message)[:1000]
            raise classify(self.name, refusal.status, message, refusal.retry_after) from None

    def _adapts(self, arguments: dict[str, Any], refusal: Unanswered) -> bool:
        """Whether later requests will differ in a way that meets the refusal."""
        if refusal.finish:
            # The room that is asked for the reply counts too, and no trimming would make up for too much of it.
            stated = re.search(r"maximum context length is (\d+)", refusal.message)
            if stated and arguments.get("max_tokens", 0) > int(stated[1]) // 2 and "max_tokens" not in self.params:
                self._longest_reply = int(stated[1]) // 4
                return True
        elif refusal.status in (400, 422):
            for name in (
                name for name in _OPTIONAL if name in arguments and re.search(rf"\b{name}\b", refusal.message)
            ):
                if name not in self._refused:
                    log.warning("%s refuses the parameter %s, so it is left out from now on.", self.name, name)
                    self._refused.add(name)
                return True
        return False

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
        return {name: value for name, value in (optional | self.params).items() if name not in self._refused}

    def _reply(self, response: Any, usd: float | None) -> Reply:
        try:
            choice, usage = response["choices"][0], response.get("usage") or {}
            said = (choice["message"].get("provider_specific_fields") or {}) | choice["message"]
            parts = said.get("content"), said.get("reasoning_content") or said.get("reasoning")
            text, thinking = (without_key(self._connection, part or "") for part in parts)
            sent, received = (int(usage.get(f"{side}_tokens") or 0) for side in ("prompt", "completion"))
            cached = int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
            finish = _FINISH.get(choice.get("finish_reason"), "stop")
        except (LookupError, TypeError, AttributeError, ValueError):
            raise Unanswered(f"it sent a reply with no choices, or a broken one: {response!r:.300}") from None
        usd = self.price.of(sent, received, cached) if self.price else usd
        return Reply(text.lstrip("\n"), finish, Usage(1, sent, received, usd), thinking)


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
