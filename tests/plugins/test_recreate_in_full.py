"""ReCreate with a strong optimiser, and a small agent."""

import re
from typing import ClassVar

import pytest
from attrs import frozen

import evosmith
from evosmith import Asset, Bundle
from evosmith.testing import Scripted
from evosmith_kit import make_tool
from school import ADVICE, TOOL, model, prompts, school
from support import Doubling, Given, everything_in, fenced, final_library, proposals, refusals

STUDY, WEIGH = "You are given one attempt", "You decide the next version"
FINDING = "<finding>It forgot the factor.</finding>\n"
KEEP = '<keep proposal="1">It holds.</keep>\n<summary>The factor.</summary>'


def tool(code=TOOL, test="assert double(2) == 4"):
    return f'<tool name="double">\n{fenced(code)}\n</tool>\n<tests tool="double">\n{fenced(test)}\n</tests>\n'


def run(study, weigh=KEEP, **keys):
    """`study` and `weigh` are replies, or functions of all that the model has been sent."""

    def script(request):
        text = everything_in(request)
        reply = study if STUDY in text else weigh if WEIGH in text else fenced("final_answer(double(int(task[-4:-1])))")
        return reply(text) if callable(reply) else reply

    optimiser = Scripted(script, prompts="full", context_tokens=100_000)
    config = school("recreate", models={"learner": optimiser}, tasks=Doubling(1, 0, 1), scheduler={"passes": 1}) | keys
    return evosmith.run(config), optimiser, config["model"]


def test_the_optimiser_sees_the_whole_scaffold_and_its_edits_reach_the_agent():
    old = Asset("tool", "halve", text="halve(n): Halves.", code="def halve(n):\n    return n / 2", tests=("halve(2)",))
    note = Asset("memory", "memory-far", "Far", "Zebras have stripes.")
    edits = f'<role>You double.</role>\n<memory name="factor">{ADVICE}</memory>\n<remove name="halve">Unused.</remove>'
    summary, optimiser, agent = run(FINDING + tool() + edits, library=["recreate.seed", Given((old, note))])
    study = prompts(optimiser, STUDY)[0]
    told = ["small model", "up to 2048 characters", "You solve tasks.", "return n / 2", "Zebras", "Step 1.", "Step 2."]
    assert [text for text in told if text not in study] == []
    assert [asset.name for asset in final_library()] == ["double", "memory-factor", "memory-far", "process", "role"]
    after = [everything_in(request) for request in agent.requests if "You double." in everything_in(request)]
    assert all(text in after[0] for text in (ADVICE, "double(number: int)", "final_answer(double("))
    assert (summary.test.before, summary.test.after) == (0, 1)


def test_the_optimiser_may_change_nothing():
    _, optimiser, _ = run(FINDING)
    assert (len(optimiser.requests), proposals()) == (1, [])


@frozen
class Long:
    async def solve(self, ctx, task):
        async with ctx.workspace(task) as workspace:
            await workspace.run("print('noise ' * 1500 + 'need' + 'le')")
            await workspace.run("from pathlib import Path\nPath('clue.txt').write_text('the ' + 'clue')")
        return "0"


ASKING = "<open>1-2</open>\n<run>\nfrom pathlib import Path\nprint(Path('clue.txt').read_text())\n</run>"


@pytest.mark.parametrize(
    ("ablate", "found"),
    [
        ([], ["needle", "the clue", "right answer: 200", "Prefer this"]),
        (["no_trajectory", "no_guidance"], ["the clue", "right answer: 200"]),
        (["no_environment", "no_grader_output"], ["needle", "Prefer this"]),
    ],
)
def test_evidence_comes_on_demand_and_an_ablation_withholds_it_from_both_steps(ablate, found):
    def study(text):
        return f"{FINDING}<role>Look.</role>" if "Request 1" in text else ASKING

    _, optimiser, _ = run(study, planner=Long(), ablate=ablate)
    everything = "\n".join(map(everything_in, optimiser.requests))
    assert "needle" not in everything_in(optimiser.requests[0])
    assert [text for text in ("needle", "the clue", "right answer: 200", "Prefer this") if text in everything] == found


def test_an_optimiser_that_never_concludes_is_stopped_and_recorded():
    _, optimiser, _ = run(
        "<open>1</open>", learners=[{"use": "recreate.optimiser", "max_steps": 2}, "recreate.synthesis"]
    )
    assert (len(optimiser.requests), "no <finding>" in refusals()) == (2 + 3, True)


def test_each_faulty_edit_goes_back_to_its_author():
    faults = {
        "double does not work": tool(test="assert double(2) == 5"),
        "and 1 to 2048 are allowed": f"<process>{'Think. ' * 400}</process>",
        "has no tests": tool().partition("<tests")[0],
        "role is locked": "<role>Mine.</role>",
        "no tool or memory named gone": '<remove name="gone">Why not.</remove>',
    }

    def study(text):
        return FINDING + next((edit for problem, edit in faults.items() if problem not in text), tool())

    learners = [{"use": "recreate.optimiser", "full": {"repairs": 5}}, "recreate.synthesis"]
    summary, optimiser, _ = run(study, learners=learners, locked=["role"])
    assert (summary.test.after, sum(STUDY in everything_in(request) for request in optimiser.requests)) == (1, 6)


def test_without_mutators_no_tool_is_offered_or_taken():
    _, optimiser, _ = run(FINDING + tool(), mutators=[])
    assert "<tool" not in everything_in(optimiser.requests[0])
    assert "do not allow a tool to be added" in refusals()


@frozen
class Wish:
    name: str


@frozen
class Conjure:
    description: ClassVar = "Conjure a tool."
    request: ClassVar = Wish

    def mutate(self, ctx, library, request):
        assert "Apply the operation" in ctx.brief
        return [library.put(make_tool(TOOL, library, request.name))]


def test_the_optimiser_can_order_a_plugins_mutator():
    order = (f"{STUDY}.*Conjure a tool", f'{FINDING}<operation name="conjure">A doubler.</operation>')
    optimiser = model(order, ("Plan the operation", {"name": "double"}), (WEIGH, KEEP), prompts="full")
    assert run("", models={"learner": optimiser}, mutators=[Conjure()])[0].test.after == 1


def test_synthesis_sees_rival_tools_with_their_evidence_and_records_what_it_drops():
    lucky = TOOL.replace("number * 2", "number + 100")

    def study(text):
        return FINDING + (tool(lucky, "assert double(100) == 200") if "number 100." in text else tool())

    def weigh(text):
        verdicts = []
        for number, proposal in enumerate(re.split(r"## Proposal \d+", text)[1:], 1):
            verdict = "drop" if "number + 100" in proposal else "merge"
            verdicts.append(f'<{verdict} proposal="{number}">{proposal.split()[3]} was weighed.</{verdict}>')
        return "\n".join([*verdicts, tool(), "<summary>Only doubling explains all four.</summary>"])

    summary, optimiser, _ = run(study, weigh, tasks=Doubling(4, 0, 1))
    (weighed,) = prompts(optimiser, WEIGH)
    assert (weighed.count("number * 2"), weighed.count("number + 100"), weighed.count("The right answer")) == (3, 1, 4)
    dropped, kept = proposals()
    assert (dropped.reason, dropped.bundle.edits[0].asset.code) == ("synthesis dropped it: t100 was weighed.", lucky)
    assert (kept.bundle.rationale, len(kept.bundle.tasks)) == ("Only doubling explains all four.", 3)
    assert summary.test.after == 1


def test_a_wrong_tool_is_replaced_although_its_own_test_holds_its_bug():
    wrong = Asset(
        "tool", "double", "", "double(number: int)", TOOL.replace("* 2", "* 3"), tests=("assert double(1) == 3",)
    )
    summary, _, _ = run(FINDING + tool(), library=[Given((wrong,))])
    assert (summary.test.before, summary.test.after) == (0, 1)


@frozen
class Notes:
    def learn(self, ctx, library, results, bundles):
        notes = [Asset("lesson", f"note-{n}", text=f"Mind the {n}.") for n in ("a", "b", "c", "d", "e", "f")]
        return [Bundle((library.put(note),), "noted", (results[0].task.key,)) for note in notes]


@pytest.mark.parametrize(("options", "kept"), [({}, 6), ({"max_changes": 5}, 0), ({"capacity": 2}, 2)])
def test_a_small_models_limit_binds_only_if_it_is_changed(options, kept):
    run("", '<keep proposal="1 2 3 4 5 6"/>', learners=[Notes(), {"use": "recreate.synthesis", **options}], library=[])
    assert len(final_library()) == kept
    assert refusals().count("synthesis failed: it changes 6") == (0 if kept else 6)


def test_a_strong_model_writes_the_first_scaffold_in_one_reply():
    optimiser = model(("Twofold", f"<role>You double.</role>\n<process>{ADVICE}</process>"), prompts="full")
    library = [{"use": "recreate.seed", "domain": "Twofold sums."}]
    summary, _, _ = run("", models={"optimiser": optimiser}, library=library, learners=[])
    assert (len(optimiser.requests), summary.test.before) == (1, 1)
