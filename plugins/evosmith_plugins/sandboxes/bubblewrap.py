"""CPython in Linux namespaces: no network, no environment, and none of the user's files."""

import os
import secrets
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from attrs import define, field

from evosmith import ConfigError, HostFunctions, Limits, Outage
from evosmith_plugins.sandboxes.packages import availability, installed_paths
from evosmith_plugins.sandboxes.process import Process
from evosmith_plugins.sandboxes.resident import Resident

_SYSTEM = ("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo", "/bin", "/lib", "/lib64", "/etc/ld.so.cache")
_PACKAGES = "/packages"
_UNUSED_IDS = range(0x7000_0000, 0x7FFD_0000)  # Above those that Linux systems give to users and containers.


@define
class Bubblewrap:
    """This Python with its standard library, confined by bubblewrap.

    `packages` are the installed distributions that code may import as well.
    """

    packages: tuple[str, ...] = ()
    _paths: set[Path] = field(factory=set, init=False, repr=False)
    # The kernel exempts root from the limit on processes, so root's guests each become a user of their own.
    _as_stranger: bool = field(default=False, init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        self._paths = installed_paths(self.packages) if self.packages else set()

    @property
    def description(self) -> str:
        return availability(self.packages)

    @staticmethod
    def require() -> None:
        if not shutil.which("bwrap"):
            raise ConfigError('sandbox: bwrap is missing. Run `apt install bubblewrap`, or set sandbox = "monty".')

    async def start(self) -> str:
        self.require()
        if os.geteuid() == 0:
            with suppress(Outage):
                return await self._try(as_stranger=True)
        try:
            return await self._try(as_stranger=False)
        except Outage as outage:
            raise ConfigError(
                f'sandbox: bubblewrap does not work here ({outage}). Allow user namespaces, or set sandbox = "monty".'
            ) from None

    async def _try(self, *, as_stranger: bool) -> str:
        self._as_stranger = as_stranger
        session = await self.open({}, Limits(), {})
        try:
            if error := (await session.run("import decimal")).error:
                raise Outage(error)
        finally:
            await session.close()
        return "Sandbox: bubblewrap."

    async def open(self, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions) -> Resident:
        python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))  # Not a virtual environment's copy.
        scratch = ("--perms", "1777", "--size", str(limits.disk_mb * 2**20), "--tmpfs")
        rights = ("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID") if self._as_stranger else ("--unshare-user",)
        command = [
            shutil.which("bwrap") or "bwrap", "--die-with-parent", "--cap-drop", "ALL", *rights,
            "--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try",
            "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev",
            *scratch, "/tmp", *scratch, "/work", "--chdir", "/work",
            *_python_mounts(python),
            *(word for path in sorted(self._paths) for word in _mount(str(path), f"{_PACKAGES}/{path.name}")),
            "--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/", "--setenv", "HOME", "/tmp",
        ]  # fmt: skip
        link = await Process.start([*command, python], limits)
        user = secrets.choice(_UNUSED_IDS) if self._as_stranger else None
        return await Resident.start(link, files, limits, functions, user=user, path=[_PACKAGES], counted=True)


def _mount(source: str, target: str) -> Iterator[str]:
    """Read-only, under folders that any user may enter."""
    for folder in reversed(Path(target).parents[:-1]):
        yield from ("--dir", str(folder))
    yield from ("--ro-bind-try", source, target)


def _python_mounts(python: str) -> Iterator[str]:
    """The interpreter and the system's libraries. Packages may hold answers, so they are hidden."""
    base = Path(sys.base_prefix).resolve()
    for path in dict.fromkeys([*_SYSTEM, python, str(base / sys.platlibdir)]):
        yield from _mount(path, path)
    stdlib = Path(sysconfig.get_path("stdlib")).resolve()
    for packages in (stdlib / "site-packages", stdlib / "dist-packages"):
        if packages.is_dir():
            yield from ("--tmpfs", str(packages), "--remount-ro", str(packages))
