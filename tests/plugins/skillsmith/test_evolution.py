"""Reflection, anti-patterns, the gates and the Pareto lineage each change an outcome."""

import pytest
from attrs import evolve, frozen

import evosmith
from evosmith import Asset, Bundle, ConfigError, Library
from evosmith_plugins.methods.skillsmith.ecology import EcologyState, version_key
from evosmith_plugins.methods.skillsmith.pareto import merge
from school import ADVICE, TOOL, asked, is_agent, model, prompts, school
from support import (
    Doubling,
    Given,
    Teach,
    everything_in,
    fenced,
    final_library,
    final_notes,
    inside,
    proposals,
    refusals,
)

CUE = "Double the number 1."
BAD = Asset("skill", "doubling", "Doubling", "Just repeat whatever figure you were handed.", cue=CUE)
DOUBLE = Asset(
    "tool", "double", text="double(number: int): Doubles.", code=TOOL, cue=CUE, tests=("assert double(1) == 2",)
)


def test_reflection_yields_one_bundle_with_a_skill_and_its_tool():
    summary = evosmith.run(school("skillsmith"))
    (kept,) = [proposal for proposal in proposals() if proposal.accepted]
    tool, skill = (edit.asset for edit in kept.bundle.edits)
    assert (tool.name, skill.uses, summary.test.before, summary.test.after) == ("double", ("double",), 0, 1)
    assert [decision.gate.split(".")[-1] for decision in kept.decisions][1:] == [
        "veto",
        "unit",
        "integration",
        "regression",
    ]


def test_a_rejected_bundle_feeds_later_ones_and_leaves_neither_its_skill_nor_its_tool():
    hopeless = ("", lambda request: fenced("final_answer(0)") if is_agent(request) else None)
    scripted = model(hopeless)
    evosmith.run(school("skillsmith", model=scripted))
    first, *later = prompts(scripted, "what went wrong")
    assert "tried before" not in first
    assert all(f"rejected, so propose something else: {ADVICE} (better on 0" in prompt for prompt in later)
    assert "better on 0 and worse on 0 of 1 tasks that it came from" in refusals()
    assert list(final_library()) == []


def test_with_frozen_tools_only_skills_change():
    assert [asset["kind"] for asset in evosmith.run(school("skillsmith", ablate=["frozen_tools"])).learned] == ["skill"]


def relapse(relents=True, **keys):
    """The bad skill is mended in round 1. Task 101 keeps failing, and the model then wants the bad skill back."""

    def write(request):
        text = everything_in(request)
        if "vetoed" in text and relents:
            return {"instructions": f"{ADVICE} Then check it."}
        return {"instructions": BAD.text} if f"Instructions: {ADVICE}" in text else None

    def stubborn(request):
        if is_agent(request) and asked(request) == 101 and "check it" not in everything_in(request):
            return fenced("final_answer(1)" if ADVICE in everything_in(request) else "final_answer(0)")
        return None

    config = school(
        "skillsmith", model=model(("two short sentences on", write), ("", stubborn)), tasks=Doubling(2, 1, 1)
    )
    config |= {"library": [Given((BAD,))], "mutators": [], "lineage": "latest", "scheduler": {"passes": 2}}
    config |= {"learners": ["skillsmith.antipatterns", "skillsmith.reflection"], "gates": ["skillsmith.veto"]}
    return evosmith.run(config | keys), config["model"]


def test_an_anti_pattern_has_a_signature_an_attribution_and_a_remedy_and_informs_the_diagnosis():
    _, scripted = relapse()
    resolved = final_notes()["antipatterns"][-1]
    assert resolved["signature"]["components"] == ["doubling"]
    assert (resolved["signature"]["error_class"], resolved["attribution"]) == ("wrong answer", "skill")
    assert (resolved["remedy"]["fix"], resolved["remedy"]["bundle"]) == (ADVICE, "skill doubling")
    first, second, *_ = prompts(scripted, "what went wrong")
    assert ("A like failure" in first, f"Its remedy: {ADVICE}" in second) == (False, True)


def test_the_veto_feeds_the_remedy_back_and_the_redraft_is_kept():
    summary, _ = relapse()
    assert "repeats a known mistake" in refusals()
    assert "too much like the version that was at fault" in refusals()
    assert (summary.test.after, final_library()["doubling"].data["version"]) == (1, 3)
    assert relapse(ablate=["no_antipatterns"])[0].test.after == 0


def test_there_are_two_redrafts_at_most():
    relapse(relents=False)
    assert refusals().count("repeats a known mistake") == 3


def test_a_failure_inside_a_tool_is_put_down_to_the_tool():
    crashing = evolve(DOUBLE, code="def double(number):\n    return 1 / 0")
    evosmith.run(school("skillsmith", library=[Given((crashing, BAD))], learners=["skillsmith.antipatterns"]))
    assert {(p["attribution"], p["signature"]["error_class"]) for p in final_notes()["antipatterns"]} == {
        ("tool", "ZeroDivisionError")
    }


@frozen
class Steps:
    """Makes the edits of one of `steps` in each round. A name is a removal."""

    steps: tuple

    def learn(self, ctx, library, results, bundles):
        changes = self.steps[ctx.round - 1] if ctx.round <= len(self.steps) else ()
        edits = [library.remove(c, "stayed weak: 0.1") if isinstance(c, str) else library.put(c) for c in changes]
        return [Bundle(tuple(edits), "planned")] * bool(edits)


def test_what_was_retired_as_weak_cannot_come_back():
    steps = Steps((["doubling"], [evolve(BAD, name="renamed")]))
    evosmith.run(school("skillsmith", library=[Given((BAD,))], learners=[steps], lineage="latest"))
    assert "doubling was retired in round 1" in refusals()


TWICE = Asset(
    "tool",
    "twice",
    code="def twice(n):\n    return double(double(n))",
    tests=("assert twice(1) == 4",),
    uses=("double",),
)


@pytest.mark.parametrize(
    ("change", "gate", "reason"),
    [
        (evolve(DOUBLE, tests=()), "unit", "has no tests"),
        (evolve(DOUBLE, code="def double(n):\n    return n"), "unit", "fails a test"),
        (evolve(DOUBLE, code="def double(n):\n    return 2"), "integration", "breaks its caller twice"),
        (evolve(DOUBLE, code="def double(n):\n    return 2 * n if n < 100 else 0"), "integration", "worse on 4 of 4"),
        (evolve(DOUBLE, code="def double(n):\n    return 2 * n if n < 200 else 0"), "regression", "worse on 4 of 4"),
    ],
)
def test_each_gate_catches_its_own_kind_of_fault(change, gate, reason):
    config = school("skillsmith", library=[Given((DOUBLE, TWICE))], learners=[Teach((change,))])
    assert evosmith.run(config | {"scheduler": {"size": 4, "passes": 1}}).test.after == 1
    (decision,) = [proposal.decisions[-1] for proposal in proposals()]
    assert decision.gate == f"skillsmith.{gate}"
    assert reason in decision.reason


@pytest.mark.parametrize(("beta", "tried"), [(-0.1, 1), (-0.2, 3)])
def test_a_new_conflict_widens_the_regression_test(beta, tried):
    other = evolve(BAD, name="other")

    async def review(ctx):
        ctx.notes["ecology"] = {
            "species": {version_key(a): {"beta": {version_key(b): beta}} for a, b in [(BAD, other), (other, BAD)]}
        }
        return (await ctx.review(Bundle((ctx.library.put(other),), ""))).reason

    assert f"of {tried} validation" in inside(
        review, library=[Given((BAD,))], gates=[{"use": "skillsmith.regression", "max_tasks": 1}]
    )


@frozen
class Parity:
    """Solves the even tasks with the skill `even`, and the odd ones with `odd`. With `spoiler`, it solves none."""

    def solve(self, ctx, task):
        number = int(task.id[1:])
        if not ctx.library:
            return "guess"
        return str(2 * number * (["even", "odd"][number % 2] in ctx.library and "spoiler" not in ctx.library))


def branch(*steps, **lineage):
    config = school(planner=Parity(), learners=[Steps(steps)], scheduler={"use": "minibatches", "size": 1})
    return evosmith.run(config | {"lineage": {"use": "skillsmith.pareto", **lineage}})


EVEN, ODD, SPOILER = (Asset("skill", name) for name in ("even", "odd", "spoiler"))


def test_a_dominated_library_is_neither_built_on_nor_handed_over():
    assert branch([EVEN], [SPOILER], [ODD], [SPOILER]).test.after == 1


@frozen
class Specialise:
    """Adds one parity's skill to the empty library: first the even, and when it next has the chance, the odd."""

    def learn(self, ctx, library, results, bundles):
        made = {asset.name for known in ctx.history.libraries.values() for asset in known}
        todo = [skill for skill in (EVEN, ODD) if skill.name not in made and not library]
        return [Bundle((library.put(skill),), "specialise") for skill in todo[:1]]


@frozen
class Halves:
    """The empty library is half right on every task, so that no specialist dominates it."""

    def judge(self, ctx, task, attempt, reference):
        return evosmith.Verdict(0.5 if attempt.answer == "guess" else attempt.answer == reference)


@pytest.mark.parametrize(("merge_above", "score"), [(0.3, 1), (1.0, 0.5)])
def test_branches_that_diverge_are_merged(merge_above, score):
    config = school(planner=Parity(), learners=[Specialise()], grader=Halves(), tasks=Doubling(12, 4, 4))
    lineage = {"use": "skillsmith.pareto", "merge_above": merge_above}
    assert (
        evosmith.run(config | {"scheduler": {"use": "minibatches", "size": 1}, "lineage": lineage}).test.after == score
    )


def test_a_merge_takes_the_side_that_changed_or_else_the_higher_utility():
    def skills(**texts):
        return Library.of(Asset("skill", name, text=text) for name, text in texts.items())

    ancestor = skills(ours="0", theirs="0", both="0", dropped="0", kept="0")
    ours = skills(ours="1", theirs="0", both="1", dropped="0", kept="1")
    theirs = skills(ours="0", theirs="2", both="2", kept="2", added="2")
    ecology = EcologyState(
        {"species": {version_key(theirs["both"]): {"u": 0.9}, version_key(theirs["kept"]): {"u": 0.1}}}
    )
    merged = ours.apply(merge(ancestor, ours, theirs, ecology))
    assert list(merged) == list(skills(ours="1", theirs="2", both="2", kept="1", added="2"))
    assert merged.parents == (ours.id, theirs.id)


def test_it_is_refused_without_validation_tasks():
    with pytest.raises(ConfigError, match="validation split is empty"):
        evosmith.run(school("skillsmith", tasks=Doubling(4, 0, 4)))
