"""Brings a store of an older format up to this one."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from evosmith.spec.errors import ConfigError

STEPS: Mapping[int, str] = {
    # Files are kept beside the database. Those that a store already holds in its rows stay there, with their keys.
    2: "",
}
"""For each format after the first, the SQL that makes it from the one before. It is empty if no row must change."""

FORMAT = 1 + len(STEPS)


def reads_as_it_is(version: int) -> bool:
    """Whether a store of an older format needs its migration only in order to be written."""
    return not any(sql for step, sql in STEPS.items() if step > version)


def migrate(path: Path, steps: Mapping[int, str] = STEPS) -> None:
    """The work is done on a copy, which then takes the store's place. So a kill leaves the old store or the new."""
    import duckdb

    copy = path.with_suffix(".migrating")
    try:
        with duckdb.connect(path) as db:
            db.execute("CHECKPOINT")
            ((found,),) = db.execute("SELECT value::INT FROM facts WHERE key = 'format'").fetchall()
            Path(f"{copy}.wal").unlink(missing_ok=True)
            shutil.copyfile(path, copy)
            with duckdb.connect(copy) as new:
                for version in sorted(version for version in steps if version > found):
                    new.execute(steps[version])
                    new.execute("UPDATE facts SET value = ? WHERE key = 'format'", [str(version)])
                new.execute("CHECKPOINT")
            copy.replace(path)
    except (OSError, duckdb.Error) as error:
        copy.unlink(missing_ok=True)
        raise ConfigError(
            f"The run {path.parent.name} has an older format, and could not be upgraded. It is unchanged. "
            f"Its folder must be writable, with room for a copy.\n{error}"
        ) from None
