"""CPython in Linux namespaces: no network, no environment, and none of the user's files."""

import os
import secrets
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

from attrs import define, field

from evosmith import ConfigError, HostFunctions, Limits, Outage
from evosmith_plugins.sandboxes.forked import ForkServer
from evosmith_plugins.sandboxes.packages import availability, installed_paths, python_version, scripts
from evosmith_plugins.sandboxes.process import Process
from evosmith_plugins.sandboxes.session import Connection, GuestSession

_SYSTEM = ("/usr/bin", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo", "/bin", "/lib", "/lib64", "/etc/ld.so.cache")
_ALTERNATIVES = "/etc/alternatives"  # On Debian, awk and which are links that lead through it.
_PACKAGES = "/packages"
_UNUSED_IDS = range(0x7000_0000, 0x7FFD_0000)  # Above those that Linux systems give to users and containers.

# What bwrap prints when it may make a user namespace but has no rights in it, which is how AppArmor restricts them.
_APPARMOR_ERRORS = ("setting up uid map: Permission denied", "Failed RTM_NEWADDR")


@define
class Bubblewrap:
    """This Python with its standard library, confined by bubblewrap.

    `packages` are the installed distributions that code may import as well.
    """

    has_shell = True

    packages: tuple[str, ...] = ()
    _paths: set[Path] = field(factory=set, init=False, repr=False)
    _programs: dict[str, str] = field(factory=dict, init=False, repr=False)
    # The kernel exempts root from the limit on processes, so root's guests each become a user of their own.
    _own_users: bool = field(default=False, init=False, repr=False)
    _fork_server: ForkServer | None = field(default=None, init=False, repr=False)

    def __attrs_post_init__(self) -> None:
        if self.packages:
            self._paths = installed_paths(self.packages)
        self._programs = scripts(_python(), self._paths)

    @property
    def description(self) -> str:
        return availability(self.packages)

    @staticmethod
    def require() -> None:
        if not shutil.which("bwrap"):
            raise ConfigError('sandbox: bwrap is missing. Run `apt install bubblewrap`, or set sandbox = "monty".')

    async def start(self) -> str:
        self.require()
        try:
            return await self.launch()
        except Outage as outage:
            raise ConfigError(f'sandbox: {outage}\nOr set sandbox = "monty", which runs a subset of Python.') from None

    async def launch(self) -> str:
        """Starts in the best way that works here. If none does, raises `Outage` with bwrap's error and the fix."""
        user_modes = (True, False) if os.geteuid() == 0 else (False,)
        # Some systems allow namespaces, but none within those. Each guest then gets a bubblewrap of its own.
        for own_users, forking in product(user_modes, (True, False)):
            self._own_users = own_users
            self._fork_server = ForkServer(self._command(None), own_users) if forking else None
            try:
                await self._run_a_step()
            except Outage as outage:
                error = str(outage)
                await self.close()
            else:
                return "Sandbox: bubblewrap." if forking else "Sandbox: bubblewrap, started anew for each attempt."
        raise Outage(f"bubblewrap is installed, but does not work here ({error}). {fix_for(error)}")

    def depends_on(self) -> list[str]:
        """The version of Python, and those of the packages, which their metadata folders are named for."""
        return [python_version(), *sorted(path.name for path in self._paths if path.suffix == ".dist-info")]

    async def close(self) -> None:
        if self._fork_server:
            self._fork_server.close()

    async def open(self, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions) -> GuestSession:
        connection: Connection
        if self._fork_server:
            connection = await self._fork_server.fork(limits)
        else:
            connection = await Process.start(self._command(limits), limits)
        user = secrets.choice(_UNUSED_IDS) if self._own_users else None
        shell: dict[str, Any] = {"variables": {"PYTHONPATH": _PACKAGES}, "programs": self._programs}
        return await GuestSession.start(
            connection, files, limits, functions, user=user, path=[_PACKAGES], counted=True, **shell
        )

    async def _run_a_step(self) -> None:
        session = await self.open({}, Limits(), {})
        try:
            seen = await session.run("import decimal")
        finally:
            await session.close()
        if seen.error:
            raise Outage(seen.error)

    def _command(self, limits: Limits | None) -> list[str]:
        """Starts Python for one guest or, with no `limits`, for a fork server, which confines each guest itself."""
        python = _python()
        command = [shutil.which("bwrap") or "bwrap", "--cap-drop", "ALL"]
        if self._own_users:
            capabilities = ["SETUID", "SETGID"]
            if limits is None:
                capabilities += ["SYS_ADMIN", "NET_ADMIN", "SETPCAP"]
            for capability in capabilities:
                command += ["--cap-add", f"CAP_{capability}"]
        else:
            command += ["--unshare-user"]
        command += ["--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try"]
        command += ["--hostname", "sandbox", "--proc", "/proc", "--dev", "/dev"]
        if limits is None:
            command += ["--dir", "/tmp", "--dir", "/work"]
        else:
            for folder in ("/tmp", "/work"):
                command += ["--perms", "1777", "--size", str(limits.disk_mb * 2**20), "--tmpfs", folder]
            command += ["--remount-ro", "/proc", "--die-with-parent"]
        command += ["--chdir", "/work", *_python_mounts(python)]
        for path in sorted(self._paths):
            command += _mount(str(path), f"{_PACKAGES}/{path.name}")
        return [*command, "--remount-ro", "/dev", "--remount-ro", "/", "--setenv", "HOME", "/tmp", python]


def _python() -> str:
    """The interpreter itself, and not a virtual environment's copy."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def fix_for(error: str) -> str:
    if not any(known in error for known in _APPARMOR_ERRORS):
        return "It needs user namespaces, which some containers and distributions turn off. Allow them."
    profile = f"profile bwrap {os.path.realpath(shutil.which('bwrap') or 'bwrap')} flags=(unconfined) {{ userns, }}"
    return (
        "The usual cause is AppArmor, which restricts user namespaces on Ubuntu 24.04 and later. "
        "To allow them for bwrap, run:\n"
        f"  echo {shlex.quote(f'abi <abi/4.0>, {profile}')} | sudo tee /etc/apparmor.d/bwrap\n"
        "  sudo apparmor_parser -r /etc/apparmor.d/bwrap"
    )


def _mount(source: str, target: str) -> Iterator[str]:
    """The arguments for a read-only mount, under folders that any user may enter."""
    for folder in reversed(Path(target).parents[:-1]):
        yield from ("--dir", str(folder))
    yield from ("--ro-bind-try", source, target)


def _python_mounts(python: str) -> Iterator[str]:
    """The interpreter and the system's libraries. Packages may hold answers, so they are hidden."""
    base = Path(sys.base_prefix).resolve()
    for path in dict.fromkeys([*_SYSTEM, _ALTERNATIVES, python, str(base / sys.platlibdir)]):
        yield from _mount(path, path)
    stdlib = Path(sysconfig.get_path("stdlib")).resolve()
    for packages in (stdlib / "site-packages", stdlib / "dist-packages"):
        if packages.is_dir():
            yield from ("--tmpfs", str(packages), "--remount-ro", str(packages))
