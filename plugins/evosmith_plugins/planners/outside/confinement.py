"""Runs the agent's process: under bubblewrap or Podman, with the network, or else as it is."""

import asyncio
import os
import secrets
import shutil
import signal
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from attrs import frozen

from evosmith import ConfigError, Outage
from evosmith_plugins.planners.outside.mounts import Mount, mounts
from evosmith_plugins.sandboxes.bubblewrap import fix_for

Confine = Literal["auto", "bubblewrap", "podman", "never"]

INSIDE = Path("/attempt")  # The same in every attempt, so that prompts are, and their cache is used.
_PROGRAMS = {"bubblewrap": "bwrap", "podman": "podman"}


@frozen
class Launch:
    """One run of a program. Of `folder` it may see only `shared`. Its streams are the files `in`, `out` and `err`."""

    words: Sequence[str]
    env: Mapping[str, str]
    cwd: Path | None
    folder: Path
    mounts: Sequence[Mount] = ()

    @staticmethod
    def shared(folder: Path) -> Path:
        return folder / INSIDE.name

    async def run(self, confined_by: str | None, seconds: float) -> int | None:
        """Its exit code, or None if it was killed after `seconds`."""
        words, env, cwd, name = list(self.words), self.env, self.cwd, f"evosmith-agent-{secrets.token_hex(8)}"
        if confined_by == "bubblewrap":
            words, cwd = [*self._bubblewrap(), *words], None
        elif confined_by == "podman":
            words, env, cwd = [*self._podman(name, seconds), *words], os.environ, None
        folder = self.folder
        with (folder / "in").open() as given, (folder / "out").open("w") as out, (folder / "err").open("w") as err:
            try:
                process = await asyncio.create_subprocess_exec(
                    *words, stdin=given, stdout=out, stderr=err, env=env, cwd=cwd, start_new_session=True
                )
            except OSError as error:
                raise Outage(f"the agent's command did not start: {error}") from None
        try:
            return await asyncio.wait_for(process.wait(), seconds)
        except TimeoutError:
            return None
        finally:
            is_running = process.returncode is None
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
            if confined_by == "podman" and is_running:
                await _remove_container(name)

    def _bubblewrap(self) -> list[str]:
        words = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--share-net", "--cap-drop", "ALL"]
        words += ["--die-with-parent", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
        for mount in self.mounts:
            path = str(mount.path)
            if mount.is_shown:
                words += ["--ro-bind", path, path]
            else:
                words += ["--tmpfs", path] if mount.path.is_dir() else ["--ro-bind", os.devnull, path]
        return [*words, "--bind", str(self.shared(self.folder)), str(INSIDE), "--chdir", str(self.cwd), "--"]

    def _podman(self, name: str, seconds: float) -> list[str]:
        """The container has no image: it is an empty folder, with the same mounts as under bubblewrap."""
        root, variables = self.folder / "root", self.folder / "variables"
        root.mkdir()
        variables.write_text("".join(f"{key}={value}\n" for key, value in self.env.items() if "\n" not in value))
        words = ["podman", "run", "--rm", "--interactive", "--name", name, "--network", "host", "--cap-drop", "all"]
        words += ["--security-opt", "no-new-privileges", "--security-opt", "label=disable", "--log-driver", "none"]
        words += ["--timeout", str(int(min(seconds, 1e9)) + 10)]  # For when Evosmith itself is killed.
        words += ["--env-file", str(variables), "--workdir", str(self.cwd), "--tmpfs", "/tmp:exec"]
        for mount in self.mounts:
            if mount.is_shown:
                words += ["--volume", f"{mount.path}:{mount.path}:ro"]
            elif mount.path.is_dir():
                words += ["--tmpfs", f"{mount.path}:notmpcopyup"]
            else:
                words += ["--volume", f"{os.devnull}:{mount.path}:ro"]
        return [*words, "--volume", f"{self.shared(self.folder)}:{INSIDE}", "--rootfs", str(root)]


async def choose(confine: Confine) -> tuple[str | None, str]:
    """The first that works here of those that `confine` allows, or else None and the reason."""
    if confine == "never":
        return None, 'planner.confine is "never".'
    problems = []
    for name in _PROGRAMS if confine == "auto" else [confine]:
        if not shutil.which(_PROGRAMS[name]):
            problems.append(f"{name} is not installed: on Linux, run `apt install {name}`.")
        elif error := await _failure_of(name):
            problems.append(f"{name} does not work here ({error}). {fix_for(error) if name == 'bubblewrap' else ''}")
        else:
            return name, ""
    reason = " ".join(problem.strip() for problem in problems)
    if confine != "auto":
        raise ConfigError(f"planner.confine: {reason}")
    return None, reason


async def _failure_of(name: str) -> str:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        Launch.shared(folder).mkdir()
        (folder / "in").touch()
        launch = Launch(["/bin/sh", "-c", ":"], {}, INSIDE, folder, mounts("/bin/sh", (), set(), ""))
        if await launch.run(name, 60) == 0:
            return ""
        return (folder / "err").read_text(errors="replace").strip()[-300:] or "it gave no reason"


async def _remove_container(name: str) -> None:
    words, quiet = ["podman", "rm", "--force", "--ignore", "--time", "0", name], asyncio.subprocess.DEVNULL
    process = await asyncio.create_subprocess_exec(*words, stdout=quiet, stderr=quiet)
    await process.wait()
