"""The content of a run's files. Each is kept once, under its digest, in a folder beside the database."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from attrs import evolve

from evosmith.spec.errors import EvosmithError, Stopped
from evosmith.spec.files import Copy, File, Scratch

BLOBS = "files"
_NAMED = re.compile(r'"blob":"([0-9a-f]{64})"')


def named_in(stored: str) -> list[str]:
    """The digests of the files that a value's stored JSON refers to."""
    return list(dict.fromkeys(_NAMED.findall(stored)))


class Blobs:
    """With no `folder`, they are in a temporary one, which lasts while any of them is in use."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder and folder.absolute()
        self._scratch: Scratch | None = None
        self._in_use: WeakValueDictionary[File, File] = WeakValueDictionary()

    def __contains__(self, sha256: str) -> bool:
        return self._copy(sha256).path.exists()

    def __iter__(self) -> Iterator[str]:
        return (path.name for path in self._copy("any").path.parent.glob("?" * 64))

    def __getitem__(self, sha256: str) -> File:
        copy = self._copy(sha256)
        return File(size=copy.path.stat().st_size, sha256=sha256, places=[copy])

    def find(self, file: File) -> File:
        """`file`, with its content here. Tasks that have the same file share the result."""
        if (found := self._in_use.get(file)) is None:
            found = self._in_use[file] = evolve(file, places=[self._copy(file.sha256)])
        return found

    def add(self, file: File) -> None:
        """Keeps a file's content, which is read from here from now on."""
        if self._in_use.get(file) is file:
            return
        copy = self._copy(file.sha256)
        try:
            if not copy.path.exists():
                copy.path.parent.mkdir(parents=True, exist_ok=True)
                _write(file, copy.path)
        except OSError as error:
            raise Stopped(
                f"The store cannot be written. Free some disk space, then `evosmith resume`.\n{error}"
            ) from None
        if copy not in file._places:
            file._places.insert(0, copy)
        self._in_use[evolve(file, places=[])] = file

    def copy_from(self, other: "Blobs", names: list[str]) -> None:
        """Adds those of `names` that `other` has."""
        for name in names:
            if name in other:
                self.add(other[name])

    def _copy(self, sha256: str) -> Copy:
        if self._folder is None:
            self._scratch = Scratch()
            self._folder = self._scratch.path
        return Copy(self._folder / sha256, self._scratch)


def _write(file: File, path: Path) -> None:
    """Whole or not at all. Runs share a file's space on the disk, where a hard link can be made."""
    for place in file._places:
        if isinstance(place, Copy):
            with suppress(OSError):
                os.link(place.path, path)
                return
    partial, sha256 = path.with_name(f"partial-{secrets.token_hex(8)}"), hashlib.sha256()
    try:
        with partial.open("wb") as copy:
            for chunk in file.chunks():
                sha256.update(chunk)
                copy.write(chunk)
        if sha256.hexdigest() != file.sha256:
            raise EvosmithError(
                f"A file has changed since it was read: {file._places[-1]!r:.200}. Start the run again."
            )
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
