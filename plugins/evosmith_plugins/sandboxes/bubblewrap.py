"""CPython in Linux namespaces: no network, no environment, and none of the user's files."""

import os
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path

from attrs import frozen

from evosmith import ConfigError, HostFunctions, Limits, Outage
from evosmith_plugins.sandboxes.resident import Resident

_SYSTEM = ("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo", "/bin", "/lib", "/lib64", "/etc/ld.so.cache")


@frozen
class Bubblewrap:
    """This Python with its standard library, confined by bubblewrap."""

    @property
    def description(self) -> str:
        return "Only the standard library is available."

    @staticmethod
    def require() -> None:
        if not shutil.which("bwrap"):
            raise ConfigError('sandbox: bwrap is missing. Run `apt install bubblewrap`, or set sandbox = "monty".')

    async def start(self) -> str:
        try:
            session = await self.open({}, Limits(), {})
        except Outage as outage:
            raise ConfigError(
                f"sandbox: bubblewrap does not work here ({outage}). Install it with `apt install bubblewrap` "
                'and allow user namespaces, or set sandbox = "monty".'
            ) from None
        await session.close()
        return "Sandbox: bubblewrap."

    async def open(self, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions) -> Resident:
        bwrap = shutil.which("bwrap")
        if not bwrap:
            raise Outage("bwrap is not on the PATH")
        python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))  # Not a virtual environment's copy.
        disk = str(limits.disk_mb * 2**20)
        command = [
            bwrap, "--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--hostname", "sandbox",
            "--proc", "/proc", "--dev", "/dev",
            "--size", disk, "--tmpfs", "/tmp", "--size", disk, "--tmpfs", "/work", "--chdir", "/work",
            *_python_mounts(python),
            "--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/", "--setenv", "HOME", "/tmp",
        ]  # fmt: skip
        return await Resident.start([*command, python], files, limits, functions)


def _python_mounts(python: str) -> Iterator[str]:
    """The interpreter and the system's libraries, read-only. Packages may hold answers, so they are hidden."""
    base = Path(sys.base_prefix).resolve()
    for path in dict.fromkeys([*_SYSTEM, python, str(base / sys.platlibdir)]):
        yield from ("--ro-bind-try", path, path)
    stdlib = Path(sysconfig.get_path("stdlib")).resolve()
    for packages in (stdlib / "site-packages", stdlib / "dist-packages"):
        if packages.is_dir():
            yield from ("--tmpfs", str(packages), "--remount-ro", str(packages))
