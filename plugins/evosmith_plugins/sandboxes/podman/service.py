"""Finds a Podman service, or starts a private one."""

import asyncio
import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from evosmith import ConfigError

START_SECONDS = 60

# The pipe to this shell closes however the driver ends, so the service and its folder cannot outlive it.
_PRIVATE = 'podman system service --time=0 "unix://$0/socket" 2>"$0/log" & read _; kill $!; wait; rm -rf "$0"'


def connect(socket: str) -> Any:
    from podman import PodmanClient

    return PodmanClient(base_url=f"unix://{socket}", timeout=None)


def _answers(socket: str) -> bool:
    try:
        with connect(socket) as client:
            return bool(client.ping())
    except OSError:
        return False


@asynccontextmanager
async def service(named: str | None) -> AsyncIterator[str]:
    """The path of a socket that answers."""
    named = (named or os.environ.get("CONTAINER_HOST", "")).removeprefix("unix://")
    if named:
        if "://" in named or not await asyncio.to_thread(_answers, named):
            raise ConfigError(
                f"sandbox.socket: {named} is not the local socket of a running Podman service. "
                "Start it, or leave out sandbox.socket and CONTAINER_HOST to get a private one."
            )
        yield named
        return
    usual = f"{os.environ.get('XDG_RUNTIME_DIR', '/run')}/podman/podman.sock"
    if await asyncio.to_thread(_answers, usual):
        yield usual
        return
    async with private_service() as socket:
        yield socket


@asynccontextmanager
async def private_service() -> AsyncIterator[str]:
    if not shutil.which("podman"):
        raise ConfigError('sandbox: podman is missing. Run `apt install podman`, or set sandbox = "auto".')
    folder = mkdtemp(prefix="evosmith-")
    socket, log, null = f"{folder}/socket", Path(folder, "log"), asyncio.subprocess.DEVNULL
    shell = await asyncio.create_subprocess_exec(
        "sh", "-c", _PRIVATE, folder, stdin=asyncio.subprocess.PIPE, stdout=null, stderr=null, start_new_session=True
    )
    try:
        for _ in range(20 * START_SECONDS):
            said = log.read_text(errors="replace") if log.exists() else ""
            if "Error:" in said:
                break
            if await asyncio.to_thread(_answers, socket):
                yield socket
                return
            await asyncio.sleep(0.05)
        raise ConfigError(f"sandbox: Podman's service did not start. See what `podman info` says.\n{said[-500:]}")
    finally:
        assert shell.stdin
        shell.stdin.close()
        await shell.wait()
