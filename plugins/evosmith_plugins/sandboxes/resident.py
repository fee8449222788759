"""The host's side of a resident interpreter: anything that runs `guest.py` and can be ended."""

import asyncio
import base64
import json
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, Self

from evosmith import HostFunctions, Limits, Observation, Outage, to_data
from evosmith_plugins.sandboxes.bridge import call_host, is_inside, timed_out

GUEST = Path(__file__).with_name("guest.py")
FLAGS = ("-s", "-B", "-X", "utf8", "-W", "ignore")
# A fixed hash seed makes sets print alike on a replay. Numerical libraries would start a thread for each core.
ENVIRONMENT = {"PYTHONHASHSEED": "0", "LANG": "C.UTF-8", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
START_SECONDS = 60.0


def longest_line(limits: Limits) -> int:
    """No honest guest sends more at once, even if every character needs an escape."""
    return 8 * limits.kept_file_bytes + 24 * limits.output_chars + 2**20


class Link(Protocol):
    """The standard streams of a guest."""

    async def exchange(self, line: bytes) -> bytes:
        """Sends a line, and reads one. Raises `OSError`, `EOFError`, or `ValueError` past `longest_line`."""

    async def close(self) -> str:
        """Ends the guest and all that it started. Returns its standard error."""


class Resident:
    """Whatever the guest sends is data from code that nobody has read."""

    def __init__(self, link: Link, limits: Limits, functions: HostFunctions) -> None:
        self._link, self._limits, self._functions = link, limits, functions

    @classmethod
    async def start(
        cls, link: Link, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions, **options: object
    ) -> Self:
        """`guest.py` lists the `options`."""
        session = cls(link, limits, functions)
        encoded = {name: base64.b64encode(data).decode() for name, data in files.items() if is_inside(name)}
        try:
            async with asyncio.timeout(START_SECONDS):
                await session._exchange(
                    {"files": encoded, "limits": to_data(limits), "functions": list(functions), **options}
                )
        except (OSError, EOFError, ValueError):
            complaint = (await link.close()).strip()
            raise Outage(f"the sandbox could not start: {complaint[-300:] or 'it did not answer'}") from None
        except asyncio.CancelledError:
            await link.close()
            raise
        return session

    async def run(self, code: str) -> Observation:
        clock, left = asyncio.get_running_loop().time, self._limits.seconds
        message: dict[str, Any] = {"code": code, "ticket": (ticket := secrets.token_hex(8))}
        while True:
            started = clock()
            try:
                async with asyncio.timeout(left):
                    reply = await self._exchange(message)
                if "call" not in reply:
                    return self._observation(reply, ticket)
                call = str(reply["call"]), list(reply["args"]), dict(reply["kwargs"])
            except TimeoutError:
                await self.close()
                return timed_out(self._limits)
            except (OSError, EOFError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
                await self.close()
                return Observation(error="The interpreter died, and its variables are lost.", ended=True)
            if (left := left - (clock() - started)) <= 0:  # Time spent on the host does not count.
                await self.close()
                return timed_out(self._limits)
            message = await call_host(self._functions, *call)

    async def close(self) -> None:
        await self._link.close()

    async def _exchange(self, message: dict[str, Any]) -> Any:
        return json.loads(await self._link.exchange(json.dumps(message, default=str).encode() + b"\n"))

    def _observation(self, reply: dict[str, Any], ticket: str) -> Observation:
        most = self._limits.output_chars + 100
        files = {name: base64.b64decode(data) for name, data in reply["files"].items() if is_inside(name)}
        if reply["ticket"] != ticket or sum(map(len, files.values())) > self._limits.kept_file_bytes:
            raise ValueError("the guest did not send this")
        return Observation(str(reply["output"])[:most], str(reply["error"])[:most] if reply["error"] else None, files)
