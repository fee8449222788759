"""Any provider's model, through LiteLLM."""

from contextlib import suppress
from itertools import pairwise
from typing import Any

from attrs import define, field

from evosmith_plugins.models.providers import (
    Failure,
    connection,
    failure_of,
    import_litellm,
    listed,
    ollama,
    openrouter,
    server_in_environment,
)
from evosmith_plugins.models.providers.completion import BROKEN, BodyReader, Completion
from evosmith_plugins.models.providers.transport import body_listener
from evosmith_plugins.models.served import UNKNOWN_CONTEXT, Served, Session

# For these, LiteLLM takes our session only inside a client of its own. The others take it directly, or not at all.
_TAKE_A_CLIENT = ("anthropic", "deepseek", "gemini", "groq", "mistral", "openrouter", "xai")


@define
class LiteLLM(Served):
    """A model by its LiteLLM name, such as `anthropic/claude-sonnet-5-5`.

    The key comes from the provider's usual variable, or from the one that `api_key_env` names.
    `context_tokens`, `max_tokens`, `price`, `sees_images` and `calls_tools` default to what LiteLLM knows of the model.
    `params` are sent with every request, and stored with the run. `timeout` is the seconds to wait for a reply,
    or for more of a streamed one. `stream` defaults to true for a reply that may have over 4,096 tokens.
    `backoff` is the pause before the first of the `retries`. `cache_prompts` is for Claude, which
    caches only what is marked.
    """

    cache_prompts: bool = True
    _transport: dict[str, Any] = field(factory=dict, init=False, repr=False)

    async def close(self) -> None:
        await super().close()
        if self._connection:
            litellm = import_litellm()
            await litellm.close_litellm_async_clients()
            litellm.in_memory_llm_clients_cache.flush_cache()  # They belong to an event loop that is ending.

    def _connect(self) -> None:
        if self._connection:
            return
        self._connection = connection(self.name, self.api_base, self.api_key_env)
        self._known = listed(self.name)
        provider, _, model = self.name.partition("/")
        if provider == "openrouter":
            self._reports_cost = True
            self._known = self._known or openrouter.listing(self._server() or openrouter.API_BASE, model)
        elif provider == "ollama":  # Unlike ollama_chat, this protocol has no tools.
            self._known = self._known | {"supports_function_calling": False}
        elif provider == "openai" and self.api_base and not self._known:
            # Or LiteLLM searches for its price after every call, which is a fifth of its work.
            unpriced = {"litellm_provider": "openai", "input_cost_per_token": 0, "output_cost_per_token": 0}
            import_litellm().register_model({self.name: unpriced | {"mode": "chat"}})

    def _open(self) -> Session:
        session = super()._open()
        self._transport = {"shared_session": session.http}
        if self.name.partition("/")[0] in _TAKE_A_CLIENT:
            from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

            verify = self.params.get("ssl_verify")
            self._transport["client"] = AsyncHTTPHandler(shared_session=session.http, ssl_verify=verify)
        return session

    def _server(self) -> str | None:
        """The address that the user has given, if any."""
        return self.api_base or server_in_environment(self.name.partition("/")[0].removesuffix("_chat"))

    def _find_ollama(self) -> ollama.Ollama | None:
        provider, _, model = self.name.partition("/")
        server = self._server()
        if provider in ("ollama", "ollama_chat"):
            wanted = self.params.get("num_ctx") or self._context_tokens or UNKNOWN_CONTEXT
            extra_body = {"truncate": False} | self.params.get("extra_body", {})
            self._connection |= {"num_ctx": wanted, "extra_body": extra_body}
            return ollama.behind_own_protocol(server or ollama.API_BASE, model, wanted)
        return ollama.behind_openai_protocol(server, model, self._context_tokens) if server else None

    async def _post(self, arguments: dict[str, Any], completion: Completion) -> None:
        if self.cache_prompts and "claude" in self.name and self._known.get("supports_prompt_caching"):
            mark = _mark_steps_for_cache if "tools" in arguments else _mark_for_cache
            mark(arguments["messages"])
        original = BodyReader(Completion(completion.on_progress))
        listening = body_listener.set(original.feed)
        try:
            await self._read(arguments, completion)
        except Exception as error:
            completion.failure = failure_of(error)
            completion.failure.is_billed |= bool(original.is_stream is not None or completion.text)
        finally:
            body_listener.reset(listening)
        original.completion.on_progress = lambda: None
        original.close()
        _restore(completion, original.completion)

    async def _read(self, arguments: dict[str, Any], completion: Completion) -> None:
        fixed = {"timeout": 2 * self.timeout, "max_retries": 0, "drop_params": True} | self._transport
        if "tools" in arguments:  # Or they are dropped in silence, for a model that LiteLLM knows too little about.
            fixed["allowed_openai_params"] = [*arguments.get("allowed_openai_params", ()), "tools"]
        response = await import_litellm().acompletion(**arguments | self._connection | fixed)
        if arguments.get("stream"):
            usage = await _read_stream(response, completion)
        else:
            completion.add(response.model_dump(warnings=False))
            usage = getattr(response, "usage", None)
        if usage and not self.price and self._known.get("output_cost_per_token"):
            litellm = import_litellm()
            with suppress(Exception):  # LiteLLM raises a bare Exception for a model that it cannot price.
                priced = litellm.ModelResponse(model=self.name, usage=usage)
                completion.listed_usd = litellm.completion_cost(priced, model=self.name, base_model=self.name)


async def _read_stream(stream: Any, completion: Completion) -> Any:
    """Gives LiteLLM's object for the usage, if the provider reported any."""
    usage = None
    try:
        async for chunk in stream:
            usage = getattr(chunk, "usage", None) or usage
            completion.add(chunk.model_dump(warnings=False))
            if completion.failure:
                break
    finally:
        await stream.aclose()
    if stream.received_finish_reason in BROKEN:
        completion.finish_reason = stream.received_finish_reason
    if not stream.chunks:  # LiteLLM would pass this off as an empty answer.
        headers = stream._hidden_params.get("additional_headers") or {}
        if "json" in headers.get("llm_provider-content-type", ""):
            completion.failure = Failure("it answered a request for a stream whole", 400, parameter="stream")
            completion.failure.is_billed = True
        else:
            completion.fail("its stream was empty")
    # LiteLLM makes up the counts where none came, and adds a cost from its own list.
    completion.usage.pop("cost", None)
    if not any(getattr(chunk, "usage", None) for chunk in stream.chunks):
        completion.usage, usage = {}, None
    return usage


def _restore(completion: Completion, original: Completion) -> None:
    """Puts back what LiteLLM drops from a reply in OpenAI's format: refusals, errors, finish reasons and the cost.

    It also renames the fields that hold thinking, which some providers then refuse to take back.
    """
    if original.finish_reason:
        if completion.failure or not completion.text:
            completion.text, completion.thinking = original.text, original.thinking
        completion.finish_reason, completion.failure = original.finish_reason, original.failure
        completion.is_refusal, completion.usage = original.is_refusal, original.usage
        completion.calls, completion.echo = original.calls, original.echo
    elif completion.failure and original.failure and (original.failure.status or original.failure.codes):
        completion.failure = original.failure


def _mark_for_cache(messages: list[dict[str, Any]]) -> None:
    """The instructions recur in every attempt, and all but the last message in a family's, or at the next step."""
    for message in messages[:-1][:1] + messages[:-1][-1:]:
        if isinstance(text := message["content"], str) and text:
            message["content"] = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]


def _mark_steps_for_cache(messages: list[dict[str, Any]]) -> None:
    """In a conversation with tools, the next request repeats all of this one.

    The end of the last request is marked too, as Claude looks back only 20 blocks for it, and parallel calls add more.
    """
    before_replies = [message for message, after in pairwise(messages) if after["role"] == "assistant"]
    for message in (messages[0], *before_replies[-1:], messages[-1]):
        message["cache_control"] = {"type": "ephemeral"}
