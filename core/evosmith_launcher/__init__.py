"""The `evosmith` program. It stands apart from the core so that it can show a help page without importing that.

Every command comes from a plugin, so writing a help page takes all of them. The page is then kept in the user's
cache folder, until a package is installed or removed, or one of the files that were imported changes.
"""

import json
import os
import shutil
import sys
import zlib
from contextlib import redirect_stdout, suppress
from io import StringIO


def main() -> int:
    words = sys.argv[1:]
    if len(words) <= 2 and words[-1:] in (["--help"], ["-h"]):
        print(_help(words), end="")
        return 0
    from evosmith import cli

    return cli.main()


def _help(words: list[str]) -> str:
    asked = repr([sys.executable, sys.path, words[:-1], shutil.get_terminal_size().columns])
    folder = os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "evosmith", "help")
    path = os.path.join(folder, f"{zlib.crc32(asked.encode()):08x}.json")
    with suppress(OSError, ValueError, TypeError), open(path, encoding="utf-8") as file:
        question, times, page = json.load(file)
        if question == asked and all(os.stat(source).st_mtime_ns == time for source, time in dict(times).items()):
            return str(page)

    from importlib.metadata import entry_points

    from evosmith import cli

    with redirect_stdout(written := StringIO()):
        try:
            cli.main(words)
        except SystemExit as ending:
            if ending.code:
                raise
    if all(entry.module in sys.modules for entry in entry_points(group="evosmith")):  # A broken one may be mended.
        sources = [*sys.path, *(getattr(module, "__file__", None) for module in list(sys.modules.values()))]
        times = {source: os.stat(source).st_mtime_ns for source in sources if source and os.path.exists(source)}
        with suppress(OSError):
            os.makedirs(folder, exist_ok=True)
            with open(path, "w", encoding="utf-8") as file:
                json.dump([asked, times, written.getvalue()], file)
    return written.getvalue()
