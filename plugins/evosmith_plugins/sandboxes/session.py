"""The host's side of `guest.py`: a session with a CPython interpreter, however that was started."""

import asyncio
import base64
import json
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol, Self

from evosmith import HostFunctions, Limits, Observation, Outage, to_data
from evosmith_plugins.sandboxes.boundary import call_host, interpreter_died, is_inside, timed_out
from evosmith_plugins.sandboxes.clock import StepClock

GUEST = Path(__file__).with_name("guest.py")
FLAGS = ("-s", "-B", "-X", "utf8", "-W", "ignore")
# A fixed hash seed makes sets print alike on a replay. Numerical libraries would start a thread for each core.
ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONDONTWRITEBYTECODE": "1",
    "LANG": "C.UTF-8",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
START_SECONDS = 60.0


def longest_line(limits: Limits) -> int:
    """The most bytes that a valid message can have, even if every character needs an escape."""
    return 8 * limits.kept_file_bytes + 24 * limits.output_chars + 2**20


class Connection(Protocol):
    """The standard streams of a guest."""

    async def exchange(self, line: bytes) -> bytes:
        """Sends a line, and reads one. Raises `OSError`, `EOFError`, or `ValueError` past `longest_line`."""

    async def find_pid(self) -> int | None:
        """The id, on the host, of the process from which all of the guest's descend. None if it is not known."""

    async def close(self) -> str:
        """Ends the guest and all that it started. Returns its standard error."""


class GuestSession:
    """Runs steps in a guest. Model-written code can send anything in its name, so every message is checked."""

    def __init__(self, connection: Connection, limits: Limits, functions: HostFunctions) -> None:
        self._connection, self._limits, self._functions = connection, limits, functions

    @classmethod
    async def start(
        cls,
        connection: Connection,
        files: Mapping[str, bytes],
        limits: Limits,
        functions: HostFunctions,
        **options: object,
    ) -> Self:
        """Sends the opening message. `guest.py` lists the `options`."""
        session = cls(connection, limits, functions)
        encoded = {name: base64.b64encode(data).decode() for name, data in files.items() if is_inside(name)}
        try:
            async with asyncio.timeout(START_SECONDS):
                await session._exchange(
                    {"files": encoded, "limits": to_data(limits), "functions": list(functions), **options}
                )
        except (OSError, EOFError, ValueError):
            stderr = (await connection.close()).strip()
            raise Outage(f"the sandbox could not start: {stderr[-300:] or 'it did not answer'}") from None
        except asyncio.CancelledError:
            await connection.close()
            raise
        return session

    async def run(self, code: str) -> Observation:
        clock = StepClock(self._limits.seconds, self._connection.find_pid)
        nonce = secrets.token_hex(8)
        message: dict[str, Any] = {"code": code, "nonce": nonce}
        while True:
            try:
                reply = await clock.wait_for(self._exchange(message))
                if "call" not in reply:
                    return self._observation(reply, nonce)
                name, args, kwargs = str(reply["call"]), list(reply["args"]), dict(reply["kwargs"])
            except TimeoutError:
                await self.close()
                return timed_out(self._limits)
            except (OSError, EOFError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
                await self.close()
                return interpreter_died()
            message = await call_host(self._functions, name, args, kwargs)

    async def close(self) -> None:
        await self._connection.close()

    async def _exchange(self, message: dict[str, Any]) -> Any:
        return json.loads(await self._connection.exchange(json.dumps(message, default=str).encode() + b"\n"))

    def _observation(self, reply: dict[str, Any], nonce: str) -> Observation:
        most = self._limits.output_chars + 100
        files = {name: base64.b64decode(data) for name, data in reply["files"].items() if is_inside(name)}
        if reply["nonce"] != nonce or sum(map(len, files.values())) > self._limits.kept_file_bytes:
            raise ValueError("the guest did not send this")
        error = str(reply["error"])[:most] if reply["error"] else None
        return Observation(str(reply["output"])[:most], error, files)
