"""What a task's files cost in memory and time, and that QuixBugs is scored rightly. No model is called.

python tests/benchmarks/folders.py [memory | repository | quixbugs]
"""

import os
import resource
import subprocess
import sys
import threading
import time
from contextlib import chdir, suppress
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import psutil
from bench import DATA, ROOT, heading, row

import evosmith

ATTEMPTS = 10


def run(tasks, code, attach, **keys):
    rows = [{"q": f"Task {n}", "answer": "ok", "split": "test"} for n in range(tasks)]
    model = {"use": "scripted", "default": f"```python\n{code}\n```"}
    config = {"preset": "baseline", "sandbox": "bubblewrap", "model": model, "tasks": {"rows": rows, "attach": attach}}
    assert evosmith.run(config | keys).test.after == 1


def memory():
    """A sandbox's folder is in memory too, so each open one holds a copy of the file."""
    with open("data.bin", "wb") as file:
        file.writelines(Random(n).randbytes(10**6) for n in range(50))
    most, is_done = {"sandboxes": 0, "folders": 0}, threading.Event()
    before = psutil.virtual_memory().shared

    def watch():
        while not is_done.wait(0.2):
            with suppress(psutil.Error):
                now = sum(child.memory_full_info().pss for child in psutil.Process().children(recursive=True))
                most["sandboxes"] = max(most["sandboxes"], now)
            most["folders"] = max(most["folders"], psutil.virtual_memory().shared - before)

    threading.Thread(target=watch, daemon=True).start()
    concurrency = int(os.environ.get("CONCURRENCY", "16"))
    code = "import os\nfinal_answer(os.path.getsize('data.bin') == 50_000_000 and 'ok')"
    run(200, code, ["data.bin"], concurrency=concurrency)
    is_done.set()
    driver = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    stored = sum(path.stat().st_size for path in Path(".evosmith").rglob("*") if path.is_file())
    heading(
        "50 MB on 200 tasks: concurrency", "Evosmith, MB", "Sandboxes' processes, MB", "Their folders, MB", "Store, MB"
    )
    row(concurrency, *(round(size / 1e6) for size in (driver, most["sandboxes"], most["folders"], stored)))


def repository():
    for n in range(2000):
        path = Path(f"repo/package{n % 100}/module{n}.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(Random(n).randbytes(4000).hex())
    # The sandbox's own CPU time is the output of its one step, which the scan for changes follows.
    code = "import time\nopen('new.py', 'w').close()\nprint(time.process_time())\nfinal_answer('ok')"
    heading("Files of 8 KB", "Evosmith, CPU s an attempt", "Sandbox, CPU s an attempt")
    run(1, code, [])  # Everything is imported.
    for attach in ([], ["repo/."]):
        started = time.process_time()
        run(ATTEMPTS, code, attach, concurrency=1)
        driver = (time.process_time() - started) / ATTEMPTS
        with evosmith.open_run() as archive:
            outputs = archive.sql("SELECT response ->> 'output' AS seconds FROM effects WHERE kind = 'code'")
        row(2000 if attach else 0, driver, sum(float(output["seconds"]) for output in outputs) / len(outputs))


class Fixing:
    """Copies in each program's published fix."""

    async def solve(self, ctx, task):
        fix = (DATA / "quixbugs" / "correct_python_programs" / f"{task.id}.py").read_text()
        async with ctx.workspace(task) as workspace:
            await workspace.run(f"with open('python_programs/{task.id}.py', 'w') as file:\n    file.write({fix!r})")


class Idle:
    def solve(self, ctx, task):
        return None


def quixbugs():
    heading("QuixBugs", "Scored", "Passed", "Out of time")
    keys = {"tasks.attachments": str(DATA / "quixbugs"), "tasks.split": {"test": 1.0}, "concurrency": 2}
    for name, planner in (("Published fixes", Fixing()), ("No edit", Idle())):
        config = ROOT / "docs/examples/benchmarks/quixbugs.toml"
        evosmith.run(config, preset="baseline", model="scripted", set=keys | {"planner": planner, "grader.seconds": 5})
        with evosmith.open_run() as archive:
            counts = "count(score), count_if(score = 1), count_if(critique LIKE '%ran for more than%')"
            row(name, *archive.sql(f"SELECT {counts} FROM scores WHERE stage = 'after'")[0].values())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, repository, quixbugs)}
    if sys.argv[1:]:
        with TemporaryDirectory() as folder, chdir(folder):
            parts[sys.argv[1]]()
    else:
        for part in parts:  # Each in a process of its own, whose peak memory is its own.
            subprocess.run([sys.executable, __file__, part], check=True)
