"""A folder on its way into a guest, and a step's changes on their way out. `guest.py` has the other end."""

import base64
import os
from collections.abc import Iterator, Mapping
from tempfile import SpooledTemporaryFile
from typing import Any

from attrs import evolve

from evosmith import File, Folder, Limits
from evosmith_plugins.sandboxes.boundary import is_inside

BATCH_BYTES = 2**20
MOST_CHANGES = 200_000
MOST_NAME_CHARS = 4096


class TooMuch(Exception):
    """A step's changes do not fit the limits."""


def to_place(files: Mapping[str, bytes], *, whole_machine: bool) -> Folder:
    """The entries that a guest may be given. On a machine of its own, a link may lead anywhere."""
    folder = Folder(files)
    outside = [name for name in folder.entries if not is_inside(name)]
    return folder.without(outside if whole_machine else outside + folder.links_out())


def listing(folder: Folder) -> list[list[Any]]:
    return [[name, file.kind, file.mode, file.target, file.owner, file.size] for name, file in folder.entries.items()]


def contents(folder: Folder) -> Iterator[bytes]:
    """The bytes of each file in turn, about a megabyte at a time."""
    batch = bytearray()
    for name in folder:
        for chunk in folder.entries[name].chunks():
            batch += chunk
            if len(batch) >= BATCH_BYTES:
                yield bytes(batch)
                batch.clear()
    yield bytes(batch)


class Changes:
    """Puts together the pieces that a guest sends. Raises `ValueError` or `TypeError` for one that is malformed."""

    def __init__(self, limits: Limits) -> None:
        self.entries: dict[str, File] = {}
        self._limits = limits
        self._content = SpooledTemporaryFile(BATCH_BYTES)  # noqa: SIM115
        self._bytes = self._pieces = 0

    def close(self) -> None:
        self._content.close()

    def add(self, piece: list[Any]) -> None:
        name, kind, mode, target, owner, encoded, is_last = piece
        is_named = isinstance(name, str) and is_inside(name) and name == os.path.normpath(name).replace(os.sep, "/")
        if not (is_named and kind in ("file", "link", "folder", "deleted") and isinstance(target, str)):
            raise ValueError("the guest did not send this")
        self._pieces += 1
        self._bytes += self._content.write(base64.b64decode(encoded))
        if self._bytes > self._limits.disk_mb * 2**20:
            raise TooMuch(f"its files hold over {self._limits.disk_mb} MB")
        if self._pieces > MOST_CHANGES:
            raise TooMuch(f"it changed over {MOST_CHANGES:,} files")
        if len(name) + len(target) > MOST_NAME_CHARS:
            raise TooMuch(f"a path has over {MOST_NAME_CHARS:,} characters")
        if is_last:
            self._content.seek(0)
            file = File.copied_from(self._content) if kind == "file" else File(kind, target=target)
            self._content.seek(0)
            self._content.truncate()
            if kind in ("file", "folder"):
                file = evolve(file, mode=mode & 0o7777)
            if owner:
                user, group = owner
                file = evolve(file, owner=(user & 0xFFFF_FFFF, group & 0xFFFF_FFFF))
            self.entries[name] = file
