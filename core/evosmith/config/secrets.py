"""Finds keys and passwords in what a run would store."""

import re

from evosmith.spec.redaction import SHORTEST_KEY, redacted

_OPTION = re.compile(
    r"(?:(?:api|access|secret|subscription)[_-]?key|(?:access|api|auth|session)[_-]?token|secret|password|authorization)$",
    re.I,
)
_IN_URL = re.compile(r"^https?://(?:[^/\s@]*:[^/\s@]+@|\S*[?&](?:api[_-]?key|key|(?:access_)?token)=)", re.I)
_IN_FILE = re.compile(
    r"(?:key|token|secret|passw(?:or)?d|authorization)[\"']?\s{0,9}[=:]\s{0,9}[\"'][^\"'\n]{8}|://[^/\s@:]{1,99}:[^/\s@]{1,99}@",
    re.I,
)


def key_in(settings: object, where: str = "") -> str | None:
    """The path of a setting that holds a key."""
    if isinstance(settings, str):
        named = _OPTION.search(where) and len(settings) >= SHORTEST_KEY
        return where if named or _IN_URL.search(settings) or redacted(settings) != settings else None
    if isinstance(settings, dict):
        found = (key_in(value, f"{where}.{key}".lstrip(".")) for key, value in settings.items())
    elif isinstance(settings, list | tuple):
        found = (key_in(value, f"{where}[{index}]") for index, value in enumerate(settings))
    else:
        return None
    return next(filter(None, found), None)


def may_hold_key(content: bytes) -> bool:
    """Whether a file seems to have a key or a password written into it."""
    text = content.decode(errors="replace")
    return bool(_IN_FILE.search(text)) or redacted(text) != text
