"""A long run against a provider that fails three calls in ten. Nothing may be lost, doubled or left behind.

python -m reliability.soak [ATTEMPTS] [PODMAN_IMAGE]
"""

import gc
import json
import multiprocessing
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from statistics import median
from tempfile import TemporaryDirectory

import psutil

import evosmith
from evosmith import AttemptJudged, hookimpl
from reliability.flaky_provider import FAULTS, FlakyProvider, serving
from support import Teach, everything_in, fenced, number_in


def agent(request):
    """One attempt in fifty ends its interpreter, and another fails with an error."""
    number = number_in(request.messages[-1].content)
    mishap = {7: "import os; os._exit(1)", 8: "1 / 0"}.get(number % 50, "")
    return fenced(f"{mishap}\nprint({number} * {2 if 'times two' in everything_in(request) else 1})")


def _serve(pipe):
    with serving(FlakyProvider(agent, share=0.3)) as provider:
        pipe.send(provider.model(timeout=2))
        pipe.recv()
        pipe.send(provider.counts)


@contextmanager
def provider_apart(counts):
    """In a process of its own, so that its memory and descriptors do not count."""
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    (process := context.Process(target=_serve, args=(theirs,), daemon=True)).start()
    yield ours.recv()
    ours.send("stop")
    counts.update(ours.recv())
    process.join()


class Gauge:
    def __init__(self):
        self.megabytes = []

    @hookimpl
    def evosmith_event(self, event):
        if isinstance(event, AttemptJudged):
            self.megabytes.append(psutil.Process().memory_info().rss / 2**20)


def held():
    gc.collect()
    return {child.pid for child in psutil.Process().children(recursive=True)}, psutil.Process().num_fds()


def containers():
    listed = subprocess.check_output(["podman", "ps", "--all", "--filter", "label=evosmith.driver", "--format", "json"])
    return [found for found in json.loads(listed) if found["Labels"]["evosmith.driver"].startswith(f"{os.getpid()}/")]


def settings(attempts, model, image):
    test = attempts // 20
    return {
        "preset": "baseline",
        "model": model,
        "sandbox": {"use": "podman", "image": image} if image else "bubblewrap",
        "planner": "program",
        "concurrency": 32,
        "scheduler": {"use": "minibatches", "size": max(attempts // 40, 10), "passes": 1},
        "learners": [Teach()],
        "tasks": {
            "rows": [{"question": f"Double the number {n}.", "answer": 2 * n} for n in range(1, attempts - test + 1)],
            "split": {"train": attempts - 2 * test, "validation": 0, "test": test},
        },
    }


def soak(attempts, image=None):
    counts, gauge = {}, Gauge()
    with provider_apart(counts) as model, TemporaryDirectory() as store:
        evosmith.run(settings(20, model, None), store=store)  # Libraries open some descriptors for good.
        before, started = held(), time.monotonic()
        summary = evosmith.run(settings(attempts, model, image), store=store, plugins=[gauge])
        seconds, after = time.monotonic() - started, held()
        with evosmith.open_run(store=store) as run:
            (stored,) = run.sql("SELECT count(score) AS scored, count(DISTINCT (stage, task)) AS tasks FROM results")
            (answered,) = run.sql("SELECT count(*) AS calls FROM calls WHERE finish != 'failed'")
    assert summary.status == "done", summary.remarks
    assert stored == {"scored": attempts, "tasks": attempts} and len(gauge.megabytes) == attempts, stored  # noqa: PT018
    assert answered["calls"] == attempts, answered
    assert after == before, f"processes and descriptors were {before}, and are {after}"
    assert not image or containers() == []
    tenth = attempts // 10
    return {
        "attempts": attempts,
        "faults": sum(counts.get(fault, 0) for fault in FAULTS),
        "answered but timed out": counts["answered"] - 20 - attempts,
        "seconds": round(seconds),
        "megabytes by tenth": [round(median(gauge.megabytes[n : n + tenth])) for n in range(0, attempts, tenth)],
    }


if __name__ == "__main__":
    figures = soak(int(sys.argv[1]) if sys.argv[1:] else 10_000, *sys.argv[2:])
    print(figures)
    _, early, *_, late = figures["megabytes by tenth"]
    assert late < 1.2 * early, "memory grew"
