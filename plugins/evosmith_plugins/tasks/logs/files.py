"""Finds the log files that the user named, and reads their records one at a time."""

import codecs
import gzip
import json
import os
import sys
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, cast

if sys.version_info >= (3, 14):
    import zipfile

    from compression import zstd
else:
    from backports import zstd
    from backports.zstd import zipfile

MOST_RECORD_BYTES = 32 * 2**20
SUFFIXES = (".jsonl", ".ndjson", ".json", ".eval")
REWARD_FILES = ("reward.txt", "reward.json")

_DAMAGED = (OSError, EOFError, RuntimeError, zlib.error, zstd.ZstdError, zipfile.BadZipFile)


def files_in(folder: Path, left_out: Counter[str]) -> Iterator[Path]:
    """The files beneath `folder` that may be logs. Hidden ones are not, and a link may lead to what was not named."""
    for parent, folders, names in os.walk(folder, onerror=lambda _: left_out.update(["folders that cannot be read"])):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) + folders):
            if path.is_symlink():
                left_out["links"] += 1
            elif path.is_file() and _format(path) in SUFFIXES and not path.name.startswith("."):
                yield path
            elif not path.is_dir():
                left_out["files that are not logs"] += 1


def reward_beside(trajectory: Path, named: Sequence[Path]) -> Any:
    """Harbor keeps a trial's `agent/trajectory.json` beside its `verifier/reward.txt`, which is read if named."""
    for name in REWARD_FILES:
        path = (trajectory.parent.parent / "verifier" / name).resolve()
        if trajectory.parent.name == "agent" and any(path.is_relative_to(other.resolve()) for other in named):
            try:
                with path.open("rb") as file:
                    return json.loads(file.read(10_000))
            except (OSError, ValueError):
                continue
    return None


def records_in(path: Path, left_out: Counter[str]) -> Iterator[Any]:
    """The JSON values in a file. What comes before any damage is still read."""
    try:
        if _format(path) == ".eval":
            yield from _samples(path, left_out)
            return
        with _open(path) as file:
            opens_a_document = file.readline(100).strip().removeprefix(codecs.BOM_UTF8) in (b"[", b"{")
            file.seek(0)
            if (opens_a_document or _format(path) == ".json") and (whole := _document(file)) is not None:
                yield from whole
            else:
                yield from _lines(file, left_out)
    except _DAMAGED:
        left_out["files that are damaged or cannot be read"] += 1


def _format(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz").removesuffix(".zst")).suffix


def _open(path: Path) -> IO[bytes]:
    if path.suffix.lower() == ".gz":
        return cast(IO[bytes], gzip.open(path))
    if path.suffix.lower() == ".zst":  # Codex compresses its older logs.
        return cast(IO[bytes], zstd.open(path))
    return path.open("rb")


def _document(file: IO[bytes]) -> list[Any] | None:
    """The records of a file that is one JSON value. If it is not, it may be lines of them."""
    try:
        value = json.loads(file.read(MOST_RECORD_BYTES))
    except (ValueError, RecursionError):
        file.seek(0)
        return None
    return value if isinstance(value, list) else [value]


def _lines(file: IO[bytes], left_out: Counter[str]) -> Iterator[Any]:
    while line := file.readline(MOST_RECORD_BYTES):
        if len(line) == MOST_RECORD_BYTES:
            left_out[f"records of over {MOST_RECORD_BYTES >> 20} MB"] += 1
            while line and not line.endswith(b"\n"):
                line = file.readline(2**20)
        elif not line.isspace():
            yield from _parsed(line, left_out)


def _samples(path: Path, left_out: Counter[str]) -> Iterator[Any]:
    with zipfile.ZipFile(path) as archive:
        # A sample that was tried again is there twice, and its name opens the later one.
        for name in dict.fromkeys(name for name in archive.namelist() if name.startswith("samples/")):
            try:
                with archive.open(name) as member:
                    data = member.read(MOST_RECORD_BYTES)
            except _DAMAGED:
                data = b""
            if len(data) == MOST_RECORD_BYTES:
                left_out[f"records of over {MOST_RECORD_BYTES >> 20} MB"] += 1
            else:
                yield from _parsed(data, left_out)


def _parsed(data: bytes, left_out: Counter[str]) -> Iterator[Any]:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError):
        left_out["lines that are cut off or are not JSON in UTF-8"] += 1
    else:
        yield from value if isinstance(value, list) else [value]
