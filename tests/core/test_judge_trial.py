"""Judges are tried on the user's own tasks before a model is paid."""

import threading
from pathlib import Path

import pytest
from attrs import define, field, frozen

import evosmith
from evosmith import ConfigError, Verdict
from evosmith.testing import Scripted
from evosmith_plugins.judges.reference import Match
from support import Lenient, ask_sql, config, write_tasks

SOLVED = "def half(n):\n    return n / 2\nassert half(8) == 4"


def check_up(grader, reference="7", **keys):
    rows = [(f"Q{n}", reference) for n in range(6)]
    settings = {"preset": "baseline", "sandbox": "monty", "grader": grader, "model": Scripted(), **keys}
    return evosmith.check_up(settings, tasks=rows)


def checker(body, **options):
    Path("check.py").write_text(f"def check(answer, reference):\n    {body}")
    return {"use": "python", "file": "check.py", **options}


@pytest.mark.parametrize("start", [evosmith.run, evosmith.compare])
def test_a_built_in_judge_that_passes_an_empty_answer_is_refused_before_any_call(start):
    model = Scripted()
    settings = {"preset": "baseline", "sandbox": "monty", "grader": "tests", "model": model}
    if start is evosmith.compare:
        settings["variants"] = {"a": {}, "b": {"planner": "direct"}}
    with pytest.raises(ConfigError, match=r"tests was tried on task task-\d with an empty answer.*take any solution"):
        start(settings, tasks=[(f"Q{n}", SOLVED) for n in range(6)])
    assert (model.requests, evosmith.list_runs()) == ([], [])


def test_tests_that_the_sandbox_cannot_run_are_a_problem():
    (problem,) = check_up("tests", "import unittest\nassert half(2) == 1").problems
    assert ("No module named 'unittest'" in problem, "bubblewrap" in problem) == (True, True)


def test_references_that_are_code_are_not_for_matching():
    assert 'grader = "tests"' in check_up("match", "assert half(8) == 4").doubts[0]
    assert 'grader = "sql"' in check_up("match", "SELECT name FROM pets").doubts[0]


@pytest.mark.parametrize(
    ("body", "options", "told"),
    [
        ("return answer == reference", {}, None),
        ("return True", {}, "with an empty answer, and passed it"),
        ("return int(answer) == 7", {}, "gave no score (ValueError: invalid literal"),
        ("return answer == '8'", {}, "with its own reference, '7', and scored it 0"),
        ("return answer == '8'", {"references_are_answers": False}, None),
    ],
)
def test_what_is_wrong_with_a_users_checker_is_a_doubt(body, options, told):
    found = check_up(checker(body, **options)).doubts
    assert [told in problem for problem in found] == ([True] if told else [])


def test_doctor_lists_a_doubt_as_a_problem_and_still_estimates(cli):
    checker("return True")
    tasks = write_tasks([{"question": f"Q{n}", "answer": n} for n in range(5)])
    keys = ["--preset=baseline", "--model=scripted", "--set=grader={use='python', file='check.py'}"]
    done = cli("doctor", "--tasks", tasks, *keys, "--set=sandbox=monty", "--json")
    assert (done.code, len(done.json()["problems"]), done.json()["estimate"] is None) == (2, 1, False)


class Generous(Match):
    def agrees(self, answer, reference):
        return True


@pytest.mark.parametrize("grader", [Lenient(), Generous()])
def test_a_lenient_judge_of_the_users_is_warned_of_and_runs(grader, caplog):
    assert evosmith.run(config(grader=grader, scheduler="none")).test.after == 1
    assert "wrong answers would score" in caplog.text


@define
class Counting:
    answers: list = field(factory=list, init=False)

    def judge(self, ctx, task, attempt, reference):
        self.answers.append(attempt.answer)
        return Verdict(attempt.answer == reference)


def test_the_trial_leaves_no_trace_in_the_judge_or_the_run():
    judge = Counting()
    evosmith.run(config(grader=judge, scheduler="none"))
    assert sorted(judge.answers) == ["300", "301", "302", "303"]
    assert ask_sql("SELECT count(*) AS n FROM effects WHERE kind = 'verdict'") == [{"n": 4}]


@frozen
class Asking:
    async def judge(self, ctx, task, attempt, reference):
        try:
            return Verdict((await ctx.ask("Is it right?")).text == "yes")
        except Exception:
            return Verdict(1)


class Holding:
    def __init__(self, held):
        self.held = held

    def judge(self, ctx, task, attempt, reference):
        return Verdict(1)


class Declining(Lenient):
    can_be_tried = False


@pytest.mark.parametrize(
    ("grader", "why"),
    [
        (Asking(), "it asks a model"),
        ({"use": "rubric", "criteria": ["It is kind.", "It is short."]}, "it asks a model"),
        (Holding(Scripted()), "it has a model of its own"),
        (Holding(threading.Lock()), "it cannot be copied"),
        (Declining(), "it asks not to be"),
    ],
)
def test_a_judge_that_would_cost_or_change_is_not_tried(grader, why):
    model = Scripted()
    found = check_up(grader, model=model, models={"judge": model})
    assert (found.problems, found.doubts, model.requests) == ((), (), [])
    assert f"was not tried on the tasks: {why}" in found.remarks[-1]
