"""A container for each attempt."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Mapping
from contextlib import AsyncExitStack
from typing import Any

from attrs import define, evolve, field, validators

from evosmith import ConfigError, Container, HostFunctions, Limits, Outage, digest
from evosmith_plugins.extras import require_extra
from evosmith_plugins.sandboxes.packages import availability
from evosmith_plugins.sandboxes.podman.containers import Containers
from evosmith_plugins.sandboxes.podman.images import build, prepare
from evosmith_plugins.sandboxes.podman.service import service
from evosmith_plugins.sandboxes.session import Connection, GuestSession


@define
class Podman:
    """Python and a shell in a container with no network, a read-only root and no capabilities.

    `image` must have `python3`, 3.9 or later. `packages` are installed on top of it with pip, once.
    `socket` is a Podman service's. `spare` containers are kept started, and each is used once.

    A task that has a container of its own runs there instead, as root on a writable disk.
    """

    has_shell = True

    image: str = field(default="python:3.12-slim", validator=validators.matches_re(r"\w[\w./:@+-]*"))
    packages: tuple[str, ...] = field(default=())
    socket: str | None = None
    spare: int = field(default=2, validator=validators.ge(0))
    _image_id: str = field(default="", init=False, repr=False)
    _socket: str = field(default="", init=False, repr=False)
    _builds: "dict[str, asyncio.Task[str]]" = field(factory=dict, init=False, repr=False)
    _containers: Containers | None = field(default=None, init=False, repr=False)
    _pools: "dict[Limits, deque[asyncio.Task[Connection]]]" = field(factory=lambda: defaultdict(deque), init=False)
    _stack: AsyncExitStack = field(factory=AsyncExitStack, init=False, repr=False)

    @packages.validator
    def _are_requirements(self, _: Any, packages: tuple[str, ...]) -> None:
        from packaging.requirements import Requirement

        for package in packages:
            Requirement(package)

    @property
    def description(self) -> str:
        return f"{availability(self.packages)} shell(command) runs a shell command, and returns its output."

    @staticmethod
    def require() -> None:
        require_extra("podman", ("podman", "psutil"), 'sandbox = "podman"')

    async def start(self) -> str:
        socket = self._socket = await self._stack.enter_async_context(service(self.socket))
        self._image_id = await asyncio.to_thread(prepare, socket, self.image, self.packages)
        self._containers = await self._stack.enter_async_context(Containers(socket, self._image_id))
        try:
            connection = await self._containers.start(Limits())
            session = await GuestSession.start(connection, {}, Limits(), {})
            await session.close()
        except Outage as outage:
            raise ConfigError(
                f"sandbox: Podman cannot run python3 in {self.image} ({outage}). "
                f"See what `podman run --rm {self.image} python3 -V` says."
            ) from None
        return f"Sandbox: Podman, with {self.image} ({self._image_id[:12]})."

    def depends_on(self) -> str:
        """A tag can be moved to another image."""
        return self._image_id

    async def close(self) -> None:
        await asyncio.gather(*(spare for pool in self._pools.values() for spare in pool), return_exceptions=True)
        await asyncio.gather(*self._builds.values(), return_exceptions=True)
        self._pools.clear()
        self._builds.clear()
        await self._stack.aclose()

    async def open(self, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions) -> GuestSession:
        assert self._containers, "call start() first"
        pool = self._pools[limits]
        while len(pool) <= self.spare:
            pool.append(asyncio.create_task(self._containers.start(limits)))
        connection = await pool.popleft()
        counted = self._containers.is_rootless
        return await GuestSession.start(connection, files, limits, functions, counted=counted)

    async def open_in(
        self, container: Container, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions
    ) -> GuestSession:
        """Each image is built at its first use. A build that fails is not tried again in this run."""
        assert self._containers, "call start() first"
        key = digest(container.context, container.workdir)
        if key not in self._builds:
            self._builds[key] = asyncio.create_task(asyncio.to_thread(build, self._socket, container))
        image = await asyncio.shield(self._builds[key])
        memory_mb, disk_mb = max(limits.memory_mb, container.memory_mb), max(limits.disk_mb, container.disk_mb)
        limits = evolve(limits, memory_mb=memory_mb, disk_mb=disk_mb)
        connection = await self._containers.start(limits, (image, container))
        return await GuestSession.start(connection, files, limits, functions, whole_machine=True)
