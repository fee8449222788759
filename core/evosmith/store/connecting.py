"""Opens a store's DuckDB file, and says why one cannot be opened."""

from pathlib import Path
from typing import TYPE_CHECKING

from evosmith.spec.errors import ConfigError
from evosmith.store.migrations import FORMAT, migrate, reads_as_it_is

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SCHEMA = Path(__file__).with_name("schema.sql")
TABLES = ("facts", "tasks", "effects", "attempts", "results", "rounds")

_LOCKED = (
    "Could not set lock on file",  # Linux and macOS.
    "being used by another process",  # Windows, in English.
    "File is already open in",  # What DuckDB adds on Windows, in any language.
)


def connect(path: Path, *, read_only: bool) -> "DuckDBPyConnection":
    """Opens an existing store. One of an older format is migrated first, and one of a newer format is refused."""
    import duckdb

    db = duckdb.connect(path, read_only=read_only)
    try:
        ((version,),) = db.execute("SELECT value::INT FROM facts WHERE key = 'format'").fetchall()
    except (duckdb.CatalogException, ValueError):
        db.close()
        raise ConfigError(f"The run {path.parent.name} cannot be opened: {path} is not a run's store.") from None
    if version == FORMAT or (version < FORMAT and read_only and reads_as_it_is(version)):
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


def is_locked(error: Exception) -> bool:
    """Whether DuckDB could not open a file because this process, or another, has it open."""
    import duckdb

    return isinstance(error, duckdb.ConnectionException) or any(words in str(error) for words in _LOCKED)
