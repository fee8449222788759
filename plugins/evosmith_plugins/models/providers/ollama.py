"""Ollama cuts a prompt that is longer than its context without saying so, so that context has to be known."""

from typing import Any
from urllib.parse import urlsplit

from attrs import frozen

from evosmith_plugins.models.providers.transport import look_up

API_BASE = "http://localhost:11434"
DEFAULT_CONTEXT = 4096
LOADING_SECONDS = 300


@frozen
class Ollama:
    """The context that an Ollama has `served` a model with, how much of it to use, and a remark for the user."""

    served: int
    context_tokens: int
    remark: str


def behind_own_protocol(root: str, model: str, num_ctx: int) -> Ollama:
    """Here each request sets the context, though never to more than the model was trained for."""
    context = min(num_ctx, _served_context(root.rstrip("/"), model, {"num_ctx": num_ctx}) or num_ctx)
    limited_by = "the most that it takes" if context < num_ctx else "model.context_tokens"
    return Ollama(context, context, f"Ollama gives it a context of {context:,} tokens ({limited_by}).")


def behind_openai_protocol(api_base: str, model: str, wanted: int | None) -> Ollama | None:
    """Here no request can set the context, so the server is asked for it. Gives None for any other server."""
    url = urlsplit(api_base)
    root = f"http://{url.netloc}"
    if url.scheme != "http" or url.path.rstrip("/") != "/v1" or "version" not in look_up(f"{root}/api/version"):
        return None
    served = _served_context(root, model, {}) or wanted or DEFAULT_CONTEXT
    if wanted and wanted <= served:
        return Ollama(served, wanted, f"Its context is {wanted:,} tokens.")
    shortfall = f", not the {wanted:,} of model.context_tokens" if wanted else ""
    return Ollama(
        served,
        served,
        f"Ollama gives it a context of {served:,} tokens{shortfall}. "
        "For more, where the model takes more, start Ollama with OLLAMA_CONTEXT_LENGTH set.",
    )


def _served_context(root: str, model: str, options: dict[str, Any]) -> int | None:
    """Loads the model as a request with these options would, and gives the context that it got, if Ollama tells."""
    look_up(f"{root}/api/generate", {"model": model, "options": options, "stream": False}, LOADING_SECONDS)
    for loaded in look_up(f"{root}/api/ps").get("models") or []:
        if str(loaded.get("name")).lower() in (model.lower(), f"{model.lower()}:latest"):
            return loaded.get("context_length") or None
    return None
