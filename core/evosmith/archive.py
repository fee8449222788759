"""Reads a run's store, whether the run has ended or is still writing."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from evosmith.errors import ConfigError, nearest
from evosmith.history import History, Round
from evosmith.library import Asset, Library
from evosmith.serialise import from_json
from evosmith.values import Attempt, Dataset, Task, Usage

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FORMAT = 1
DATABASE = "run.duckdb"
SNAPSHOT = "live"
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
    import duckdb

    folder = find_run(run, store)
    try:
        archive = Archive(folder, duckdb.connect(folder / DATABASE, read_only=True), live=False)
    except (duckdb.IOException, duckdb.ConnectionException) as error:
        if any((folder / SNAPSHOT).glob("facts/*.parquet")):
            return Archive(folder, _published(folder), live=True)
        raise ConfigError(f"The run {folder.name} cannot be opened: {error}") from None
    if archive.fact("format") is None:
        archive.close()
        raise ConfigError(f"The run {folder.name} was killed before it recorded anything. Delete its folder.")
    return archive


def _published(folder: Path) -> "DuckDBPyConnection":
    """DuckDB lets nobody read a file that is being written, so this reads what the writer has published."""
    import duckdb

    db = duckdb.connect()
    db.execute(SCHEMA.read_text())
    for table in TABLES:
        if parts := [str(path) for path in (folder / SNAPSHOT / table).glob("*.parquet")]:
            db.execute(f"DROP TABLE {table}")
            db.read_parquet(parts).create_view(f"published_{table}")
            newest = "row_number() OVER (PARTITION BY key ORDER BY seq DESC) = 1"
            db.execute(f"CREATE VIEW {table} AS FROM published_{table} QUALIFY {newest}")
    return db


class Archive:
    """What a run has stored."""

    def __init__(self, folder: Path, db: "DuckDBPyConnection", *, live: bool) -> None:
        self.name = folder.name
        self._folder, self._db, self._live = folder, db, live
        if (version := self.fact("format") or FORMAT) > FORMAT:
            db.close()
            raise ConfigError(
                f"The run {self.name} has store format {version}, and this Evosmith reads up to {FORMAT}. "
                "Upgrade Evosmith."
            )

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
            cursor = self._db.execute(query, parameters)
        except duckdb.Error as error:
            raise ConfigError(f"{error}\nList the tables with SHOW TABLES, and columns with DESCRIBE.") from None
        columns = [column[0] for column in cursor.description] if cursor else []
        columns = [name if name not in columns[:n] else f"{name}_{n + 1}" for n, name in enumerate(columns)]
        return [dict(zip(columns, row, strict=True)) for row in cursor.fetchall()] if columns else []

    def fact(self, name: str) -> Any:
        rows = self.sql("SELECT value FROM facts WHERE key = ?", [name])
        return json.loads(rows[0]["value"]) if rows else None

    @property
    def status(self) -> str:
        """running, done, stopped or failed. A run whose process was killed is stopped."""
        status = str(self.fact("status"))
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
