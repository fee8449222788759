"""One entry of a folder. Its content is known by its digest, and is read only when it is needed."""

import hashlib
import io
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import IO, Literal, Self

from attrs import evolve, field, frozen

from evosmith.spec.errors import EvosmithError

CHUNK_BYTES = 2**20
MOST_HELD_BYTES = 2**14  # A larger copy goes to the disk.


class Scratch:
    """A temporary folder that lasts for as long as something refers to it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="evosmith-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


@frozen
class Copy:
    """A file on this machine that only Evosmith writes, and only once."""

    path: Path
    scratch: Scratch | None = None


@frozen
class File:
    """A file, a link to `target`, a folder, or the mark that one of those was deleted.

    `mode` holds the permission bits. `owner` is a user's and a group's id, and is kept only in a task's own container.
    """

    kind: Literal["file", "link", "folder", "deleted"] = "file"
    mode: int = 0o644
    size: int = 0
    sha256: str = ""
    target: str = ""
    owner: tuple[int, int] | None = None
    # Where the content may be, the safest first. A store adds its copy, so later edits to the original do not count.
    _places: list[bytes | Path | Copy] = field(factory=list, eq=False, repr=False)
    # Store format 1 held content in its JSON. Such a file is written that way again, so that its digests stay.
    _is_inline: bool = field(default=False, eq=False, repr=False)

    @classmethod
    def of(cls, data: bytes, mode: int = 0o644) -> Self:
        """A file that is held in memory."""
        if not isinstance(data, bytes | bytearray | memoryview):
            raise TypeError(f"a file's content must be bytes, and not {type(data).__name__}")
        data = bytes(data)
        return cls("file", mode, len(data), _sha256(data), places=[data])

    @classmethod
    def at(cls, path: Path) -> Self:
        """The regular file at `path`, which must stay as it is until the result has been read or stored."""
        with path.open("rb") as stream:
            mode = os.fstat(stream.fileno()).st_mode & 0o777
            sha256 = hashlib.sha256()
            while chunk := stream.read(CHUNK_BYTES):
                sha256.update(chunk)
            return cls("file", mode, stream.tell(), sha256.hexdigest(), places=[path.absolute()])

    @classmethod
    def copied_from(cls, stream: IO[bytes], mode: int = 0o644) -> Self:
        """A file with the rest of `stream` as its content."""
        start = stream.read(MOST_HELD_BYTES + 1)
        if len(start) <= MOST_HELD_BYTES:
            return cls.of(start, mode)
        scratch = Scratch()
        path = scratch.path / "content"
        with path.open("wb") as copy:
            copy.write(start)
            shutil.copyfileobj(stream, copy, CHUNK_BYTES)
        return evolve(cls.at(path), mode=mode, places=[Copy(path, scratch)])

    def open(self) -> IO[bytes]:
        """The content, for a `with` block."""
        path: Path | str = f"with the digest {self.sha256[:12]}"
        for place in self._places:
            if isinstance(place, bytes):
                return io.BytesIO(place)
            path = place.path if isinstance(place, Copy) else place
            with suppress(OSError):
                if path.stat().st_size == self.size:
                    return path.open("rb")
        raise EvosmithError(f"The file {path} is gone, or has changed since it was read. Put it back as it was.")

    def read(self, most: int = -1) -> bytes:
        """The content, or its first `most` bytes."""
        with self.open() as stream:
            return stream.read(most)

    def chunks(self) -> Iterator[bytes]:
        """The content, a megabyte at a time."""
        with self.open() as stream:
            while chunk := stream.read(CHUNK_BYTES):
                yield chunk


@lru_cache(maxsize=1)  # A program may give one large value to each of many tasks.
def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
