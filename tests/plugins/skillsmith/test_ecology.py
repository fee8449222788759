"""The ecological model finds what was planted, and drives retrieval, repair and retirement."""

from statistics import fmean

import evosmith
from evosmith import Asset, Library, Task
from evosmith_plugins.methods.skillsmith.ecology import EcologyState, version_key
from school import TOOL, model, prompts, school
from support import Doubling, Given, fenced, final_library, final_notes, inside
from worlds import Planted, stress, world

CUE = "Double the number 1."
SKILLS = {name: Asset("skill", name, name, f"Do as {name} says.", cue=CUE) for name in "abcdh"}


def test_planted_synergy_conflict_and_harm_are_recovered():
    effects = dict.fromkeys("abcd", 0.05) | {"a+b": 0.25, "c+d": -0.3, "h": -0.25}
    config = world(
        [Task(str(n), str(n)) for n in range(321)],
        planner=Planted(effects),
        library=[Given(tuple(SKILLS.values()))],
        scheduler={"use": "minibatches", "size": 16},
        learners=[{"use": "skillsmith.ecology", "epsilon": 1.0}],
    )
    evosmith.run(config)
    ecology, (a, b, c, d, _) = EcologyState(final_notes()["ecology"]), SKILLS.values()
    assert ecology.beta(a, b) > 0.15
    assert min(ecology.conflicts([a, b, c, d]), key=lambda pair: ecology.beta(*pair)) == (c, d)
    assert ecology.utility(a) > 0.9
    with evosmith.open_run() as run:
        first = run.history().epitaphs[0]
    assert (first.asset.name, first.why[:11]) == ("h", "stayed weak")
    assert {"a", "b"} <= {asset.name for asset in final_library()}


def test_under_stress_ecology_recovers_with_a_small_library():
    (scores, size), (control, bloated) = stress(ecology=True), stress(ecology=False)
    assert fmean(scores[60:63]) < fmean(scores[55:60])
    assert fmean(scores[-5:]) > max(fmean(scores[60:63]), fmean(control[-5:])) + 0.1
    assert size < bloated * 2 / 3


def state(**records):
    return {"species": {version_key(SKILLS[name]): record for name, record in records.items()}, "traces": []}


def selected(k, **records):
    async def select(ctx):
        ctx.notes["ecology"] = state(**records)
        return "".join(asset.name for asset in await ctx.fork(library=Library.of(SKILLS.values())).select(CUE))

    return inside(select, selector={"use": "skillsmith.ecological", "k": k})


def test_utility_synergy_and_conflict_decide_what_is_retrieved():
    d = version_key(SKILLS["d"])
    assert selected(1, d={"u": 0.9}) == "d"
    assert selected(2, d={"u": 0.9}, c={"beta": {d: 0.3}}) == "cd"
    assert selected(5, d={"u": 0.9}, a={"beta": {d: -2.0}}) == "bcdh"


class Noting:
    def __init__(self, notes):
        self.notes = notes

    def learn(self, ctx, library, results, bundles):
        ctx.notes.update(self.notes)
        return bundles


def test_the_skill_that_is_falling_fastest_is_repaired_first():
    falling = state(a={"trend": -0.01}, c={"trend": -0.2}, d={"trend": 0.1})
    config = school(
        "skillsmith", library=[Given(tuple(SKILLS.values()))], mutators=[], scheduler={"size": 4, "passes": 1}
    )
    evosmith.run(config | {"learners": [Noting({"ecology": falling}), "skillsmith.reflection"]})
    assert [asset.name for asset in final_library() if asset.data.get("version") == 2] == ["c"]
    assert "c, whose utility is 0.50 and falling" in prompts(config["model"], "what went wrong")[0]


def test_a_tool_is_active_when_it_is_called_and_not_when_the_model_says_so():
    tool = Asset("tool", "double", text="double(n): Doubles.", code=TOOL, cue=CUE)
    rules = [
        ("number 100", fenced("final_answer(double(100))")),
        ("", "I called double.\n" + fenced("final_answer('double')")),
    ]
    config = school("skillsmith", model=model(*rules), tasks=Doubling(2, 1, 1), library=[Given((tool,))])
    evosmith.run(config | {"learners": ["skillsmith.ecology"], "scheduler": {"passes": 1}})
    assert sorted(final_notes()["ecology"]["traces"]) == [[-0.5, []], [0.5, [version_key(tool)]]]
