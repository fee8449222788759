"""Warns of a model that its provider has retired, or soon will."""

import json
from datetime import date, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any

RETIREMENT_NOTICE = timedelta(days=90)


def retirement_warning(name: str, known: dict[str, Any]) -> str | None:
    """For a model whose entry in LiteLLM's list says that it has been retired, or soon will be."""
    try:
        day = date.fromisoformat(known["deprecation_date"])
    except (KeyError, TypeError, ValueError):
        return None
    if day > date.today() + RETIREMENT_NOTICE:
        return None
    tense = "was" if day <= date.today() else "will be"
    successor = f", such as {known['successor_model']}" if known.get("successor_model") else ""
    return f"Warning: {name} {tense} retired on {day}, by LiteLLM's list of models. Choose a newer one{successor}."


def retirement_of(name: str) -> dict[str, Any]:
    """What LiteLLM's list says of a model's retirement."""
    entry = entry_of(name)
    return {key: entry.get(key) for key in ("deprecation_date", "successor_model")} if entry else {}


def entry_of(name: str) -> dict[str, Any]:
    """A model's entry in LiteLLM's list. It reads the file, as importing LiteLLM takes seconds."""
    import msgspec

    package = find_spec("litellm")
    if package is None or package.origin is None:
        return {}
    try:
        listing = Path(package.origin).with_name("model_prices_and_context_window_backup.json").read_bytes()
        return dict(json.loads(bytes(msgspec.json.decode(listing, type=dict[str, msgspec.Raw])[name])))
    except (OSError, KeyError, msgspec.DecodeError):
        return {}
