"""The host's side of `nursery.py`."""

import asyncio
import socket
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from attrs import define, field

from evosmith import Limits, Outage
from evosmith_plugins.sandboxes.process import BARE_ENVIRONMENT
from evosmith_plugins.sandboxes.resident import FLAGS, GUEST, longest_line

NURSERY = Path(__file__).with_name("nursery.py")


@define
class Forked:
    """A guest at the other end of a socket. It ends, with all that it started, when this end is shut."""

    _reader: asyncio.StreamReader
    _writer: asyncio.StreamWriter
    _last: bytes = b""

    async def exchange(self, line: bytes) -> bytes:
        self._writer.write(line)
        await self._writer.drain()
        self._last = await self._reader.readline()
        return self._last

    async def close(self) -> str:
        if self._writer.is_closing():
            return ""
        try:
            with suppress(OSError):
                self._writer.get_extra_info("socket").shutdown(socket.SHUT_WR)
                async with asyncio.timeout(5):
                    while await self._reader.read(2**16):  # To its end, which comes when the guest has gone.
                        pass
        finally:
            self._writer.transport.abort()
        return self._last.decode(errors="replace")


@define
class Nursery:
    """`python` is the command that starts the interpreter. It is started at first use, and again if it has died."""

    _python: Sequence[str]
    _own_users: bool
    _running: tuple[subprocess.Popen[bytes], socket.socket] | None = field(default=None, init=False)

    async def fork(self, limits: Limits) -> Forked:
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                socket.send_fds(self._control(), [b"%d" % (limits.disk_mb * 2**20)], [theirs.fileno()])
        except OSError as error:
            ours.close()
            raise Outage(f"the sandbox could not start: {error}") from None
        return Forked(*await asyncio.open_unix_connection(sock=ours, limit=longest_line(limits)))

    def close(self) -> None:
        if self._running:
            (process, control), self._running = self._running, None
            with control:  # The nursery then ends, and its guests with it. So it does if this process is killed.
                control.shutdown(socket.SHUT_RDWR)
            process.wait()

    def _control(self) -> socket.socket:
        if not self._running or self._running[0].poll() is not None:
            self.close()
            control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            program = ["-c", NURSERY.read_text(), GUEST.read_text(), "strangers" if self._own_users else "user"]
            with theirs:
                process = subprocess.Popen(
                    [*self._python, "-S", *FLAGS, *program],
                    stdin=theirs.fileno(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                    env=BARE_ENVIRONMENT, start_new_session=True,
                )  # fmt: skip
            self._running = process, control
        return self._running[1]
