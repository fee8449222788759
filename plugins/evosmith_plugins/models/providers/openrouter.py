"""OpenRouter states each reply's cost, and lists the prices and contexts of more models than LiteLLM knows."""

from typing import Any
from urllib.parse import urlsplit

from evosmith_plugins.models.providers.transport import look_up

API_BASE = "https://openrouter.ai/api/v1"


def is_at(api_base: str) -> bool:
    """Whether this is OpenRouter's address, or by its path that of a proxy for it."""
    url = urlsplit(api_base)
    return url.hostname == urlsplit(API_BASE).hostname or url.path.rstrip("/") == urlsplit(API_BASE).path


def listing(api_base: str, model: str) -> dict[str, Any]:
    """What OpenRouter says of a model, in the form of LiteLLM's list. It is empty if the look-up fails."""
    try:
        models = {entry["id"]: entry for entry in look_up(f"{api_base.rstrip('/')}/models")["data"]}
        entry = models.get(model) or models[model.partition(":")[0]]  # A suffix such as :nitro only picks the host.
        known = {
            "max_input_tokens": int(entry["context_length"]),
            "max_output_tokens": (entry.get("top_provider") or {}).get("max_completion_tokens"),
        }
        if "supported_parameters" in entry:
            known["supports_function_calling"] = "tools" in entry["supported_parameters"]
        sent, received = (float(entry["pricing"][side]) for side in ("prompt", "completion"))
    except (LookupError, TypeError, ValueError, AttributeError):
        return {}
    if sent >= 0 and received >= 0:  # A router over several models lists -1.
        known |= {"input_cost_per_token": sent, "output_cost_per_token": received}
    return known
