"""Task files in well-known layouts, from the command line, with no config beyond the grader. The rows are made up."""

import json
from pathlib import Path

import pytest

from support import fenced, write_tasks

NUMBERS = range(2, 7)


def mbpp():
    rows = [
        {
            "text": f"Write a function for case {n}, which scales a box.",
            "code": "...",
            "task_id": n,
            "test_setup_code": "unit = Box(1)",
            "test_list": [f"assert scale(unit) == {n}", f"assert scale(Box(3)) == {3 * n}"],
            "challenge_test_list": [],
        }
        for n in NUMBERS
    ]
    box = "class Box:\n    def __init__(self, size):\n        self.size = size\ndef scale(box):\n    return "
    # The wrong answer passes the first assert.
    return write_tasks(rows), 'grader = "tests"', box + r"box.size * \1", box + r"\1"


def squad():
    def paragraph(n):
        answers = [{"text": f"the town of Alt{n}", "answer_start": 14}, {"text": f"Alt{n}", "answer_start": 26}]
        question = {"id": f"q{n}", "question": "Where was it heard?", "answers": answers}
        return {"context": f"They heard in the town of Alt{n} case {n}.", "qas": [question]}

    document = {"version": "1.1", "data": [{"title": "Courts", "paragraphs": [paragraph(n) for n in NUMBERS]}]}
    Path("dev.json").write_text(json.dumps(document))
    return "dev.json", "", r"Alt\1", r"Neu\1"


def mmlu():
    def choices(n):
        return [f"ore{n}" if place == n % 4 else f"wood{place}" for place in range(4)]

    rows = [
        {"question": f"What is in case {n}?", "subject": "geology", "choices": choices(n), "answer": n % 4}
        for n in NUMBERS
    ]
    return write_tasks(rows), "", r"ore\1", r"wood\1"


def chat():
    def messages(n):
        turns = {"system": "You name shelves.", "user": f"Where is case {n}?", "assistant": f"Shelf {n}"}
        return [{"role": role, "content": content} for role, content in turns.items()]

    return write_tasks([{"messages": messages(n)} for n in NUMBERS]), "", r"Shelf \1", r"Shelf 1\1"


@pytest.mark.parametrize("layout", [mbpp, squad, mmlu, chat])
def test_a_model_that_is_always_right_scores_all_and_one_that_is_always_wrong_nothing(cli, layout):
    file, grader, right, wrong = layout()
    Path("run.toml").write_text(f'tasks.files = ["{file}"]\npreset = "baseline"\n{grader}')
    for answer, score in ((right, 1), (wrong, 0)):
        reply = json.dumps(fenced(f"final_answer('''{answer}''')"))
        model = f"--set=model={{use='scripted', rules=[{{when='case (\\d)', reply={reply}}}]}}"
        done = cli("run", "run.toml", model, "--json")
        assert done.code == 0, done.err
        assert (done.json()["test"]["after"], done.json()["test"]["unscored"]) == (score, 0)
