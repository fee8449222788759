"""SQL, judged by its result on the task's SQLite database."""

import asyncio
import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from attrs import define, field, validators

from evosmith import Attempt, Config, ConfigError, Dataset, File, Folder, LearnerContext, Outage, Task, Verdict
from evosmith_plugins.judges.base import NO_REFERENCE, AgainstReference
from evosmith_plugins.judges.sql.results import Table, difference, is_ordered
from evosmith_plugins.judges.text import fenced_blocks

MOST_ROWS = 200_000
MEMORY_MB = 512
PATIENCE = 10  # A worker that cannot stop itself is killed after this many times its `seconds`.

_WORKER = Path(__file__).with_name("worker.py")

SQLITE_HEADER = b"SQLite format 3\0"
SUFFIXES = (".sqlite", ".sqlite3", ".db")


@define
class Sql(AgainstReference):
    """The answer is a query that gives the same rows as the reference's. Their order counts if that has an ORDER BY.

    The SQLite database is the task's attachment, or else the file `database`. That may also be a folder, in which the
    task's `column` names its database. A query can only read, and is wrong if it takes more than `seconds`.
    """

    database: Path | None = None
    column: str = "db_id"
    seconds: float = field(default=10.0, validator=validators.gt(0))
    _slots: asyncio.Semaphore = field(factory=lambda: asyncio.Semaphore(os.cpu_count() or 1), init=False, repr=False)

    def depends_on(self) -> list[object]:
        return [_WORKER]

    def check(self, config: Config, dataset: Dataset) -> None:
        super().check(config, dataset)
        for task in self.tasks(config, dataset):
            self._source(task)

    async def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        if reference is None:
            return NO_REFERENCE
        try:
            source = self._source(task)
        except (ConfigError, OSError) as error:
            return Verdict.unscored(str(error))
        async with self._slots:
            with _as_file(source) as path:
                expected = await self._query(path, _query_in(reference), MOST_ROWS)
                if isinstance(expected, str):
                    return Verdict.unscored(f"the reference does not run on the task's database: {expected}")
                if len(expected.rows) > MOST_ROWS:
                    return Verdict.unscored(f"the reference gives more than {MOST_ROWS:,} rows")
                given = await self._query(path, _query_in(attempt.answer or ""), len(expected.rows))
        if isinstance(given, str):
            return Verdict(0, f"The answer does not run as SQL: {given}.")
        problem = difference(given, expected, ordered=is_ordered(_query_in(reference)))
        return Verdict(0, problem) if problem else Verdict(1)

    def _source(self, task: Task) -> File | Path:
        """The task's own database, and never the copy that the agent may have changed."""
        attached = attached_databases(task)
        if len(attached) == 1:
            return attached[0]
        if self.database is None:
            raise ConfigError(
                f"sql: {task.id} has {len(attached) or 'no'} SQLite files attached. Attach one, "
                'or name it: grader = { use = "sql", database = "FILE" }.'
            )
        path = self._in_folder(self.database, task) if self.database.is_dir() else self.database
        with path.open("rb") as file:
            if file.read(len(SQLITE_HEADER)) != SQLITE_HEADER:
                raise ConfigError(f"sql: {path} is not a SQLite database. Give the database's file, and not a script.")
        return path

    def _in_folder(self, folder: Path, task: Task) -> Path:
        if self.column not in task.metadata:
            raise ConfigError(
                f"sql: {folder} is a folder, and {task.id} has no column {self.column!r} to name its database. "
                'Set column = "NAME", or give the database\'s file.'
            )
        name = str(task.metadata[self.column])
        if path := _database_named(name, folder):
            return path
        raise ConfigError(f"sql: {folder} has no database for {task.id}. Add {name}.sqlite or {name}/{name}.sqlite.")

    async def _query(self, path: Path, query: str, most_rows: int) -> Table | str:
        """The result, cut after one row more than `most_rows`, or why there is none."""
        # An immutable database gets no lock or log file beside it. But rows that wait in its log would be missed.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "mode=ro&immutable=1"
        request = {"uri": f"{path.resolve().as_uri()}?{mode}", "query": query, "most_rows": most_rows}
        request |= {"seconds": self.seconds, "memory_mb": MEMORY_MB}
        pipe = asyncio.subprocess.PIPE
        environment = {name: os.environ[name] for name in ("SYSTEMROOT", "LD_LIBRARY_PATH") if name in os.environ}
        worker = await asyncio.create_subprocess_exec(
            sys.executable, "-I", "-S", _WORKER, stdin=pipe, stdout=pipe, stderr=pipe, env=environment
        )
        try:
            async with asyncio.timeout(PATIENCE * max(self.seconds, 1)):
                printed, complaint = await worker.communicate(json.dumps(request).encode())
        except TimeoutError:
            return "it takes too long"
        finally:
            with suppress(ProcessLookupError):
                worker.kill()
            await worker.wait()
        if worker.returncode:
            raise Outage(f"SQLite's process ended: {complaint.decode(errors='replace').strip()[-200:]}")
        reply = json.loads(printed)
        if "error" in reply:
            return str(reply["error"])
        return Table(reply["columns"], [tuple(row) for row in reply["rows"]], reply["reads_table"])


def attached_databases(task: Task) -> list[File]:
    files = [task.files.entries[name] for name in task.files]
    return [file for file in files if file.read(len(SQLITE_HEADER)) == SQLITE_HEADER]


@contextmanager
def _as_file(database: File | Path) -> Iterator[Path]:
    if isinstance(database, Path):
        yield database
        return
    with TemporaryDirectory(prefix="evosmith-") as folder:
        Folder({"task.sqlite": database}).write(Path(folder))
        yield Path(folder, "task.sqlite")


def _database_named(name: str, folder: Path) -> Path | None:
    """`name.sqlite` or the like, in `folder` or in its subfolder `name`. A name cannot lead out of `folder`."""
    if Path(name).name != name or name == "..":
        return None
    for suffix in (*SUFFIXES, ""):
        for path in (folder / f"{name}{suffix}", folder / name / f"{name}{suffix}"):
            if path.is_file():
                return path
    return None


def _query_in(text: str) -> str:
    """The last code block that holds a query, or all of `text`."""
    queries = [block for block in fenced_blocks(text) if "select" in block.lower()]
    return queries[-1] if queries else text.strip()
