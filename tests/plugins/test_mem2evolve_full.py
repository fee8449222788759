"""Mem²Evolve's full form, for strong models, and recruiting by sub-task."""

import pytest

import evosmith
from evosmith import Asset
from school import ADVICE, TOOL, asked, model, prompts, school
from support import Doubling, Given, everything_in, fenced, final_library, refusals, rounds, write_tasks

TASK = "Double the number 321."
PLAN, MAKE_TOOL, MAKE_EXPERT = "^You lead a team", "^You make tools", "^Write the profile"
JUDGE, LESSON, TOOL_LESSON = "^Judge whether", "^You keep the experience of an", "^You keep the experience of a tool"
FIELDS = {"title": "Doubling", "description": "How to double.", "use_cases": ["doubling", "twice"], "replaces": "none"}
WRONG = TOOL.replace("* 2", "+ 2")


def plan(*kinds):
    return {"subtasks": [{"kind_of_work": kind, "instruction": f"Now: {kind}"} for kind in kinds]}


def strong(*rules):
    usual = [
        (PLAN, plan("Double a number")),
        (MAKE_EXPERT, {"suggestions": [ADVICE, "Check it."]}),
        (JUDGE, {"success": True}),
        ("^You keep the experience", FIELDS),
        ("^You are writing the tests", fenced("assert double(5) == 10")),
        ("^You are writing an example", fenced("final_answer(double(int(task[-4:-1])))")),
    ]
    return model(*rules, *usual, prompts="full", context_tokens=100_000)


def solve(scripted, given=(), **keys):
    settings = {"preset": "mem2evolve", "memory": "keyword", "sandbox": "monty", "library": [Given(given)]} | keys
    return evosmith.solve(TASK, model=scripted, set=settings, store=None)


def learn(scripted, **keys):
    return evosmith.run(school("mem2evolve", model=scripted, tasks=Doubling(1, 0, 1)) | keys)


@pytest.mark.parametrize("form", ["short", "full"])
def test_a_tool_is_made_for_a_sub_task_that_none_suits_though_one_suits_the_task(form):
    double = Asset("tool", "double", text="double(number: int): Doubles.", code=TOOL, cue=TASK)
    spell = fenced('def spell(n: int) -> str:\n    """Spells digits."""\n    return " ".join(str(n))')
    parts = ["Double the number", "Spell out its digits"]
    rules = [(f"{MAKE_TOOL}|If no function would help", spell), ("^Your experts", {"answer": "6 4 2"})]
    scripted = (
        strong((PLAN, plan(*parts)), *rules) if form == "full" else model(("List the", {"subtasks": parts}), *rules)
    )
    attempt = solve(scripted, (double,), **{"planner.create_experts": False})
    assert [(draft.name, draft.cue) for draft in attempt.drafts] == [("spell", "Spells digits.\nSpell out its digits")]
    assert attempt.called == ("double",)


def test_whole_pages_guide_a_strong_maker_and_a_dead_link_costs_only_its_page(server, monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", "made-up")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    page = "Filler. " * 3000 + "The rule is at the end."
    results = [
        {"title": name, "link": f"{server.url}/{name}", "snippet": f"About {name}."} for name in ("dead", "live")
    ]
    answers = {
        "/search": (200, {}, {"organic": results}),
        "/live": (200, {"Content-Type": "text/plain"}, page.encode()),
    }
    server.answer = lambda request: answers.get(request.path, (404, {}, b""))
    web = {"use": "web", "searcher": {"use": "serper", "api_base": server.url}, "allow": ["127.0.0.1"]}
    small, maker = model(), strong()
    attempt = solve(small, toolkits=[web], models={"toolmaker": maker})
    (prompt,) = prompts(maker, MAKE_TOOL)
    assert all(text in prompt for text in (page, "About dead.", "404", "small model"))
    assert not any("Filler" in everything_in(request) for request in small.requests)
    assert (attempt.answer, any(page in step.output for step in attempt.steps)) == ("642", True)


def test_experts_can_be_written_by_another_model_than_the_planners():
    small, recruiter = model(context_tokens=8192), strong()
    attempt = solve(small, models={"recruiter": recruiter}, **{"planner.create_tools": False})
    assert (attempt.answer, len(recruiter.requests)) == ("642", 1)
    assert f"\n- {ADVICE}\n- Check it." in small.requests[-1].messages[0].content


def test_repair_sees_the_critique_and_the_task_and_no_role_sees_a_reference():
    splits = {100: "train", 300: "test"}
    rows = [{"question": f"Double the number {n}.", "answer": "SECRET", "split": s} for n, s in splits.items()]
    verdict = (JUDGE, {"critique": "It adds two.", "success": False})
    scripted = strong((MAKE_TOOL, fenced(WRONG)), verdict)
    learn(scripted, tasks={"files": [write_tasks(rows)]})
    repair = prompts(scripted, "^You are repairing")[0]
    assert all(text in repair for text in ("It adds two.", "Double the number 100."))
    assert (final_library()["double"].code, rounds()[0].measures["repair_rounds"]) == (TOOL, 1)
    assert "assert double(5) == 10" in prompts(scripted, TOOL_LESSON)[0]
    assert not any("SECRET" in everything_in(request) for request in scripted.requests)


def test_a_lesson_has_the_papers_fields_and_may_replace_another_or_be_left_out():
    long = "First this.\n" + "Then that. " * 100
    contents = iter(["Add one.", long, ""])

    def lesson(request):
        known = request.schema["properties"]["replaces"]["enum"]
        return FIELDS | {"content": next(contents), "replaces": known[-1]}

    scripted = strong((LESSON, lesson))
    keys = {"planner": "direct", "learners": ["mem2evolve.agent_experience"]}
    learn(scripted, tasks=Doubling(3, 0, 1), **keys)
    (kept,) = final_library()
    assert kept.text == f"Doubling: How to double.\nUse cases: doubling; twice\n{long.strip()}"
    assert set(kept.data) == {"title", "description", "use_cases", "content"}
    assert "nothing new" in refusals()
    assert any(kept.text in prompt for prompt in prompts(scripted, "number 300"))


def test_a_strong_learner_supersedes_a_small_models_drafts_and_its_work_reaches_the_small_agent():
    poor = ("If no function would help", fenced("def twice_100():\n    return 100 + 100"))
    small = model(poor, context_tokens=8192)
    teacher = strong()
    summary = learn(small, models={"learner": teacher, "judge": teacher})
    assert {asset["name"] for asset in summary.learned if asset["kind"] == "tool"} == {"double"}
    assert "superseded" in refusals()
    (after,) = (prompt for prompt in prompts(small, "number 300") if "task[-4:-1]" in prompt)
    assert all(text in after for text in ("- Check it.", f"Doubling: {ADVICE}"))
    assert len(prompts(small, "number 300.*List the sub-tasks")) == 1  # Only the test before learning is split.


def test_a_small_models_draft_is_not_kept_when_the_strong_learner_wants_no_tool():
    teacher = strong(("^You look after the tools", {"operation": "nothing"}))
    summary = learn(model(), models={"learner": teacher}, learners=["mem2evolve.tools"])
    assert (summary.learned, "superseded" in refusals()) == ((), True)


@pytest.mark.parametrize("success", [True, False])
def test_a_tools_example_is_judged_by_what_the_judge_found_in_the_attempt(success):
    def verdict(request):
        text = everything_in(request)
        return {"critique": "The page says times two.", "success": success or "The page says" in text}

    scripted = strong((MAKE_TOOL, fenced(TOOL if success else WRONG)), (JUDGE, verdict))
    learn(scripted, learners=["mem2evolve.tools"])
    assert [example.answer for example in final_library()["double"].examples] == ["200"]
    assert len(prompts(scripted, JUDGE)) == (1 if success else 2)


def test_the_run_reports_how_often_its_judge_agreed_with_the_references():
    # Unaided, the agent is right on 100, 102 and 104.
    lax = model(("Check an agent", lambda request: {"success": asked(request) in (100, 101, 102)}))
    keys = {"planner": "direct", "learners": [], "scheduler": {"size": 3}}
    summary = learn(lax, tasks=Doubling(5, 0, 1), **keys)
    assert (
        "The judge that guided learning agreed with the references on 3 of 5 training attempts. "
        "Wrong answers that it passed: 1. Right answers that it failed: 1."
    ) in summary.remarks
    assert not any("agreed" in remark for remark in learn(lax, judge="match", **keys).remarks)
