"""A guest that is a child of this process."""

import asyncio
import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from attrs import define

from evosmith import Limits, Outage
from evosmith_plugins.sandboxes.session import ENVIRONMENT, FLAGS, GUEST, longest_line

BARE_ENVIRONMENT = ENVIRONMENT | {"PATH": "/usr/local/bin:/usr/bin:/bin"}


@define
class Process:
    """A connection to a guest through pipes. Closing it kills the guest's process group."""

    _process: asyncio.subprocess.Process
    _closed: bool = False

    @classmethod
    async def start(cls, python: Sequence[str], limits: Limits, folder: str | None = None) -> Self:
        """`python` is the command that starts the interpreter, without its flags. It gets no site packages."""
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *python, "-S", *FLAGS, "-c", GUEST.read_text(),
                stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, env=BARE_ENVIRONMENT, start_new_session=True,
                limit=longest_line(limits),
            )  # fmt: skip
        except OSError as error:
            raise Outage(f"the sandbox could not start: {error}") from None
        return cls(process)

    async def send(self, data: bytes) -> None:
        assert self._process.stdin
        self._process.stdin.write(data)
        await self._process.stdin.drain()

    async def exchange(self, line: bytes) -> bytes:
        assert self._process.stdout
        await self.send(line)
        return await self._process.stdout.readline()

    async def find_pid(self) -> int:
        return self._process.pid

    async def close(self) -> str:
        if self._closed:
            return ""
        self._closed = True
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        assert self._process.stdin
        self._process.stdin.close()
        try:
            _, stderr = await asyncio.wait_for(self._process.communicate(), 5)
        except TimeoutError:  # A process that left the group holds the pipes open.
            return ""
        return stderr.decode(errors="replace")
