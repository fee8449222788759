"""Parquet copies of a store's rows, which other processes read while the driver has the DuckDB file locked."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from evosmith.store.connecting import SCHEMA, TABLES

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class Snapshot:
    """A folder of parts for each table. A part is named by the newest `seq` at the time when it was written."""

    def __init__(self, run_folder: Path) -> None:
        self._folder = run_folder / "live"
        self._marker = self._folder / "published"

    def extend(self, db: "DuckDBPyConnection", tables: Iterable[str], after: int, newest: int) -> None:
        """Adds the rows of `tables` whose `seq` is greater than `after`."""
        for table in tables:
            (self._folder / table).mkdir(parents=True, exist_ok=True)
            part = self._folder / table / f"{newest}.parquet"
            db.execute(f"COPY (FROM {table} WHERE seq > {after}) TO ? (FORMAT parquet)", [str(part)])
        # Readers take no part that is newer than the marker, so they see all the tables at one moment.
        (self._folder / "next").write_text(str(newest))
        (self._folder / "next").replace(self._marker)

    def connect(self) -> "DuckDBPyConnection":
        """A database in memory, with the store's tables and views. Raises OSError if nothing is published."""
        import duckdb

        newest = int(self._marker.read_text())
        db = duckdb.connect()
        db.execute(SCHEMA.read_text())
        for table in TABLES:
            parts = [str(path) for path in (self._folder / table).glob("*.parquet") if int(path.stem) <= newest]
            if parts:
                db.execute(f"DROP TABLE {table}")
                db.read_parquet(parts).create_view(f"published_{table}")
                latest = "row_number() OVER (PARTITION BY key ORDER BY seq DESC) = 1"
                db.execute(f"CREATE VIEW {table} AS FROM published_{table} QUALIFY {latest}")
        self._marker.stat()  # It is removed first, so if it is still here then no part was missing.
        return db

    def remove(self) -> None:
        with suppress(OSError):
            self._marker.unlink()
        shutil.rmtree(self._folder, ignore_errors=True)
