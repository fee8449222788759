"""A task's files, or the changes that an agent made to them."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import dropwhile
from pathlib import Path, PurePosixPath
from types import MappingProxyType

from evosmith.spec.errors import EvosmithError
from evosmith.spec.files import File


class Folder(Mapping[str, bytes]):
    """Files by their paths, with `/` between the parts. Each is read when it is asked for, and is not kept in memory.

    As a mapping it holds the regular files. `entries` also has their modes, and links, folders and deletions.
    `a | b` is `a` with the changes in `b`, so `task.files | attempt.files` is what an agent left.
    """

    def __init__(self, files: Mapping[str, bytes | File] = MappingProxyType({})) -> None:
        given = files.entries if isinstance(files, Folder) else files
        self._entries = {name: file if isinstance(file, File) else File.of(file) for name, file in given.items()}

    @property
    def entries(self) -> Mapping[str, File]:
        """Every entry, the latest changed last."""
        return MappingProxyType(self._entries)

    @property
    def size(self) -> int:
        """The bytes in all of its files."""
        return sum(file.size for file in self._entries.values())

    def __getitem__(self, name: str) -> bytes:
        if name not in self:
            raise KeyError(name)
        return self._entries[name].read()

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._entries and self._entries[name].kind == "file"

    def __iter__(self) -> Iterator[str]:
        return (name for name, file in self._entries.items() if file.kind == "file")

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Folder):
            return self._entries == other._entries
        return super().__eq__(other)

    def __repr__(self) -> str:
        return f"Folder({list(self._entries)})"

    def __or__(self, changes: Mapping[str, bytes | File]) -> "Folder":
        newer = as_folder(changes)._entries
        if not newer:
            return self
        needed = {parent for name, file in newer.items() if file.kind != "deleted" for parent in _parents(name)}
        not_folders = {name for name, file in newer.items() if file.kind != "folder"}

        def stays(name: str, file: File) -> bool:
            if name in newer or (name in needed and file.kind != "folder"):
                return False
            # A deletion stays, as a later change may bring its folder back without it.
            return file.kind == "deleted" or not_folders.isdisjoint(_parents(name))

        return Folder({name: file for name, file in self._entries.items() if stays(name, file)} | newer)

    def __ror__(self, earlier: Mapping[str, bytes]) -> "Folder":
        return Folder(earlier) | self

    def without(self, names: Iterable[str]) -> "Folder":
        """All but the entries with these names, and those under them."""
        gone = set(names)
        kept = [name for name in self._entries if name not in gone and gone.isdisjoint(_parents(name))]
        return Folder({name: self._entries[name] for name in kept})

    def links_out(self) -> list[str]:
        """The names of the links that may lead out of the folder."""
        return [name for name, file in self._entries.items() if file.kind == "link" and _leads_out(name, file.target)]

    @classmethod
    def read(cls, root: Path, keep: Callable[[Path], bool] | None = None) -> "Folder":
        """What is under `root`, but for pipes, sockets, devices and what `keep` refuses. No link is followed."""
        entries, pending = {}, [""]
        while pending:
            below = pending.pop()
            for found in sorted(os.scandir(root / below), key=lambda found: found.name):
                name = below + found.name
                if keep and not keep(Path(found.path)):
                    continue
                if found.is_symlink():
                    entries[name] = File("link", target=_target(Path(found.path), root))
                elif found.is_dir():
                    entries[name] = File("folder", found.stat().st_mode & 0o777)
                    pending.append(f"{name}/")
                elif found.is_file():
                    entries[name] = File.at(Path(found.path))
        return cls(entries)

    def write(self, root: Path) -> None:
        """Fills `root`, which must be empty. A link that leads out of it is not made."""
        links_out = set(self.links_out())
        entries = {n: file for n, file in self._entries.items() if file.kind != "deleted" and n not in links_out}
        for name in entries:
            if not stays_inside(name):
                raise EvosmithError(f"{name!r} would lead out of the task's folder. Give its path from that folder.")
        # Links come last, so that nothing is written through one.
        for name, file in entries.items():
            (root / name if file.kind == "folder" else (root / name).parent).mkdir(parents=True, exist_ok=True)
        for name, file in entries.items():
            if file.kind == "file":
                with file.open() as content, (root / name).open("wb") as copy:
                    shutil.copyfileobj(content, copy)
                (root / name).chmod(file.mode & 0o777)
        for name, file in entries.items():
            if file.kind == "folder":
                (root / name).chmod(file.mode & 0o777 | stat.S_IRWXU)
        for name, file in entries.items():
            if file.kind == "link" and not os.path.lexists(root / name):
                (root / name).symlink_to(file.target)

    def changes_in(self, root: Path) -> "Folder":
        """How `root` now differs from this folder. The result has its own copy of each file, so `root` may go.

        A link that leads out of `root` counts as deleted.
        """
        now = Folder.read(root)
        now = now.without(now.links_out())
        changes = {
            name: File("deleted")
            for name, file in self._entries.items()
            if name not in now._entries and file.kind != "deleted"
        }
        implied = {parent for name in self._entries for parent in _parents(name)} - self._entries.keys()
        for name, file in now._entries.items():
            if file == self._entries.get(name) or (file.kind == "folder" and name in implied):
                continue
            changes[name] = file
            if file.kind == "file":
                with file.open() as content:
                    changes[name] = File.copied_from(content, file.mode)
        return Folder(changes)


def as_folder(files: Mapping[str, bytes | File]) -> Folder:
    return files if isinstance(files, Folder) else Folder(files)


def stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    if os.name == "nt" and set(name) & set("\\:"):
        return False
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts and "\0" not in name


def _parents(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


def _leads_out(name: str, target: str) -> bool:
    """A `..` after another part could climb out of a link, so it counts only at the start."""
    parts = PurePosixPath(target).parts
    down = list(dropwhile(lambda part: part == "..", parts))
    climbs_out = len(parts) - len(down) >= len(PurePosixPath(name).parts)
    return not target or "\0" in target or target.startswith("/") or ".." in down or climbs_out


def _target(link: Path, root: Path) -> str:
    """Where a link leads. An absolute path within `root` is made relative, so that it holds in a copy."""
    target = os.readlink(link)
    if os.path.isabs(target) and Path(target).is_relative_to(root.absolute()):
        return Path(os.path.relpath(target, link.parent)).as_posix()
    return target
