"""LiteLLM, imported only when it is used and set up to stay off the network by itself."""

import gc
import logging
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from evosmith import ConfigError, redacted
from evosmith_plugins.models.providers.failure import Failure, read_failure

# LiteLLM signs in with these too, though its check of the environment does not name them.
_OTHER_CREDENTIALS = {"azure": ("AZURE_OPENAI_API_KEY", "AZURE_AD_TOKEN", "AZURE_CLIENT_ID")}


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
    own_server = api_base or server_in_environment(provider)
    if provider == "azure" and not own_server:
        raise ConfigError(f"model: {name} needs the address of your resource. Set AZURE_API_BASE, or model.api_base.")
    key = given_key(name, api_key_env)
    # Where one of a provider's variables is unset, LiteLLM may list them all as missing.
    wanted = [v for v in litellm.validate_environment(name)["missing_keys"] if v.endswith("_API_KEY")]
    has_credentials = any(os.environ.get(variable) for variable in (*wanted, *_OTHER_CREDENTIALS.get(provider, ())))
    if wanted and not key and not has_credentials:
        if not own_server or provider == "azure":
            raise ConfigError(f"model: {name} needs a key. Set {' or '.join(wanted)} in the environment.")
        key = "none"  # Clients insist on a key, though a server of one's own rarely does.
    return {"model": name, "api_base": api_base, "api_key": key}


def server_in_environment(provider: str) -> str | None:
    return os.environ.get(f"{provider.upper()}_API_BASE") or os.environ.get(f"{provider.upper()}_BASE_URL")


def listed(name: str) -> dict[str, Any]:
    """What LiteLLM's list of models says of this one."""
    models = import_litellm().model_cost
    return models.get(name) or models.get(name.partition("/")[2]) or {}


def require_url(api_base: str, where: str = "model") -> None:
    with suppress(ValueError):
        if (url := urlsplit(api_base)).scheme in ("http", "https") and url.hostname and url.port != 0:
            return
    raise ConfigError(f"{where}.api_base: {api_base!r} is not a URL. Write one such as http://127.0.0.1:8000/v1.")


def given_key(name: str, api_key_env: str | None) -> str | None:
    key = os.environ.get(api_key_env or "")
    if api_key_env and not key:
        raise ConfigError(f"model.api_key_env: the variable that it names is not set. Export the key for {name} in it.")
    return key


def without_key(connection: dict[str, Any], text: str) -> str:
    """Some providers quote the key that they refuse."""
    key = connection["api_key"] or ""
    return redacted(text.replace(key, "[key]") if len(key) >= 8 else text)


def failure_of(error: Exception) -> Failure:
    """What the provider said, from under LiteLLM's exceptions, which change its status and drop its fields."""
    from aiohttp import ClientConnectorError, ClientError

    causes = list(_causes(error))
    for cause in reversed(causes):
        response = getattr(cause, "response", None)
        with suppress(AttributeError, RuntimeError):  # There is no response, or its body was never read.
            if response is not None and response.status_code != 200 and response.text:
                return read_failure(response.status_code, response.text, response.headers)
    for cause in reversed(causes):
        if isinstance(body := getattr(cause, "body", None), dict):  # An error in mid-stream.
            return read_failure(200, body)
    status = getattr(error, "litellm_provider_origin_status", None) or getattr(error, "status_code", None)
    message = str(error).partition("\nTraceback")[0]
    failure = read_failure(status, {"message": message}, getattr(error, "litellm_response_headers", None))
    if isinstance(error, import_litellm().ContextWindowExceededError):
        failure.codes |= {"context_length_exceeded"}
    elif isinstance(error, import_litellm().ContentPolicyViolationError):
        failure.codes |= {"content_policy_violation"}
    if any(isinstance(cause, ClientError | TimeoutError) for cause in causes):
        failure.is_billed = not any(isinstance(cause, ClientConnectorError) for cause in causes)
    return failure


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__
