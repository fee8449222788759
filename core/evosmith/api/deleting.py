"""Deletes runs and comparisons."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from evosmith.api.comparing.manifest import MANIFEST, Manifest, list_comparisons
from evosmith.spec.errors import ConfigError, nearest
from evosmith.store.connecting import is_locked
from evosmith.store.reading import DATABASE, DEFAULT_STORE, list_runs


def delete(names: str | Iterable[str], *, store: str | Path = DEFAULT_STORE) -> dict[str, int]:
    """Deletes all of `names` or none, and returns the bytes that each folder held.

    A name must be whole, or a number. A comparison takes with it the runs that no other comparison has.
    """
    store = Path(store)
    members = {name: _runs_of(name, store) for name in list_comparisons(store)}
    known = [*members, *list_runs(store)]
    named = [_exactly(name, known, store) for name in ([names] if isinstance(names, str) else names)]
    needed = {run: name for name, runs in members.items() if name not in named for run in runs}
    for run in filter(needed.__contains__, named):
        raise ConfigError(f"The run {run} is part of {needed[run]}. Delete that comparison, which takes its runs too.")
    named += [run for name in named for run in members.get(name, ()) if run in known and run not in needed]
    for name in filter(lambda name: _in_use(store / name / DATABASE), named):
        raise ConfigError(f"The run {name} is open in another process. End that first.")
    return {name: _remove(store / name) for name in dict.fromkeys(named)}


def _runs_of(comparison: str, store: Path) -> list[str]:
    try:
        return [run for runs in Manifest.read(comparison, store).runs.values() for run in runs]
    except ConfigError:  # A damaged one can be deleted too.
        return []


def _exactly(wanted: str, known: list[str], store: Path) -> str:
    matches = [name for name in known if name == wanted or name.partition("-")[0] == wanted.zfill(4)]
    if len(matches) != 1:
        raise ConfigError(
            f"{wanted!r} is not the whole name or the number of a run in {store}. {nearest(wanted, known)}"
        )
    return matches[0]


def _in_use(database: Path) -> bool:
    import duckdb

    try:
        if database.exists():
            duckdb.connect(database).close()
    except duckdb.Error as error:
        return is_locked(error)
    return False


def _remove(folder: Path) -> int:
    size = sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file())
    try:
        if folder.is_symlink():
            folder.unlink()
            return 0
        for marker in (DATABASE, MANIFEST):  # First, so that an interrupted deletion leaves no damaged run.
            (folder / marker).unlink(missing_ok=True)
        shutil.rmtree(folder)
    except OSError as error:
        raise ConfigError(f"{folder} cannot be deleted: {error.strerror}.") from None
    return size
