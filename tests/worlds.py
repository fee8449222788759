"""Simulated worlds for the ecological model. No model is called: each skill has a planted effect on the score.

The selector, the ecology and the loop are the real ones. Run this file to print the stress test's figures.
"""

from itertools import combinations
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

from attrs import frozen

import evosmith
from evosmith import Asset, Bundle, Dataset, Task, Verdict

TOPICS = ["amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heath"]
EASY, HARD, BROKEN = TOPICS[:5], TOPICS[5:], TOPICS[:3]


@frozen
class Answered:
    """The simulated agent's answer is its score."""

    def judge(self, ctx, task, attempt, reference):
        return Verdict(min(max(float(attempt.answer), 0), 1))


@frozen
class Listed:
    tasks: tuple

    def load(self):
        return Dataset(self.tasks[1:], (), self.tasks[:1])


def world(tasks, **keys):
    return {"preset": "baseline", "model": "scripted", "sandbox": "monty", "grader": Answered()} | {
        "tasks": Listed(tuple(tasks)),
        **keys,
    }


@frozen
class Planted:
    """Shows a random half of the skills, and scores by their `effects`, alone and in pairs."""

    effects: dict

    def solve(self, ctx, task):
        shown = [asset for asset in ctx.library if ctx.rng.random() < 0.5]
        ctx.show(shown)
        names = [asset.name for asset in shown]
        parts = [*names, *map("+".join, combinations(names, 2))]
        return str(0.5 + sum(self.effects.get(part, 0) for part in parts) + ctx.rng.gauss(0, 0.05))


@frozen
class Stream:
    """Eight fresh tasks a round. Harder topics join after round 30."""

    def next(self, ctx):
        return [task for task in ctx.train if task.metadata["round"] == ctx.round]


@frozen
class Follower:
    """Follows the skills that the selector gives it. After round 60, three topics' first tools are broken."""

    async def solve(self, ctx, task):
        score = (0.2 if task.category in HARD else 0.5) + ctx.rng.gauss(0, 0.05)
        for skill in (asset for asset in await ctx.select(task.prompt) if asset.kind == "skill"):
            broken = task.metadata["round"] > 60 and skill.data["tool"] in [f"{topic}_tool" for topic in BROKEN]
            score += -0.15 if broken else skill.data["effect"]
        return str(score)


@frozen
class Inventor:
    """Stands in for reflection: a new skill for each round's worst failure, as often bad as good."""

    def learn(self, ctx, library, results, bundles):
        worst = min(results, key=lambda result: result.verdict.score)
        if worst.verdict.score >= 0.8:
            return bundles
        topic = worst.task.category
        name = f"{topic}_tool_2" if ctx.round > 60 and topic in BROKEN else f"{topic}_tool"
        data = {"effect": ctx.rng.uniform(-0.2, 0.3), "tool": name}
        skill = Asset("skill", f"{topic}-{ctx.round:03}", text="Do it.", cue=topic, uses=(name,), data=data)
        edits = [library.put(skill)]
        if name not in library:
            edits.append(library.put(Asset("tool", name, cue="nothing", code="pass")))
        return [*bundles, Bundle(tuple(edits), "a guess")]


def stress(ecology, seed=0):
    """The mean score of each round, and the components at the end."""
    rng = Random(seed)
    topics = [(n, rng.choice(TOPICS if n > 30 else EASY)) for n in range(101) for _ in range(8)]
    tasks = [Task(str(i), topic, category=topic, metadata={"round": n}) for i, (n, topic) in enumerate(topics)]
    learners = [Inventor()]
    if ecology:
        learners.append({"use": "skillsmith.ecology", "epsilon": 1.0})
    config = world(tasks, planner=Follower(), selector="skillsmith.ecological", scheduler=Stream(), learners=learners)
    with TemporaryDirectory() as store:
        evosmith.run(config | {"seeds": [seed]}, store=store)
        with evosmith.open_run(store=store) as run:
            return [fmean(outcome.score for outcome in closed.outcomes) for closed in run.history().rounds], len(
                run.library()
            )


if __name__ == "__main__":
    for ecology in (True, False):
        runs = [stress(ecology, seed) for seed in range(5)]
        spans = {
            f"{a + 1}-{b}": fmean(fmean(s[a:b]) for s, _ in runs)
            for a, b in ((25, 30), (30, 35), (55, 60), (60, 65), (95, 100))
        }
        print(f"ecology={ecology}", {span: round(mean, 2) for span, mean in spans.items()}, [size for _, size in runs])
