"""How quick the report of a run with 10,000 test attempts is to write, and to use in Chromium.

python tests/benchmarks/report.py
"""

import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

import evosmith
from evosmith import Asset, Bundle, Dataset, Task
from evosmith.testing import Scripted

TASKS = 5000  # Each is attempted before and after learning.


class Numbers:
    def load(self):
        tasks = [Task(str(n), f"Repeat the number {n}. " + "Some context. " * 20) for n in range(TASKS + 1)]
        return Dataset(tuple(tasks[:1]), (), tuple(tasks[1:]), {task.key: "1" for task in tasks})


class Remind:
    def learn(self, ctx, library, results, bundles):
        return [Bundle((library.put(Asset("lesson", "care", text="Take care.", pinned=True)),), "")]


def reply(request):
    """No two are alike, as the page holds a repeated text only once."""
    return f"Draw {request.seed}. " + "Let me think. " * 70 + "\nFinal answer: 1"


@contextmanager
def timed(what):
    start = time.perf_counter()
    yield
    print(f"{what}: {time.perf_counter() - start:.2f} s")


def main(folder):
    model = Scripted(reply)
    config = {"preset": "baseline", "planner": "direct", "scheduler": "minibatches", "learners": [Remind()]}
    evosmith.run(config | {"tasks": Numbers()}, model=model, store=folder)
    path = folder / "report.html"
    with timed("write"):
        subprocess.run([sys.executable, "-m", "evosmith", "report", "--store", folder, "-o", path], check=True)
    print(f"size: {path.stat().st_size / 1e6:.1f} MB")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        with timed("open"):
            page.goto(path.as_uri())
            page.locator("#grid button").first.wait_for()
        with timed("filter, and open a task"):
            page.fill("#filter", "number 4999.")
            page.locator("#grid button").first.click()
            page.locator("dialog").wait_for()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
