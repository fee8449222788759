"""The grader that `init` chooses, and the closing note on answers that are nearly right."""

import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest

from evosmith import Dataset, Task
from evosmith_plugins.judges.near_misses import Scored, near_misses
from evosmith_plugins.judges.suggesting import suggest_grader
from support import write_tasks

PROSE = "The parcel left on Monday, so it should reach you by the end of this week at the very latest."


def saying(answer):
    return f"--set=model={{use='scripted', default='Final answer: {answer}'}}"


@pytest.mark.parametrize(
    ("references", "grader"),
    [
        (["(A)", "(B)"], "choice"),
        (['["assert f(1) == 2"]', "class T(TestCase):\n  def test_a(self): ..."], "tests"),
        (["SELECT a FROM t", "with n as (select 1) select * from n"], "sql"),
        (['{"a": 1}', "[1, 2]"], "json"),
        ([r"\frac{1}{2}", "3"], "math"),
        (["3", "1/2", "$4.50", "9:30", "12 kg", "Two boxes of three.\n#### 6"], "numeric"),
        ([PROSE], "rubric"),
        (["Graz", "7"], "match"),
        (["00420", "10115"], "match"),
        (["1 2\n3 4\n5"], "match"),
        (["3 Musketeers"], "match"),
        (["Select the card from the menu"], "match"),
    ],
)
def test_the_grader_is_suggested_by_the_references(references, grader):
    tasks = [Task(f"t{n}", "Which?\n(A) This\n(B) That") for n in range(len(references))]
    found = suggest_grader(Dataset(tuple(tasks), references=dict(zip((t.key for t in tasks), references, strict=True))))
    assert (found.grader if isinstance(found.grader, str) else found.grader["use"]) == grader


def test_init_finds_the_database_and_its_config_runs(cli):
    with closing(sqlite3.connect("zoo.sqlite")) as db:
        db.executescript("CREATE TABLE pets (kg); INSERT INTO pets VALUES (1), (9)")
    rows = [{"question": f"Q{n}", "answer": "SELECT max(kg) FROM pets"} for n in range(3)]
    assert cli("init", write_tasks(rows), "-o", "study/a.toml", "--model", "scripted").code == 0
    assert tomllib.loads(Path("study/a.toml").read_text())["grader"] == {"use": "sql", "database": "../zoo.sqlite"}
    reply = saying("SELECT kg FROM pets ORDER BY kg DESC LIMIT 1")
    done = cli("run", "study/a.toml", "--preset", "baseline", "--set=planner=direct", reply, "--json")
    assert done.json()["test"]["after"] == 1


def test_init_takes_the_tests_for_the_reference_where_that_would_be_the_solution(cli):
    heading = 'from math import floor\ndef half(n):\n    """Case {}: half of n, rounded down."""'
    tests = {"test": "def check(f):\n    assert f(5) == 2", "entry_point": "half", "solution": "    return n // 2"}
    tasks = write_tasks([{"prompt": heading.format(n), **tests} for n in range(3)])
    assert 'tasks.columns.reference = "test"' in cli("doctor", "--tasks", tasks, "--model=scripted").out
    assert cli("init", tasks).code == 0
    reply = saying("def half(n): return floor(n / 2)")
    done = cli("run", "evosmith.toml", "--preset=baseline", "--set=planner=direct", reply, "--json")
    assert done.json()["test"]["after"] == 1


def note(pairs, right=0):
    scored = [Scored(f"t{n}", answer, reference, 0) for n, (answer, reference) in enumerate(pairs)]
    scored += [Scored("fine", "1", "1", 1)] * right
    return near_misses(scored, [each.reference for each in scored])


@pytest.mark.parametrize(
    ("answer", "reference", "advice"),
    [
        ("GRAZ", "Graz", 'grader = "match"'),
        ("12 kg", "12", 'grader = "numeric"'),
        ("3.14159", "3.14", "how many decimal places"),
        ("0.15", "15.0", "a percentage or a fraction"),
        ("['b', 'a']", '["a", "b"]', "sets = true"),
        ('Sure: {"a": 1}', '{"a": 1}', 'grader = "json"'),
        ('"The Old Mill!"', "old mill", "exact = true"),
        ("card-arrival", "card arrival", "make the prompt show the form"),
        ("It is in Graz, I think", "Graz", 'grader = "contains"'),
    ],
)
def test_answers_that_are_right_but_for_their_form_are_noted_with_the_fix(answer, reference, advice):
    told = note([(answer, reference)] * 3 + [("no", reference)])
    assert ("3 of 4" in told, repr(answer) in told, advice in told) == (True, True, True)


def test_wrong_answers_and_a_few_near_misses_are_not_noted():
    assert note([("-5", "5"), ("35", "3.5"), ("5 or 6", "5"), ("It is a guess", "A"), ("Linz", "Graz")] * 2) is None
    assert note([("GRAZ", "Graz")] * 2, right=50) is None


def test_a_grader_that_would_refuse_the_tasks_is_not_advised():
    assert "grader" not in note([("12 kg", "12")] * 3 + [("no", "Graz")])


def test_the_closing_summary_has_the_note_and_its_advice_works(cli):
    tasks = write_tasks([{"question": f"Weigh parcel {n}.", "answer": 12} for n in range(8)])
    keys = ["--tasks", tasks, "--preset=baseline", "--set=planner=direct"]
    keys += [saying("12 kg"), "--set=sandbox=monty"]
    assert "'12 kg' was given for '12'. If they should count, set grader = \"numeric\"" in cli("run", *keys).out
    assert cli("run", *keys, "--set=grader=numeric", "--json").json()["test"]["after"] == 1
