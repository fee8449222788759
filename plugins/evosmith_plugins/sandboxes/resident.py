"""The host's side of a resident interpreter: any command that runs `guest.py` and can be killed."""

import asyncio
import base64
import json
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from evosmith import HostFunctions, Limits, Observation, Outage, to_data
from evosmith_plugins.sandboxes.bridge import call_host, is_inside, timed_out

GUEST = Path(__file__).with_name("guest.py")
# No site packages and no working folder on the path. A fixed hash seed makes sets print alike on a replay.
FLAGS = ("-s", "-S", "-P", "-B", "-X", "utf8", "-W", "ignore")
ENVIRONMENT = {"PYTHONHASHSEED": "0", "PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
START_SECONDS = 60.0


class Resident:
    """Whatever the guest sends is data from code that nobody has read."""

    def __init__(self, process: asyncio.subprocess.Process, limits: Limits, functions: HostFunctions) -> None:
        self._process, self._limits, self._functions = process, limits, functions

    @classmethod
    async def start(
        cls,
        python: Sequence[str],
        files: Mapping[str, bytes],
        limits: Limits,
        functions: HostFunctions,
        folder: str | None = None,
    ) -> Self:
        """`python` is the command that starts the interpreter, without its flags."""
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *python, *FLAGS, "-c", GUEST.read_text(),
                stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, env=ENVIRONMENT, start_new_session=True,
                limit=8 * limits.kept_file_bytes + 24 * limits.output_chars + 2**20,
            )  # fmt: skip
        except OSError as error:
            raise Outage(f"the sandbox could not start: {error}") from None
        session = cls(process, limits, functions)
        encoded = {name: base64.b64encode(data).decode() for name, data in files.items() if is_inside(name)}
        try:
            async with asyncio.timeout(START_SECONDS):
                await session._exchange({"files": encoded, "limits": to_data(limits), "functions": list(functions)})
        except (OSError, ValueError):
            complaint = (await session._kill()).decode(errors="replace").strip()
            raise Outage(f"the sandbox could not start: {complaint[-300:] or 'it did not answer'}") from None
        except asyncio.CancelledError:
            await session.close()
            raise
        return session

    async def run(self, code: str) -> Observation:
        clock, left = asyncio.get_running_loop().time, self._limits.seconds
        message: dict[str, Any] = {"code": code}
        while True:
            started = clock()
            try:
                async with asyncio.timeout(left):
                    reply = await self._exchange(message)
                if "call" not in reply:
                    return self._observation(reply)
                call = str(reply["call"]), list(reply["args"]), dict(reply["kwargs"])
            except TimeoutError:
                await self.close()
                return timed_out(self._limits)
            except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
                await self.close()
                return Observation(error="The interpreter died, and its variables are lost.", ended=True)
            left -= clock() - started  # Time spent on the host does not count.
            message = await call_host(self._functions, *call)

    async def close(self) -> None:
        await self._kill()

    async def _kill(self) -> bytes:
        """Ends the interpreter and all that it started. Returns its standard error."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
        with suppress(TimeoutError):
            async with asyncio.timeout(5):
                return (await self._process.communicate(b""))[1]
        return b""

    async def _exchange(self, message: dict[str, Any]) -> Any:
        assert self._process.stdin
        assert self._process.stdout
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        await self._process.stdin.drain()
        return json.loads(await self._process.stdout.readline())

    def _observation(self, reply: dict[str, Any]) -> Observation:
        most = self._limits.output_chars + 100
        files = {name: base64.b64decode(data) for name, data in reply["files"].items() if is_inside(name)}
        return Observation(str(reply["output"])[:most], str(reply["error"])[:most] if reply["error"] else None, files)
