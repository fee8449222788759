"""Runs one query on a SQLite file, and can only read it. This file is run as a script, in a process of its own.

It is given {"uri", "query", "seconds", "memory_mb", "most_rows"} on its standard input, and prints
{"columns", "rows", "reads_table"} or {"error"}.
"""

import hashlib
import json
import sqlite3
import sys
import time
from typing import Any

_READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_FORBIDDEN_FUNCTIONS = ("load_extension", "fts3_tokenizer")
_MOST_CHARS = 64  # A longer value is sent as its digest.


def answer(uri: str, query: str, seconds: float, memory_mb: int, most_rows: int) -> dict[str, Any]:
    database = sqlite3.connect(uri, uri=True)
    database.text_factory = lambda data: data.decode(errors="replace")
    database.execute("PRAGMA temp_store = MEMORY")  # A large sort would otherwise spill into a file.
    database.execute(f"PRAGMA hard_heap_limit = {memory_mb * 2**20}")
    database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, memory_mb * 2**20 // 16)
    tables = {name.lower() for (name,) in database.execute("SELECT name FROM sqlite_master")}
    read = set()

    def authorise(action: int, first: str | None, second: str | None, *_: object) -> int:
        if action == sqlite3.SQLITE_READ and first:
            read.add(first.lower())
        # SQLite asks this when it first sets up a function such as json_each. The file is read-only.
        is_setting_up = action == sqlite3.SQLITE_UPDATE and first == "sqlite_master"
        is_forbidden = action == sqlite3.SQLITE_FUNCTION and second in _FORBIDDEN_FUNCTIONS
        return sqlite3.SQLITE_OK if (action in _READING and not is_forbidden) or is_setting_up else sqlite3.SQLITE_DENY

    database.set_authorizer(authorise)
    # The processor's time, so that waiting for a core does not count.
    deadline = time.process_time() + seconds
    database.set_progress_handler(lambda: time.process_time() > deadline, 1000)
    cursor = database.execute(query)
    if cursor.description is None:
        return {"error": "it is not a query"}
    rows = []
    for row in cursor:
        rows.append([_cell(value) for value in row])
        if len(rows) > most_rows:
            break
    return {"columns": len(cursor.description), "rows": rows, "reads_table": bool(read & tables)}


def _cell(value: object) -> str:
    """Equal values give equal text: 2 and 2.0 do, and so do sums that were added up in another order."""
    if isinstance(value, float):
        rounded = value if value.is_integer() else float(f"{value:.10g}")
        value = int(rounded) if rounded.is_integer() else rounded
    text = ascii(value)
    return text if len(text) <= _MOST_CHARS else hashlib.sha256(text.encode()).hexdigest()


def main() -> None:
    try:
        reply = answer(**json.load(sys.stdin))
    except MemoryError:
        reply = {"error": "it needs too much memory"}
    except (sqlite3.Error, ValueError) as error:
        plainer = {"interrupted": "it takes too long", "not authorized": "only reading is allowed"}
        reply = {"error": plainer.get(str(error), str(error)[:300])}
    json.dump(reply, sys.stdout)


if __name__ == "__main__":
    main()
