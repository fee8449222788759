"""What the harness itself costs, beside smolagents, mini-swe-agent and Inspect AI, against a loopback mock.

python tests/benchmarks/overhead.py [rate|latency|help|growth|ray]...
"""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench import HERE, PEERS, heading, row

OURS = ("Evosmith, openai", "Evosmith, litellm")
THEIRS = ("smolagents", "mini-swe-agent", "Inspect AI")


@contextmanager
def mock(latency):
    with subprocess.Popen(
        [sys.executable, HERE / "mock.py", str(latency)], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def measured(harness, url, tasks, at_once):
    python = PEERS / "python" if harness in THEIRS else sys.executable
    with TemporaryDirectory() as folder:
        words = [python, HERE / "peers/agents.py", harness, url, str(tasks), str(at_once)]
        found = json.loads(subprocess.check_output(words, cwd=folder, text=True).splitlines()[-1])
    assert found["score"] == 1, f"{harness} did not solve every task"
    return found


def rate():
    """Each harness is given the number at once that suits it best."""
    with mock(0) as url:
        rates = {}
        for harness in (*OURS, *THEIRS):
            tasks = 2000 if harness == OURS[0] else 640 if harness in OURS else 200
            rates[harness] = max((tasks / measured(harness, url, tasks, n)["seconds"], n) for n in (4, 16, 64))
    heading("No latency", "Tasks a second", "At once", "Times the fastest peer")
    for harness, (speed, at_once) in rates.items():
        row(harness, speed, at_once, speed / max(rates[peer][0] for peer in THEIRS))


def latency():
    heading("640 tasks, 1 s a call, 64 at once", "Seconds", "Times the ideal 30 s", "Peak MB")
    with mock(1) as url:
        for harness in (*OURS, *THEIRS):
            found = measured(harness, url, 640, 64)
            row(harness, found["seconds"], found["seconds"] / 30, found["mb"])


def help():
    def seconds(program):
        started = time.perf_counter()
        subprocess.run([program, "--help"], env=with_bytecode, capture_output=True, check=True)
        return time.perf_counter() - started

    with_bytecode = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    evosmith = Path(sys.executable).with_name("evosmith")
    heading("`--help`", "Seconds")
    for program in (evosmith, PEERS / "mini", PEERS / "smolagent", PEERS / "inspect"):
        row(program.name, median(seconds(program) for _ in range(9)))


def growth():
    """Attempts of one call and one execution, at a tenth as many tasks."""
    heading("Attempts", "Milliseconds an attempt", "Peak MB")
    with mock(0) as url:
        for tasks in (10_000, 100_000):
            found = measured("Evosmith, ten seeds", url, tasks, 64)
            row(f"{tasks:,}", 1000 * found["seconds"] / tasks, found["mb"])


def ray():
    """The driver is one thread, so its CPU time for an attempt sets the ceiling. Two sizes cancel the start-up."""
    sys.path.append(str(HERE.parent))
    import psutil

    from nodes import cluster

    def busy():
        return sum(psutil.cpu_times()[:3])

    heading("On Ray", "Attempts a second here", "Driver's ms an attempt", "Its ceiling a second", "All other ms")
    with mock(0) as url, cluster() as nodes:
        nodes.add(cpus=1), nodes.add(cpus=1)
        os.environ["RAY_ADDRESS"] = nodes.address
        for at_once in (16, 256):
            small, large = ((-busy(), measured("Evosmith, ray", url, n, at_once), busy()) for n in (1000, 4000))
            seconds, cpu = ((large[1][key] - small[1][key]) / 3000 for key in ("seconds", "cpu"))
            others = (large[0] + large[2] - small[0] - small[2]) / 3000 - cpu
            row(f"{at_once} at once", 1 / seconds, 1000 * cpu, 1 / cpu, 1000 * others)


if __name__ == "__main__":
    for name in sys.argv[1:] or ("rate", "latency", "help", "growth", "ray"):
        globals()[name]()
