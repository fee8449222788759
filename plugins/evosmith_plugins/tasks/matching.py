"""A task for each file or folder whose path fits a pattern."""

import glob
import re
from pathlib import Path

from evosmith import ConfigError
from evosmith_plugins.tasks.cells import Row
from evosmith_plugins.tasks.columns import setting

_COLUMN = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}")


def matching_rows(pattern: str, folder: Path) -> list[Row]:
    """`pattern` has columns in double braces, as in `tests/test_{{ name }}.py`. None takes a `/`."""
    pieces = _COLUMN.split(pattern.removeprefix("./").rstrip("/"))
    texts, columns = pieces[::2], pieces[1::2]
    if not columns or len(set(columns)) < len(columns):
        raise ConfigError('tasks.for_each: name each part that varies once, in double braces: "repos/{{ name }}".')
    if Path(pattern).is_absolute() or ".." in Path(pattern).parts:
        raise ConfigError(f"tasks.for_each: {pattern} is outside {folder}. Give its path from tasks.attachments.")
    fits = re.compile("([^/]+)".join(map(re.escape, texts)))
    rows: list[Row] = []
    for name in sorted(glob.glob("*".join(map(glob.escape, texts)), root_dir=folder)):
        is_wanted = (folder / name).is_dir() or not pattern.endswith("/")
        if is_wanted and (found := fits.fullmatch(Path(name).as_posix())):
            rows.append((str(folder / name), dict(zip(columns, found.groups(), strict=True))))
    if not rows:
        raise ConfigError(
            f"tasks.for_each: nothing in {folder.absolute()} fits {pattern}. "
            f"If it is in another folder: {setting('attachments', 'FOLDER')}"
        )
    return rows
