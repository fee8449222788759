"""Writes a run's store. The driver is the only writer."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from evosmith.spec.errors import ConfigError, Stopped
from evosmith.spec.history import Round
from evosmith.spec.serialise import digest, to_json
from evosmith.spec.values import Dataset, Result
from evosmith.store.bloom import BloomFilter
from evosmith.store.migrations import FORMAT
from evosmith.store.reading import DATABASE, PUBLISHED, SCHEMA, SNAPSHOT, TABLES, Archive, connect

PUBLISH_SECONDS = 5.0
ROWS_AT_ONCE = 2048
KEPT_BLOCK_BYTES = 8 * 2**20


def new_folder(store: Path, label: str) -> Path:
    """A folder for a new run. Names sort by age."""
    try:
        store.mkdir(parents=True, exist_ok=True)
        while True:
            numbers = [int(n) for path in store.iterdir() if (n := path.name.split("-")[0]).isdecimal()]
            folder = store / f"{max(numbers, default=0) + 1:04}-{label}"
            try:
                folder.mkdir()
            except FileExistsError:  # Another process took the name first.
                continue
            return folder
    except OSError as error:
        raise ConfigError(f"Cannot keep runs in {store}: {error.strerror}. Pass another --store DIR.") from None


class Store(Archive):
    """An archive that can be written. With no folder it lives in memory.

    Rows wait until `commit`, which writes all of them or none. Reading commits first. Once a write has
    failed, so does every later one, or the store would have a gap.
    """

    def __init__(self, folder: Path | None, file: str = DATABASE) -> None:
        import duckdb

        self._failure: Stopped | None = None
        try:
            db = connect(folder / file, read_only=False) if folder else duckdb.connect()
        except (duckdb.IOException, duckdb.ConnectionException) as error:
            if "lock" not in str(error) and isinstance(error, duckdb.IOException):
                raise Stopped(f"The store cannot be opened for writing: {error}") from None
            raise ConfigError(f"The run is open in another process. Wait for that to end.\n{error}") from None
        if not db.execute("SHOW TABLES").fetchall():
            with self._writing():
                db.execute(f"BEGIN; {SCHEMA.read_text()} COMMIT")
        db.execute("SET max_vacuum_tasks = 0")  # Merging row groups would unpack 120,000 rows at once.
        self._waiting: dict[str, dict[str, list[object]]] = {}
        self._snapshot = folder / SNAPSHOT if folder else None
        super().__init__(folder or Path(), db, live=True)
        newest = " UNION ALL ".join(f"SELECT max(seq) AS seq FROM {table}" for table in TABLES)
        self._seq: int = self.sql(f"SELECT coalesce(max(seq), 0) AS seq FROM ({newest})")[0]["seq"]
        self._written = BloomFilter()
        for table in TABLES:
            keys = db.execute(f"SELECT key FROM {table}")
            while rows := keys.fetchmany(ROWS_AT_ONCE):
                for (key,) in rows:
                    self._written.add(table + key)
        self._published = 0
        self._publish_at = time.monotonic() + PUBLISH_SECONDS
        self._drop_snapshot()

    @classmethod
    def create(cls, folder: Path, dataset: Dataset, **facts: object) -> "Store":
        """A new run's store. It gets its name only once it is whole, so a kill cannot leave half of one."""
        try:
            with cls(folder, f"{DATABASE}.partial") as store:
                store._add_tasks(dataset)
                store.record(format=FORMAT, **facts)
                with store._writing():
                    store._db.execute("CHECKPOINT")
        except Stopped as stop:
            shutil.rmtree(folder, ignore_errors=True)
            raise ConfigError(f"A run cannot be started in {folder.parent}. Free some disk space.\n{stop}") from None
        (folder / f"{DATABASE}.partial").rename(folder / DATABASE)
        return cls(folder)

    def close(self) -> None:
        try:
            if not self._failure:
                self.commit()
        finally:
            super().close()
            self._drop_snapshot()

    def sql(self, query: str, parameters: Sequence[object] = ()) -> list[dict[str, Any]]:
        self.commit()
        rows = super().sql(query, parameters)
        self._shed_blocks()
        return rows

    def _reopened(self) -> bool:
        return False

    def _add_tasks(self, dataset: Dataset) -> None:
        for split, tasks in dataset.splits.items():
            for task in tasks:
                reference = dataset.references.get(task.key)
                self.put("tasks", task.key, split, task.id, task.category, task.prompt, reference, to_json(task))
                if self._seq % ROWS_AT_ONCE == 0:
                    self.commit()

    def record(self, **facts: object) -> None:
        for name, value in facts.items():
            self.put("facts", name, to_json(value))
        self.commit()

    def add_result(self, seed: int, round_number: int, stages: Sequence[str], library: str, result: Result) -> None:
        attempt, verdict = result.attempt, result.verdict
        self.put("attempts", attempt.id, attempt.task, attempt.answer, attempt.error, to_json(attempt))
        for stage in stages:
            use = (seed, round_number, stage, library, attempt.task)
            key = (
                digest(use, attempt.sample) if round_number else digest(seed, stage, attempt.task)
            )  # Tests are retaken.
            self.put("results", key, *use, attempt.id, verdict.score, verdict.critique)
        self.publish(only_if_due=True)

    def close_round(self, seed: int, closed: Round, notes: dict[str, Any], seconds: float, cut_by: str | None) -> None:
        """`cut_by` names the limit of the budget, if one ended the round early."""
        self.put("facts", "seconds", to_json(seconds))
        if cut_by:
            self.put("facts", f"cut/{seed}", to_json(cut_by))
        self.put("rounds", f"{seed}/{closed.number}", seed, closed.number, to_json(closed), to_json(notes))
        self.publish()

    def reopen_learning(self) -> None:
        """Forgets each final library that the budget cut short, with its test and its unfinished round."""
        rounds = {seed: f"{seed}/{len(self.history(seed).rounds)}" for seed in self.seeds if self.fact(f"cut/{seed}")}
        cut = [seed for seed in self.seeds if seed in rounds or (self.fact(f"final/{seed}") or {}).get("cut_by")]
        if cut:
            facts = [f"{name}/{seed}" for seed in cut for name in ("final", "cut")]
            tested = "stage = 'after' AND task IN (SELECT key FROM tasks WHERE split = 'test')"
            with self._writing():
                self._db.begin()
                self._db.execute("DELETE FROM facts WHERE key IN ?", [[*facts, "status", "tested"]])
                self._db.execute("DELETE FROM rounds WHERE key IN ?", [list(rounds.values())])
                self._db.execute(f"DELETE FROM results WHERE seed IN ? AND {tested}", [cut])
                self._db.commit()

    def effect(self, key: str) -> tuple[str, float | None] | None:
        """The response, and how long it took."""
        self._require_whole()
        row: Any = self._waiting.get("effects", {}).get(key)
        if not row and self._written.may_have(f"effects{key}"):
            # A result that is not read to its end stays open, and DuckDB then refuses some other queries.
            rows = self._db.execute("SELECT response, seconds FROM effects WHERE key = ?", [key]).fetchall()
            row = rows[0] if rows else None
        return (row[-2], row[-1]) if row else None

    def response(self, key: str) -> str | None:
        return (self.effect(key) or (None,))[0]

    def responses(self, keys: Sequence[str]) -> dict[str, str]:
        """Those that there are. One search of the table costs as much as looking up dozens of keys."""
        if len(old := [key for key in keys if self._written.may_have(f"effects{key}")]) < 64:
            return {key: response for key in keys if (response := self.response(key))}
        self.commit()
        found = self._db.execute("SELECT key, response FROM effects WHERE key IN (SELECT unnest(?))", [old])
        return dict(found.fetchall())

    def put(self, table: str, key: str, *columns: object) -> None:
        self._seq += 1
        values = [v.encode(errors="replace").decode() if isinstance(v, str) else v for v in columns]
        self._waiting.setdefault(table, {})[key] = [key, self._seq, *values]

    def commit(self) -> None:
        self._require_whole()
        waiting, self._waiting = self._waiting, {}
        if waiting:
            with self._writing():
                self._db.begin()
                for table, rows in waiting.items():
                    columns = [list(column) for column in zip(*rows.values(), strict=True)]
                    are_new = table == "effects" or not any(self._written.may_have(table + key) for key in rows)
                    verb = "INSERT" if are_new else "INSERT OR REPLACE"  # The plain one is much quicker.
                    self._db.execute(f"{verb} INTO {table} SELECT {', '.join(['unnest(?)'] * len(columns))}", columns)
                    for key in rows:
                        self._written.add(table + key)
                self._db.commit()

    def publish(self, *, only_if_due: bool = False) -> None:
        """Commits, and copies the rows written since last time to where other processes can read them."""
        if only_if_due and time.monotonic() < self._publish_at:
            return
        self.commit()
        if self._snapshot and self._seq > self._published:
            with self._writing():
                for table in TABLES:
                    if (fresh := self._db.table(table).filter(f"seq > {self._published}")).shape[0]:
                        (self._snapshot / table).mkdir(parents=True, exist_ok=True)
                        fresh.write_parquet(str(self._snapshot / table / f"{self._seq}.parquet"))
                # Readers take no part that is newer than this, so they see all the tables at one moment.
                (self._snapshot / "next").write_text(str(self._seq))
                (self._snapshot / "next").replace(self._snapshot / PUBLISHED)
            self._shed_blocks()
        self._published, self._publish_at = self._seq, time.monotonic() + PUBLISH_SECONDS

    def _shed_blocks(self) -> None:
        """DuckDB holds on to what it reads and writes, up to its limit. A lasting limit could refuse a large row."""
        import duckdb

        used = dict(self._db.execute("SELECT tag, memory_usage_bytes FROM duckdb_memory()").fetchall())
        if self._snapshot and (spare := used.get("BASE_TABLE", 0) - KEPT_BLOCK_BYTES) > 0:
            with suppress(duckdb.OutOfMemoryException):
                self._db.execute(f"SET memory_limit = '{sum(used.values()) - spare}B'")
            self._db.execute("RESET memory_limit")

    def _drop_snapshot(self) -> None:
        if self._snapshot:
            with suppress(OSError):
                (self._snapshot / PUBLISHED).unlink()
            shutil.rmtree(self._snapshot, ignore_errors=True)

    def _require_whole(self) -> None:
        if self._failure:
            raise self._failure

    @contextmanager
    def _writing(self) -> Iterator[None]:
        import duckdb

        try:
            yield
        except (OSError, duckdb.IOException, duckdb.TransactionException, duckdb.FatalException) as error:
            self._failure = Stopped(
                f"The store cannot be written. Free some disk space, then `evosmith resume`.\n{error}"
            )
            raise self._failure from None
