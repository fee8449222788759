"""The files that a command line names. They decide its results, so a run records them and holds to them."""

import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Self

from attrs import frozen

MOST_BYTES = 1_000_000


def named_files(command: Sequence[str]) -> list[Path]:
    """The program, the files among its arguments, and the files of their type beside them that they mention."""
    if not command:
        return []
    program = shutil.which(command[0])
    files = [Path(program)] if program else []
    for previous, word in pairwise(command):
        if previous == "-m":
            module = word.replace(".", "/")
            files += [path for path in (Path(f"{module}.py"), Path(module, "__main__.py")) if _is_file(path)]
        elif file := _file_in(word):
            files.append(file)
    pending = [file for file in files if file.suffix]
    while pending:
        found = [file for file in _mentioned_by(pending.pop()) if file not in files]
        files += found
        pending += found
    return list(dict.fromkeys(files))


def from_anywhere(command: Sequence[str]) -> list[str]:
    """The command line, with the whole path of its program and of each file that it names."""
    words = [str(Path(shutil.which(command[0]) or command[0]).absolute())]
    for word in command[1:]:
        file = _file_in(word)
        words.append(f"{_split_option(word)[0]}{file.absolute()}" if file else word)
    return words


@frozen
class PinnedCommand:
    """A command line with the content that its text files had at the start, for a program that starts many times."""

    words: tuple[str, ...]
    _contents: dict[Path, tuple[bytes, int]]

    @classmethod
    def of(cls, command: Sequence[str]) -> Self:
        contents = {}
        for file in named_files(command):
            data = _small_text(file)
            if data is not None:
                contents[file.absolute()] = data, file.stat().st_mode
        return cls(tuple(command), contents)

    def as_at_start(self, scratch: Path) -> list[str]:
        """The command line. If one of its files has changed, it names a copy in `scratch` of what that was."""
        changed = {file.parent for file, (data, _) in self._contents.items() if _small_text(file) != data}
        copies = {folder: self._restore(folder, scratch / f"pinned-{n}") for n, folder in enumerate(sorted(changed))}
        words = []
        for word in self.words:
            option, name = _split_option(word)
            file = Path(name).absolute()
            if file in self._contents and file.parent in copies:
                words.append(f"{option}{copies[file.parent] / file.name}")
            else:
                words.append(word)
        return words

    def _restore(self, folder: Path, copy: Path) -> Path:
        """Makes `copy` look like `folder` did: it has the recorded files, and links to all the others."""
        copy.mkdir()
        for file, (data, mode) in self._contents.items():
            if file.parent == folder:
                (copy / file.name).write_bytes(data)
                (copy / file.name).chmod(mode)
        with suppress(FileNotFoundError):
            for other in folder.iterdir():
                if other not in self._contents:
                    (copy / other.name).symlink_to(other)
        return copy


def _split_option(word: str) -> tuple[str, str]:
    """`--config=a.toml` as `--config=` and `a.toml`. Any other word is all value."""
    option, equals, value = word.partition("=")
    if equals and word.startswith("-"):
        return option + equals, value
    return "", word


def _file_in(word: str) -> Path | None:
    """A log is what a program writes, and decides nothing."""
    path = Path(_split_option(word)[1])
    return path if _is_file(path) and path.suffix != ".log" else None


def _is_file(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # An argument may be too long for a file's name.
        return False


def _mentioned_by(file: Path) -> list[Path]:
    """As in `import helpers`, `source lib.sh` or `require("./tools")`."""
    if file.suffix not in (".py", ".sh", ".js", ".mjs", ".ts", ".rb"):
        return []
    words = set(re.findall(r"[\w-]+", (_small_text(file) or b"").decode(errors="replace")))
    return sorted(other for other in file.parent.glob(f"*{file.suffix}") if other.stem in words and other.is_file())


def _small_text(file: Path) -> bytes | None:
    try:
        if file.stat().st_size > MOST_BYTES:
            return None
        data = file.read_bytes()
    except OSError:
        return None
    return None if b"\0" in data else data
