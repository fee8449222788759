"""The host's side of `fork_server.py`."""

import asyncio
import secrets
import socket
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from attrs import define, field

from evosmith import Limits, Outage
from evosmith_plugins.sandboxes.clock import threads_under
from evosmith_plugins.sandboxes.process import BARE_ENVIRONMENT
from evosmith_plugins.sandboxes.session import FLAGS, GUEST, longest_line

FORK_SERVER = Path(__file__).with_name("fork_server.py")


@define
class Forked:
    """A guest at the other end of a socket. It ends, with all that it started, when this end is shut."""

    _reader: asyncio.StreamReader
    _writer: asyncio.StreamWriter
    _server_pid: int
    _name: bytes
    _last: bytes = b""

    async def send(self, data: bytes) -> None:
        self._writer.write(data)
        await self._writer.drain()

    async def exchange(self, line: bytes) -> bytes:
        await self.send(line)
        self._last = await self._reader.readline()
        return self._last

    async def find_pid(self) -> int | None:
        """The fork server has process ids of its own, so the guest's first process is found by its name."""
        for thread in threads_under(self._server_pid):
            with suppress(OSError):
                if (thread / "comm").read_bytes().strip() == self._name:
                    return int(thread.name)
        return None

    async def close(self) -> str:
        if self._writer.is_closing():
            return ""
        try:
            with suppress(OSError):
                self._writer.get_extra_info("socket").shutdown(socket.SHUT_WR)
                async with asyncio.timeout(5):
                    while rest := await self._reader.read(2**16):  # To its end, which comes when the guest has gone.
                        self._last = self._last[-2000:] + rest
        finally:
            self._writer.transport.abort()
        return self._last.decode(errors="replace")


@define
class ForkServer:
    """A fork server, started at first use and again if it has died. `python` is the command for its interpreter."""

    _python: Sequence[str]
    _own_users: bool
    _running: tuple[subprocess.Popen[bytes], socket.socket] | None = field(default=None, init=False)

    async def fork(self, limits: Limits) -> Forked:
        name = secrets.token_hex(7).encode()  # A process's name holds 15 bytes.
        ours, theirs = socket.socketpair()
        try:
            with theirs:
                server, control = self._ensure_running()
                socket.send_fds(control, [b"%d %s" % (limits.disk_mb * 2**20, name)], [theirs.fileno()])
        except OSError as error:
            ours.close()
            raise Outage(f"the sandbox could not start: {error}") from None
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=longest_line(limits))
        return Forked(reader, writer, server.pid, name)

    def close(self) -> None:
        if self._running:
            process, control = self._running
            self._running = None
            with control:  # The server then ends, and its guests with it. So it does if this process is killed.
                control.shutdown(socket.SHUT_RDWR)
            process.wait()

    def _ensure_running(self) -> tuple[subprocess.Popen[bytes], socket.socket]:
        if not self._running or self._running[0].poll() is not None:
            self.close()
            control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
            users = "own-users" if self._own_users else "same-user"
            program = ["-c", FORK_SERVER.read_text(), GUEST.read_text(), users]
            with theirs:
                process = subprocess.Popen(
                    [*self._python, "-S", *FLAGS, *program],
                    stdin=theirs.fileno(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                    env=BARE_ENVIRONMENT, start_new_session=True,
                )  # fmt: skip
            self._running = process, control
        return self._running
