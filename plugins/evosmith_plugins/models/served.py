"""What every model behind a server does the same way: its options, its retries, and what it makes of a failure."""

import asyncio
import logging
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, Literal

from attrs import define, evolve, field, validators

from evosmith import Config, ConfigError, Dataset, Message, Reply, Request, Stopped, Usage, charge_failed_request
from evosmith_kit.dialogue.fitting import size
from evosmith_kit.documents import data_url
from evosmith_plugins.models.providers import (
    BACKOFF,
    RETRIES,
    Failure,
    Fault,
    Retrier,
    error_for,
    fault_of,
    retirement_warning,
    without_key,
)
from evosmith_plugins.models.providers.billing import SHORT_REPLY, Billing, Price
from evosmith_plugins.models.providers.completion import Completion
from evosmith_plugins.models.providers.ollama import Ollama
from evosmith_plugins.models.providers.parameters import Parameters, ReplyLimit
from evosmith_plugins.models.providers.tool_calls import tool_fields
from evosmith_plugins.models.providers.transport import bounded_session

log = logging.getLogger("evosmith")

UNKNOWN_CONTEXT = 16_384
LONGEST_DEFAULT_REPLY = 32_000
LONGEST_STREAM = 10  # Times the timeout.
MOST_REJECTIONS = 16  # In a row, for no known reason. Then it is not the prompts that are at fault.
PROBE = "What is 1 + 1?"


@define
class Session:
    """What a model holds from its first call until it is closed: its connections, and what it has learned."""

    http: Any
    retrier: Retrier
    parameters: Parameters
    billing: Billing
    rejections: int = 0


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
    stream: bool | None = field(default=None, kw_only=True)
    prompts: Literal["full", "short"] = field(default="full", kw_only=True)
    _calls_tools: bool | None = field(default=None, kw_only=True)
    _connection: dict[str, Any] = field(factory=dict, init=False, repr=False)
    _known: dict[str, Any] = field(factory=dict, init=False, repr=False)  # In the form of LiteLLM's list of models.
    _reports_cost: bool = field(default=False, init=False, repr=False)
    _ollama: Ollama | None = field(default=None, init=False, repr=False)
    _session: Session | None = field(default=None, init=False, repr=False)

    @params.validator
    def _holds_no_key(self, _: object, params: dict[str, Any]) -> None:
        if "api_key" in params:
            raise ValueError("params are stored with the run, so they cannot hold api_key. Use api_key_env.")

    @property
    def context_tokens(self) -> int:
        if self._ollama:
            return self._ollama.context_tokens
        return self._context_tokens or self._known.get("max_input_tokens") or UNKNOWN_CONTEXT

    @property
    def sees_images(self) -> bool:
        return bool(self._known.get("supports_vision")) if self._sees_images is None else self._sees_images

    @property
    def calls_tools(self) -> bool:
        if self._calls_tools is not None:
            return self._calls_tools
        with suppress(ConfigError):  # `check` reports it, but a planner's `check` may come first.
            self._connect()
        return self._known.get("supports_function_calling") is not False

    def check(self, config: Config, dataset: Dataset) -> None:
        self._connect()
        if config.budget.usd and self.usd(0, 0) is None and not self._reports_cost:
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
        self._ollama = self._find_ollama()
        remarks = [f"Model: {self.name}."]
        if self._ollama:
            remarks.append(self._ollama.remark)
        elif not self._context_tokens and not self._known.get("max_input_tokens"):
            remarks.append(f"Its context is taken to be {UNKNOWN_CONTEXT:,} tokens (model.context_tokens).")
        if warning := retirement_warning(self.name, self._known):
            remarks.append(warning)
        return " ".join(remarks)

    async def close(self) -> None:
        if self._session:
            await self._session.http.close()
        self._session = None

    async def complete(self, request: Request) -> Reply:
        if self._ollama and size(request.messages, request.tools) > self._ollama.served:
            return Reply("", "overflow")
        reply = await self._live.retrier(self._answer, request)
        if self._ollama and reply.usage.input_tokens >= self._ollama.served:  # It has cut the prompt to fit.
            return Reply("", "overflow", reply.usage)
        return reply

    @abstractmethod
    def _connect(self) -> None:
        """Fills in `_connection`, with its `api_key`, and what is `_known`, unless that has been done."""

    @abstractmethod
    def _find_ollama(self) -> Ollama | None:
        """The Ollama that serves this model, if one does."""

    @abstractmethod
    async def _post(self, arguments: dict[str, Any], completion: Completion) -> None:
        """Sends one request, and adds to `completion` what arrives. It may raise `Failure`."""

    @property
    def _live(self) -> Session:
        self._session = self._session or self._open()
        return self._session

    def _open(self) -> Session:
        self._connect()
        longest = self._known.get("max_output_tokens") or SHORT_REPLY
        limit = ReplyLimit(self.max_tokens or min(longest, LONGEST_DEFAULT_REPLY, self.context_tokens // 4))
        return Session(
            bounded_session(),
            Retrier(self.retries, self.backoff),
            Parameters(self.name, self.params, limit, self.stream),
            Billing(self.price, self.usd, self._reports_cost),
        )

    async def _answer(self, request: Request) -> Reply:
        """One try. A request is sent again at once only where the last one has shown how to ask better."""
        while True:
            parameters, limit = self._live.parameters.of(request), self._live.parameters.reply_tokens(request)
            try:
                reply = await self._send(request, parameters)
            except Failure as failure:
                self._live.parameters.adapt(failure, parameters)
                is_about_the_request = fault_of(failure) in (Fault.TOO_LONG, Fault.UNKNOWN)
                if not is_about_the_request or self._live.parameters.of(request) == parameters:
                    return await self._unanswered(request, failure)
                continue
            self._live.rejections = 0
            self._live.parameters.limit.observe(limit if reply.finish == "length" else reply.usage.output_tokens)
            if reply.finish != "length" or self._live.parameters.reply_tokens(request) <= limit:
                return reply
            await charge_failed_request(
                evolve(reply, text=f"cut at {limit:,} tokens, to fit a rate limit", thinking="")
            )

    async def _send(self, request: Request, parameters: dict[str, Any]) -> Reply:
        """One HTTP request. Raises `Failure`, having charged the run for it if it may be billed."""
        messages = [{"role": m.role, "content": await _content(m), **tool_fields(m)} for m in request.messages]
        completion, timed_out = Completion(), False
        try:
            await self._post_in_time(parameters | {"messages": messages}, completion)
            completion.require_whole()
        except TimeoutError:
            timed_out = True
            failure = Failure(f"no whole reply came within {self.timeout:g} seconds (model.timeout)", is_billed=True)
        except Failure as raised:
            failure = raised
        else:
            return self._reply(request, completion)
        failure.message = without_key(self._connection, failure.message)
        if failure.is_billed:
            limit = self._live.parameters.reply_tokens(request)
            usage, is_estimate = self._live.billing.of_failure(request, completion, limit, timed_out)
            await charge_failed_request(Reply(failure.message[:300], usage=usage, estimated=is_estimate))
        raise failure

    def _reply(self, request: Request, completion: Completion) -> Reply:
        usage, is_estimate = self._live.billing.of_reply(request, completion)
        text, thinking = (without_key(self._connection, "".join(p)) for p in (completion.text, completion.thinking))
        reply = Reply(text.lstrip("\n"), completion.finish, usage, thinking, is_estimate)
        if not request.tools:
            return reply
        echo = completion.echo.fields()
        if reply.with_thinking_apart() != reply:  # Thinking that came inline goes back inline.
            echo["content"] = text
        calls = completion.calls.whole(request)
        calls = [evolve(call, arguments=without_key(self._connection, call.arguments)) for call in calls]
        return evolve(reply, tool_calls=tuple(calls), echo=echo)

    async def _post_in_time(self, arguments: dict[str, Any], completion: Completion) -> None:
        """The time starts again whenever the model says more. A client's own would with every byte."""
        now = asyncio.get_running_loop().time
        latest = now() + LONGEST_STREAM * self.timeout
        async with asyncio.timeout(self.timeout) as deadline:

            def extend() -> None:
                if not deadline.expired():
                    deadline.reschedule(min(now() + self.timeout, latest))

            if arguments.get("stream"):
                completion.on_progress = extend
            await self._post(arguments, completion)

    async def _unanswered(self, request: Request, failure: Failure) -> Reply:
        """The reply to a prompt that is itself at fault. For any other failure, raises the error that it means."""
        fault = fault_of(failure)
        if fault is Fault.TOO_LONG:
            return Reply("", "overflow")
        if request.tools and "tool_use_failed" in failure.codes:  # Groq keeps back a call that it cannot parse.
            return Reply("", usage=Usage())
        if fault is Fault.UNKNOWN:
            await self._require_other_prompts_to_work(request, failure)
            self._live.rejections += 1
        elif fault is not Fault.REFUSED:
            raise error_for(self.name, failure)
        log.warning("%s refused a prompt: %.300s", self.name, failure.message)
        return Reply("", "refused")

    async def _require_other_prompts_to_work(self, request: Request, rejection: Failure) -> None:
        """Sends a short prompt with the same parameters, so that a fault of the account is never scored as 0."""
        if self._live.rejections >= MOST_REJECTIONS:
            raise Stopped(f"{self._live.rejections} prompts in a row were rejected. {error_for(self.name, rejection)}")
        system = [Message("system", "Be brief.") for message in request.messages[:1] if message.role == "system"]
        probe = evolve(request, messages=(*system, Message("user", PROBE)))
        try:
            reply = await self._send(probe, self._live.parameters.of(probe))
        except Failure as failure:
            error, fault = error_for(self.name, failure), fault_of(failure)
            if self._live.retrier.has_answered and fault is Fault.UNKNOWN:
                raise Stopped(f"{error}\nIt answered earlier. Resume the run once that is mended.") from None
            if self._live.retrier.has_answered and fault is Fault.FOR_NOW:
                return  # Unlike the prompt, this one was not rejected.
            raise error from None
        await charge_failed_request(evolve(reply, text="a check that other prompts are answered", thinking=""))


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
