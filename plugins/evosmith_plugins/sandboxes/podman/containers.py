"""Starts containers, talks to them, and removes them, also those of a driver that was killed."""

import asyncio
import os
import platform
import secrets
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any, Self

from attrs import define, field

from evosmith import Container, Limits, Outage
from evosmith_plugins.sandboxes.podman.service import connect
from evosmith_plugins.sandboxes.session import ENVIRONMENT, FLAGS, GUEST, Connection, longest_line

NOBODY = 65534
OWN_USERS = range(10_000, 60_000)
_FRAME = struct.Struct(">BxxxI")  # Podman puts the stream's number and a length before each piece of output.


def _machine() -> str:
    """Names this host and its namespace of process ids. One Podman service may serve several."""
    with suppress(OSError):
        return f"{platform.node()}/{os.stat('/proc/self/ns/pid').st_ino}"
    return platform.node()


def _driver(pid: int) -> str | None:
    """Names a living process, and no later one with the same id."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return f"{pid}/{process.create_time() - psutil.boot_time():.1f}"
    return None


def _as_its_task_needs(image: str, container: Container) -> dict[str, Any]:
    """Root, on a writable disk, with Podman's usual capabilities."""
    options = {"image": image, "environment": ENVIRONMENT | container.variables, "user": "0:0"}
    if not container.network:
        options["network_mode"] = "none"
    return options


class Containers:
    """The containers of one sandbox component. All are removed when its `async with` block ends."""

    def __init__(self, socket: str, image: str) -> None:
        self._socket, self._image = socket, image
        self._labels = {
            "evosmith.machine": _machine(),
            "evosmith.driver": _driver(os.getpid()),
            "evosmith.sandbox": secrets.token_hex(8),
        }
        # Rootless Podman may have no cgroups. The kernel can still limit processes, if each container has its own user.
        self.is_rootless = False
        self._users = count(secrets.randbelow(len(OWN_USERS)))
        self._attached: set[_Attached] = set()
        self._threads = ThreadPoolExecutor(8)

    async def __aenter__(self) -> Self:
        with connect(self._socket) as client:
            self.is_rootless = (await asyncio.to_thread(client.info))["host"]["security"]["rootless"]
        await asyncio.to_thread(self._sweep)
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.gather(*(connection.close() for connection in list(self._attached)))
        await asyncio.to_thread(self._threads.shutdown)  # A start that was cancelled may still be making one.
        with suppress(OSError):
            await asyncio.to_thread(self._sweep)

    async def start(self, limits: Limits, own: tuple[str, Container] | None = None) -> Connection:
        """`own` is a task's container, after the id of its image."""
        in_thread = asyncio.get_running_loop().run_in_executor
        connection = None
        try:
            name = await in_thread(self._threads, self._create, limits, own)
            reader, writer = await asyncio.open_unix_connection(self._socket)
            connection = _Attached(self, name, reader, writer, longest_line(limits))
            self._attached.add(connection)
            await connection.attach()  # First, so that nothing that the guest says is missed.
            await in_thread(self._threads, self._launch, name)
        except (OSError, EOFError) as error:  # podman-py's errors are OSErrors.
            if connection:
                await connection.close()
            raise Outage(f"the container could not start: {error}") from None
        return connection

    async def remove(self, connection: "_Attached") -> None:
        self._attached.discard(connection)
        await asyncio.get_running_loop().run_in_executor(self._threads, self._remove, connection.name)

    async def find_pid(self, name: str) -> int | None:
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._pid_of, name)

    def _pid_of(self, name: str) -> int | None:
        """None if the service is in another namespace of process ids, where the id means some other process."""
        with suppress(OSError), connect(self._socket) as client:
            pid = int(client.containers.get(name).attrs["State"]["Pid"])
            if GUEST.read_bytes() in Path(f"/proc/{pid}/cmdline").read_bytes():
                return pid
        return None

    def _create(self, limits: Limits, own: tuple[str, Container] | None) -> str:
        memory = (limits.memory_mb + 2 * limits.disk_mb) * 2**20  # Files in a tmpfs count as memory.
        options = self._locked_down(limits)
        if own:
            memory, options = limits.memory_mb * 2**20, _as_its_task_needs(*own)
        with connect(self._socket) as client:
            container = client.containers.create(
                entrypoint=["python3"],
                command=[*FLAGS, "-c", GUEST.read_text()],
                use_config_proxy=False,  # Or Podman passes on the host's proxy variables, which may hold passwords.
                labels=self._labels,
                hostname="sandbox",
                stdin_open=True,
                image_volume_mode="ignore",
                shm_size=limits.disk_mb * 2**20,
                no_new_privileges=True,
                mem_limit=memory,
                memswap_limit=memory,
                pids_limit=limits.processes,
                log_config={"Type": "none"},
                stop_timeout=0,
                **options,
            )
            return str(container.id)

    def _locked_down(self, limits: Limits) -> dict[str, Any]:
        scratch = {"type": "tmpfs", "source": "tmpfs", "size": f"{limits.disk_mb}m", "mode": "1777"}
        user = OWN_USERS[next(self._users) % len(OWN_USERS)] if self.is_rootless else NOBODY
        return {
            "image": self._image,
            "environment": ENVIRONMENT | {"HOME": "/tmp"},
            "user": f"{user}:{user}",
            "working_dir": "/work",
            "network_mode": "none",
            "read_only": True,
            "mounts": [scratch | {"target": target} for target in ("/work", "/tmp")],
            "cap_drop": ["ALL"],
        }

    def _launch(self, name: str) -> None:
        with connect(self._socket) as client:
            client.api.post(f"/containers/{name}/start").raise_for_status()

    def _remove(self, name: str) -> None:
        """Podman's own clean-up after an exit can make a removal fail. If all tries do, a sweep is next."""
        for pause in (0, 0.1, 0.5):
            time.sleep(pause)
            with suppress(OSError), connect(self._socket) as client:
                if client.containers.exists(name):
                    client.containers.remove(name, force=True)
                return

    def _sweep(self) -> None:
        with connect(self._socket) as client:
            here = {"label": f"evosmith.machine={self._labels['evosmith.machine']}"}
            found: list[Any] = client.containers.list(all=True, filters=here, sparse=True)
        for container in found:
            driver = container.labels["evosmith.driver"]
            orphaned = driver != _driver(int(driver.partition("/")[0]))
            if orphaned or container.labels["evosmith.sandbox"] == self._labels["evosmith.sandbox"]:
                self._remove(container.id)


@define(eq=False)
class _Attached:
    """A container's standard streams. podman-py has no `attach`, so this speaks to that one endpoint itself."""

    _owner: Containers
    name: str
    _reader: asyncio.StreamReader
    _writer: asyncio.StreamWriter
    _longest: int
    _unread: bytearray = field(factory=bytearray)
    _stderr: bytes = b""
    _closed: bool = False

    async def attach(self) -> None:
        path = f"/v4.0.0/libpod/containers/{self.name}/attach?stream=1&stdin=1&stdout=1&stderr=1&detachKeys="
        self._writer.write(
            f"POST {path} HTTP/1.1\r\nHost: podman\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n".encode()
        )
        head = (await self._reader.readuntil(b"\r\n\r\n")).decode(errors="replace")
        if head.split()[1] not in ("101", "200"):
            said = (await self._reader.read(1000)).decode(errors="replace")
            raise ConnectionError(f"{head.splitlines()[0]} {said}")

    async def send(self, data: bytes) -> None:
        self._writer.write(data)
        await self._writer.drain()

    async def exchange(self, line: bytes) -> bytes:
        await self.send(line)
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            if searched > self._longest:
                raise ValueError("the line is too long")
            stream, size = _FRAME.unpack(await self._reader.readexactly(_FRAME.size))
            data = await self._reader.readexactly(size)
            if stream == 1:
                self._unread += data
            else:
                self._stderr = (self._stderr + data)[-2000:]
        line = bytes(self._unread[:end])
        del self._unread[: end + 1]
        return line

    async def find_pid(self) -> int | None:
        return await self._owner.find_pid(self.name)

    async def close(self) -> str:
        if not self._closed:
            self._closed = True
            self._writer.transport.abort()
            await self._owner.remove(self)
        return self._stderr.decode(errors="replace")
