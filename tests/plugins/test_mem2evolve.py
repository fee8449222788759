"""Each of Mem²Evolve's mechanisms changes an outcome."""

import re

import pytest
from attrs import frozen

import evosmith
from evosmith import Asset, Outage
from school import ADVICE, TOOL, asked, knows, model, prompts, school
from support import Doubling, Given, Teach, everything_in, fenced, final_library, refusals, rounds, write_tasks

TASK = "Double the number 321."
MAKE_TOOL, MAKE_EXPERT = "If no function would help", "Describe the expert"
DOUBLE = Asset("tool", "double", text="double(number: int): Doubles.", code=TOOL, cue="Double the given value.")
EXPERT = Asset("expert", "veteran", text=f"Your role: veteran. {ADVICE}", cue="Double the given value.")
WRONG = fenced("def double(number: int) -> int:\n    return number + 2")


def solve(*rules, given=(), **keys):
    scripted = model(*rules)
    settings = {"preset": "mem2evolve", "memory": "keyword", "sandbox": "monty", "library": [Given(given)]} | keys
    return evosmith.solve(TASK, model=scripted, set=settings, store=None), scripted


def learn(*rules, **keys):
    config = school("mem2evolve", model=model(*rules), tasks=Doubling(1, 0, 1)) | keys
    return evosmith.run(config), config["model"]


def test_the_preset_fills_both_banks_and_both_experience_stores():
    summary, _ = learn()
    assert {asset["kind"] for asset in summary.learned} == {"tool", "expert", "agent_experience", "tool_experience"}
    assert (summary.test.before, summary.test.after) == (0, 1)
    assert next(asset for asset in final_library() if asset.kind == "expert").uses == ("double",)


@pytest.mark.parametrize("success", [True, False])
def test_no_role_is_shown_a_reference(success):
    rows = [{"question": f"Double the number {n}.", "answer": "SECRET"} for n in range(100, 105)]
    summary, scripted = learn(("Check an agent", {"success": success}), tasks={"files": [write_tasks(rows)]})
    assert summary.learned
    assert not any("SECRET" in everything_in(request) for request in scripted.requests)


@pytest.mark.parametrize(("delta", "answer", "drafts"), [(0.5, "642", []), (0.9, "321", ["expert"])])
def test_assets_are_reused_at_delta_and_made_below_it(delta, answer, drafts):
    attempt, scripted = solve(given=(DOUBLE, EXPERT), **{"selector.delta": delta})
    assert (attempt.answer, [draft.kind for draft in attempt.drafts]) == (answer, drafts)
    assert len(prompts(scripted, MAKE_TOOL)) == len(drafts)


def test_tool_experience_guides_the_toolmaker_alone_and_the_new_tool_is_used_at_once():
    lesson = Asset("tool_experience", "technique", text=ADVICE, cue=TASK)
    attempt, scripted = solve(given=(lesson,))
    assert (attempt.answer, attempt.called) == ("642", ("double",))
    assert ADVICE not in prompts(scripted, MAKE_EXPERT)[0]


def test_agent_experience_guides_the_making_of_an_expert():
    attempt, _ = solve(given=(Asset("agent_experience", "strategy", text=ADVICE, cue=TASK),))
    assert ADVICE in attempt.drafts[-1].text


@frozen
class Library:
    """A toolkit that searches a very small web."""

    down: bool = False

    def functions(self, ctx, task):
        def web_search(query):
            if self.down:
                raise Outage("the search engine is down")
            return [{"title": "Doubling", "url": "", "snippet": ADVICE}]

        return {"web_search": web_search}


def test_the_web_guides_creation_and_its_outage_is_no_wrong_answer():
    attempt, scripted = solve(toolkits=[Library()])
    assert attempt.answer == "642"
    assert all(ADVICE in prompts(scripted, maker)[0] for maker in (MAKE_TOOL, MAKE_EXPERT))
    assert solve(toolkits=[Library(down=True)])[0].fault


def test_sub_tasks_go_to_their_own_experts_and_their_answers_are_aggregated():
    attempt, scripted = solve(
        ("List the sub-tasks", {"subtasks": ["Read it.", "Add it to itself."]}),
        ("Result: 321.*result: Add it", fenced("final_answer(n + n)")),
        ("result: Read it", fenced("n = 321\nfinal_answer(n)")),
    )
    assert attempt.answer == "642"
    assert (len(prompts(scripted, MAKE_EXPERT)), len(prompts(scripted, "From these results"))) == (2, 1)


@pytest.mark.parametrize(("pattern", "reply"), [(MAKE_TOOL, fenced("def (")), (MAKE_EXPERT, "No.")])
def test_a_tool_or_an_expert_that_cannot_be_made_is_done_without(pattern, reply):
    assert solve((pattern, reply))[0].answer == "321"


def test_a_bad_plan_or_a_tool_that_crashes_costs_at_most_its_attempt():
    crash = lambda request: fenced("def double(number: int):\n    return 1 / 0") if asked(request) == 301 else None  # noqa: E731
    rules = [("number 300.*List the sub-tasks", "No."), (MAKE_TOOL, crash), (MAKE_TOOL, fenced(TOOL))]
    summary, _ = learn(*rules, tasks=Doubling(0, 0, 4), scheduler="none", learners=[])
    assert (summary.test.unscored, summary.test.after) == (0, 0.75)


def test_tests_are_written_from_the_critique_and_the_tool_is_improved_until_they_pass():
    tests = lambda request: fenced(f"assert double({5 if 'It adds two' in everything_in(request) else 2}) % 2 == 0")  # noqa: E731
    rules = [("Check an agent", {"critique": "It adds two.", "success": False}), ("tests of", tests)]
    learn(*rules, (MAKE_TOOL, WRONG))
    assert "number * 2" in final_library()["double"].code
    assert rounds()[0].measures.items() >= {"tools_tested": 1, "first_pass_rate": 0, "repair_rounds": 1}.items()


def test_a_tool_that_passes_at_once_counts_as_a_first_pass():
    learn()
    assert rounds()[0].measures.items() >= {"tools_tested": 1, "first_pass_rate": 1, "repair_rounds": 0}.items()


def test_a_tool_that_cannot_be_mended_is_dropped_and_leaves_a_lesson_that_mends_the_next():
    write = lambda request: fenced(TOOL) if knows(request) else WRONG  # noqa: E731
    only = ["no_agent_experience", "no_expert_creation"]
    learn((MAKE_TOOL, write), ("fails a test", WRONG), tasks=Doubling(2, 0, 1), ablate=only)
    assert "double still fails" in refusals()
    assert [closed.measures["first_pass_rate"] for closed in rounds()] == [0, 1]
    learn((MAKE_TOOL, write), ("fails a test", WRONG), tasks=Doubling(2, 0, 1), ablate=[*only, "no_tool_experience"])
    assert [closed.measures["first_pass_rate"] for closed in rounds()] == [0, 0]


def test_the_gate_tests_any_learners_tool():
    wrong = Asset("tool", "double", code="def double(n):\n    return n + 2")
    learn(learners=[Teach((wrong,))])
    assert "double fails a test" in refusals()


@pytest.mark.parametrize(("success", "sort"), [(True, "strategy"), (False, "pitfall")])
def test_a_success_gives_a_strategy_and_a_failure_a_pitfall(success, sort):
    summary, scripted = learn(("Check an agent", {"success": success}), learners=["mem2evolve.agent_experience"])
    (lesson,) = final_library()
    assert lesson.name.startswith(sort)
    assert set(lesson.data) == {"title", "description", "use_cases", "content"}
    assert len(prompts(scripted, f"Write down the {sort}")) == summary.test.after == 1


def test_an_unreadable_judgement_is_unscored_and_not_learned_from():
    summary, _ = learn(("Check an agent", "Looks fine to me!"))
    assert ([outcome.score for outcome in rounds()[0].outcomes], summary.learned) == ([None], ())


def test_tasks_with_no_answers_are_learned_from_and_the_result_says_whose_scores_they_are():
    rows = [{"question": f"Double the number {n}.", "split": "train" if n < 200 else "test"} for n in (100, 102, 301)]
    summary = evosmith.run(school("mem2evolve", tasks={"files": [write_tasks(rows)]}))
    assert (summary.test.before, summary.test.after) == (0, 1)
    assert "a model's judgement" in " ".join(summary.remarks)


def test_three_hundred_near_copies_of_a_lesson_are_merged_or_capped():
    def lesson(request):
        number = asked(request)
        rare = " ".join(f"{word}{'abcdefghij'[number % 10]}{'klmnopqrst'[number // 10 % 10]}" for word in "uvwxyz")
        return {"content": f"Take the number {number} times two." + f" {rare}" * (number % 3 == 0)}

    rows = [{"question": f"Double the number {n}.", "answer": 2 * n} for n in range(301)]
    _, scripted = learn(
        ("Write down", lesson),
        tasks={"files": [write_tasks(rows)], "split": {"train": 300, "validation": 0}},
        planner="direct",
        judge="match",
        scheduler={"size": 100},
        learners=[{"use": "mem2evolve.agent_experience", "capacity": 20}],
        gates=[],
    )
    assert len(final_library()) == 20
    assert len(re.findall("duplicate", refusals())) >= 150
    assert max(len(everything_in(request)) for request in scripted.requests) < 1500
