"""HTTP for providers: a session that reads only so much of a reply, and small look-ups."""

import json
from collections.abc import AsyncIterator, Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from attrs import frozen

if TYPE_CHECKING:
    from aiohttp import ClientSession

MOST_BYTES = 32 * 2**20
MOST_STREAM_BYTES = 4 * MOST_BYTES  # Each token of a stream comes in a few hundred bytes of JSON.

body_listener: ContextVar[Callable[[bytes], None] | None] = ContextVar("body_listener", default=None)
"""Is given the body of each successful response in this task, as it is read."""


def bounded_session() -> "ClientSession":
    import aiohttp

    async def bound(request: Any, send: Any) -> Any:
        request.headers["Accept-Encoding"] = "identity"  # What is counted must not be compressed.
        response = await send(request)
        most = MOST_STREAM_BYTES if response.content_type == "text/event-stream" else MOST_BYTES
        is_readable = response.status == 200 and response.headers.get("Content-Encoding", "identity") == "identity"
        response.content = _Bounded(response.content, most, body_listener.get() if is_readable else None)
        return response

    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), middlewares=[bound])


@frozen
class _Bounded:
    _content: Any
    _most: int
    _listener: Callable[[bytes], None] | None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._content, name)

    async def iter_chunked(self, size: int) -> AsyncIterator[bytes]:
        async for chunk in self._content.iter_chunked(size):
            if self._content.total_bytes > self._most:
                raise OSError(f"its reply is over {self._most >> 20} MB")
            if self._listener:
                self._listener(chunk)
            yield chunk


def look_up(url: str, body: dict[str, Any] | None = None, seconds: float = 5) -> dict[str, Any]:
    """The JSON object that a server gives at `url`, or an empty one. A `body` makes the request a POST."""
    from http.client import HTTPException
    from urllib.request import Request, urlopen

    request = Request(url, json.dumps(body).encode() if body else None, {"Content-Type": "application/json"})
    try:
        with urlopen(request, timeout=seconds) as response:
            found = json.loads(response.read(MOST_BYTES))
    except (OSError, HTTPException, ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
