"""Reads a run's store, whether the run has ended or is still writing."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from evosmith.spec.errors import ConfigError, nearest
from evosmith.spec.history import History, Round
from evosmith.spec.library import Asset, Library
from evosmith.spec.serialise import from_json
from evosmith.spec.values import Attempt, Dataset, Task, Usage
from evosmith.store.migrations import FORMAT, migrate

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

DATABASE = "run.duckdb"
SNAPSHOT = "live"
PUBLISHED = "published"
PATIENCE = 40  # Twentieths of a second.
SCHEMA = Path(__file__).with_name("schema.sql")
TABLES = ("facts", "tasks", "effects", "attempts", "results", "rounds")
DEFAULT_STORE = Path(".evosmith")


def list_runs(store: str | Path = DEFAULT_STORE) -> list[str]:
    """The names of the runs in a store, oldest first."""
    return list_in(store, DATABASE)


def list_in(store: str | Path, marker: str) -> list[str]:
    names = [path.parent.name for path in Path(store).glob(f"*/{marker}")]
    return sorted(names, key=lambda name: (len(name.split("-")[0]), name))


def find_run(run: str | None, store: str | Path) -> Path:
    if not (runs := list_runs(store)):
        raise ConfigError(f"There is no run in {store}. Start one with `evosmith run`, or pass --store DIR.")
    return Path(store) / find_in(runs, run, store)


def find_in(names: list[str], wanted: str | None, store: str | Path) -> str:
    """`wanted` is a name, its number, or a unique part of it. None means the latest."""
    if wanted is None or wanted in names:
        return wanted or names[-1]
    matches = [name for name in names if name.startswith(f"{wanted:0>4}-")] or [n for n in names if wanted in n]
    if len(matches) != 1:
        raise ConfigError(f"{wanted!r} does not name one run in {store}. {nearest(wanted, matches or names)}")
    return matches[0]


def open_run(run: str | None = None, store: str | Path = DEFAULT_STORE) -> "Archive":
    """A run, for reading. Use it in a `with` block: the run cannot be resumed while it is open."""
    folder = find_run(run, store)
    db, live = _for_reading(folder)
    return Archive(folder, db, live=live)


def connect(path: Path, *, read_only: bool) -> "DuckDBPyConnection":
    """A store of an older format is migrated first, and one of a newer format is refused."""
    import duckdb

    db, version = duckdb.connect(path, read_only=read_only), FORMAT
    if db.execute("SHOW TABLES").fetchall():
        ((version,),) = db.execute("SELECT value::INT FROM facts WHERE key = 'format'").fetchall()
    if version == FORMAT:
        return db
    db.close()
    require_known(version, f"The run {path.parent.name}")
    migrate(path)
    return duckdb.connect(path, read_only=read_only)


def require_known(version: int, what: str) -> None:
    if version > FORMAT:
        raise ConfigError(
            f"{what} has store format {version}, and this Evosmith reads up to {FORMAT}. Upgrade Evosmith."
        )


def _for_reading(folder: Path) -> tuple["DuckDBPyConnection", bool]:
    """The store or, while a driver has it, what that has published. At its start and end there is neither."""
    import duckdb

    for _ in range(PATIENCE):
        try:
            return connect(folder / DATABASE, read_only=True), False
        except duckdb.Error as error:
            problem = str(error)
            if "lock" not in problem and not isinstance(error, duckdb.ConnectionException):
                break
        with suppress(OSError, duckdb.IOException):
            return _published(folder / SNAPSHOT), True
        time.sleep(0.05)
    raise ConfigError(f"The run {folder.name} cannot be opened: {problem}")


def _published(snapshot: Path) -> "DuckDBPyConnection":
    import duckdb

    newest, db = int((snapshot / PUBLISHED).read_text()), duckdb.connect()
    db.execute(SCHEMA.read_text())
    for table in TABLES:
        if parts := [str(path) for path in (snapshot / table).glob("*.parquet") if int(path.stem) <= newest]:
            db.execute(f"DROP TABLE {table}")
            db.read_parquet(parts).create_view(f"published_{table}")
            latest = "row_number() OVER (PARTITION BY key ORDER BY seq DESC) = 1"
            db.execute(f"CREATE VIEW {table} AS FROM published_{table} QUALIFY {latest}")
    (snapshot / PUBLISHED).stat()  # It goes first when the driver ends.
    return db


class Archive:
    """What a run has stored."""

    def __init__(self, folder: Path, db: "DuckDBPyConnection", *, live: bool) -> None:
        self.name = folder.name
        self._folder, self._db, self._live = folder, db, live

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
        columns = [column[0] for column in cursor.description] if cursor else []
        columns = [name if name not in columns[:n] else f"{name}_{n + 1}" for n, name in enumerate(columns)]
        return [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()] if columns else []

    def _reopened(self) -> bool:
        """A driver that ends takes its snapshot away, and leaves the store itself to be read."""
        was_live = self._live
        if was_live:
            self._db, self._live = _for_reading(self._folder)
        return was_live

    def fact(self, name: str) -> Any:
        rows = self.sql("SELECT value FROM facts WHERE key = ?", [name])
        return json.loads(rows[0]["value"]) if rows else None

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

    def usage(self) -> Usage:
        sums = "count(*), sum(input_tokens), sum(output_tokens), sum(usd), count(usd)"
        calls, sent, received, usd, priced = self.sql(f"SELECT {sums} FROM calls")[0].values()
        return Usage(calls, sent or 0, received or 0, (usd or 0.0) if priced == calls else None)

    def dataset(self) -> Dataset:
        splits: dict[str, list[Task]] = {"train": [], "validation": [], "test": []}
        references = {}
        for row in self.sql("SELECT split, reference, value FROM tasks ORDER BY seq"):
            task = from_json(row["value"], Task)
            splits[row["split"]].append(task)
            if row["reference"] is not None:
                references[task.key] = row["reference"]
        return Dataset(tuple(splits["train"]), tuple(splits["validation"]), tuple(splits["test"]), references)

    def attempt(self, attempt_id: str) -> Attempt:
        (row,) = self.sql("SELECT value FROM attempts WHERE key = ?", [attempt_id])
        return from_json(row["value"], Attempt)

    def history(self, seed: int | None = None) -> History:
        """A seed's closed rounds and libraries: by default the first seed's."""
        start = Library.of(from_json(json.dumps(self.fact(f"start/{self.seed(seed)}") or []), list[Asset]))
        history = History({start.id: start})
        for row in self.sql("SELECT value FROM rounds WHERE seed = ? ORDER BY round", [self.seed(seed)]):
            history.rounds.append(closed := from_json(row["value"], Round))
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
        if final := self.fact(f"final/{self.seed(seed)}"):
            return dict(final["notes"])
        rows = self.sql("SELECT notes FROM rounds WHERE seed = ? ORDER BY round DESC LIMIT 1", [self.seed(seed)])
        return dict(json.loads(rows[0]["notes"]) if rows else self.fact(f"notes/{self.seed(seed)}") or {})

    def seed(self, seed: int | None = None) -> int:
        """`seed` if the run has it, and by default the first."""
        if seed is not None and seed not in self.seeds:
            raise ConfigError(f"The run {self.name} has no seed {seed}. Its seeds are {self.seeds}.")
        return self.seeds[0] if seed is None else seed
