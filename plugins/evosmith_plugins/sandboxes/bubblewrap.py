"""CPython in Linux namespaces: no network, no environment, and none of the user's files."""

import os
import secrets
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path

from attrs import define, field

from evosmith import ConfigError, HostFunctions, Limits, Outage
from evosmith_plugins.sandboxes.forked import Nursery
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
    _nursery: Nursery | None = field(default=None, init=False, repr=False)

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
        # Some systems allow namespaces, but none within those. Each guest then gets a bubblewrap of its own.
        for as_stranger, forking in product((True, False) if os.geteuid() == 0 else (False,), (True, False)):
            await self.close()
            self._as_stranger = as_stranger
            self._nursery = Nursery(self._command(None), self._as_stranger) if forking else None
            try:
                await self._try()
            except Outage as outage:
                problem = outage
            else:
                return "Sandbox: bubblewrap." if forking else "Sandbox: bubblewrap, started anew for each attempt."
        raise ConfigError(
            f'sandbox: bubblewrap does not work here ({problem}). Allow user namespaces, or set sandbox = "monty".'
        )

    async def close(self) -> None:
        if self._nursery:
            self._nursery.close()

    async def open(self, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions) -> Resident:
        link = await (self._nursery.fork(limits) if self._nursery else Process.start(self._command(limits), limits))
        user = secrets.choice(_UNUSED_IDS) if self._as_stranger else None
        return await Resident.start(link, files, limits, functions, user=user, path=[_PACKAGES], counted=True)

    async def _try(self) -> None:
        session = await self.open({}, Limits(), {})
        try:
            if error := (await session.run("import decimal")).error:
                raise Outage(error)
        finally:
            await session.close()

    def _command(self, limits: Limits | None) -> list[str]:
        """Starts Python for one guest or, with no `limits`, for a nursery, which does the rest for each of its own."""
        python = os.path.realpath(getattr(sys, "_base_executable", sys.executable))  # Not a virtual environment's copy.
        kept = ["SETUID", "SETGID", *(() if limits else ("SYS_ADMIN", "NET_ADMIN", "SETPCAP"))]
        rights = [word for name in kept for word in ("--cap-add", f"CAP_{name}")]
        if limits:
            scratch = ("--perms", "1777", "--size", str(limits.disk_mb * 2**20), "--tmpfs")
            own = [*scratch, "/tmp", *scratch, "/work", "--remount-ro", "/proc", "--die-with-parent"]
        else:
            own = ["--dir", "/tmp", "--dir", "/work"]
        return [
            shutil.which("bwrap") or "bwrap",
            "--cap-drop", "ALL", *(rights if self._as_stranger else ["--unshare-user"]),
            "--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try",
            "--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev", *own, "--chdir", "/work",
            *_python_mounts(python),
            *(word for path in sorted(self._paths) for word in _mount(str(path), f"{_PACKAGES}/{path.name}")),
            "--remount-ro", "/dev", "--remount-ro", "/", "--setenv", "HOME", "/tmp", python,
        ]  # fmt: skip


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
