import os
import subprocess
import sys
from pathlib import Path

import pytest

import evosmith
from evosmith_plugins import extras
from evosmith_plugins.cli.running import DEMO
from support import write_tasks

CONFIG = r"""
sandbox = "monty"

[tasks]
files = ["tasks.jsonl"]

[model]
use = "scripted"
rules = [
    { when = "snake_case", reply = '{"function_name": "double", "docstring": "Doubles [bold]it\u001b[2J."}' },
    { when = "function `solve", reply = "def solve(n):\n    return 2 * n" },
    { when = "Double", reply = "final_answer(double_for(task))" },
]
"""


@pytest.fixture
def study():
    write_tasks([{"id": f"t{n}", "question": f"Double {n}.", "answer": 2 * n} for n in range(20)])
    Path("run.toml").write_text(CONFIG)


@pytest.fixture
def finished(study, cli):
    return cli("run", "run.toml")


def test_progress_goes_to_standard_error_and_the_summary_to_standard_output(finished):
    assert finished.code == 0
    assert "Round 1, attempting: 8/8 tasks | score 0%" in finished.err
    assert "kept     tool double, tool double_for: better on 4" in finished.err
    assert "+100 (+48 to +100)" in finished.out
    assert "evosmith diff 0001-default" in finished.out


def test_a_models_text_stays_text(finished, cli):
    assert r"Doubles [bold]it\x1b[2J." in finished.out
    assert "\x1b" not in finished.out + finished.err + cli("diff").out


def test_json_has_the_documented_shape(study, cli):
    result = cli("run", "run.toml", "--json", "--store", "elsewhere").json()
    assert (result["run"], result["status"]) == ("0001-default", "done")
    assert result["test"].items() >= {"n": 8, "unscored": 0, "before": 0.0, "after": 1.0}.items()
    assert result["usage"].keys() >= {"calls", "tokens", "usd"}
    assert cli("--json", "--store", "elsewhere", "show").json() == result


def test_a_spent_budget_exits_with_3_and_a_larger_one_goes_on(study, cli):
    stopped = cli("run", "run.toml", "--set", "budget.calls=5")
    assert stopped.code == 3
    assert "evosmith resume 0001-default" in stopped.out
    assert cli("resume", "--set", "budget.calls=500", "--json").json()["test"]["after"] == 1


def test_solve_uses_what_the_latest_run_learned(finished, cli):
    assert cli("solve", "Double 1234.").out == "2468\n"


def test_a_run_can_be_looked_into(finished, cli):
    answers = cli("show", "--tasks", "--json").json()
    assert [row["answer_after"] for row in answers] == [row["reference"] for row in answers]
    assert "NameError" in cli("show", "--task", answers[0]["id"]).out
    assert "helps: better on 4" in cli("show", "--asset", "double").out
    assert "kept" in cli("show", "1", "--proposals").out
    assert cli("show", "--config").json()["plugins"]["default"]
    assert "+def double(n: int)" in cli("diff", "--round", 1).out
    assert cli("diff", "--against", "0001").out == "The library did not change.\n"
    assert "100%" in cli("runs").out
    assert cli("sql", "SELECT avg(score) AS mean FROM scores WHERE stage = 'after'").out == "mean\n1.0\n"


def test_tasks_and_plugins_are_listed(study, cli):
    first = cli("tasks", "tasks.jsonl", "--json").json()[0]
    assert first.items() >= {"id": "t0", "prompt": "Double 0.", "reference": "0", "category": ""}.items()
    assert "20 tasks: 8 train, 4 validation, 8 test" in cli("tasks", "run.toml").out
    listed = cli("plugins", "--json").json()
    assert ("planner", "react", "planners") in [(row["kind"], row["name"], row["plugin"]) for row in listed]
    assert all(row["about"] and row["kind"] != "broken" for row in listed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run"], "Pass --tasks FILE"),
        (["run", "absent.toml"], "Cannot read the config"),
        (["run", "tasks.jsonl"], "pass it with --tasks"),
        (["run", "--tasks", "task.jsonl"], "Did you mean 'tasks.jsonl'"),
        (["run", "run.toml", "--set", "planner"], "write KEY=VALUE"),
        (["run", "run.toml", "--set", "gates=[helps]"], "Quote the strings"),
        (["run", "run.toml", "--store", "run.toml"], "Cannot keep runs"),
        (["show", "nine"], "does not name one run"),
        (["show", "--task", "t99"], "no task with the id"),
        (["show", "--seed", "4"], "has no seed 4"),
        (["diff", "--round", "9"], "closed rounds"),
        (["sql", "SELECT nothing FROM scores"], "DESCRIBE"),
        (["sql", "DELETE FROM facts"], "read-only"),
        (["resume", "--store", "empty"], "There is no run"),
        (["solve", "Why?", "--file", "absent"], "Check the path"),
    ],
)
def test_bad_input_exits_with_2_and_says_what_to_do(finished, cli, arguments, message):
    result = cli(*arguments)
    assert (result.code, result.out) == (2, "")
    assert message in result.err


def test_a_missing_extra_gives_the_command_that_installs_it(study, cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = cli("run", "--tasks", "tasks.jsonl")
    assert result.code == 2
    assert extras.install_command("local") in result.err
    assert extras.install_command("local").endswith("[local]'")


def test_the_demo_has_tasks_for_every_split_and_runs_to_its_end(cli):
    assert all(evosmith.load_tasks(DEMO).splits.values())
    assert cli("demo", "--model", "scripted", "--json").json()["status"] == "done"


def test_a_terminal_gets_a_live_line(study):
    environment = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}
    printed = subprocess.run(
        [sys.executable, "-m", "evosmith", "run", "run.toml"], env=environment, capture_output=True, text=True
    )
    assert "so far" in printed.stderr
    assert "\x1b" not in printed.stdout
