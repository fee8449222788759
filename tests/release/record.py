"""Records the installed Evosmith as a release whose users later versions must not break.

    make record-release NAME=0.2.0

It writes `releases/NAME/surface.json`, and `releases/NAME/project.tar.xz`: the folder `project`, with the stores
that the release wrote in it. The tests take every folder under `releases`.
"""

import contextlib
import json
import shutil
import signal
import sys
import tarfile
import tempfile
from pathlib import Path

from surface import surface

import evosmith

HERE = Path(__file__).absolute().parent


class StopAfterRound:
    """A plugin that stops a run as Ctrl-C does, once it has closed the round `number`."""

    def __init__(self, number):
        self.number, self.closed = number, 0

    @evosmith.hookimpl
    def evosmith_event(self, event):
        if isinstance(event, evosmith.RoundClosed):
            self.closed += 1
            if self.closed == self.number:
                signal.raise_signal(signal.SIGINT)


def contents(store):
    """What a run holds, as the tests will read it again."""
    with evosmith.open_run(store=store) as run:
        tables = [row["name"] for row in run.sql("SHOW TABLES")]
        return {
            "summary": evosmith.summarise(run).as_json(),
            "library": run.library().id,
            "assets": [asset.name for asset in run.library()],
            "rows": {table: run.sql(f"SELECT count(*) AS n FROM {table}")[0]["n"] for table in tables},
        }


def write_stores():
    evosmith.run("run.toml", store="finished")
    with contextlib.suppress(KeyboardInterrupt):
        evosmith.run("run.toml", store="stopped", plugins=[StopAfterRound(2)])
    comparison = evosmith.compare("study.toml", store="comparison")
    expected = {store: contents(store) for store in ("finished", "stopped")}
    expected["comparison"] = evosmith.to_data(comparison)
    Path("expected.json").write_text(json.dumps(expected, indent=1))
    Path("calls.log").unlink()


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def record(folder):
    folder.mkdir(parents=True, exist_ok=True)
    lines = [f"{json.dumps(name)}: {json.dumps(promised)}" for name, promised in sorted(surface().items())]
    (folder / "surface.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    with tempfile.TemporaryDirectory() as scratch:
        project = shutil.copytree(HERE / "project", Path(scratch, "project"))
        with contextlib.chdir(project):
            write_stores()
        with tarfile.open(folder / "project.tar.xz", "w:xz") as archive:
            archive.add(project, ".", filter=anonymous)


if __name__ == "__main__":
    sys.dont_write_bytecode = True  # Or the archive would hold a __pycache__.
    record(HERE / "releases" / sys.argv[1])
