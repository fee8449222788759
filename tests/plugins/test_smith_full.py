"""SMITH's full form, for strong models."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import Asset, Attempt, Example, Mistake, Step
from evosmith_kit.learning.duplicates import edits_to_add
from evosmith_plugins.methods.smith.curriculum import normalised
from evosmith_plugins.methods.smith.debugging import debugged_functions
from school import TOOL, asked, model, prompts, school
from support import (
    Doubling,
    Given,
    Idle,
    everything_in,
    fenced,
    final_library,
    final_notes,
    inside,
    library_of,
    refusals,
    rounds,
)

PLANNER, ABSTRACT, REWRITE = "You are the planner", "Abstract the success", "Rewrite the success"
SUBMIT = (PLANNER, {"next_step": "Submit it.", "answer": ""})
PLAN = (ABSTRACT, {"steps": ["Call double on the number, and submit that."], "worth_knowing": ["It is times two."]})
BROKEN = TOOL.replace("number * 2", "numbr * 2")
CUE = "Double the number 1."


def strong(*rules):
    return model(*rules, SUBMIT, PLAN, prompts="full", context_tokens=100_000)


def learn(scripted, **keys):
    quick = {"model": scripted, "tasks": Doubling(1, 0, 1), "ablate": ["one_path", "no_curriculum"], "library": []}
    return evosmith.run(school("smith", **quick | keys))


def solve(scripted, **keys):
    settings = {"planner": "smith.workflow", "sandbox": "monty"} | keys
    return evosmith.solve("Double the number 21.", model=scripted, set=settings, store=None)


def test_a_strong_planner_reads_each_steps_code_and_may_repeat_a_step():
    scripted = strong(
        (f"{PLANNER}.*# Step 3", {"answer": 42}),
        (f"{PLANNER}.*# Step 1", {"next_step": "Add half.", "answer": None}),
        (PLANNER, {"next_step": "Read it.", "answer": "a guess"}),
        ("step: Read it", fenced("n = total = 21\nprint(total)")),
        ("step: Add half", fenced("total += n / 2\nprint(total)")),
    )
    assert solve(scripted).answer == "42"
    last = prompts(scripted, PLANNER)[-1]
    assert all(text in last for text in ("total += n / 2", "31.5", "42.0", "Steps left: 3"))


def test_a_strong_developer_has_all_its_tries_and_a_strong_reader_all_its_memories():
    far = Asset("episode", "far", text="FAR", cue="A number of otters swim up a long river towards its source")
    scripted = strong(("this step:|Test result", fenced("1 / 0")))
    attempt = solve(scripted, selector="smith.recall", library=[Given((far,))], **{"planner.max_steps": 1})
    assert len(attempt.runs) == 4
    assert "FAR" in prompts(scripted, "this step:")[0]


def test_a_debugged_function_is_kept_as_written_and_comes_back_with_its_history():
    def develop(request):
        if "\ndouble(number: int)" in everything_in(request):
            return None
        return fenced(f"{BROKEN}\nfinal_answer(double({asked(request)}))" if asked(request) == 100 else "print()")

    mended = ("Test result", fenced(f"{TOOL}\nfinal_answer(double(100))"))
    scripted = strong(("this step:", develop), mended, (REWRITE, fenced("final_answer(double(int(task[-4:-1])))")))
    summary = learn(scripted, **{"planner.planner.max_steps": 1})
    library = final_library()
    assert (summary.test.before, summary.test.after, library["double"].code) == (0, 1, TOOL)
    assert [asset.uses for asset in library if asset.kind in ("episode", "plan")] == [("double",), ("double",)]
    (recalled,) = [prompt for prompt in prompts(scripted, "number 300.*this step:") if "already defined:" in prompt]
    assert all(text in recalled for text in ("NameError", "-    return numbr * 2", "+    return number * 2"))
    assert any("Note: It is times two." in prompt for prompt in prompts(scripted, f"{PLANNER}.*number 300"))


def test_episodes_that_differ_only_in_the_tool_they_call_are_no_duplicates():
    def episode(name, tool):
        return Asset("episode", name, examples=(Example("A task", code=f"final_answer({tool}(task))"),), uses=(tool,))

    tools = [Asset("tool", name, code=f"def {name}(task): ...") for name in ("solve_sum", "solve_logic")]
    library = library_of(*tools, episode("first", "solve_sum"))
    other, same = episode("second", "solve_logic"), episode("second", "solve_sum")
    assert inside(lambda ctx: edits_to_add(ctx, library, other, 10)) == (library.put(other),)
    with pytest.raises(Mistake, match="duplicate: first"):
        edits_to_add(None, library, same, 10)


def test_only_functions_written_for_reuse_count():
    code = 'def a(x):\n    "Helps."\ndef b(x):\n    "Main."\n    return a(x)\ndef c(x): pass\ndef d():\n    "None."'
    attempt = Attempt("t", "1", steps=(Step("code", code, ""), Step("code", 'def e(x):\n    "Fails."', "", "Error")))
    assert [function.name for function in debugged_functions(attempt)] == ["b"]


def test_a_function_that_needs_its_attempts_variables_is_not_kept_as_it_is():
    code = 'def scale(n):\n    "Scales."\n    return n * factor\nfinal_answer(scale(100))'
    scripted = strong(
        (f"{PLANNER}.*# Step 1", {"next_step": "Scale.", "answer": ""}),
        ("step: Scale", fenced(code)),
        ("this step:", fenced("factor = 2")),
    )
    learn(scripted, learners=["smith.tools"], mutators=["edit"])
    assert "scale needs factor" in refusals()


@pytest.mark.parametrize("form", ["short", "full"])
def test_a_success_that_printed_data_and_submitted_a_literal_leaves_an_episode(form):
    scripted = model(
        (REWRITE, fenced("final_answer(200)")),
        PLAN,
        ("step: Submit", fenced("final_answer(200)")),
        ("this step:", fenced("print('words:', task.split())")),
        ("words:", {"next_step": "Submit.", "answer": ""}),
        (PLANNER, {"next_step": "Look.", "answer": ""}),
        prompts=form,
    )
    learn(scripted, learners=["smith.episodes"])
    (episode,) = (asset for asset in final_library() if asset.kind == "episode")
    assert "task.split()" in episode.text
    assert any(episode.text in prompt for prompt in prompts(scripted, "number 300.*this step:"))
    assert ("states its answer" in refusals()) == (form == "full")


def test_a_stored_tool_that_a_graded_failure_shows_to_be_wrong_is_replaced():
    wrong = Asset("tool", "double", text="double(number: int): Doubles.", code=TOOL.replace("* 2", "+ 2"), cue=CUE)
    change = {"operation": "edit", "tool": "double", "part": "body"}
    teacher = strong(
        ("^You are writing the tests", fenced("assert double(3) == 6")),
        ("^You are writing an example", fenced("final_answer(double(100))")),
        ("", lambda request: change if request.schema else None),
    )
    summary = learn(model(), models={"learner": teacher}, library=[Given((wrong,))], learners=["smith.tools"])
    assert (summary.test.before, summary.test.after) == (0, 1)
    assert "The reference answer: 200" in everything_in(teacher.requests[0])
    assert "graded wrong" in final_library()["double"].data["debugging"][0]


def test_a_strong_learner_writes_for_a_small_agent_and_what_cannot_fit_is_refused():
    small, long = model(context_tokens=8192), (ABSTRACT, {"steps": ["Think hard. " * 200], "worth_knowing": []})
    teacher = strong(long, (REWRITE, fenced("final_answer(int(task[-4:-1]) * 2)")))
    summary = learn(small, models={"learner": teacher}, learners=["smith.episodes"])
    assert summary.test.after == 1
    assert any("task[-4:-1]" in prompt for prompt in prompts(small, "number 300"))
    assert all("small model" in everything_in(request) for request in teacher.requests)
    assert "the planner has room for 1,536" in refusals()


def test_strong_proxies_give_whole_distributions_and_the_agent_does_the_exploring():
    def rate(request):
        return {"chances": [0, 0, 0, 1, 1] if "a short try" in everything_in(request) else [1, 0, 0, 0, 0]}

    agent, teacher = model(), strong(("You rate how hard", rate))
    keys = {"planner": Idle(), "scheduler": "smith.curriculum", "tasks": Doubling(1, 0, 1)}
    evosmith.run(school(model=agent, models={"learner": teacher}, **keys))
    assert list(final_notes()["curriculum"]["difficulty"].values()) == [2.75]
    assert (len(agent.requests), len(teacher.requests), len(rounds())) == (1, 2, 2)


@given(st.lists(st.floats(), max_size=6), st.integers(2, 6))
def test_any_chances_become_a_distribution(chances, levels):
    found = normalised(chances, levels)
    assert (len(found), min(found) >= 0, sum(found)) == (levels, True, pytest.approx(1))


def test_a_strong_consensus_reads_what_each_path_printed():
    def develop(request):
        return fenced(f"print('saw', 6 * {7 if request.temperature else 1})\nfinal_answer({request.temperature})")

    scripted = strong(("this step:", develop), ("Independent attempts.*saw 42.*saw 6", {"candidate": "2"}))
    assert solve(scripted, planner={"use": "best_of", "pick": "model", "planner": "smith.workflow"}).answer == "0.0"
