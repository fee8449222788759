"""What a confined agent may read: the system and the user's programs, but nothing of the project or the home folder."""

import heapq
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import attrs
from attrs import frozen

from evosmith import Config
from evosmith_plugins.planners.outside.home import CERTIFICATES

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/opt", "/nix/store")
_SYSTEM_SECRETS = ("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh", "/etc/ssl/private")
_BESIDE_BIN = ("lib", "lib64", "libexec", "include", "share", "ssl", "pyvenv.cfg")


@frozen
class Mount:
    """A path that is shown read-only or, within one that is, covered up."""

    path: Path
    is_shown: bool


def private_paths(config: Config, store: Path | None) -> set[Path]:
    """Where answers, the judge's files, the store and other attempts are."""
    tasks = list(_paths_in(config.tasks))
    paths = [Path.cwd(), Path.home(), Path(gettempdir()), *map(Path, _SYSTEM_SECRETS), *([store] if store else [])]
    paths += [*tasks, *(path.absolute().parent for path in tasks if path.is_file())]
    paths += _paths_in([config.judge, config.grader, config.logs])
    return {path.resolve() for path in paths if os.path.exists(path)}


def mounts(program: str, wanted: Iterable[Path], private: set[Path], search_path: str) -> list[Mount]:
    """The mounts in order, outermost first. `wanted` is shown as well as the programs, unless it is `private`."""
    shown = [*wanted, Path("/etc/resolv.conf").resolve()]
    shown += [Path(os.environ[name]) for name in CERTIFICATES if os.environ.get(name)]
    shown += _needed_by(Path(shutil.which(program) or program).absolute())
    for folder in filter(os.path.isabs, search_path.split(os.pathsep)):
        shown += _installation(Path(folder))
    shown = [Path(os.path.abspath(path)) for path in shown if os.path.exists(path)]
    shown = [path for path in [*shown, *(path.resolve() for path in shown)] if path.resolve() not in private]
    return _layered([*map(Path, filter(os.path.exists, _SYSTEM)), *shown], private)


def _layered(shown: Sequence[Path], private: set[Path]) -> list[Mount]:
    pending = sorted({(len(path.parts), path, True) for path in shown if path != Path("/")})
    made: list[Mount] = []
    while pending:
        _, path, show = heapq.heappop(pending)
        is_seen = next((mount.is_shown for mount in reversed(made) if path.is_relative_to(mount.path)), False)
        if is_seen == show:
            continue
        made.append(Mount(path, show))
        real = path.resolve()
        for secret in private if show else ():
            if secret != real and secret.is_relative_to(real):
                inner = path / secret.relative_to(real)
                heapq.heappush(pending, (len(inner.parts), inner, False))
    return made


def _needed_by(program: Path, depth: int = 0) -> Iterator[Path]:
    """A program, all that it was installed with, and its interpreter."""
    if "node_modules" in program.parts:
        yield Path(*program.parts[: program.parts.index("node_modules") + 1])
    elif program.parent.name == "bin":
        yield from _installation(program.parent)
    else:
        yield program
    if depth > 8:
        return
    with suppress(OSError):
        if program.is_symlink():
            yield from _needed_by(Path(os.path.normpath(program.parent.resolve() / program.readlink())), depth + 1)
            return
        with program.open("rb") as file:
            if interpreter := re.match(rb"#!\s*(/\S+)", file.read(500)):
                yield from _needed_by(Path(os.fsdecode(interpreter[1])), depth + 1)


def _installation(folder: Path, *, is_base: bool = False) -> Iterator[Path]:
    """A folder of programs with their libraries, as of a virtual environment, conda, nvm or pyenv."""
    yield folder.parent if folder.name == "shims" else folder
    if folder.name != "bin":
        return
    for name in _BESIDE_BIN:
        if (folder.parent.name, name) != (".local", "share"):  # That holds the user's own data.
            yield folder.parent / name
    with suppress(OSError, ValueError):
        base = re.search(r"^home *= *(/.*)$", (folder.parent / "pyvenv.cfg").read_text(), re.MULTILINE)
        if base and not is_base:
            yield from _installation(Path(base[1].strip()), is_base=True)


def _paths_in(value: Any) -> Iterator[Path]:
    """The files and folders that a component's options name."""
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            if not isinstance(item, str):
                yield from _paths_in(item)
    elif attrs.has(type(value)):
        options = [each.name for each in attrs.fields(type(value)) if each.init and each.name != "rows"]
        yield from _paths_in([getattr(value, name) for name in options])
