"""A real Ray cluster on loopback."""

import os
import secrets
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import psutil

RAY = Path(sys.executable).with_name("ray")


class Cluster:
    """Each node has its own address, and says in `EVOSMITH_TEST_NODE` which it is."""

    def __init__(self, folder, stack):
        self._folder, self._stack, self._count = Path(folder), stack, 0
        with socket.create_server(("127.0.0.2", 0)) as free:
            self._port = free.getsockname()[1]
        self.address = f"127.0.0.2:{self._port}"
        # Without this file, Ray's head asks the clouds' metadata addresses where it is running.
        (self._folder / "ray_bootstrap_config.yaml").write_text("{}")

    def add(self, cpus, hidden=None):
        """Starts a node, which cannot see the folder `hidden`. The first is the head. Returns what kills it."""
        self._count += 1
        head = ["--head", f"--port={self._port}", "--include-dashboard=false", f"--temp-dir={self._folder}"]
        command = [
            *(["bwrap", "--dev-bind", "/", "/", "--tmpfs", hidden] if hidden else []),
            RAY, "start", "--block", "--disable-usage-stats", f"--node-ip-address=127.0.0.{self._count + 1}",
            f"--num-cpus={cpus}", "--object-store-memory=100000000", "--min-worker-port=0", "--max-worker-port=0",
            *(head if self._count == 1 else [f"--address={self.address}"]),
        ]  # fmt: skip
        own = {"HOME": str(self._folder), "EVOSMITH_TEST_NODE": str(self._count), "PYTHONUNBUFFERED": "1"}
        if (
            self._count == 1
        ):  # Or else it looks for a route to the internet, to learn an address that it has been given.
            own["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
        with (log := self._folder / f"node-{self._count}.log").open("w") as output:
            node = psutil.Popen(command, cwd="/", env=os.environ | own, stdout=output, stderr=subprocess.STDOUT)

        def kill():
            if node.poll() is None:
                for process in [node, *node.children(recursive=True)]:
                    with suppress(psutil.NoSuchProcess):
                        process.kill()
                node.wait()

        self._stack.callback(kill)
        while "Ray runtime started" not in log.read_text():
            assert node.poll() is None, log.read_text()
            time.sleep(0.05)
        return kill


@contextmanager
def cluster():
    with TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder, ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, RAY_AUTH_MODE="token", RAY_AUTH_TOKEN=secrets.token_hex()))
        yield Cluster(folder, stack)
