"""Reads a run's store, whether the run has ended or is still writing."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from evosmith.spec.errors import ConfigError, nearest
from evosmith.spec.folders import Folder
from evosmith.spec.history import History, Round
from evosmith.spec.library import Asset, Library
from evosmith.spec.serialise import from_json
from evosmith.spec.values import Attempt, Dataset, Result, Task, Usage, Verdict
from evosmith.store.blobs import BLOBS, Blobs
from evosmith.store.connecting import connect, is_locked
from evosmith.store.learned import is_among, learned_in
from evosmith.store.moves import Move
from evosmith.store.snapshot import Snapshot

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

DATABASE = "run.duckdb"
INCOMPLETE = "incomplete"  # A file that is in a run's folder until its store has been made.
OPEN_TRIES = 40
DEFAULT_STORE = Path(".evosmith")


def list_runs(store: str | Path = DEFAULT_STORE) -> list[str]:
    """The names of the runs in a store, oldest first."""
    return list_in(store, DATABASE)


def list_in(store: str | Path, marker: str) -> list[str]:
    """The names of the folders in a store that hold the file `marker`, oldest first."""
    folders = [path.parent for path in Path(store).glob(f"*/{marker}")]
    names = [folder.name for folder in folders if not (folder / INCOMPLETE).exists()]
    return sorted(names, key=lambda name: (len(name.split("-")[0]), name))


def find_run(run: str | None, store: str | Path) -> Path:
    runs = list_runs(store)
    if not runs:
        raise ConfigError(f"There is no run in {store}. Start one with `evosmith run`, or pass --store DIR.")
    return Path(store) / find_in(runs, run, store)


def find_in(names: list[str], wanted: str | None, store: str | Path) -> str:
    """`wanted` is a name, its number, or a unique part of it. None means the latest."""
    if wanted is None:
        return names[-1]
    if wanted in names:
        return wanted
    matches = [name for name in names if name.startswith(f"{wanted:0>4}-")]
    if not matches:
        matches = [name for name in names if wanted in name]
    if len(matches) != 1:
        raise ConfigError(f"{wanted!r} does not name one run in {store}. {nearest(wanted, matches or names)}")
    return matches[0]


def open_run(run: str | None = None, store: str | Path = DEFAULT_STORE) -> "Archive":
    """A run, for reading. Use it in a `with` block: the run cannot be resumed while it is open."""
    folder = find_run(run, store)
    db, live = _for_reading(folder)
    return Archive(folder, db, live=live)


def _for_reading(folder: Path) -> tuple["DuckDBPyConnection", bool]:
    """The store or, while a driver has it, its snapshot; and whether it is the snapshot.

    For a moment at a driver's start and end there is neither, so this tries again.
    """
    import duckdb

    for _ in range(OPEN_TRIES):
        try:
            return connect(folder / DATABASE, read_only=True), False
        except duckdb.Error as error:
            problem = str(error)
            if not is_locked(error):
                break
        with suppress(OSError, duckdb.IOException):
            return Snapshot(folder).connect(), True
        time.sleep(0.05)
    raise ConfigError(f"The run {folder.name} cannot be opened: {problem}")


def _unique(columns: list[str]) -> list[str]:
    """A column whose name is taken gets its position as a suffix."""
    names: list[str] = []
    for position, name in enumerate(columns, 1):
        names.append(f"{name}_{position}" if name in names else name)
    return names


class Archive:
    """What a run has stored."""

    def __init__(self, folder: Path, db: "DuckDBPyConnection", *, live: bool) -> None:
        self.name = folder.name
        self._folder, self._db, self._live = folder, db, live
        self._blobs = Blobs(folder / BLOBS)
        self._facts: dict[str, str] = {}  # The JSON of those that have been read.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def sql(self, query: str, parameters: Sequence[object] = ()) -> list[dict[str, Any]]:
        """Rows as dicts. `docs/store.md` lists the tables and views."""
        import duckdb

        try:
            try:
                cursor = self._db.execute(query, parameters)
            except duckdb.IOException:
                if not self._reopened():
                    raise
                cursor = self._db.execute(query, parameters)
        except duckdb.Error as error:
            raise ConfigError(f"{error}\nList the tables with SHOW TABLES, and columns with DESCRIBE.") from None
        if not cursor:  # The query held no statement.
            return []
        columns = _unique([column[0] for column in cursor.description])
        return [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()]

    def _reopened(self) -> bool:
        """A driver that ends takes its snapshot away, and leaves the store itself to be read."""
        if not self._live:
            return False
        self._db, self._live = _for_reading(self._folder)
        self._facts.clear()
        return True

    def fact(self, name: str) -> Any:
        """A value of the `facts` table, or None."""
        if name not in self._facts:
            rows = self.sql("SELECT value FROM facts WHERE key = ?", [name])
            self._facts[name] = rows[0]["value"] if rows else "null"
        return json.loads(self._facts[name])

    @property
    def status(self) -> str:
        """running, done, stopped or failed. A run whose process was killed is stopped."""
        status = str(self.fact("status") or "stopped")
        return status if status in ("done", "failed") or self._live else "stopped"

    @property
    def seeds(self) -> list[int]:
        return list(self.fact("config")["seeds"])

    @property
    def graded_split(self) -> str:
        """The split on which the reported score is taken."""
        return "train" if self.fact("config").get("protocol") == "online" else "test"

    def find_file(self, name: str) -> Path | None:
        """Where a file or folder that the run's settings name is now, if it is still there."""
        places = [
            folder / Path(self._move.apply(name)).expanduser() for folder in self._move.folders(self.fact("folders"))
        ]
        return next(filter(os.path.exists, places), None)

    @property
    def _move(self) -> Move:
        return Move.of(self._folder.parent, self.fact("store"), self.fact("folders"))

    def usage(self) -> Usage:
        sums = "count(*), sum(input_tokens), sum(output_tokens), sum(usd), count(usd)"
        calls, sent, received, usd, priced = self.sql(f"SELECT {sums} FROM calls")[0].values()
        cost = usd or 0.0
        return Usage(calls, sent or 0, received or 0, cost if priced == calls else None)

    def dataset(self) -> Dataset:
        splits: dict[str, list[Task]] = {"train": [], "validation": [], "test": [], "logs": [], "earlier": []}
        references = {}
        for row in self.sql("SELECT split, reference, value FROM tasks ORDER BY seq"):
            task = from_json(row["value"], Task, self._blobs)
            splits[row["split"]].append(task)
            if row["reference"] is not None:
                references[task.key] = row["reference"]
        train, validation, test, requests, earlier = map(tuple, splits.values())
        alternatives = {key: tuple(answers) for key, answers in (self.fact("alternatives") or {}).items()}
        outcomes = from_json(json.dumps(self.fact("logged") or []), list[tuple[str, Verdict]])
        logged = [
            Result(task, self.attempt(key), verdict) for task, (key, verdict) in zip(requests, outcomes, strict=True)
        ]
        return Dataset(
            train,
            validation,
            test,
            references,
            alternatives=alternatives,
            judge_files=self._judge_files(),
            logged=tuple(logged),
            earlier=earlier,
        )

    def learned_from(self, tasks: Sequence[Task]) -> list[Task]:
        """Those of `tasks` that this run's learners or gates could see, or those of a run that it carries on from."""
        learned = self._learned()
        return [task for task in tasks if is_among(task, learned)]

    def _learned(self) -> dict[str, str]:
        return dict(self.fact("learned_before") or {}) | learned_in(self.dataset())

    def _judge_files(self) -> dict[str, Folder]:
        return from_json(json.dumps(self.fact("judge_files") or {}), dict[str, Folder], self._blobs)

    def attempt(self, attempt_id: str) -> Attempt:
        (row,) = self.sql("SELECT value FROM attempts WHERE key = ?", [attempt_id])
        return from_json(row["value"], Attempt, self._blobs)

    def history(self, seed: int | None = None) -> History:
        """A seed's closed rounds and libraries: by default the first seed's."""
        seed = self.seed(seed)
        start = Library.of(from_json(json.dumps(self.fact(f"start/{seed}") or []), list[Asset]))
        history = History({start.id: start})
        for row in self.sql("SELECT value FROM rounds WHERE seed = ? ORDER BY round", [seed]):
            closed = from_json(row["value"], Round)
            history.rounds.append(closed)
            history.seen.update(outcome.task for outcome in closed.outcomes)
            for proposal in closed.proposals:
                if proposal.library:
                    history.libraries[proposal.library] = history.libraries[proposal.parent].apply(proposal.bundle)
        return history

    def library(self, seed: int | None = None) -> Library:
        """The library that was tested or, while a run is still learning, its latest."""
        history, final = self.history(seed), self.fact(f"final/{self.seed(seed)}")
        return history.libraries[final["library"]] if final else history.latest

    def notes(self, seed: int | None = None) -> dict[str, Any]:
        """The plugins' notes that go with `library`."""
        seed = self.seed(seed)
        if final := self.fact(f"final/{seed}"):
            return dict(final["notes"])
        if rows := self.sql("SELECT notes FROM rounds WHERE seed = ? ORDER BY round DESC LIMIT 1", [seed]):
            return dict(json.loads(rows[0]["notes"]))
        return dict(self.fact(f"notes/{seed}") or {})

    def seed(self, seed: int | None = None) -> int:
        """`seed` if the run has it, and by default the first."""
        if seed is not None and seed not in self.seeds:
            raise ConfigError(f"The run {self.name} has no seed {seed}. Its seeds are {self.seeds}.")
        return self.seeds[0] if seed is None else seed
