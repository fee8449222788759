"""A starting library from a user's functions, skills and MCP servers."""

import subprocess
import sys
from pathlib import Path

import pytest

import evosmith
from evosmith import Asset, ConfigError
from evosmith.testing import Scripted
from school import model, school
from support import Doubling, Idle, Teach, config, everything_in, fenced, final_library, public_data, refusals

SERVER = """
import sys
from mcp.server import MCPServer

server = MCPServer("sums")

@server.tool(name="times-two")
def double(number: int, note: str = "") -> int:
    "Double the number."
    with open("calls.log", "a") as log:
        log.write("call\\n")
    return 2 * number

server.run()
"""
FUNCTIONS = 'def times_two(number: int) -> int:\n    """Double the number."""\n    return _by() * number\n'
CALL = fenced("final_answer(times_two(int(task.split()[-1][:-1])))")


def source(form):
    Path("server.py").write_text(SERVER)
    Path("tools.py").write_text(FUNCTIONS + "def _by():\n    return 2\n")
    Path("host.py").write_text("import yaml\n" + FUNCTIONS + "def _by():\n    return yaml.safe_load('2')\n")
    return {
        "python": {"use": "python", "files": ["tools.py"]},
        "host": {"use": "host", "files": ["host.py"]},
        "mcp": {"use": "mcp", "command": [sys.executable, "server.py"]},
    }[form]


@pytest.mark.parametrize("form", ["python", "host", "mcp"])
def test_an_imported_tool_is_shown_and_called_and_can_be_wrapped(form):
    rules = [
        ("Which operation", {"operation": "wrap"}),
        ("Plan the operation", {"new_function_name": "doubled_text"}),
        ("tests of doubled_text", fenced("assert doubled_text(2) == '4'")),
        ("function `doubled_text`", fenced("def doubled_text(number):\n    return str(times_two(number))")),
    ]
    keys = {"library": [source(form)], "locked": ["times_*"], "scheduler": "minibatches", "learners": ["toolsmith"]}
    evosmith.run(school(**keys, model=model(*rules), mutators=["wrap"], planner=Idle(), tasks=Doubling(1, 0, 1)))
    assert final_library()["doubled_text"].uses == ("times_two",)
    agent = Scripted(default=CALL)
    assert evosmith.solve("Double the number 4.", model=agent, set={"planner": "react"}).answer == "8"
    assert "times_two(number: int" in everything_in(agent.requests[0])


def test_a_server_is_not_called_again_for_a_resumed_attempt():
    agent = Scripted(lambda request: fenced("x = times_two(300)" if len(request.messages) == 2 else "final_answer(x)"))
    evosmith.run(school(library=[source("mcp")], model=agent, tasks=Doubling(0, 0, 1), budget={"calls": 1}))
    assert evosmith.resume(set={"model": agent, "budget.calls": 9}).test.after == 1
    assert Path("calls.log").read_text() == "call\n"


def triple(number):
    """Double the number, and a half again."""
    return 3 * number


@pytest.mark.parametrize("use", ["python", "host"])
def test_a_function_object_is_a_tool(use):
    keys = {"library": [{"use": use, "objects": [triple]}], "sandbox": "monty"}
    agent = Scripted(default=fenced("final_answer(triple(2))"))
    assert evosmith.solve("Double the number 2.", model=agent, set=keys, store=None).answer == "6"


def test_a_tool_that_a_later_source_replaces_is_named(caplog):
    evosmith.run(config(library=[source("python"), source("host")], tasks=Doubling(0, 0, 1), scheduler="none"))
    assert "2 sources give something named times_two" in caplog.text


def test_a_locked_asset_cannot_be_changed():
    evosmith.run(config(library=[source("python")], locked=["times_two"], learners=[Teach((Asset("x", "times_two"),))]))
    assert (refusals(), final_library()["times_two"].kind) == ("times_two is locked", "tool")


def skill(text, folder="skills/tidy", name="SKILL.md"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, name).write_bytes(text.encode())
    return {"use": "skills", "folder": "skills"}


def test_a_skills_page_is_shown_and_its_other_files_can_be_read():
    library = skill("\ufeff---\r\nname: tidy\r\ndescription: >\r\n  Double a number\r\n---\r\nRead notes/how.md.\r\n")
    skill("times two", "skills/tidy/notes", "how.md")
    skill("secret", name=".env")
    agent = Scripted(default=fenced("final_answer(read_tidy('notes/how.md'))"))
    attempt = evosmith.solve("Double a number", model=agent, set={"library": [library], "sandbox": "monty"}, store=None)
    assert (attempt.answer, attempt.shown) == ("times two", ("tidy", "read_tidy"))
    assert ".env" not in everything_in(agent.requests[0])


def test_the_agent_is_told_where_a_skills_script_is_and_can_run_it(bubblewrap):
    library = skill("---\nname: tidy\ndescription: Tidies.\n---\nRun scripts/tidy.py.")
    skill("#!/usr/bin/env python3\nimport sys\nprint(sys.argv[1].strip())", "skills/tidy/scripts", "tidy.py")
    agent = Scripted(default=fenced("final_answer(shell(\".skills/tidy/scripts/tidy.py ' a'\").strip('\\n'))"))
    attempt = evosmith.solve("Tidy it.", model=agent, set={"library": [library], "sandbox": "bubblewrap"}, store=None)
    assert (attempt.answer, attempt.files) == ("a", {})
    assert "The files of tidy are in .skills/tidy/: scripts/tidy.py" in agent.requests[0].messages[0].content


def test_published_skills_go_in_and_come_out_valid(cli):
    evosmith.run(config(library=[{"use": "skills", "folder": public_data("skills")}], scheduler="none"))
    assert [asset.name for asset in final_library()] == ["brand-guidelines", "internal-comms", "theme-factory"]
    cli("export", "--as", "skills", "-o", "out")
    assert "license: Complete terms in LICENSE.txt" in Path("out/theme-factory/SKILL.md").read_text()
    subprocess.run([Path(sys.executable).with_name("agentskills"), "validate", "out/theme-factory"], check=True)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: {"library": [source("host") | {"use": "python"}]}, 'needs yaml.*use = "host"'),
        (lambda: {"library": [source("python")], "locked": ["times_too"]}, "Did you mean 'times_two'"),
        (lambda: {"library": [{"use": "mcp", "command": [sys.executable, "-c", "pass"]}]}, "does not answer"),
        (lambda: {"library": [source("mcp") | {"tools": ["times_two"]}]}, "Did you mean 'times-two'"),
        (lambda: {"library": [skill("No front matter")]}, "has no front matter"),
        (lambda: {"library": [skill("---\ndescription: a\nmetadata:\n  b: c: d\n---\n")]}, "line 4: not valid YAML"),
        (lambda: {"library": [skill("", name="README.md")]}, "there is no SKILL.md"),
    ],
)
def test_what_cannot_be_imported_is_refused_before_any_call(make, message):
    keys = config(**make())
    with pytest.raises(ConfigError, match=message):
        evosmith.run(keys)
    assert keys["model"].requests == []
