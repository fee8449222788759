"""An HTTP session that reads only so much of a reply."""

from collections.abc import AsyncIterator
from typing import TYPE_CHECKING, Any

from attrs import frozen

if TYPE_CHECKING:
    from aiohttp import ClientSession

MOST_BYTES = 32 * 2**20


def bounded_session() -> "ClientSession":
    import aiohttp

    async def bound(request: Any, send: Any) -> Any:
        request.headers["Accept-Encoding"] = "identity"  # What is counted must not be compressed.
        response = await send(request)
        response.content = _Bounded(response.content)
        return response

    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), middlewares=[bound])


@frozen
class _Bounded:
    _content: Any

    def __getattr__(self, name: str) -> Any:
        return getattr(self._content, name)

    async def iter_chunked(self, size: int) -> AsyncIterator[bytes]:
        async for chunk in self._content.iter_chunked(size):
            if self._content.total_bytes > MOST_BYTES:
                raise OSError(f"its reply is over {MOST_BYTES >> 20} MB")
            yield chunk
