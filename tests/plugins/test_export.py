"""A library leaves as skills, as a package, as an MCP server, or as an agent to call."""

import asyncio
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import mkdtemp

import pytest
import skills_ref
from hypothesis import given
from hypothesis import strategies as st
from mcp import Client, StdioServerParameters, stdio_client

import evosmith
from evosmith import Asset, Example, Library
from evosmith.testing import Scripted
from evosmith_plugins.cli.folders import write_files
from evosmith_plugins.interchange.skills import skill_files
from evosmith_plugins.sources.skills import Skills
from support import Given, Teach, config, final_library, pupil

HALF = Asset("tool", "half", "Halves", code="def half(n: int):\n    return n // 2", tests=("assert half(4) == 2",))
QUARTER = Asset(
    "tool",
    "quarter",
    "Quarters",
    code="def quarter(n: int):\n    return half(half(n))",
    examples=(Example("8", "final_answer(quarter(int(task)))", "2"), Example("x", "final_answer(open('a'))", "1")),
    uses=("half",),
)
PEEK = Asset("tool", "peek", "Reads", code="def peek(path):\n    return open(path).read() + task")
ODD = Asset(
    "lesson", "../../Evil: Name", 'a: b --- #c "d" [e]\n- f', "---\nIt is times two.", cue="Double the number 1"
)
SERVE = [sys.executable, "-m", "evosmith", "serve"]


@pytest.fixture
def learned():
    return evosmith.run(config(library=[Given((HALF, QUARTER, PEEK))], learners=[Teach((ODD,))]))


def imported(folder):
    return list(Library.of(Skills(Path(folder)).assets(None)))


def test_skills_validate_run_and_import_back_the_same(learned, cli):
    assert cli("export", "--as", "skills", "-o", "out").code == 0
    assert sorted(os.listdir("out")) == ["evil-name", "half", "peek", "quarter"]
    assert [skills_ref.validate(folder) for folder in Path("out").iterdir()] == [[]] * 4
    assert imported("out") == list(final_library())
    assert "4 held-out tasks went from 0% to 100%" in skills_ref.read_properties(Path("out/half")).metadata["measured"]
    assert subprocess.check_output([sys.executable, "out/quarter/scripts/quarter.py", '{"n": 8}']) == b"2\n"


@given(st.lists(st.tuples(st.text(), st.text(), st.text()), min_size=1, max_size=3, unique_by=lambda parts: parts[0]))
def test_any_name_and_text_give_valid_skills_inside_the_folder(parts):
    library, folder = Library.of(Asset("lesson", *each) for each in parts), Path(mkdtemp(dir="."))
    write_files(folder, skill_files(library, list(library), "Measured."))
    assert [skills_ref.validate(each) for each in folder.iterdir()] == [[]] * len(parts)
    assert imported(folder) == list(library)


def test_edits_to_an_exported_skill_count(learned, cli):
    cli("export", "--as", "skills", "-o", "out")
    for path, old, new in [
        ("evil-name/SKILL.md", "times two", "twofold"),
        ("quarter/scripts/quarter.py", "(n))", "(-n))"),
    ]:
        Path("out", path).write_text(Path("out", path).read_text().replace(old, new))
    odd, _, _, quarter = imported("out")
    assert (odd.text, odd.description, odd.cue) == ("---\nIt is twofold.", ODD.description, ODD.cue)
    assert (quarter.code, quarter.uses) == (QUARTER.code.replace("(n))", "(-n))"), ("half",))


def test_an_export_overwrites_nothing_unasked_and_follows_no_link_out(learned, cli):
    Path("out/half").mkdir(parents=True)
    Path("out/half/SKILL.md").write_text("mine")
    result = cli("export", "--as", "skills", "-o", "out")
    assert (result.code, os.listdir("out"), Path("out/half/SKILL.md").read_text()) == (2, ["half"], "mine")
    Path("elsewhere").mkdir()
    Path("out/peek").symlink_to("../elsewhere")
    assert (cli("export", "--as", "skills", "-o", "out", "--force").code, os.listdir("elsewhere")) == (1, [])
    Path("out/peek").unlink()
    assert cli("export", "--as", "skills", "-o", "out", "--force").code == 0


def test_the_package_installs_and_passes_its_tests_without_evosmith(learned, cli):
    assert "peek is left out: it uses task" in cli("export", "--as", "python", "-o", "my-tools").err
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-build-isolation", "--no-index"]
    subprocess.run([*pip, "--target", "site", "./my-tools"], check=True)
    alone = "import sys; sys.path.append('site'); import my_tools; print(my_tools.quarter(8))"
    assert subprocess.check_output([sys.executable, "-S", "-c", alone]) == b"2\n"
    tested = subprocess.check_output([sys.executable, "-m", "pytest", "my-tools"], env={"PYTHONPATH": "site"})
    assert (b"2 passed" in tested, "0% to 100%" in Path("my-tools/README.md").read_text()) == (True, True)


async def converse(server):
    Path("secret.txt").write_text("hunter2")
    async with Client(server) as client:
        listed = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(listed) == ["half", "peek", "quarter", "search_skills"]
        assert listed["quarter"].input_schema["properties"] == {"n": {"type": "integer"}}
        assert (await client.call_tool("quarter", {"n": 8})).structured_content == {"result": 2}
        found = await client.call_tool("search_skills", {"query": "Double the number 5."})
        assert found.structured_content["result"][0]["text"] == ODD.text
        bad = [("peek", {"path": os.path.abspath("secret.txt")}), ("half", {"n=1); (": 1}), ("nothing", {})]
        for name, arguments in bad:
            result = await client.call_tool(name, arguments)
            assert (result.is_error, "hunter2" in result.content[0].text) == (True, False)


def test_serve_over_stdio(learned):
    asyncio.run(converse(stdio_client(StdioServerParameters(command=SERVE[0], args=SERVE[1:]), sys.__stderr__)))


def test_serve_over_http_on_loopback_and_import_from_there(learned):
    with subprocess.Popen([*SERVE, "--http", "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(filter(None, (re.search(r"http://127\.0\.0\.1:\d+/mcp", line) for line in process.stderr)))[0]
            asyncio.run(converse(url))
            keys = {"library": [{"use": "mcp", "url": url, "tools": ["half"], "token_env": "PATH"}], "sandbox": "monty"}
            agent = Scripted(default="```python\nfinal_answer(half(6))\n```")
            assert evosmith.solve("half Halves", model=agent, set=keys, store=None).answer == "3"
        finally:
            process.terminate()


def test_a_runs_agent_is_loaded_once_and_called_from_any_thread(learned):
    with evosmith.load_agent(model=Scripted(pupil)) as agent, ThreadPoolExecutor(3) as threads:
        assert list(threads.map(agent, [f"Double the number {n}." for n in (1, 2, 3)])) == ["2", "4", "6"]
    with pytest.raises(evosmith.EvosmithError, match="inside `with agent:`"):
        agent("Again?")


SCALE = Asset(
    "tool",
    "scale",
    code='from pathlib import Path\n\nBY = int((Path(__file__).parent / "by.txt").read_text())\n\n'
    "def scale(n):\n    return n * BY",
    files={"by.txt": b"10"},
)
TOTAL = Asset(
    "tool",
    "total",
    code='"""Totals."""\nfrom __future__ import annotations\n\nBY = []  # Not the BY of scale.\n\n'
    "def total(path: str) -> int:\n    BY.append(scale(int(open(path).read())))\n    return sum(BY)",
    tests=(
        "assert total('n.txt') == 20",
        "import pytest\n@pytest.mark.parametrize('wanted', [20])\n"
        "def test_it(wanted):\n    assert total('n.txt') == wanted",
    ),
    uses=("scale",),
    files={"tests/n.txt": b"2"},
)
FOLD = Asset(
    "skill", "fold", "Folds", "Run it.", files={"scripts/fold.py": b"#!/bin/python\nprint(7)", "a.bin": b"\xff"}
)


def test_modules_and_files_leave_whole_and_come_back(cli):
    evosmith.run(config(library=[Given((SCALE, TOTAL, FOLD))], scheduler="none"))
    assert [cli("export", "--as", form, "-o", f"as_{form}").code for form in ("skills", "python")] == [0, 0]
    assert [asset.digest for asset in imported("as_skills")] == [FOLD.digest, SCALE.digest, TOTAL.digest]
    assert os.access("as_skills/fold/scripts/fold.py", os.X_OK)
    script = [sys.executable, "-S", "as_skills/total/scripts/total.py", '{"path": "as_skills/total/tests/n.txt"}']
    assert subprocess.check_output(script) == b"20\n"
    alone = {"PYTHONPATH": "as_python/src", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert b"2 passed" in subprocess.check_output([sys.executable, "-m", "pytest", "as_python"], env=alone)

    Path("as_skills/scale/scripts/by.txt").write_text("11")
    Path("as_skills/fold/a.bin").rename("as_skills/fold/b.bin")
    path = Path("as_skills/total/scripts/total.py")
    path.write_text(path.read_text().replace("sum(", "max("))
    fold, scale, total = imported("as_skills")
    assert (list(fold.files), scale.files) == (["scripts/fold.py", "b.bin"], {"by.txt": b"11"})
    assert (total.code, total.uses) == (TOTAL.code.replace("sum(", "max("), ("scale",))

    async def ask():
        async with Client(stdio_client(StdioServerParameters(command=SERVE[0], args=SERVE[1:]), sys.__stderr__)) as mcp:
            calls = {"scale": {"n": 2}, "read_skill_file": {"skill": "fold", "path": "a.bin"}}
            return [(await mcp.call_tool(*call)).structured_content["result"] for call in calls.items()]

    assert asyncio.run(ask()) == [20, {"base64": "/w=="}]
