"""How often the gate `helps` keeps a proposal, with a simulated agent.

    python tests/benchmarks/gate.py [PROPOSALS]

The agent passes a task with the chance `skill`. Any change to its prompt draws a share `noise` of its outcomes afresh,
as does a fresh try. A useful proposal also mends a share of its failures.
"""

import asyncio
import sys
from random import Random
from types import SimpleNamespace

from bench import heading, row

from evosmith import Asset, Bundle, Library, Result, Task, Usage, Verdict
from evosmith_plugins.gates.helps import Helps

TASKS = tuple(Task(str(n), f"Task {n}") for n in range(64))


class World:
    """Stands in for a run's context. The proposal was made from the first task, which failed."""

    validation, train, library = TASKS[1:], TASKS[:1], Library()

    def __init__(self, seed, skill, noise, mends):
        self.seed, self.skill, self.noise, self.mends = seed, skill, noise, mends

    def fork(self, *place, library=library):
        async def select(query):
            return list(library)

        return SimpleNamespace(select=select)

    async def evaluate(self, library, tasks, sample=0):
        return [self.result(bool(library), task, sample) for task in tasks]

    def result(self, is_changed, task, sample):
        is_source = task is TASKS[0]
        usual, now = Random(f"{self.seed} {task.id}"), Random(f"{self.seed} {task.id} {is_changed} {sample}")
        passes = usual.random() < self.skill and not is_source
        if (is_changed or sample) and now.random() < self.noise:
            passes = now.random() < self.skill
        if is_changed and self.mends == "its source":
            passes |= is_source
        elif is_changed:
            passes |= usual.random() < self.mends
        usage = Usage(1, 100, round(now.lognormvariate(4, 0.6)))
        return Result(task, SimpleNamespace(usage=usage, fault=None), Verdict(passes))


async def share_kept(count, gate, *conditions):
    bundle = Bundle((Library().put(Asset("lesson", "advice", text="Advice.")),), "", (TASKS[0].key,))
    candidate = Library().apply(bundle)
    decisions = [await gate.review(World(seed, *conditions), bundle, candidate) for seed in range(count)]
    return sum(decision.accepted for decision in decisions) / count


if __name__ == "__main__":
    count, gate = int(sys.argv[1]) if sys.argv[1:] else 500, Helps(max_tasks=32)
    heading("Skill", "Noise", "Useless", "Mends half of all failures", "Mends only its source")
    for skill, noise in [(0.5, 0.1), (0.5, 0.3), (0.5, 1.0), (0.9, 0.0), (0.9, 0.1), (0.9, 0.3)]:
        shares = [asyncio.run(share_kept(count, gate, skill, noise, mends)) for mends in (0, 0.5, "its source")]
        row(skill, noise, *(f"{share:.0%}" for share in shares))
