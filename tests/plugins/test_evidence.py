"""What a strong learner is told of an attempt, and of the agent."""

from hypothesis import given, settings
from hypothesis import strategies as st

from evosmith import Attempt, Result, Step, Task, Verdict
from evosmith.testing import Scripted
from evosmith_kit import clip_all, describe_agent, describe_attempt_in_full, describe_result_in_full, fence
from support import fenced, inside

TASK = Task("t", "Add up the file.", {"a.csv": b"n\n1\n2"})


def test_a_whole_attempt_is_told_in_order_with_its_code_once():
    steps = (
        Step("model", "", f"Let me look.\n{fenced('print(rows)')}", role="agent"),
        Step("code", "print(rows)", "so far", "NameError: rows"),
        Step("code", "other_path()", "", abandoned=True),
        Step("model", "", "It is 4.", role="planner"),
    )
    text = describe_result_in_full(Result(TASK, Attempt("t", "4", steps=steps), Verdict(0, "Too high.")), 5000, "3")
    marks = ["Add up", "n\n1\n2", "Let me look", "so far", "NameError", "abandoned", "other_path", "planner wrote"]
    places = [text.index(mark) for mark in [*marks, "Its answer: 4", "Too high.", "reference answer: 3"]]
    assert places == sorted(places)
    assert (text.count("print(rows)"), "cut]" in text) == (1, False)


@settings(max_examples=40, derandomize=True)
@given(st.lists(st.integers(0, 20_000), min_size=1, max_size=200), st.integers(2000, 50_000), st.data())
def test_a_long_attempt_keeps_to_its_room_and_keeps_its_error(sizes, chars, data):
    failing = data.draw(st.integers(0, len(sizes) - 1))
    steps = [Step("code", "x" * n, "y" * n, "KeyError: it" if i == failing else None) for i, n in enumerate(sizes)]
    text = describe_attempt_in_full(TASK, Attempt("t", "4", steps=tuple(steps)), chars)
    assert len(text) <= chars * 1.1
    assert "KeyError: it" in text
    assert text.count("Step ") == len(steps) or "no room for steps" in text


def test_short_texts_stay_whole_and_a_fence_outlasts_those_inside_it():
    short, long = clip_all(["a" * 100, "b" * 5000], 1000)
    assert (short, 850 < len(long) <= 900) == ("a" * 100, True)
    assert fence(fenced("1")) == "````\n```python\n1\n```\n````"


def test_the_agent_is_described_by_its_own_model_and_not_the_learners():
    strong = Scripted(prompts="full", context_tokens=100_000)
    assert "small model" in (told := inside(describe_agent, models={"learner": strong}))
    assert "6,144 characters" in told
    assert "small model" not in inside(describe_agent, model=strong, models={"learner": Scripted()})
