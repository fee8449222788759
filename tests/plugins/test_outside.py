"""A user's own agent gets better from what the learners give it."""

import sys
from pathlib import Path

import pytest

import evosmith
from evosmith import Asset, ConfigError
from school import school
from support import Doubling, Given, Teach, ask_sql, number_in

TOOL = Asset("tool", "double", "Double the number", "double(n)", "def double(n):\n    return 2 * n")
AGENT = """
import asyncio, os, pathlib, sys
from mcp import Client

async def main():
    number = int(sys.stdin.read().split()[-1][:-1])
    pages = [path.read_text() for path in pathlib.Path(sys.argv[1]).rglob("*") if path.is_file()]
    assert not any("return 2 * n" in page for page in pages), "model-written code is not handed over"
    print("I read", len(pages), file=sys.stderr)
    async with Client(os.environ["EVOSMITH_MCP_URL"]) as client:
        if (await client.list_tools()).tools and pages:
            number = (await client.call_tool("double", {"n": number})).structured_content["result"]
    print(number)

asyncio.run(main())
"""


def learning(planner, **keys):
    return school(planner=planner, scheduler="minibatches", tasks=Doubling(2, 1, 1), **keys)


def test_a_learner_improves_what_a_function_reads():
    def agent(task, instructions):
        return number_in(task) * (2 if "times two" in instructions else 1)

    test = evosmith.run(learning({"use": "function", "function": agent}, learners=["lessons"])).test
    assert (test.before, test.after) == (0, 1)


@pytest.mark.parametrize(
    "form", ["def solve(task, tools):\n    return ", "async def solve(task, tools):\n    return await "]
)
def test_a_function_calls_tools_in_the_sandbox_and_runs_once_for_each_attempt(form):
    Path("agent.py").write_text(
        form + "tools['double'](int(task.split()[-1][:-1]), **(open('log', 'a').write('.') and {}))"
    )
    summary = evosmith.run(learning({"use": "function", "file": "agent.py"}, library=[Given((TOOL,))], learners=[]))
    assert (summary.test.after, Path("log").read_text()) == (1, "...")
    assert len(ask_sql("SELECT DISTINCT attempt FROM scores WHERE split = 'test'")) == 1


def test_a_command_gets_its_skills_as_a_folder_and_its_tools_over_mcp():
    Path("agent.py").write_text(AGENT)
    planner = {"use": "command", "command": [sys.executable, "agent.py", "{skills}"]}
    test = evosmith.run(learning(planner, learners=[Teach((TOOL,))])).test
    assert (test.before, test.after) == (0, 1)
    with evosmith.open_run() as run:
        attempt = run.attempt(run.sql("FROM scores WHERE stage = 'after'")[0]["attempt"])
    assert (attempt.called, attempt.steps[-1].output) == (("double",), "I read 1")


def test_a_crash_is_unscored_and_a_hang_scores_nothing():
    def run(code):
        planner = {"use": "command", "command": ["sh", "-c", code], "seconds": 0.5}
        return evosmith.run(school(planner=planner, tasks=Doubling(0, 0, 1)))

    assert "exited with 3: no key" in run("echo no key >&2; exit 3").remarks[0]
    assert run("sleep 60 & wait").test.after == 0


@pytest.mark.parametrize(
    ("planner", "message"),
    [
        ({"use": "function", "function": lambda question: ""}, "takes 'question'"),
        ({"use": "function"}, "say where the function is"),
        ({"use": "command", "command": ["my agent --go"]}, "Give each argument apart"),
    ],
)
def test_an_agent_that_cannot_be_called_is_refused(planner, message):
    with pytest.raises(ConfigError, match=message):
        evosmith.run(school(planner=planner))
