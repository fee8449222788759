"""LiteLLM, imported only when it is used and set up to stay off the network by itself."""

import gc
import logging
import os
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from evosmith import ConfigError, EvosmithError, redacted
from evosmith_plugins.models.providers.faults import classify


@cache
def import_litellm() -> Any:
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    import litellm

    litellm.suppress_debug_info = True
    litellm.disable_hf_tokenizer_download = True
    logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)
    gc.freeze()  # Its objects are never freed, and searching them for garbage would take a tenth of a busy run.
    return litellm


def connection(name: str, api_base: str | None, api_key_env: str | None) -> dict[str, Any]:
    """The arguments that reach a model. Raises `ConfigError` for an unknown provider or a missing key."""
    litellm = import_litellm()
    try:
        provider = litellm.get_llm_provider(name, api_base=api_base)[1]
    except litellm.BadRequestError:
        raise ConfigError(
            f"model: {name!r} names no provider. Write PROVIDER/MODEL, as in anthropic/claude-sonnet-5-5. "
            f'For a server of your own, write "openai/{name}" and set api_base. For the embedded model, write "local".'
        ) from None
    if api_base:
        require_url(api_base)
    key = given_key(name, api_key_env)
    own_server = api_base or any(os.environ.get(f"{provider.upper()}_{end}") for end in ("API_BASE", "BASE_URL"))
    missing = [v for v in litellm.validate_environment(name)["missing_keys"] if v.endswith("_API_KEY")]
    if missing and not key:
        if not own_server:
            raise ConfigError(f"model: {name} needs a key. Set {' or '.join(missing)} in the environment.")
        key = "none"  # Clients insist on a key, though a server of one's own rarely does.
    return {"model": name, "api_base": api_base, "api_key": key}


def require_url(api_base: str) -> None:
    with suppress(ValueError):
        if (url := urlsplit(api_base)).scheme in ("http", "https") and url.hostname and url.port != 0:
            return
    raise ConfigError(f"model.api_base: {api_base!r} is not a URL. Write one such as http://127.0.0.1:8000/v1.")


def given_key(name: str, api_key_env: str | None) -> str | None:
    key = os.environ.get(api_key_env or "")
    if api_key_env and not key:
        raise ConfigError(f"model.api_key_env: the variable that it names is not set. Export the key for {name} in it.")
    return key


def without_key(connection: dict[str, Any], text: str) -> str:
    """Some providers quote the key that they refuse."""
    key = connection["api_key"] or ""
    return redacted(text.replace(key, "[key]") if len(key) >= 8 else text)


def refusal(connection: dict[str, Any], error: Exception) -> EvosmithError:
    """What one of LiteLLM's exceptions means for the run."""
    message = without_key(connection, str(error))
    return classify(connection["model"], getattr(error, "status_code", None), message[:1000], retry_after(error))


def retry_after(error: Exception) -> str | None:
    return (getattr(error, "litellm_response_headers", None) or {}).get("retry-after")
