"""Keeps keys out of messages."""

import os
import re

SHORTEST_KEY = 12
_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)$", re.I)


def redacted(text: str) -> str:
    """`text` without the values of environment variables that hold keys. A server may quote the key that it got."""
    if len(text) < SHORTEST_KEY:
        return text
    for name in filter(_VARIABLE.search, os.environ):
        if len(os.environ[name]) >= SHORTEST_KEY:
            text = text.replace(os.environ[name], "[key]")
    return text
