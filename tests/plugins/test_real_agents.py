"""The real Claude Code, Codex and mini-swe-agent, each in a network namespace that has only loopback and a mock."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import evosmith
from real_agents import RECEIVED, SENT
from support import need

SCRIPT = Path(__file__).parents[1] / "real_agents.py"
OFFLINE = ["unshare", "--net", "--map-root-user"]


@pytest.mark.parametrize("planner", ["claude_code", "codex", "mini_swe_agent"])
def test_a_real_agent_works_with_the_library_and_nothing_else(planner, bubblewrap, cli):
    programs = os.environ.get("EVOSMITH_TEST_AGENTS")
    need(programs, "run `.ci/agents FOLDER`, and set EVOSMITH_TEST_AGENTS to FOLDER/bin")
    need(shutil.which("unshare") and not subprocess.call([*OFFLINE, "true"]), "no network namespace can be made")
    env = {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "LANG": "C.UTF-8",
        "HOME": str(Path("home").resolve()),
    }
    ran = subprocess.run([*OFFLINE, sys.executable, SCRIPT, planner], env=env, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "Left out of the agent's log" not in ran.stderr
    requests = json.loads(Path("requests.json").read_text())
    with evosmith.open_run() as run:
        rows = {row["id"]: row for row in run.sql("FROM scores WHERE stage = 'after'")}
        solved, usage = run.attempt(rows["SOLVABLE"]["attempt"]), run.usage()

    first, *_, last = (request["text"] for request in requests if request["task"] == "SOLVABLE")
    wanted = ["UNITS-DESCRIPTION", "DATES-DESCRIPTION", "HOUSE-RULE {{ braces }}", "double: Doubles."]
    assert [text for text in wanted if text not in first] == []
    assert ("REPOSITORY-RULE" in first) == (planner != "mini_swe_agent")
    assert ("UNITS-BODY" in first, "UNITS-BODY" in last, "DATES-BODY" in last) == (False, True, False)
    assert not any(text in str(requests) for text in ("PERSONAL", "users-own"))

    assert (rows["SOLVABLE"]["score"], list(solved.files.entries), solved.called) == (1, ["made.txt"], ("double",))
    assert (set(solved.offered), set(solved.offered) & set(solved.shown)) == ({"dates", "units"}, {"units"})
    assert [step.kind for step in solved.steps[:7]] == ["model", "code"] * 3 + ["model"]
    assert "42" in solved.runs[1].output
    assert "tasks.jsonl: No such file" in solved.runs[2].error
    assert (rows["LOGGED-OUT"]["score"], "key has expired" in rows["LOGGED-OUT"]["critique"]) == (None, True)
    if planner != "codex":
        assert (rows["ENDLESS"]["score"], "limit" in rows["ENDLESS"]["error"]) == (0, True)
    answered = sum(request["is_answered"] for request in requests)
    assert (usage.calls, usage.input_tokens, usage.output_tokens) == (answered, answered * SENT, answered * RECEIVED)
    assert usage.usd > 0

    read = cli("logs", "logs", "--json")
    logged = {each["request"]: each for each in read.json()}["This task is SOLVABLE."]
    assert (logged["answer"], logged["skills"], "Left out" in read.err) == ("42", ["units"], False)
