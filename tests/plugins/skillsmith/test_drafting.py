"""SkillSmith with a strong learner, and a small agent."""

from attrs import evolve

import evosmith
from evosmith import Asset
from school import ADVICE, TOOL, asked, is_agent, model, prompts, school
from support import Doubling, Given, everything_in, fenced, final_library, final_notes, proposals, refusals

REFLECT, WRITE = "evolving its skills and tools", "Now write or revise the skills|Write all of it again"
CUE = "Double the number 1."
DIAGNOSIS = '<diagnosis blame="interaction">The factor is missing.</diagnosis>\n'
BAD = Asset("skill", "doubling", "Doubling", "Just repeat whatever figure you were handed.", cue=CUE, uses=("echo",))
ECHO = Asset("tool", "echo", text="echo(n)", code="def echo(n):\n    return n + 0", tests=("assert echo(1) == 1",))


def skill(workflow, name="doubling", more=""):
    return f'<skill name="{name}">\n<trigger>Doubling</trigger>\n<workflow>\n{workflow}\n</workflow>\n{more}</skill>'


def run(*rules, **keys):
    learner = model(*rules, (REFLECT, DIAGNOSIS), prompts="full", context_tokens=100_000)
    config = school("skillsmith", models={"learner": learner}, tasks=Doubling(4, 1, 1), lineage="latest")
    config |= {"scheduler": {"size": 4, "passes": 1}} | keys
    return evosmith.run(config), learner, config["model"]


def test_reflection_reads_every_failure_with_its_skills_and_tools_and_revises_the_skill():
    long_workflow = f"{ADVICE}\n\n## Then\n{'Check it. ' * 200}".strip()
    summary, learner, agent = run((WRITE, skill(long_workflow)), library=[Given((BAD, ECHO))])
    (reflection,) = prompts(learner, REFLECT)
    told = ["small model", BAD.text, "return n + 0", "assert echo(1)", "answer: 202", "answer: 206", "## Failure 2"]
    assert [text for text in told if text not in reflection] == []
    assert reflection.count("## A success") == 2
    (kept,) = proposals()
    assert (len(kept.bundle.attempts), final_library()["doubling"].data["version"]) == (2, 2)
    assert any(long_workflow in everything_in(request) for request in agent.requests if asked(request) == 300)
    assert {(p["attribution"], p["cause"]) for p in final_notes()["antipatterns"]} == {
        ("interaction", "The factor is missing.")
    }
    assert (summary.test.before, summary.test.after) == (0, 1)


def test_an_operation_and_the_skill_that_calls_its_tool_are_one_bundle():
    orders = '<operation name="create" failures="2">double(number), times two.</operation>'
    tests = ("tests of double", fenced("assert double(2) == 4"))
    summary, learner, _ = run((REFLECT, DIAGNOSIS + orders), (WRITE, skill("Call double(n).")), tests)
    assert "The operation to apply is create: double(number), times two." in prompts(learner, "What to write")[0]
    assert TOOL in prompts(learner, WRITE)[0]
    (kept,) = proposals()
    assert (kept.bundle.title, final_library()["skill-doubling"].uses) == (
        "tool double, skill skill-doubling",
        ("double",),
    )
    assert summary.test.after == 1


def test_the_agent_finds_a_skills_resource_in_its_sandbox():
    def read_factor(request):
        _, _, files = everything_in(request).partition("Its files, in ")
        if not (is_agent(request) and files):
            return None
        path = "/".join(files.splitlines()[0].split(": "))
        return fenced(f"from pathlib import Path\nfinal_answer({asked(request)} * int(Path({path!r}).read_text()))")

    resource = f'<resource path="factor.txt">\n{fenced("2")}\n</resource>\n'
    summary, _, _ = run((WRITE, skill("Use the factor in the file.", more=resource)), model=model(("", read_factor)))
    assert (final_library()["skill-doubling"].files, summary.test.after) == ({"factor.txt": b"2"}, 1)


def test_a_rejected_proposal_feeds_the_next_reflection_with_what_the_agent_did():
    def write(request):
        return skill(ADVICE if "Stare at it." in request.messages[0].content else "Stare at it.")

    summary, learner, _ = run((WRITE, write), scheduler={"size": 4, "passes": 2})
    second = prompts(learner, REFLECT)[1]
    assert "the agent was shown skill-doubling, called no tool, and answered 10" in second
    assert "It has no remedy yet" in second
    assert ([proposal.accepted for proposal in proposals()], summary.test.after) == ([False, True], 1)


def test_a_skill_that_would_not_fit_or_reach_the_agent_goes_back_to_its_author():
    replies = iter([skill("Check it. " * 400), skill("Check it. " * 100), skill(ADVICE)])
    summary, learner, _ = run((WRITE, lambda _: next(replies)), selector={"max_tokens": 200})
    last = everything_in(learner.requests[-1])
    assert ("in 3072 characters" in last, "would not be shown skill-doubling" in last) == (True, True)
    assert summary.test.after == 1


def test_a_vetoed_draft_is_written_again_with_the_remedy():
    def write(request):
        first = request.messages[0].content
        if "repeats a known mistake" in first:
            return skill(f"{ADVICE} Then check it.")
        return skill(BAD.text if ADVICE in first else ADVICE)

    def stubborn(request):
        if asked(request) == 101 and "check it" not in everything_in(request):
            return fenced("final_answer(1)" if ADVICE in everything_in(request) else "final_answer(0)")
        return None

    keys = {"library": [Given((evolve(BAD, uses=()),))], "gates": ["skillsmith.veto"], "tasks": Doubling(2, 1, 1)}
    run((WRITE, write), model=model(("", stubborn)), scheduler={"passes": 2}, **keys)
    assert refusals().count("repeats a known mistake") == 1
    assert final_library()["doubling"].text.endswith("check it.")


def test_long_attempts_fit_a_learner_with_little_room_and_keep_their_errors():
    noisy = model(("", fenced("print('noise ' * 2500)\nraise KeyError('the cause')")))
    learner = model((REFLECT, DIAGNOSIS), (WRITE, "<no_change>It crashes.</no_change>"), prompts="full")
    run(model=noisy, models={"learner": learner})
    assert everything_in(learner.requests[0]).count("KeyError") >= 4
    assert max(len(everything_in(request)) for request in learner.requests) < 8192 * 3 * 3 / 4


def test_with_frozen_tools_an_operation_is_refused_and_recorded():
    _, learner, _ = run(("", f'{DIAGNOSIS}<operation name="create">A tool.</operation>'), ablate=["frozen_tools"])
    assert "The tools cannot be changed." in everything_in(learner.requests[0])
    assert "create is not an operation" in refusals()
