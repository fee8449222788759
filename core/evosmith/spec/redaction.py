"""Keeps keys out of what is shown and stored."""

import os
import re

_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$", re.I)
_OPTION = re.compile(
    r"(?:(?:api|access|secret|subscription)[_-]?key|(?:access|api|auth|session)[_-]?token|secret|password|authorization)$",
    re.I,
)
_IN_URL = re.compile(r"^https?://(?:[^/\s@]*:[^/\s@]+@|\S*[?&](?:api[_-]?key|key|(?:access_)?token)=)", re.I)
_SHORTEST = 12


def redacted(text: str) -> str:
    """Servers and programs may quote the key that they were given."""
    for name in filter(_VARIABLE.search, os.environ if len(text) >= _SHORTEST else ()):
        if len(key := os.environ[name]) >= _SHORTEST:
            text = text.replace(key, "[key]")
    return text


def key_in(settings: object, where: str = "") -> str | None:
    """The path of a setting that holds a key."""
    if isinstance(settings, str):
        named = _OPTION.search(where) and len(settings) >= _SHORTEST
        return where if named or _IN_URL.search(settings) or redacted(settings) != settings else None
    if isinstance(settings, dict):
        found = (key_in(value, f"{where}.{key}".lstrip(".")) for key, value in settings.items())
    elif isinstance(settings, list | tuple):
        found = (key_in(value, f"{where}[{index}]") for index, value in enumerate(settings))
    else:
        return None
    return next(filter(None, found), None)
