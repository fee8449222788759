"""Any paper's part works inside any other method."""

import tomllib
from itertools import combinations, product
from pathlib import Path

import pytest

import evosmith
from evosmith import ConfigError, Registry
from school import model, school
from support import Doubling, Given, ask_sql, everything_in, fenced, final_library

OFFERED = list(Registry())
PAPERS = ["smith", "mem2evolve", "skillsmith", "recreate"]
EXAMPLES = sorted((Path(__file__).parents[2] / "docs" / "examples").glob("*.toml"))
KEEP_ONLY_NOTES = {"smith.retrievals", "skillsmith.antipatterns", "skillsmith.ecology", "recreate.synthesis"}
NEED_A_WORLD = {"turns", "walkthroughs", "refusals", "routines"}  # `test_learning_in_worlds.py` has those.


def named(kind):
    names = {o.name for o in OFFERED if o.kind == kind and o.is_built_in and not hasattr(o.value, "is_outside")}
    return sorted(names - NEED_A_WORLD)


@pytest.mark.parametrize("planner", named("planner"))
@pytest.mark.parametrize("learner", sorted(set(named("learner")) - KEEP_ONLY_NOTES))
def test_what_any_learner_stores_helps_any_planner(learner, planner):
    keys = {"planner": planner, "scheduler": "minibatches", "mutators": ["create"], "tasks": Doubling(4, 0, 1)}
    keys["learners"] = [learner]
    if learner == "recreate.optimiser":
        keys["learners"].append("recreate.synthesis")
    if planner == "mem2evolve.team" and learner != "mem2evolve.tools":
        keys["planner"] = {"use": planner, "create_tools": False}  # With a tool of its own, it would never fail.
    if learner == "mem2evolve.tool_experience":
        keys["learners"] = ["toolsmith", learner, Discard("tool")]
    if planner == "direct" and learner in ("helpers", "smith.tools"):
        # These learn from code, and `direct` writes none. What they stored for another planner still helps it.
        evosmith.run(school(**keys | {"planner": "react"}))
        with evosmith.open_run() as run:
            keys |= {"library": [Given(tuple(run.library()))], "learners": []}
        assert evosmith.run(school(**keys)).test.after == 1
        return
    summary = evosmith.run(school(**keys))
    assert (summary.test.before, summary.test.after) == (0, 1), summary.remarks


class Discard:
    def __init__(self, kind):
        self.kind = kind

    def learn(self, ctx, library, results, bundles):
        return [bundle for bundle in bundles if bundle.edits[0].asset.kind != self.kind]


SLOTS = {
    "planner": named("planner"),
    "selector": named("selector"),
    "scheduler": named("scheduler"),
    "lineage": named("lineage"),
    "judge": ["match", "mem2evolve.judge"],
    "gates": [[gate] for gate in named("gate")],
    "library": [[], ["smith.semantic"], ["recreate.seed"]],
    "preset": ["default", *PAPERS],
}


def covering():
    """Few configs that between them hold every pair of choices from two slots, found greedily."""
    sizes = [range(len(choices)) for choices in SLOTS.values()]

    def pairs(row):
        return set(combinations(enumerate(row), 2))

    left = {((a, x), (b, y)) for a, b in combinations(range(len(sizes)), 2) for x, y in product(sizes[a], sizes[b])}
    while left:
        fixed = dict(min(left))
        for slot in (slot for slot in range(len(sizes)) if slot not in fixed):
            fixed[slot] = max(
                sizes[slot], key=lambda x: len(left & set(combinations(sorted([*fixed.items(), (slot, x)]), 2)))
            )
        row = [fixed[slot] for slot in range(len(sizes))]
        left -= pairs(row)
        yield {slot: choices[x] for (slot, choices), x in zip(SLOTS.items(), row, strict=True)}


@pytest.mark.parametrize("keys", [*covering()], ids=lambda keys: "-".join(map(str, keys.values())).replace("'", ""))
def test_every_pair_of_components_learns_together(keys):
    weaker = {"planner.create_tools": False} if keys["planner"] == "mem2evolve.team" else {}  # Or it never fails.
    summary = evosmith.run(school(**keys, tasks=Doubling(3, 2, 1)), set=weaker)
    assert (summary.status, summary.test.unscored) == ("done", 0)
    assert summary.learned or any(row["accepted"] is False for row in ask_sql("SELECT accepted FROM proposals"))
    assert summary.test.after >= summary.test.before


def switches():
    for offered in (offered for offered in OFFERED if offered.kind == "preset" and offered.name in PAPERS):
        yield from ((offered.name, name) for name in tomllib.loads(offered.value.read_text())["ablations"])


@pytest.mark.parametrize(("preset", "switch"), [*switches()])
def test_every_ablation_runs(preset, switch):
    web = {"toolkits": [{"use": "web", "searcher": "none"}]} if switch in ("no_web", "no_code") else {}
    config = school(preset, ablate=[switch], tasks=Doubling(2, 1, 1), **web)
    assert evosmith.run(config).status == "done"
    assert not any("fetch_page" in everything_in(request) for request in config["model"].requests)
    if switch == "no_code":
        assert ask_sql("SELECT * FROM effects WHERE kind = 'code'") == []


def test_a_switch_may_remove_what_is_already_absent_but_not_what_does_not_exist():
    assert evosmith.run(school("recreate", ablate=["no_web", "no_code"])).status == "done"
    with pytest.raises(ConfigError, match="no 'wbe'"):
        evosmith.run(school(ablate=["mine"], ablations={"mine": {"toolkits.wbe": False}}))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_the_example_mixes_learn(example):
    summary = evosmith.run(example, model=model(), set={"tasks": Doubling(), "sandbox": "monty", "memory": "keyword"})
    assert (summary.test.before, summary.test.after) == (0, 1)


@pytest.mark.parametrize("preset", PAPERS)
def test_a_stopped_run_resumes_to_the_same_library(preset):
    whole = evosmith.run(school(preset))
    expected = list(final_library())
    stopped = evosmith.run(school(preset, budget={"calls": whole.usage.calls // 2}))
    assert stopped.status == "stopped"
    resumed = evosmith.resume(set={"model": model(), "budget.calls": 10_000})
    assert (list(final_library()), resumed.test, resumed.usage.calls) == (expected, whole.test, whole.usage.calls)


@pytest.mark.parametrize("preset", PAPERS)
@pytest.mark.parametrize("reply", ["", "I cannot help.", "{}", evosmith.Reply("<think>First I", "length")], ids=repr)
def test_a_model_that_never_follows_the_format_ends_the_run_with_nothing_learned(preset, reply):
    summary = evosmith.run(school(preset, model=model(("", reply)), tasks=Doubling(2, 1, 1)))
    assert (summary.status, summary.learned) == ("done", ())


@pytest.mark.parametrize("preset", PAPERS)
def test_long_traces_are_trimmed_to_fit_and_keep_their_errors(preset):
    noisy = fenced("print('noise ' * 13_000)\nraise KeyError('the cause')")
    talk = ("", lambda request: noisy if request.messages[0].role == "system" and not request.schema else None)
    scripted = model(talk, context_tokens=8000)
    config = school(preset, model=scripted, tasks=Doubling(2, 1, 1), limits={"output_chars": 80_000})
    evosmith.run(config, set={"learners.smith.episodes.warnings": True} if preset == "smith" else {})
    assert max(len(everything_in(request)) for request in scripted.requests) < 8000 * 3 * 3 / 4
    learning = ask_sql("SELECT messages FROM calls WHERE role NOT IN ('agent', 'expert', 'developer')")
    assert any("the cause" in str(row["messages"]) for row in learning)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"learners": ["smith.tools"]}, "works only through mutators"),
        ({"learners": ["recreate.optimiser"]}, "recreate.synthesis"),
        ({"planner": "direct", "learners": ["helpers"]}, "learns from the agent's code"),
        ({"planner": "direct", "toolkits": [{"use": "web", "searcher": "none"}]}, "runs none"),
        ({"learners": ["lessons"], "lineage": "skillsmith.pareto", "tasks": Doubling(2, 0, 1)}, "ranks libraries"),
    ],
)
def test_a_pairing_that_cannot_work_is_refused_at_load(keys, reason):
    config = school(scheduler="minibatches") | keys
    with pytest.raises(ConfigError, match=reason):
        evosmith.run(config)
    assert config["model"].requests == []
