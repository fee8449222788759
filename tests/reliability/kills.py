"""Kills `run` and `compare` at seeded random points, and checks that resuming gives what an unbroken run does.

python -m reliability.kills [HOW_MANY]
"""

import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import evosmith
from support import Doubling

PRESETS = ("baseline", "default", "smith", "skillsmith", "recreate", "mem2evolve")
CONCURRENCY = 4
STUDIES = (*PRESETS, "compare")
HERE = Path(__file__).parent


def prepare(folder, study):
    dataset = Doubling().load()
    rows = [
        {"id": task.id, "question": task.prompt, "answer": dataset.references[task.key], "split": split}
        for split, tasks in dataset.splits.items()
        for task in tasks
    ]
    (folder / "tasks.json").write_text(json.dumps(rows))
    methods = (
        [f'variants.{name}.preset = "{name}"' for name in PRESETS] if study == "compare" else [f'preset = "{study}"']
    )
    common = ['model = "witness"', 'memory = "keyword"', f"concurrency = {CONCURRENCY}", 'tasks.files = ["tasks.json"]']
    (folder / "study.toml").write_text("\n".join([f'plugins = ["{HERE / "witness.py"}"]', *common, *methods]))
    (folder / "calls.log").touch()
    return ["compare" if study == "compare" else "run", "study.toml"]


def start(folder, words):
    return subprocess.Popen(
        [sys.executable, "-m", "evosmith", *words],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(HERE.parent)},
        stdout=subprocess.DEVNULL,
        stderr=(folder / "stderr").open("w"),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def finish(folder, words):
    assert start(folder, words).wait() == 0, (folder / "stderr").read_text()


def calls(folder):
    return Counter((folder / "calls.log").read_text().split())


def outcome(folder):
    """Each run's library, rounds, scores and cost."""
    found = {}
    for name in evosmith.list_runs(store := folder / ".evosmith"):
        with evosmith.open_run(name, store) as run:
            scores = run.sql("SELECT stage, id, answer, score FROM scores WHERE round = 0 ORDER BY ALL")
            found[name.partition("-")[2]] = (run.library().id, run.history().rounds, run.notes(), scores, run.usage())
    return found


@cache
def unbroken(study):
    with TemporaryDirectory() as temporary:
        finish(folder := Path(temporary), prepare(folder, study))
        return outcome(folder), calls(folder)


def kill_and_resume(seed):
    """Returns how many calls were repeated."""
    rng, study = random.Random(seed), STUDIES[seed % len(STUDIES)]
    expected, needed = unbroken(study)
    # One kill in ten falls while the store is being made.
    after_calls = 0 if seed % 10 == 9 else rng.randrange(1, needed.total())
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        process = start(folder, words := prepare(folder, study))
        while process.poll() is None:
            if (folder / ".evosmith").exists() and calls(folder).total() >= after_calls:
                break
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.02 if after_calls else 0.15))
        process.kill()
        # On a busy machine, a short run may end before the kill.
        assert process.wait() in (-signal.SIGKILL, 0), (folder / "stderr").read_text()

        outcome(folder)  # Every store opens.
        listing = evosmith.list_comparisons if study == "compare" else evosmith.list_runs
        finish(folder, ["resume"] if listing(folder / ".evosmith") else words)
        made = calls(folder)
        assert outcome(folder) == expected, f"seed {seed}: {study} ended differently"
    assert made.keys() == needed.keys(), f"seed {seed}: {study} made other calls"
    assert (made - needed).total() <= CONCURRENCY, f"seed {seed}: {study} repeated finished calls"
    return (made - needed).total()


if __name__ == "__main__":
    repeated = []
    for seed in range(int(sys.argv[1]) if sys.argv[1:] else 50):
        repeated.append(kill_and_resume(seed))
        print(f"{seed}: {STUDIES[seed % len(STUDIES)]}, {repeated[-1]} calls repeated", flush=True)
    print(
        f"{len(repeated)} kills, all resumed alike. Calls repeated: {sum(repeated)}, at most {max(repeated)} at once."
    )
