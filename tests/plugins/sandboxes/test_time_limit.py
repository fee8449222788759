"""A step's time limit counts running and sleeping, but not waiting for a core."""

import asyncio
import os
import sys

import pytest

from evosmith import Limits
from support import need

COUNT = "total = 0\nfor n in range(1_000_000):\n    total += 1"
# A container need not inherit the test's core, so the code takes it itself.
SPIN = """\
import os, time
os.sched_setaffinity(0, {cores})
def spin():
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        pass
"""
WAYS_TO_SPIN = [
    "spin()",
    "import threading\nthread = threading.Thread(target=spin)\nthread.start()\nthread.join()",
    "if os.fork():\n    os.wait()\nelse:\n    spin()",
]
ENDLESS = [
    "while True:\n    pass",
    "import time\ntime.sleep(1000)",
    "import os\nos.fork()\nos.fork()\nwhile True:\n    pass",
    "import os\nwhile True:\n    if os.fork() == 0:\n        os._exit(0)\n    os.wait()",
    "while True:\n    echo(1)",
]


@pytest.fixture
def one_core():
    need(sys.platform == "linux", "only Linux counts the time that a process waits for a core")
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    yield {min(cores)}
    os.sched_setaffinity(0, cores)


@pytest.fixture
def errors_of(started):
    """Runs each piece of code in a session of its own, all at once."""

    async def run(codes, seconds):
        async with started() as sandbox:
            sessions = [await sandbox.open({}, Limits(seconds=seconds), {"echo": str}) for _ in codes]
            try:
                seen = await asyncio.gather(*(session.run(code) for session, code in zip(sessions, codes, strict=True)))
            finally:
                await asyncio.gather(*(session.close() for session in sessions))
        return [observation.error for observation in seen]

    return lambda codes, seconds: asyncio.run(run(codes, seconds))


def test_steps_that_share_a_core_each_have_their_whole_time(sandbox, errors_of, one_core):
    """Nine steps of a tenth of a second each take nine tenths together."""
    if sandbox["use"] == "monty":
        codes = [COUNT] * 9
    else:
        codes = [SPIN.format(cores=one_core) + way for way in WAYS_TO_SPIN] * 3
    assert errors_of(codes, seconds=0.6) == [None] * 9


@pytest.mark.parametrize("sandbox", ["bubblewrap", "unconfined"], indirect=True)
def test_a_step_that_loops_sleeps_or_forks_for_ever_is_ended(errors_of, one_core):
    assert [error.split(":")[0] for error in errors_of(ENDLESS, seconds=0.2)] == ["TimeoutError"] * len(ENDLESS)
