"""Writes a run's store. The driver is the only writer."""

import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evosmith.spec.errors import ConfigError, Stopped
from evosmith.spec.history import Round
from evosmith.spec.serialise import digest, to_json
from evosmith.spec.values import Dataset, Result
from evosmith.store.blobs import Blobs
from evosmith.store.bloom import BloomFilter
from evosmith.store.connecting import SCHEMA, TABLES, connect, is_locked
from evosmith.store.migrations import FORMAT
from evosmith.store.reading import DATABASE, INCOMPLETE, Archive
from evosmith.store.snapshot import Snapshot

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

PUBLISH_SECONDS = 5.0
ROWS_AT_ONCE = 2048
KEPT_BLOCK_BYTES = 8 * 2**20


def new_folder(store: Path, label: str) -> Path:
    """A folder for a new run. Names sort by age."""
    try:
        store.mkdir(parents=True, exist_ok=True)
        while True:
            prefixes = [path.name.split("-")[0] for path in store.iterdir()]
            numbers = [int(prefix) for prefix in prefixes if prefix.isdecimal()]
            folder = store / f"{max(numbers, default=0) + 1:04}-{label}"
            try:
                folder.mkdir()
            except FileExistsError:  # Another process took the name first.
                continue
            return folder
    except OSError as error:
        raise ConfigError(f"Cannot keep runs in {store}: {error.strerror}. Pass another --store DIR.") from None


def _for_writing(folder: Path | None, *, is_new: bool) -> "DuckDBPyConnection":
    import duckdb

    try:
        if folder is None:
            return duckdb.connect()
        if is_new:
            return duckdb.connect(folder / DATABASE)
        return connect(folder / DATABASE, read_only=False)
    except (duckdb.IOException, duckdb.ConnectionException) as error:
        if is_locked(error):
            raise ConfigError(f"The run is open in another process. Wait for that to end.\n{error}") from None
        raise Stopped(f"The store cannot be opened for writing: {error}") from None


class Store(Archive):
    """An archive that can be written. With no folder it lives in memory.

    Rows wait until `flush`, which writes all of them or none. A query flushes first. Once a write has
    failed, so does every later one, or the store would have a gap.
    """

    def __init__(self, folder: Path | None, *, is_new: bool = False) -> None:
        super().__init__(folder or Path(), _for_writing(folder, is_new=is_new), live=True)
        if folder is None:
            self._blobs = Blobs(None)
        self._failure: Stopped | None = None
        self._waiting: dict[str, dict[str, list[object]]] = {}  # By table and key.
        self._written = BloomFilter()
        self._seq = 0
        self._snapshot = Snapshot(folder) if folder else None
        self._unpublished: set[str] = set()  # The tables with rows that the snapshot lacks.
        self._published_seq = 0
        self._publish_at = time.monotonic() + PUBLISH_SECONDS
        self._db.execute("SET max_vacuum_tasks = 0")  # Merging row groups would unpack 120,000 rows at once.
        if is_new or folder is None:
            with self._writing():
                self._db.execute(f"BEGIN; {SCHEMA.read_text()} COMMIT")
        else:
            self._read_keys()
        if self._snapshot:
            self._snapshot.remove()  # A driver that was killed leaves its own behind.

    def _read_keys(self) -> None:
        keys = self._db.execute(" UNION ALL ".join(f"SELECT '{table}', key, seq FROM {table}" for table in TABLES))
        while rows := keys.fetchmany(ROWS_AT_ONCE):
            for table, key, seq in rows:
                self._written.add(table + key)
                self._unpublished.add(table)
                self._seq = max(self._seq, seq)

    @classmethod
    def create(cls, folder: Path, dataset: Dataset, **facts: object) -> "Store":
        """A new run's store. It is listed as a run only once it is whole, so a kill cannot leave half of one."""
        try:
            with ExitStack() as on_failure:
                on_failure.callback(shutil.rmtree, folder, ignore_errors=True)
                (folder / INCOMPLETE).touch()
                store = on_failure.enter_context(cls(folder, is_new=True))
                store._add_tasks(dataset)
                store.record(format=FORMAT, alternatives=dataset.alternatives, **facts)
                (folder / INCOMPLETE).unlink()
                on_failure.pop_all()
        except (Stopped, OSError) as error:
            raise ConfigError(f"A run cannot be started in {folder.parent}. Free some disk space.\n{error}") from None
        return store

    def close(self) -> None:
        try:
            if not self._failure:
                self.flush()
        finally:
            super().close()
            if self._snapshot:
                self._snapshot.remove()

    def sql(self, query: str, parameters: Sequence[object] = ()) -> list[dict[str, Any]]:
        self.flush()
        rows = super().sql(query, parameters)
        self._release_blocks()
        return rows

    def fact(self, name: str) -> Any:
        if name in self._facts or self._written.may_have(f"facts{name}"):
            return super().fact(name)
        return None

    def _reopened(self) -> bool:
        return False

    def _add_tasks(self, dataset: Dataset) -> None:
        waiting = 0
        for split, tasks in dataset.groups.items():
            for task in tasks:
                reference = dataset.references.get(task.key)
                value = to_json(task, self._blobs)
                self.put("tasks", task.key, split, task.id, task.category, task.prompt, reference, value)
                waiting += len(value)
                if self._seq % ROWS_AT_ONCE == 0 or waiting > KEPT_BLOCK_BYTES:
                    self.flush()
                    waiting = 0
        for each in dataset.logged:
            attempt = each.attempt
            self.put("attempts", attempt.id, attempt.task, attempt.answer, attempt.error, to_json(attempt, self._blobs))
        if dataset.logged:
            self.put("facts", "logged", to_json([(each.attempt.id, each.verdict) for each in dataset.logged]))
        self.put("facts", "judge_files", to_json(dataset.judge_files, self._blobs))

    def record(self, **facts: object) -> None:
        for name, value in facts.items():
            self.put("facts", name, to_json(value))
        self.flush()

    def add_result(self, seed: int, round_number: int, stages: Sequence[str], library: str, result: Result) -> None:
        attempt, verdict = result.attempt, result.verdict
        self.put("attempts", attempt.id, attempt.task, attempt.answer, attempt.error, to_json(attempt, self._blobs))
        for stage in stages:
            use = (seed, round_number, stage, library, attempt.task)
            # A test, which has no round, can be taken again. Its new result then replaces the old.
            key = digest(use, attempt.sample) if round_number else digest(seed, stage, attempt.task)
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
        seeds, rounds, facts = [], [], ["status", "tested"]
        for seed in self.seeds:
            cut_in_a_round = self.fact(f"cut/{seed}")
            if cut_in_a_round:
                rounds.append(f"{seed}/{len(self.history(seed).rounds)}")
            if cut_in_a_round or (self.fact(f"final/{seed}") or {}).get("cut_by"):
                seeds.append(seed)
                facts += [f"final/{seed}", f"cut/{seed}"]
        if not seeds:
            return
        self.flush()
        tested = "stage = 'after' AND task IN (SELECT key FROM tasks WHERE split = 'test')"
        with self._writing():
            self._db.begin()
            self._db.execute("DELETE FROM facts WHERE key IN ?", [facts])
            self._db.execute("DELETE FROM rounds WHERE key IN ?", [rounds])
            self._db.execute(f"DELETE FROM results WHERE seed IN ? AND {tested}", [seeds])
            self._db.commit()
        self._facts.clear()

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
        effect = self.effect(key)
        return effect[0] if effect else None

    def responses(self, keys: Sequence[str]) -> dict[str, str]:
        """Those that there are. One search of the table costs as much as looking up dozens of keys."""
        old = [key for key in keys if self._written.may_have(f"effects{key}")]
        if len(old) < 64:
            return {key: response for key in keys if (response := self.response(key))}
        self.commit()
        found = self._db.execute("SELECT key, response FROM effects WHERE key IN (SELECT unnest(?))", [old])
        return dict(found.fetchall())

    def put(self, table: str, key: str, *columns: object) -> None:
        """Adds a row to those that wait, in place of any with its key."""
        self._seq += 1
        values = [v.encode(errors="replace").decode() if isinstance(v, str) else v for v in columns]
        self._waiting.setdefault(table, {})[key] = [key, self._seq, *values]
        if table == "facts":
            self._facts[key] = str(values[0])

    def commit(self) -> None:
        """Puts the waiting effects on disk. Attempts and results can wait, as a resumed run makes them from these."""
        self._require_whole()
        if rows := self._waiting.pop("effects", None):
            with self._writing():
                self._insert("effects", rows)

    def flush(self) -> None:
        """Puts every waiting row on disk."""
        self._require_whole()
        waiting, self._waiting = self._waiting, {}
        if waiting:
            with self._writing():
                self._db.begin()
                for table, rows in waiting.items():
                    self._insert(table, rows)
                self._db.commit()

    def _insert(self, table: str, rows: dict[str, list[object]]) -> None:
        are_new = table == "effects" or not any(self._written.may_have(table + key) for key in rows)
        verb = "INSERT" if are_new else "INSERT OR REPLACE"  # The plain one is much quicker.
        columns = [list(column) for column in zip(*rows.values(), strict=True)]
        selected = ", ".join("unnest(?)" for _ in columns)
        self._db.execute(f"{verb} INTO {table} SELECT {selected}", columns)
        for key in rows:
            self._written.add(table + key)
        self._unpublished.add(table)

    def publish(self, *, only_if_due: bool = False) -> None:
        """Flushes, and copies the rows written since last time to where other processes can read them."""
        if only_if_due and time.monotonic() < self._publish_at:
            return
        self.flush()
        if self._snapshot and self._unpublished:
            with self._writing():
                self._snapshot.extend(self._db, self._unpublished, self._published_seq, self._seq)
            self._release_blocks()
        self._unpublished = set()
        self._published_seq = self._seq
        self._publish_at = time.monotonic() + PUBLISH_SECONDS

    def _release_blocks(self) -> None:
        """DuckDB holds on to what it reads and writes, up to its limit. A lasting limit could refuse a large row."""
        import duckdb

        if self._snapshot is None or self._file_size() <= KEPT_BLOCK_BYTES:
            return
        used = dict(self._db.execute("SELECT tag, memory_usage_bytes FROM duckdb_memory()").fetchall())
        spare = used.get("BASE_TABLE", 0) - KEPT_BLOCK_BYTES
        if spare > 0:
            with suppress(duckdb.OutOfMemoryException):
                self._db.execute(f"SET memory_limit = '{sum(used.values()) - spare}B'")
            self._db.execute("RESET memory_limit")

    def _file_size(self) -> int:
        try:
            return (self._folder / DATABASE).stat().st_size
        except OSError:  # The folder was moved, or the working folder changed. DuckDB still has the file open.
            return KEPT_BLOCK_BYTES + 1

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
