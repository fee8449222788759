"""`explain` says which assets earned the gain, and prunes the rest."""

from pathlib import Path

import pytest

import evosmith
from support import final_library, write_tasks

PLUGIN = """
from attrs import frozen
from evosmith import Asset, Bundle, hookimpl

CUE = "Double the number 1."
ASSETS = {
    "rule": Asset("lesson", "rule", text="It is times two.", cue=CUE),
    "copy": Asset("hint", "copy", text="So, times two.", cue=CUE),
    "chatter": Asset("lesson", "chatter", text="Stay calm. " * 20, cue=CUE),
    "harm": Asset("lesson", "harm", text="Fear the fives.", cue=CUE),
    "stray": Asset("lesson", "stray", text="Water the plants.", cue="gardening"),
}

@frozen
class Give:
    names: tuple[str, ...]

    def learn(self, ctx, library, results, bundles):
        return [Bundle(tuple(library.put(ASSETS[name]) for name in self.names), "given")]

@frozen
class Reader:
    async def solve(self, ctx, task):
        text = " ".join(asset.text for asset in await ctx.select(task.prompt))
        await ctx.ask(text)
        number = int(task.prompt.split()[-1].strip("."))
        return str(number * 2 * ("times two" in text and not ("fives" in text and number % 5 == 0)))

@hookimpl
def evosmith_learners():
    return {"give": Give}

@hookimpl
def evosmith_planners():
    return {"reader": Reader}
"""


def learn(*names):
    Path("plugin.py").write_text(PLUGIN)
    split = ["train"] * 2 + ["validation"] * 4 + ["test"] * 4
    rows = [
        {"id": f"t{n}", "question": f"Double the number {n}.", "answer": 2 * n, "split": split[n - 1]}
        for n in range(1, 11)
    ]
    keys = {"plugins": ["plugin.py"], "planner": "reader", "sandbox": "monty", "scheduler": "minibatches"}
    keys |= {"learners": [{"use": "give", "names": names}]}
    return evosmith.run(keys, tasks=write_tasks(rows), preset="baseline", model="scripted")


def test_it_lists_the_tasks_that_each_asset_fixed_and_broke_and_what_it_costs(cli):
    learn("rule", "chatter", "harm", "stray")
    found = {asset["asset"]: asset for asset in cli("explain", "--json").json()["assets"]}
    assert list(found) == ["rule", "chatter", "stray", "harm"]
    assert (sorted(found["rule"]["fixed"]), found["rule"]["gain"], found["harm"]["broke"]) == (
        ["t3", "t4", "t6"],
        0.75,
        ["t5"],
    )
    assert (found["chatter"]["gain"], found["chatter"]["tokens"], found["stray"]["tasks"]) == (
        0,
        pytest.approx(55, abs=1),
        0,
    )
    with evosmith.open_run() as run:
        spent = run.usage().calls
    assert "rule" in cli("explain").out
    with evosmith.open_run() as run:
        assert (run.usage().calls, len(run.library())) == (spent, 4)


def test_prune_commits_a_tested_library_in_a_copy_of_the_run(cli):
    before = learn("rule", "chatter", "harm", "stray")
    data = cli("explain", "--prune", "--json").json()
    assert (data["pruned"], before.test.after, data["run"]["test"]["after"]) == (["chatter", "harm", "stray"], 0.75, 1)
    assert ([asset.name for asset in final_library()], len(final_library(before.run))) == (["rule"], 4)


def test_of_two_copies_that_each_look_useless_one_stays(cli):
    learn("rule", "copy")
    assert cli("explain", "--prune", "--json").json()["run"]["test"]["after"] == len(final_library()) == 1


def test_an_unfinished_run_is_not_explained(cli):
    tasks = write_tasks([{"question": n, "answer": n} for n in range(10)])
    evosmith.run({"model": "scripted", "budget": {"calls": 1}}, tasks=tasks)
    result = cli("explain")
    assert (result.code, "Resume it first" in result.err) == (2, True)
