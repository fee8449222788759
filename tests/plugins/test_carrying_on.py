import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
import weeks
from evosmith import Asset, ConfigError, Example, Task
from evosmith.api.carrying_on import MOST_EARLIER_TASKS, _thinned
from evosmith.testing import Scripted
from evosmith_kit import ExampleMemory
from logs import chat, write_lines
from support import Given, Probe, Teach, ask_sql, config, everything_in, final_library, inside, refusals, write_tasks


def doubles(numbers, split):
    return [{"prompt": f"Double the number {n}.", "answer": 2 * n, "split": split} for n in numbers]


def test_changed_rules_are_revised_and_the_examples_that_they_contradict_give_way():
    changes = {2: {"refund": "ember"}, 3: {"parcel": "delta"}}
    (first, _), (second, _), (third, library) = weeks.simulate(3, changes, ".evosmith")
    assert [(week.test.before, week.test.after) for week in (first, second, third)] == [(0, 1), (0.75, 1), (0.75, 1)]
    assert library["learned-playbook"].text.splitlines()[1:] in (
        ["- refund goes to ember", "- invoice goes to birch"],
        ["- invoice goes to birch", "- refund goes to ember"],
    )
    examples = {(example.prompt.split()[-3], example.answer) for example in library[ExampleMemory.NAME].examples}
    assert examples == {("refund", "ember"), ("invoice", "birch"), ("parcel", "delta"), ("login", "delta")}
    assert (
        "newer evidence contradicts" in ask_sql("SELECT reason FROM proposals WHERE accepted", second.run)[0]["reason"]
    )


def test_a_change_that_breaks_earlier_tasks_is_rejected_where_nothing_contradicts_them():
    def model(request):
        text = everything_in(request)
        if "# The older tasks" in text:
            return json.dumps({"analysis": "", "outdated": []})
        number = int(request.messages[-1].content.split()[-1].strip("."))
        return f"Final answer: {number * (3 if 'Always triple' in text else 2)}"

    def triples(numbers, split):
        return [{"prompt": f"Triple the number {n}.", "answer": 3 * n, "split": split} for n in numbers]

    keys = {"tasks": {}, "model": Scripted(model)}
    evosmith.run(config(**keys, learners=[]), tasks=doubles([1, 2], "train") + doubles([3], "test"))
    too_wide = Teach((Asset("lesson", "wide", text="Always triple.", pinned=True),))
    rows = triples([4, 5], "train") + triples([6], "test")
    summary = evosmith.run(config(**keys, learners=[too_wide]), tasks=rows, carry_on="1")
    assert not summary.learned
    assert "worse on 2 of 2 earlier tasks. It breaks: 'Double the number" in refusals()


def test_nothing_ever_learned_from_is_held_out_and_the_settings_carry_on(cli):
    write_tasks(doubles([1], "train") + doubles([2], "validation") + doubles([3], "test"), "week1.jsonl")
    log = write_lines("week2.jsonl", [chat("Double the number 4.", "9", score=0)])
    write_tasks(doubles([5], "train") + doubles([2], "validation") + doubles([1, 3, 4, 6], "test"), "week3.jsonl")
    Path("week1.toml").write_text(
        'planner = "direct"\nsandbox = "monty"\nlearners = ["lessons"]\n'
        'model = { use = "scripted", default = "Final answer: 6" }\n'
    )
    assert cli("run", "week1.toml", "--tasks", "week1.jsonl").code == 0
    assert "no score is claimed" in cli("run", "--from", "1", "--logs", log).out
    shutil.rmtree(".evosmith/0001-default")

    third = cli("run", "--from", "latest", "--tasks", "week3.jsonl", "--logs", log)
    assert "learned from, and so are not scored: 2." in third.err
    assert "Logged attempts that are not learned from again: 1." in third.err
    scored = ask_sql("SELECT prompt, score FROM scores WHERE stage = 'after' ORDER BY prompt")
    assert [(row["prompt"][-2], row["score"]) for row in scored] == [("3", 1), ("6", 0)]
    assert cli("report", "-o", "report.html").code == 0

    assert "nothing is new since the run 0003" in cli("run", "--from", "3", "--tasks", "week3.jsonl").err
    assert "does not name one run" in cli("run", "--from", "9", "--tasks", "week3.jsonl").err
    with pytest.raises(ConfigError, match="learned from 2 of the tasks"):
        evosmith.run("week1.toml", tasks="week3.jsonl", set={"library": [{"use": "run", "run": "3"}]})


def test_what_was_learned_lasts_and_what_the_user_has_since_changed_wins():
    def skills(**texts):
        return tuple(Asset("skill", name, text=text) for name, text in texts.items())

    learner = Teach(skills(kept="revised", edited="revised", new="learned"))
    first = config(tasks={}, library=[Given(skills(kept="old", edited="old", removed="old"))], learners=[learner])
    evosmith.run(first, tasks=doubles([1], "train") + doubles([2], "test"))
    probe = Probe(lambda ctx, results: ctx.carried)
    later = config(tasks={}, library=[Given(skills(kept="old", edited="the user's"))], learners=[probe])
    for week in (3, 4):
        evosmith.run(later, tasks=doubles([week], "train") + doubles([2], "test"), carry_on="latest")
    assert {a.name: a.text for a in final_library()} == {"kept": "revised", "edited": "the user's", "new": "learned"}
    assert probe.returned == [{"new"}, {"new"}]


def test_the_examples_from_earlier_runs_are_bounded():
    def grow(ctx):
        old = [(Task(str(n), f"Old {n}"), Example(f"Old {n}", answer="x")) for n in range(600)]
        new = [(task, Example(task.prompt, answer="y")) for task in ctx.train]
        return ExampleMemory().adding(ctx, old).adding(ctx, new).asset.examples

    examples = inside(grow)
    assert (len(examples), examples[0].prompt, examples[-1].answer) == (501, "Old 100", "y")


@given(st.integers(0, 2000))
def test_the_guards_are_bounded_and_have_the_newest_tasks(count):
    kept = _thinned(range(count))
    assert len(set(kept)) == min(count, MOST_EARLIER_TASKS)
    assert set(range(min(count, MOST_EARLIER_TASKS // 2))) <= set(kept)
