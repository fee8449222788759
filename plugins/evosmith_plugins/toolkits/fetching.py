"""One URL as text, within bounds of address, size and time."""

import socket
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from evosmith import Mistake
from evosmith_kit.documents import Unreadable, to_markdown
from evosmith_plugins.toolkits.addresses import may_connect

if TYPE_CHECKING:
    from aiohttp import ClientResponse

MOST_MB = 20
MOST_REDIRECTS = 10

_HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Evosmith)"}
_HTML = ("text/html", "application/xhtml+xml")


async def fetch(url: str, allow: Sequence[str], seconds: float) -> str:
    """Raises `Unreadable` for a failure that will last, and `Mistake` for one that may pass."""
    response, data = await _download(url, allow, seconds)
    media, charset = response.content_type, response.charset
    try:
        if media in _HTML:  # With no charset in the header, the page itself names one.
            page = data.decode(charset, "replace").encode() if charset else data
            return await to_markdown(page, ".html", str(response.url))
        if media.startswith("text/") or media.endswith(("/json", "+json", "/xml", "+xml")):
            return data.decode(charset or "utf-8-sig", "replace")
    except LookupError:
        raise Unreadable(f"it is in an unknown encoding, {charset!r}. Try another page.") from None
    return await to_markdown(data, "")


async def _download(url: str, allow: Sequence[str], seconds: float) -> tuple["ClientResponse", bytes]:
    import aiohttp

    refused = []

    def open_socket(target: tuple[Any, ...]) -> socket.socket:
        # Every connection starts here, after DNS and for each redirect. So what is checked is what is reached.
        family, kind, protocol, _, (address, *_) = target
        if not may_connect(address, allow):
            refused.append(address)
            raise PermissionError(address)
        return socket.socket(family, kind, protocol)

    try:
        async with (
            aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(socket_factory=open_socket),
                timeout=aiohttp.ClientTimeout(total=seconds),
                trust_env=False,  # A proxy would connect for us, unchecked.
            ) as session,
            session.get(_web_only(url), headers=_HEADERS, max_redirects=MOST_REDIRECTS + 1) as response,
        ):
            return response, await _body(response)
    except TimeoutError:
        raise Mistake(f"it did not arrive within {seconds:g} seconds. Try another page.") from None
    except aiohttp.TooManyRedirects:
        raise Unreadable(f"it redirects more than {MOST_REDIRECTS} times. Try another page.") from None
    except aiohttp.RedirectClientError:
        raise Unreadable("it redirects to something that is not an http or https URL. Try another page.") from None
    except ValueError:
        raise Unreadable("it is not a valid URL. Check its spelling.") from None
    except aiohttp.ClientError as error:
        if refused and isinstance(error, aiohttp.ClientConnectorError):
            raise Unreadable(
                f"it leads to {refused[-1]}, which is not a public address, nor in the web toolkit's `allow`."
            ) from None
        raise Mistake(f"the connection failed ({error}). Check the URL, or try another page.") from None


def _web_only(url: str) -> str:
    if not url.lower().startswith(("http://", "https://")):
        raise Unreadable("only URLs that start with http:// or https:// can be fetched.")
    return url


async def _body(response: "ClientResponse") -> bytes:
    if (status := response.status) >= 300:
        failure = Mistake if status in (408, 429) or status >= 500 else Unreadable
        raise failure(f"the site answered HTTP {status} {response.reason}. Try another page.")
    data = bytearray()
    async for chunk in response.content.iter_chunked(2**16):  # These are unpacked, so a gzip bomb counts in full.
        data += chunk
        if len(data) > MOST_MB << 20:
            raise Unreadable(f"it is larger than {MOST_MB} MB. Try another page.")
    return bytes(data)
