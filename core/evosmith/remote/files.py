"""Files between the driver and a worker. Values travel as stored JSON, and each end fetches the content it lacks."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from evosmith.spec.files import File
from evosmith.store.blobs import Blobs, named_in

MESSAGE_BYTES = 4 * 2**20
NAMES_AT_ONCE = 500

Piece = tuple[bytes | None, bool]
"""Some of a file's content, or None if there is no such file, and whether that is the last of it."""


def pieces(blobs: Blobs, names: list[str], offset: int) -> list[Piece]:
    """As much of the files as fits in a message, beginning at `offset` in the first."""
    found: list[Piece] = []
    room = MESSAGE_BYTES
    for name in names:
        if name not in blobs:
            found.append((None, True))
            continue
        with blobs[name].open() as content:
            content.seek(offset)
            data = content.read(room)
            found.append((data, not content.read(1)))
        offset, room = 0, room - len(data)
        if not room:
            break
    return found


def missing(blobs: Blobs, stored: str) -> list[str]:
    return [name for name in named_in(stored) if name not in blobs]


async def fetch(blobs: Blobs, stored: str, ask: Callable[[list[str], int], Awaitable[list[Piece]]]) -> None:
    """Adds the files that `stored` refers to. `ask` calls `pieces` at the other end."""
    names, done = missing(blobs, stored), 0
    with SpooledTemporaryFile(MESSAGE_BYTES) as content:
        while done < len(names):
            for data, is_last in await ask(names[done : done + NAMES_AT_ONCE], content.tell()):
                content.write(data or b"")
                if is_last:
                    content.seek(0)
                    if data is not None:
                        blobs.add(File.copied_from(content))
                    content.seek(0)
                    content.truncate()
                    done += 1


@contextmanager
def shared_folder(folder: Path) -> Iterator[None]:
    """Makes the folder in which the workers of one machine keep files. The last of them to leave removes it."""
    import fcntl

    folder.mkdir(mode=0o700, exist_ok=True)
    with (folder / "users").open("w") as users:
        fcntl.flock(users, fcntl.LOCK_SH)
        try:
            yield
        finally:
            if _take_lock(users):
                shutil.rmtree(folder, ignore_errors=True)


@asynccontextmanager
async def turn_to_fetch(folder: Path | None) -> AsyncIterator[None]:
    """Waits until no other worker is fetching into a shared folder. A worker that dies loses its turn."""
    if folder is None:
        yield
        return
    folder.mkdir(mode=0o700, exist_ok=True)
    with (folder / "fetching").open("w") as lock:
        while not _take_lock(lock):
            await asyncio.sleep(0.05)
        yield


def _take_lock(file: IO[str]) -> bool:
    import fcntl

    with suppress(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        return True
    return False
