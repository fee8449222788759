"""Any provider's model, through LiteLLM."""

from contextlib import suppress
from typing import Any

from attrs import define

from evosmith_plugins.models.providers import connection, import_litellm, retry_after
from evosmith_plugins.models.served import Served, Unanswered


@define
class LiteLLM(Served):
    """A model by its LiteLLM name, such as `anthropic/claude-sonnet-5-5`.

    The key comes from the provider's usual variable, or from the one that `api_key_env` names.
    `context_tokens`, `max_tokens`, `price` and `sees_images` default to what LiteLLM knows of the model.
    `params` are sent with every request, and stored with the run. `timeout` is in seconds for a whole call,
    and `backoff` is the pause before the first of the `retries`. `cache_prompts` is for Claude, which
    caches only what is marked.
    """

    cache_prompts: bool = True

    async def close(self) -> None:
        await super().close()
        if self._connection:
            litellm = import_litellm()
            await litellm.close_litellm_async_clients()
            litellm.in_memory_llm_clients_cache.flush_cache()  # They belong to an event loop that is ending.

    def _connect(self) -> None:
        if not self._connection:
            self._connection = connection(self.name, self.api_base, self.api_key_env)
            prices = import_litellm().model_cost
            self._known = prices.get(self.name) or prices.get(self.name.partition("/")[2]) or {}
            if self.api_base and self.name.startswith("openai/") and not self._known:
                # Or LiteLLM searches for its price after every call, which is a fifth of its work.
                unpriced = {"litellm_provider": "openai", "input_cost_per_token": 0, "output_cost_per_token": 0}
                import_litellm().register_model({self.name: unpriced | {"mode": "chat"}})

    async def _post(self, arguments: dict[str, Any]) -> tuple[Any, float | None]:
        litellm, usd = import_litellm(), None
        if self.cache_prompts and "claude" in self.name and self._known.get("supports_prompt_caching"):
            _mark_for_cache(arguments["messages"])
        fixed = {"timeout": self.timeout, "max_retries": 0, "drop_params": True, "shared_session": self._session}
        try:
            response = await litellm.acompletion(**arguments | self._connection | fixed)
        except litellm.ContextWindowExceededError as error:
            raise Unanswered(str(error), finish="overflow") from None
        except litellm.ContentPolicyViolationError as error:
            raise Unanswered(str(error), finish="refused") from None
        except Exception as error:
            raise Unanswered(str(error), getattr(error, "status_code", None), retry_after(error)) from None
        if not self.price and self._known.get("output_cost_per_token"):
            with suppress(Exception):  # LiteLLM raises a bare Exception for a model that it cannot price.
                usd = litellm.completion_cost(response, model=self.name, base_model=self.name)
        return response.model_dump(warnings=False), usd


def _mark_for_cache(messages: list[dict[str, Any]]) -> None:
    """The instructions recur in every attempt, and all but the last message in a family's, or at the next step."""
    for message in messages[:-1][:1] + messages[:-1][-1:]:
        if isinstance(text := message["content"], str) and text:
            message["content"] = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
