"""The memory of examples: what it reads from a set, what a task is shown, and which route wins."""

import json
import re
from pathlib import Path

import pytest
from attrs import frozen
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import ConfigError
from evosmith.testing import Scripted
from evosmith_kit import ExampleMemory
from evosmith_kit.examples.forms import Forms, rounded
from evosmith_plugins.memory.shared_text import shared_ends
from evosmith_plugins.methods.default.conversions import converted
from evosmith_plugins.sources.skills import Skills
from support import everything_in, fenced, final_library, proposals

INSTRUCTION = "Say which of our three desks should deal with this message from a customer.\n"
THINGS = {
    "money": "invoice refund fee bill",
    "post": "parcel courier delivery package",
    "repair": "crack leak fault dent",
}
SENTENCES = {
    "train": ["I am writing about the {}.", "What should I do about my {}?", "Nobody has explained the {} to me."],
    "validation": ["Please look into this {} for me."],
    "test": ["Any news on that {} yet?"],
}


@frozen
class ByTopic:
    """An embedder that knows only these topics."""

    def embed(self, texts):
        return [[0.1, *(any(word in text for word in words.split()) for words in THINGS.values())] for text in texts]


def messages(answer=str):
    return [
        {"question": INSTRUCTION + sentence.format(word), "answer": answer(desk), "split": split}
        for split, sentences in SENTENCES.items()
        for sentence in sentences
        for desk, words in THINGS.items()
        for word in words.split()
    ]


def learn(agent, rows=None, prompts="short", **keys):
    model = Scripted(agent, prompts=prompts)
    config = {"sandbox": "monty", "learners": ["demonstrations"], "selector": {"embedder": ByTopic()}} | keys
    return evosmith.run(config, tasks=rows or messages(), model=model), model


def guesser(request):
    return "Final answer: sales"


def copier(request):
    """Repeats the reply to the last example."""
    return next((m.content for m in reversed(request.messages) if m.role == "assistant"), guesser(request))


def routes():
    return ExampleMemory.of(final_library()).routes


def test_where_the_examples_own_vote_is_as_good_as_a_small_model_no_model_is_called():
    summary, model = learn(copier, selector={})  # This one uses the real embedder.
    assert (summary.test.before, summary.test.after, routes()) == (0, 1, {"label": "vote"})
    assert not any("Any news" in request.messages[-1].content for request in model.requests if request.schema)
    (memory,) = final_library()
    assert memory.description.startswith("36 solved tasks. Where the answer is a label, the nearest examples vote")


def test_the_memory_is_exported_as_one_skill_with_a_short_page_and_comes_back_whole(cli):
    learn(copier, selector={})
    assert cli("export", "--as", "skills", "-o", "out").code == 0
    folder = Path("out/learned-examples")
    assert len((folder / "references/evosmith-examples.jsonl").read_text().splitlines()) == 36
    assert (folder / "SKILL.md").read_text().count("## Example") == 3
    assert Skills(Path("out")).assets(None) == list(final_library())


def test_lists_of_labels_are_voted_on_entry_by_entry():
    rows = messages(lambda desk: json.dumps([desk, "open"]))
    rows = [row for row in rows if row["split"] != "test"]
    rows += [{"question": f"{INSTRUCTION}Any news on my refund?", "answer": '["open", "money"]', "split": "test"}]
    summary, _ = learn(guesser, rows, grader={"use": "json", "sets": True}, **{"tasks.lists": "whole"})
    assert (summary.test.after, routes()) == (1, {"labels": "vote"})


def test_a_small_model_sees_the_instruction_once_the_nearest_last_and_look_alikes_but_never_its_own_task():
    rows = messages()
    rows.append(rows[0] | {"question": rows[0]["question"].upper().rstrip(".")})
    summary, model = learn(copier, rows, learners=[{"use": "demonstrations", "vote": False}])
    assert (summary.test.after, routes()) == (1, {"label": "answers"})
    held = [request for request in model.requests if request.schema]
    for request in held:
        *earlier, asked = [m.content.casefold().rstrip(".") for m in request.messages if m.role == "user"]
        assert asked not in earlier
        assert len({m.content for m in request.messages if m.role == "assistant"}) == 3
    assert everything_in(held[-1]).count(INSTRUCTION.strip()) == 1
    assert held[-1].schema["properties"]["answer"]["enum"] == list(THINGS)


def test_a_strong_model_wins_a_tie_is_told_the_labels_and_is_asked_again_if_it_invents_one():
    def agent(request):
        if request.schema:
            return json.dumps({"answer": request.messages[-4].content.removeprefix("Final answer: ")})
        return guesser(request)

    summary, model = learn(agent, prompts="full")
    assert (summary.test.after, routes()) == (1, {"label": "answers"})
    assert any("one of these labels, spelled as here: money, post, repair" in everything_in(r) for r in model.requests)


def test_routes_that_do_not_beat_the_batch_cost_no_validation_task_and_the_run_says_so():
    _, model = learn(guesser, learners=[{"use": "demonstrations", "vote": False}])
    (proposal,) = proposals()
    assert proposal.reason == "on 8 training tasks, the routes scored: answers 0, against 0 as it is"
    assert not any("Please look into" in everything_in(request) for request in model.requests)


def test_without_the_embedder_examples_are_found_by_their_wording_with_a_warning(caplog):
    class Offline:
        def embed(self, texts):
            raise ConfigError("There is no network.")

    assert learn(guesser, selector={"embedder": Offline()})[0].test.after == 1
    assert "by their wording alone" in caplog.text


def test_a_near_miss_is_mended_into_a_solution_that_teaches_the_convention():
    def agent(request):
        a, b = re.findall(r"\d+", request.messages[-1].content)
        return fenced(f"final_answer({a} / {b}{' * 100' if '* 100' in everything_in(request) else ''})")

    splits = ["train"] * 12 + ["validation"] * 4 + ["test"] * 4
    rows = [
        {"question": f"What share is {n} of 37?", "answer": f"{100 * n / 37:.2f}", "split": split}
        for n, split in enumerate(splits, 1)
    ]
    summary, _ = learn(agent, rows, learners=["episodes"])
    assert (summary.test.before, summary.test.after, routes()) == (0, 1, {"number": "solutions"})
    (memory,) = final_library()
    assert len(memory.examples) == 12
    assert re.fullmatch(r"final_answer\(round\(\d+ / 37 \* 100, 2\)\)", memory.examples[0].code)


def test_ten_thousand_tasks_from_which_nothing_is_learned_cost_one_small_round():
    splits = ["train"] * 10_000 + ["validation", "test"]
    rows = [{"question": f"Task {n}", "answer": f"a{n}", "split": split} for n, split in enumerate(splits)]
    _, model = learn(guesser, rows, learners=[], planner="direct")
    assert len(model.requests) == 8 + 1


@pytest.mark.parametrize(
    ("answers", "forms"),
    [
        (["yes", "no"] * 4 + ["maybe"], {"yes": "label", "maybe": "label", "Paris": "text"}),
        (["1", "2", "3"] * 4, {"2": "label"}),
        (["4", "4", "17", "8.5", "120", "9", "33", "7"], {"4": "number"}),
        (["a", "a", "a", "Rome", "Oslo", "Bern"], {"a": "label", "Rome": "text"}),
        (['["x", "y"]', '["y"]', '["x"]', "[]"], {"[]": "labels", '{"a": 1}': "json"}),
        (['["Ann"]', '["Bo", "Cy"]'], {'["Ann"]': "json"}),
    ],
)
def test_the_form_of_an_answer_is_read_from_the_set(answers, forms):
    assert {answer: Forms.read(answers).of(answer) for answer in forms} == forms


def test_objects_with_the_same_keys_give_a_schema():
    schema = Forms.read(['{"n": 1, "tags": ["a"]}', '{"n": null, "tags": []}']).schema
    assert schema["properties"] == {
        "n": {"type": ["null", "number"]},
        "tags": {"type": "array", "items": {"type": "string"}},
    }
    assert Forms.read(['{"n": 1}', '{"m": 1}']).schema is None


@given(st.lists(st.text('01.-[]{}"a,: ', max_size=8)), st.text("019.-", max_size=50), st.integers(1, 8))
def test_any_answers_can_be_read_and_rounding_twice_changes_nothing(answers, number, decimals):
    forms = Forms.read(answers)
    for answer in answers:
        if forms.of(answer) in ("label", "labels"):
            assert all(isinstance(label, str) for label in forms.labels_in(answer))
    assert rounded(rounded(number, decimals), decimals) == rounded(number, decimals)


@given(st.lists(st.text("ab .\n", max_size=12), min_size=2, max_size=4), st.sampled_from(["", INSTRUCTION]))
def test_what_is_said_once_is_in_every_text_and_leaves_something_of_each(middles, ends):
    texts = [f"{ends}{middle}\n{ends}" for middle in middles]
    prefix, suffix = shared_ends(texts)
    assert all(text.startswith(prefix) and text.endswith(suffix) for text in texts)
    assert not (prefix or suffix) or all(text.removeprefix(prefix).removesuffix(suffix).strip() for text in texts)


@pytest.mark.parametrize(("reference", "answer"), [("7", "3"), ("7", "seven"), ("0", "0.001"), ("7", "nan")])
def test_a_wrong_quantity_is_not_mended(reference, answer):
    assert converted(reference, 2, "final_answer(x)", answer) is None
