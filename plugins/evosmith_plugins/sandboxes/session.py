"""The host's side of `guest.py`: a session with a CPython interpreter, however that was started."""

import asyncio
import json
import secrets
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol, Self

from evosmith import File, Folder, HostFunctions, Limits, Observation, Outage, to_data
from evosmith_plugins.sandboxes.boundary import call_host, interpreter_died, links_left_out, timed_out, too_much
from evosmith_plugins.sandboxes.clock import StepClock
from evosmith_plugins.sandboxes.transfer import Changes, TooMuch, contents, listing, to_place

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
TRANSFER_BYTES_A_SECOND = 2**20  # Files get this long to travel, beside the time to start.


def longest_line(limits: Limits) -> int:
    """The most bytes that a valid message can have, even if every character needs an escape."""
    return 24 * limits.output_chars + 9 * 2**20


class Connection(Protocol):
    """The standard streams of a guest."""

    async def send(self, data: bytes) -> None:
        """Raises `OSError` if the guest has gone."""

    async def exchange(self, line: bytes) -> bytes:
        """Sends a line, and reads one. Raises `OSError`, `EOFError`, or `ValueError` past `longest_line`."""

    async def find_pid(self) -> int | None:
        """The id, on the host, of the process from which all of the guest's descend. None if it is not known."""

    async def close(self) -> str:
        """Ends the guest and all that it started. Returns its standard error."""


class GuestSession:
    """Runs steps in a guest. Model-written code can send anything in its name, so every message is checked."""

    def __init__(
        self, connection: Connection, limits: Limits, functions: HostFunctions, whole_machine: bool = False
    ) -> None:
        self._connection, self._limits, self._functions = connection, limits, functions
        self._whole_machine = whole_machine

    @classmethod
    async def start(
        cls,
        connection: Connection,
        files: Mapping[str, bytes],
        limits: Limits,
        functions: HostFunctions,
        whole_machine: bool = False,
        **options: object,
    ) -> Self:
        """Sends the opening message. `guest.py` lists the `options`."""
        session = cls(connection, limits, functions, whole_machine)
        try:
            folder = to_place(files, whole_machine=whole_machine)
            opening = {"files": listing(folder), "limits": to_data(limits), "functions": list(functions), **options}
            async with asyncio.timeout(START_SECONDS + folder.size / TRANSFER_BYTES_A_SECOND):
                await connection.send(_line(opening | {"whole_machine": whole_machine}))
                for data in contents(folder):
                    await connection.send(data)
                json.loads(await connection.exchange(b""))
        except (OSError, EOFError, ValueError):
            stderr = (await connection.close()).strip()
            raise Outage(f"the sandbox could not start: {stderr[-300:] or 'it did not answer'}") from None
        except BaseException:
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
                    return await self._observation(reply, nonce)
                name, args, kwargs = str(reply["call"]), list(reply["args"]), dict(reply["kwargs"])
            except TimeoutError:
                await self.close()
                return timed_out(self._limits)
            except TooMuch as problem:
                await self.close()
                return too_much(str(problem))
            except (OSError, EOFError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
                await self.close()
                return interpreter_died()
            message = await call_host(self._functions, name, args, kwargs)

    async def close(self) -> None:
        await self._connection.close()

    async def _exchange(self, message: dict[str, Any]) -> Any:
        return json.loads(await self._connection.exchange(_line(message)))

    async def _observation(self, reply: dict[str, Any], nonce: str) -> Observation:
        if reply["nonce"] != nonce:
            raise ValueError("the guest did not send this")
        most = self._limits.output_chars + 100
        output, error = str(reply["output"])[:most], str(reply["error"])[:most] if reply["error"] else None
        files = await self._changes(reply)
        if not self._whole_machine and (links := files.links_out()):
            files |= dict.fromkeys(links, File("deleted"))
            output += links_left_out(links)
        return Observation(output, error, files)

    async def _changes(self, reply: dict[str, Any]) -> Folder:
        """The time that they take to arrive is not the step's."""
        clock = StepClock(
            START_SECONDS + self._limits.disk_mb * 2**20 / TRANSFER_BYTES_A_SECOND, self._connection.find_pid
        )
        with closing(Changes(self._limits)) as changes:
            while True:
                for piece in reply["files"]:
                    changes.add(piece)
                if not (reply["more"] and reply["files"]):
                    return Folder(changes.entries)
                reply = await clock.wait_for(self._exchange({}))


def _line(message: dict[str, Any]) -> bytes:
    return json.dumps(message, default=str).encode() + b"\n"
