"""`choice` and `json`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import Attempt, ConfigError, Result, Task
from evosmith_kit import describe_result
from evosmith_plugins.judges.choices import Choice
from evosmith_plugins.judges.fields import Fields
from evosmith_plugins.judges.reference import Match

TREES = Task("t", "Which has acorns?", metadata={"choices": {"A": "Pine", "B": "An oak", "C": "Elm", "D": "None"}})
TASK = Task("t", "Go.")


def passing(judge, task, reference, answers):
    return [answer for answer in answers if judge.verdict(task, answer, reference).passed]


@pytest.mark.parametrize("judge", [Choice(), Match()])
def test_an_option_is_picked_by_letter_text_or_index(judge):
    right = ["B", "b", "(B)", "B.", "**B**", r"$\boxed{\text{B}}$", "an oak.", "B) An oak", "B. An oak", "An oak (B)"]
    right += ["1", "Option B", "option 2", "The answer is (B).", "Pine has cones.\nAnswer: B", "I think it's B"]
    right += ["B, because oaks have them", "B An oak", "The correct option is B. An oak"]
    wrong = ["A", "Pine", "", "E", "2", "7", "A or B", "B or C", "B, C", "(B) and (C)", "B/C", "BC", "Not B", "B) Pine"]
    wrong += [
        "A. Pine\nB. An oak",
        "B. An oak\nC. Elm",
        "Birch",
        "(B) is wrong",
        "B. No, the answer is C",
        "oak or elm",
    ]
    assert passing(judge, TREES, "B", right + wrong) == right


def test_an_article_is_not_a_letter_and_a_number_among_numbers_is_not_an_index():
    assert passing(Choice(), TREES, "A", ["A tree", "A", "An oak"]) == ["A"]
    sums = Task("t", "1 + 1?", metadata={"choices": {"A": "3", "B": "2", "C": "0"}})
    assert passing(Choice(), sums, "B", ["2", "2.0", "1", "0", "B"]) == ["2", "2.0", "B"]
    assert passing(Choice(first_index=1), TREES, "B", ["1", "2"]) == ["2"]


def test_options_that_differ_only_in_case_are_told_apart():
    genes = Task("t", "Which?", metadata={"choices": {"A": "TT", "B": "Tt", "C": "tt"}})
    assert passing(Choice(), genes, "B", ["TT", "Tt", "tt", "tT"]) == ["Tt"]


def test_options_may_be_lines_of_the_prompt_and_the_reference_a_text_or_an_index():
    task = Task("t", "Which has acorns?\nOptions:\n(A) Pine\n(B) Oak")
    for judge, reference in ((Match(), "(B)"), (Choice(), "Oak"), (Choice(), "1")):
        assert passing(judge, task, reference, ["A", "B", "(B)", "Oak", "Pine"]) == ["B", "(B)", "Oak"]


@given(st.lists(st.text("mnopq 123", min_size=1).map(lambda text: f"w{text}x"), min_size=2, max_size=6), st.data())
def test_any_way_of_naming_an_option_picks_that_option_alone(texts, data):
    options = dict(zip("ABCDEF", dict.fromkeys(text.replace(" ", "") for text in texts), strict=False))
    task, said = Task("t", "?", metadata={"choices": options}), data.draw(st.sampled_from(list(options)))
    for answer in (said, options[said], f"({said}) {options[said]}", f"The answer is {said}."):
        assert [label for label in options if Match().verdict(task, answer, label).passed] == [said]


ORDER = {"id": "K-7", "total": 12.5, "buyer": {"name": "Ida", "town": "Graz"}, "tags": ["gift", "rush"]}


@pytest.mark.parametrize(
    ("changes", "score", "critique"),
    [
        ({}, 1, ""),
        ({"total": 13}, 4 / 5, "total: its value is wrong."),
        ({"total": "12.5"}, 4 / 5, "total: it should be a number, and is a string."),
        ({"buyer": {"name": "ida"}}, 4 / 5, "buyer.town: it is missing."),
        ({"buyer": None}, 3 / 5, "buyer.name: it is missing. buyer.town: it is missing."),
        ({"note": ""}, 5 / 6, "note: there should be no such field."),
        ({"tags": ["gift"]}, 4.5 / 5, "tags: it has too few items."),
        ({"tags": ["gift", "slow"]}, 4.5 / 5, "tags: item 2: its value is wrong."),
        ({"tags": ["rush", "gift"]}, 4 / 5, "tags: its items are right, but in the wrong order."),
    ],
)
def test_json_scores_each_field_and_says_what_is_wrong(changes, score, critique):
    for answer in (str(ORDER | changes), f"Here it is: {json.dumps(ORDER | changes)}. Done."):
        verdict = Fields().verdict(TASK, answer, json.dumps(ORDER))
        assert (verdict.score, verdict.critique) == (pytest.approx(score), critique)


def test_lists_are_sets_where_asked():
    def verdict(judge, tags):
        return judge.verdict(TASK, str({"tags": tags, "steps": [2, 1]}), '{"tags": ["a", "b"], "steps": [1, 2]}')

    assert verdict(Fields(sets=True), ["b", "a", "a"]).score == 1
    assert verdict(Fields(sets=("tags",)), {"b", "a"}).score == 0.5
    found = verdict(Fields(sets=True), ["b", "z"])
    assert found.score == pytest.approx((1 / 3 + 1) / 2)
    assert found.critique == "tags: it lacks 1 of the expected items; 'z' does not belong."


def test_objects_in_a_set_are_paired_with_their_likes():
    reference = '[{"item": "mug", "count": 2}, {"item": "pen", "count": 9}]'
    found = Fields(sets=True).verdict(TASK, "[{'item': 'pen', 'count': 8}, {'item': 'mug', 'count': 2}]", reference)
    assert (found.score, found.critique) == (0.75, "The list: count of item 1: its value is wrong.")


def test_what_is_not_json_of_the_right_kind_scores_nothing():
    assert {Fields().verdict(TASK, answer, '{"a": []}').score for answer in ("", "a", "[]", "{}", "{'a': ")} == {0}


NUMBERS = st.recursive(
    st.integers(1000, 1003), lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from("ab"), inner), max_leaves=5
)


@given(NUMBERS, NUMBERS)
def test_only_equal_data_scores_in_full_and_no_critique_shows_the_reference(given, expected):
    verdict = Fields().verdict(TASK, str([given]), json.dumps([expected]))
    assert (verdict.passed, not verdict.critique) == (given == expected,) * 2
    assert "100" not in verdict.critique
    assert Fields(sets=True).verdict(TASK, str([expected, given]), json.dumps([given, expected])).passed


def test_a_partial_score_reaches_learners_with_what_was_wrong():
    answer = str(ORDER | {"total": 13, "tags": ["gift"]})
    verdict = Fields().verdict(TASK, answer, json.dumps(ORDER))
    told = describe_result(Result(TASK, Attempt(TASK.key, answer), verdict), 2000)
    assert "scored 70%. total: its value is wrong. tags: it has too few items." in told


@pytest.mark.parametrize(
    ("grader", "answer", "message"),
    [
        ("choice", "B", "has no options"),
        ("json", "Graz", "is not a JSON object or list"),
        ({"use": "json", "sets": ["tag"]}, ORDER, "Did you mean 'tags'"),
    ],
)
def test_tasks_that_do_not_suit_the_judge_are_refused_at_load(grader, answer, message):
    rows = [{"question": f"Q{n}", "answer": answer} for n in range(5)]
    with pytest.raises(ConfigError, match=message):
        evosmith.run({"grader": grader}, tasks=rows, model="scripted", preset="baseline")
