import pytest

import evosmith
from evosmith import Asset, Task
from support import inside, library_of

HALF = Asset("tool", "half", code="def half(n):\n    return n // 2")
QUARTER = Asset("tool", "quarter", code="def quarter(n):\n    return half(half(n))", uses=("half",))
IDLE = Asset("tool", "idle", code="def idle():\n    pass")


def steps(*codes, task=Task("t", 'It\'s "8"\n', {"in.txt": b"8"}), **keys):  # noqa: B008
    async def run(ctx):
        async with ctx.fork(library=library_of(HALF, QUARTER, IDLE)).workspace(task, [QUARTER, IDLE]) as workspace:
            return [await workspace.run(code) for code in codes]

    return inside(run, **keys)


def test_the_task_its_files_and_its_tools_are_there():
    (seen,) = steps("final_answer([task, quarter(int(open('in.txt').read()))])")
    assert seen.answer == str(['It\'s "8"\n', 2])


def test_calls_are_what_really_ran():
    (seen,) = steps("if False:\n    idle()\nprint('idle()', quarter(8))")
    assert seen.called == ("quarter", "half")


def test_final_answer_ends_the_step_even_inside_a_try():
    (seen,) = steps("try:\n    final_answer(1)\nexcept Exception:\n    final_answer(2)\nprint('later')")
    assert (seen.answer, seen.output, seen.error) == ("1", "", None)


def test_an_error_shows_the_tools_lines_and_none_of_the_workspaces():
    (seen,) = steps("quarter('x')")
    assert ("in half" in seen.error, "watched" in seen.error) == (True, False)


def test_a_tool_that_cannot_be_defined_says_why_when_it_is_called():
    broken = Asset("tool", "broken", code="def broken(n=LIMIT):\n    return n")

    async def run(ctx):
        async with ctx.workspace(Task("t", ""), [broken]) as workspace:
            return await workspace.run("broken()")

    assert "'LIMIT' is not defined" in inside(run).error


def test_after_a_time_out_the_tools_and_files_are_back():
    codes = (
        "x = 1\nwith open('out.txt', 'w') as f:\n    f.write('4')",
        "while True: pass",
        "x",
        "half(int(open('out.txt').read()))",
    )
    _, hung, lost, back = steps(*codes, limits={"seconds": 1})
    assert "TimeoutError" in hung.error
    assert "NameError" in lost.error
    assert back.output == "2\n"


def test_an_attempt_keeps_its_files_and_its_drafts():
    class Writer:
        async def solve(self, ctx, task):
            ctx.draft(HALF)
            async with ctx.workspace(task) as workspace:
                await workspace.run(
                    "from pathlib import Path\nPath('a').write_text('a')\nPath('b').write_text('b' * 999)"
                )

    keys = {"planner": Writer(), "limits": evosmith.Limits(kept_file_bytes=100)}
    (result,) = inside(lambda ctx: ctx.evaluate(ctx.library, ctx.train), **keys)
    assert (result.attempt.files, result.attempt.drafts) == ({"a": b"a", "b": b"b" * 999}, (HALF,))


def test_the_first_answer_of_a_step_stands_even_if_its_exit_is_caught():
    async def answer(ctx):
        async with ctx.workspace(ctx.train[0]) as workspace:
            return (await workspace.run("try:\n    final_answer(1)\nexcept:\n    final_answer(2)")).answer

    assert inside(answer) == "1"


STATEFUL = """\
from __future__ import annotations
import re
from dataclasses import dataclass
from pathlib import Path

WORD = re.compile("[a-z]+")
count = 0

@dataclass
class Note:
    text: str

def parse(text):
    return WORD.findall(text)

def tally(note: Note) -> int:
    global count
    count += half(len(parse(note.text))) * int((Path(__file__).parent / "weight.txt").read_text())
    return count

if __name__ == "__main__":
    raise SystemExit("only as a script")
"""


@pytest.mark.parametrize("sandbox", ["monty", "unconfined"])
def test_each_tool_is_a_module_of_its_own_and_an_assets_files_are_in_its_folder(sandbox):
    files = {"weight.txt": b"10", "tests/case.txt": b""}
    tally = Asset("tool", "tally", code=STATEFUL, uses=("half",), tests=("pass",), files=files)
    rival = Asset("tool", "rival", code="WORD = 1\ndef parse():\n    return WORD\ndef rival():\n    return parse() / 0")
    skill = Asset("skill", "../odd", files={"scripts/hello.py": b"#!/usr/bin/env python3\nprint('hello')"})
    codes = [
        "count = WORD = parse = re = half = None\nprint(tally(Note('a b')))",
        "print(tally(Note('c d')), count)",
        f"exec(open('{skill.folder}/scripts/hello.py').read())",
        "import os\nprint(os.listdir('.'), os.listdir('.skills/tally'))",
        "rival()",
    ]

    async def run(ctx):
        seen = []
        async with ctx.fork(library=library_of(HALF)).workspace(Task("t", ""), [rival, skill]) as workspace:
            for code in codes:
                workspace.define([tally])
                seen.append(await workspace.run(code))
        return seen

    *seen, failed = inside(run, sandbox=sandbox)
    assert [each.error or each.output for each in seen] == [
        "10\n",
        "20 None\n",
        "hello\n",
        "['.skills'] ['weight.txt']\n",
    ]
    assert [each.files for each in seen] == [{}] * 4
    assert "line 5, in rival" in failed.error


def test_code_that_does_not_define_its_assets_name_is_shared_with_the_agent_and_with_tools():
    table = Asset("table", "rate-table", code="rates = {'eur': 2}")
    rate = Asset("tool", "rate", code="def rate(name):\n    return rates[name]", uses=("rate-table",))

    async def run(ctx):
        async with ctx.fork(library=library_of(table)).workspace(Task("t", ""), [rate]) as workspace:
            return await workspace.run("print(rate('eur'), rates)")

    assert inside(run).output == "2 {'eur': 2}\n"


@pytest.mark.parametrize("path", ["../up", "/root", "a//b", ""])
def test_an_assets_file_stays_in_its_folder(path):
    with pytest.raises(evosmith.Mistake, match="no plain path"):
        library_of(Asset("skill", "tidy", files={path: b""}))
