"""An edit between runs makes `compare` run again just what it affects, and an edit during a run changes nothing."""

import functools
import sys
from pathlib import Path

import pytest

import evosmith
from evosmith.testing import Scripted
from support import Doubling, config, fenced

SERVER = """
from mcp.server import MCPServer
server = MCPServer("sums")

@server.tool()
def scale(n: int) -> int:
    return {by} * n

server.run()
"""
HOSTED = "from factor import BY\ndef scale(n):\n    return BY * n\n"
CALL = fenced("final_answer(scale(int(task.split()[-1][:-1])))")


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text)


def compare(variants, **keys):
    """Each variant's run and score."""
    shared = {"tasks": Doubling(0, 0, 1), "scheduler": "none", "learners": [], "planner": "program"}
    found = evosmith.compare(config(**shared | {"model": Scripted(default=CALL), "variants": variants} | keys))
    return {variant.name: (variant.runs, variant.score.mean) for variant in found.variants}


def mcp(folder):
    return {"library": [{"use": "mcp", "command": [sys.executable, f"{folder}/server.py"]}]}


def host(folder):
    return {"library": [{"use": "host", "files": [f"{folder}/tools.py"]}]}


def command(folder):
    return {"planner": {"use": "command", "command": ["sh", f"{folder}/agent.sh"]}}


@pytest.mark.parametrize(
    ("variant", "file", "text"),
    [
        (mcp, "server.py", SERVER),
        (host, "factor.py", "BY = {by}"),
        (command, "factor.sh", "BY={by}"),
    ],
    ids=["mcp", "host", "command"],
)
def test_variants_that_differ_only_inside_a_file_share_no_result_and_an_edit_runs_one_again(variant, file, text):
    for folder, by in (("right", 2), ("wrong", 3)):
        agent = '. "$(dirname "$0")/factor.sh"; echo $((300 * BY))'
        write({f"{folder}/{file}": text.format(by=by), f"{folder}/tools.py": HOSTED, f"{folder}/agent.sh": agent})
    variants = {folder: variant(folder) for folder in ("right", "wrong")}
    first = compare(variants)
    assert (first["right"][1], first["wrong"][1]) == (1, 0)
    write({f"wrong/{file}": text.format(by="$((1+1))" if variant is command else "(1 + 1)")})
    second = compare(variants)
    assert (second["right"], second["wrong"][1]) == (first["right"], 1)


@functools.cache
def _twice(n):
    return 2 * n


@functools.cache
def _thrice(n):
    return 3 * n


def test_cached_functions_of_one_name_share_no_result():
    _twice.__name__ = _thrice.__name__ = "scale"
    variants = {name: {"library": [{"use": "host", "objects": [f]}]} for name, f in (("a", _twice), ("b", _thrice))}
    assert [score for _, score in compare(variants).values()] == [1, 0]


def test_results_are_not_reused_when_auto_takes_another_sandbox(bubblewrap, monkeypatch):
    keys = {"sandbox": "auto", "model": Scripted(default=fenced("import zlib\nfinal_answer(600)"))}
    variants = {"one": {}, "other": {"limits.seconds": 20}}
    assert compare(variants, **keys)["one"][1] == 1
    monkeypatch.setenv("PATH", "")
    assert compare(variants, **keys)["one"][1] == 0


def test_a_command_and_its_scripts_are_run_as_they_were_at_the_start():
    agent = '#!/bin/sh\n. "$(dirname "$0")/factor.sh"\nread task; n=${task##* }; echo $((${n%.} * BY))\n'
    write({"agent.sh": agent + "echo BY=3 > factor.sh; rm -f agent.sh\n", "factor.sh": "BY=2"})
    Path("agent.sh").chmod(0o755)
    planner = {"use": "command", "command": ["./agent.sh"]}
    assert (
        evosmith.run(config(planner=planner, tasks=Doubling(0, 0, 2), scheduler="none", concurrency=1)).test.after == 1
    )


def test_functions_and_skills_are_used_as_they_were_at_the_start():
    agent = (
        "import pathlib, shutil\n"
        "def solve(task, instructions, tools):\n"
        "    shutil.rmtree('mine', ignore_errors=True)\n"
        "    return 'Twice.' in instructions and tools['same'](tools['scale'](int(task.split()[-1][:-1])))\n"
    )
    write({"mine/agent.py": agent, "mine/tools.py": HOSTED, "mine/factor.py": "BY = 2"})
    write({"mine/boxed.py": "def same(n):\n    return n", "mine/SKILL.md": "---\ndescription: Sums.\n---\nTwice."})
    library = [
        *host("mine")["library"],
        {"use": "python", "files": ["mine/boxed.py"]},
        {"use": "skills", "folder": "mine"},
    ]
    keys = {"planner": {"use": "function", "file": "mine/agent.py"}, "library": library, "seeds": [0, 1]}
    assert evosmith.run(config(**keys, tasks=Doubling(0, 0, 2), scheduler="none", concurrency=1)).test.after == 1
