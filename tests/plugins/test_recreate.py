"""Each of ReCreate's mechanisms changes an outcome."""

import re

import pytest
from attrs import evolve, frozen
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import Asset, Bundle, ConfigError, Step
from evosmith_plugins.methods.recreate import events
from school import ADVICE, TOOL, asked, is_agent, model, prompts, school
from support import Doubling, Given, everything_in, fenced, final_library, proposals, refusals

ONE = {"tasks": Doubling(1, 1, 1), "scheduler": {"passes": 1}}
FINDINGS = "give your findings"


def run(*rules, **keys):
    config = school("recreate", model=model(*rules), **ONE) | keys
    return evosmith.run(config), config["model"]


@pytest.mark.parametrize("part", ["role", "process", "tool", "memory"])
def test_the_router_sends_a_finding_to_one_part_and_that_part_reaches_the_agent(part):
    summary, _ = run(("Which part", {"part": part}), ("as an order to the agent", {"role": ADVICE}))
    assert ([asset["kind"] for asset in summary.learned], summary.test.before, summary.test.after) == ([part], 0, 1)


def test_diff_shows_how_the_scaffold_changed(cli):
    run(("Which part", {"part": "process"}))
    assert f"-Work out the answer, then submit it.\n+{ADVICE}" in cli("diff").out


def test_the_first_scaffold_can_be_written_from_a_description_of_the_domain():
    summary, scripted = run(library=[{"use": "recreate.seed", "domain": "Twofold sums."}], learners=[])
    assert (len(prompts(scripted, "Twofold sums")), summary.test.before) == (2, 1)


def test_every_attempt_is_studied_by_the_optimisers_own_model():
    optimiser = model(("Which part", {"part": "tool"}))
    summary, agent = run(models={"optimiser": optimiser}, tasks=Doubling(4, 0, 1))
    assert all(map(is_agent, agent.requests))
    assert (
        sorted(re.search("passed|failed", p)[0] for p in prompts(optimiser, FINDINGS))
        == ["failed"] * 2 + ["passed"] * 2
    )
    assert summary.test.after == 1


@frozen
class Sprawling:
    """Leaves a trajectory of over 1 MB, with one telling error in the middle and a clue in a file."""

    async def solve(self, ctx, task):
        if any("times two" in asset.text for asset in await ctx.select(task.prompt)):
            return str(2 * int(task.id[1:]))
        async with ctx.workspace(task) as workspace:
            for number in range(1, 81 if task.id == "t100" else 1):
                trouble = (
                    "from pathlib import Path\nPath('clue.txt').write_text('times ' + 'two')\nraise KeyError('factor')"
                )
                await workspace.run(f"print('noise {number} ' * 1700)\n" + trouble * (number == 37))
        return "0"


def detective(request):
    """Follows the evidence, and has a finding only if it got to the end."""
    last, text = request.messages[-1].content, everything_in(request)
    if FINDINGS in last:
        return {"finding": ADVICE if "CLUE times two" in text and "The right answer: 200" in text else ""}
    if "Write the code" in last:
        return fenced("from pathlib import Path\nprint('CLUE', Path('clue.txt').read_text())")
    trail = [
        ("CLUE", "finish", ""),
        ("Code:.*write_text", "run", "the clue file"),
        (r"^step (\d+), code", "open", r"\1"),
        (r"error: KeyError: '?(\w+)", "search", r"\1"),
    ]
    for pattern, action, argument in trail if request.schema and "action" in request.schema["properties"] else ():
        if match := re.search(pattern, last, re.DOTALL):
            return {"action": action, "argument": match.expand(argument)}
    return None


def test_the_optimiser_investigates_a_megabyte_of_trajectory_with_8000_tokens():
    summary, scripted = run(planner=Sprawling(), model=model(("", detective), context_tokens=8000))
    with evosmith.open_run() as archive:
        attempt = archive.attempt(archive.history().rounds[0].outcomes[0].attempt)
    assert sum(len(step.output) for step in attempt.steps) > 1_000_000
    assert max(len(everything_in(request)) for request in scripted.requests) < 8000 * 3 * 3 / 4
    assert summary.test.after == 1


@pytest.mark.parametrize("switch", ["no_trajectory", "no_environment", "no_grader_output"])
def test_withholding_evidence_loses_the_finding(switch):
    summary, scripted = run(("", detective), planner=Sprawling(), ablate=[switch])
    assert summary.test.after == 0
    assert (switch == "no_grader_output") == (not prompts(scripted, "The right answer: 200"))


def test_withholding_guidance_changes_the_routing():
    route = ("Which part", lambda request: {"part": "tool" if "Prefer this" in everything_in(request) else "memory"})
    assert [run(route, ablate=ablate)[0].learned[0]["kind"] for ablate in ([], ["no_guidance"])] == ["tool", "memory"]


def test_the_index_holds_errors_file_operations_tests_and_answers():
    steps = [Step("model", "", "text"), Step("code", "x = open('a')\nassert x", "", "line 2\nAssertionError")]
    assert events.index([*steps, Step("code", "final_answer(x)", "")], 2000).splitlines() == [
        "step 2, error: AssertionError",
        "step 2, file: x = open('a')",
        "step 2, test: assert x",
        "step 3, answer: final_answer(x)",
    ]


@given(st.lists(st.builds(Step, st.just("code"), st.text(), st.text(), st.none() | st.text()), max_size=40), st.text())
def test_every_view_of_a_trajectory_is_short_whatever_is_asked(steps, argument):
    views = events.index(steps, 600), events.search(steps, argument, 600), events.open_step(steps, argument, 600)
    assert max(map(len, views)) < 900


@frozen
class Propose:
    """Any other learner: it proposes `assets[n]` from task n, where the even tasks are the successes."""

    assets: dict

    def learn(self, ctx, library, results, bundles):
        found = [(result, self.assets.get(int(result.task.id[1:]) - 100)) for result in results]
        return [Bundle((library.put(asset),), asset.name, (r.task.key,)) for r, asset in found if asset]


def note(name, text):
    return Asset("memory", name, text, text)


def synthesise(assets, *rules, **options):
    learners = [Propose(assets), {"use": "recreate.synthesis", **options}]
    _, scripted = run(*rules, learners=learners, tasks=Doubling(6, 0, 1), scheduler={"size": 6, "passes": 1})
    return {asset.name for asset in final_library() if not asset.pinned}, scripted


def test_synthesis_favours_agreement_and_then_success_and_commits_once():
    assets = {1: note("agreed", "Round the result down."), 3: note("echo", "Round the result down, always.")}
    assets |= {5: note("failed", "Read twice."), 2: note("succeeded", "Mind units.")}
    assert synthesise(assets, max_changes=1)[0] in ({"agreed"}, {"echo"})
    assert synthesise(assets, max_changes=2)[0] - {"agreed", "echo"} == {"succeeded"}
    assert sum(proposal.accepted for proposal in proposals()) == 1


def test_a_small_model_chooses_between_tools_that_look_alike_and_the_others_are_recorded():
    def charge(weight):
        return Asset("tool", "charge", code=f"import math\ndef charge(kg, rate):\n    return {weight} * rate")

    assets = {0: charge("(kg)")} | dict.fromkeys((1, 3, 5), charge("math.ceil(kg)"))
    _, scripted = synthesise(assets, ("Which version", {"version": "2"}))
    (asked_once,) = prompts(scripted, "Which version")
    assert "return (kg) * rate" in asked_once
    assert "ceil" in final_library()["charge"].code
    assert refusals().count("chose a rival") == 1


def test_no_tool_or_memory_gets_past_synthesis_if_it_is_specific_memorised_or_broken():
    table = "def lookup(task):\n    return {'Double the number 100.': 200, 'Double the number 101.': 202}[task]"
    assets = {
        0: note("narrow", "On this one, carry the digit."),
        1: Asset("tool", "lookup", code=table),
        2: Asset("tool", "double", code=TOOL, tests=("assert double(1) == 3",)),
        3: note("broad", "Mind units."),
    }
    assert synthesise(assets, ("carry the digit", {"useful_on_other_tasks": False}))[0] == {"broad"}
    assert all(reason in refusals() for reason in ("specific to one task", "memorised", "double does not work"))


def test_rewrites_of_a_part_are_merged_into_one_and_cannot_swell():
    process = Asset("process", "process", pinned=True)
    versions = {0: evolve(process, text="Check units."), 1: evolve(process, text="Check signs.")}
    _, scripted = synthesise(versions, ("Write one process", {"process": "Check units and signs."}))
    assert "After a success: Check units.\n- After a failure: Check signs." in prompts(scripted, "Write one process")[0]
    assert final_library()["process"].text == "Check units and signs."
    synthesise(versions, ("Write one process", {"process": "Check. " * 400}))
    assert "2000 are allowed" in refusals()


@pytest.mark.parametrize(("gates", "after"), [([], 0), (["skillsmith.regression"], 1)])
def test_one_line_adds_a_gate_that_rolls_back_a_misdiagnosis(gates, after):
    good = Asset("process", "process", text=ADVICE, pinned=True)
    rules = [("Which part", {"part": "process"}), ("as an order to the agent", {"process": "Copy the number."})]
    assert run(*rules, library=[Given((good,))], gates=gates)[0].test.after == after


def test_notes_that_are_not_shown_can_be_recalled():
    look_up = lambda request: fenced(f"final_answer({asked(request)} * len(recall('factor')[0].split()))")  # noqa: E731
    notes = (note("far", "Factor: two"), note("other", "Mind units."))
    summary, scripted = run(("", look_up), library=[Given(notes)], learners=[])
    assert summary.test.after == 1
    assert "Factor" not in everything_in(scripted.requests[0])


def test_an_unreadable_study_is_recorded_and_the_run_goes_on():
    summary, _ = run((FINDINGS, "Hmm."))
    assert (summary.status, "unreadable" in refusals()) == ("done", True)


def test_the_optimiser_is_refused_without_synthesis_after_it():
    with pytest.raises(ConfigError, match='List "recreate.synthesis" after it'):
        run(learners=["recreate.synthesis", "recreate.optimiser"])
