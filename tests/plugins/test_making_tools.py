"""A tool is the module that its author wrote."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evosmith import Library, Mistake, Reply, Task
from evosmith_kit import extract_function, make_tool, rename_in_code
from evosmith_kit.tooling.authored import module_in
from support import fenced, inside, library_of

# Each module, with an expression and what it must give.
MODULES = {
    "numbers_in": (
        "import re\n\n# Whole ones only.\nNUM = re.compile(r'\\d+')\n\n\n"
        "def numbers_in(text):\n    return NUM.findall(re.sub(',', '', text))",
        "numbers_in('1,000 or 2') == ['1000', '2']",
    ),
    "fee": (
        "FEES = {}\nfor way in ('post', 'van'):\n    FEES[way] = len(way)\ndef fee(way):\n    return FEES.get(way)\n"
        "def _fill():\n    FEES['ship'] = fee('van') + 1\n_ = _fill()",
        "[fee('post'), fee('ship')] == [4, 4]",
    ),
    "push": (
        "QUEUE = []\ndef _waiting():\n    return len(QUEUE)\ndef push(item):\n    QUEUE.append(item)\n"
        "    return _waiting()\npush('first')",
        "[push('a'), push('b')] == [2, 3]",
    ),
    "tick": ("n = 0\nn += 5\ndef tick():\n    global n\n    n += 1\n    return n", "[tick(), tick()] == [6, 7]"),
    "fib": (
        "def fib(n):\n    return KNOWN[n] if n < len(KNOWN) else fib(n - 1) + fib(n - 2)\nKNOWN = [0, 1]\n"
        "for i in range(2, 40):\n    KNOWN.append(fib(i))",
        "fib(39) == 63245986",
    ),
    "volume": (
        '"""Boxes."""\nfrom __future__ import annotations\nfrom dataclasses import dataclass\n@dataclass\nclass Box:\n'
        "    side: int\ndef volume(box: Box) -> int:\n    return box.side**3",
        "volume(Box(2)) == 8",
    ),
    "twice": ("def twice(n):\n    return n\n_once = twice\ndef twice(n):\n    return _once(n) * 2", "twice(2) == 4"),
}


@pytest.mark.parametrize("sandbox", ["monty", "unconfined"])
def test_a_module_is_kept_and_runs_as_written(sandbox):
    tools = [make_tool(code, Library(), name) for name, (code, _) in MODULES.items()]
    assert [tool.code for tool in tools] == [code for code, _ in MODULES.values()]

    async def results(ctx):
        async with ctx.workspace(Task("t", ""), tools) as workspace:
            await workspace.run("NUM = FEES = QUEUE = re = n = None")
            seen = {name: await workspace.run(check) for name, (_, check) in MODULES.items()}
        return {name: each.error or each.output for name, each in seen.items()}

    assert inside(results, sandbox=sandbox) == dict.fromkeys(MODULES, "True\n")


HALF = "BY = 2\ndef half(n):\n    result = n // BY\n    return result"


@pytest.mark.parametrize(
    "demonstration",
    [
        "# Example:\nprint(half(4))  # 2",
        "n = int(input())\nresult = half(n)\nfinal_answer(result)",
        "with open('n.txt') as file:\n    text = file.read()\nprint(half(int(text)))",
        "for n, wanted in [(4, 3)]:\n    got = half(n)\n    assert got == wanted",
        "if __name__ == '__main__':\n    raise SystemExit(half(2))",
    ],
)
def test_the_demonstration_is_left_out(demonstration):
    assert extract_function(f"{HALF}\n\n{demonstration}").code == HALF


def test_the_main_function_is_not_a_test_or_a_private_helper():
    code = f"{HALF}\ndef test_half():\n    assert half(2) == 0\ndef _unused():\n    pass"
    tool = extract_function(f"{code}\ntest_half()")
    assert (tool.name, tool.code) == ("half", code)


def test_a_forgotten_import_is_added():
    code = '"""Roots."""\ndef root(ns: List[int], time=None):\n    return math.sqrt(ns[0]), time.hour'
    assert extract_function(code).code.splitlines()[1:3] == ["import math", "from typing import List"]


BUG, FIX = "def f(n):\n    return n", "def f(n):\n    return math.ceil(n) * K"


@pytest.mark.parametrize(
    "text",
    [
        f"The bug was:\n{fenced(f'K = 2{chr(10)}{BUG}')}\nFixed:\n{fenced(FIX)}",
        f"Fixed:\n{fenced(FIX)}\nThe original was:\n{fenced(f'K = 2{chr(10)}{BUG}')}",
        f"{fenced('K = 2')}\nThis is wrong:\n{fenced('return n +')}\n{fenced(FIX)}\nNot {fenced('x = n * K')}",
        fenced(f"K = 2\n{BUG}\nprint(f(1.5))\n{FIX}"),
    ],
)
def test_of_a_bug_and_its_fix_the_fix_is_kept(text):
    tool = make_tool(module_in(Reply(text), "f"), Library(), "f")
    assert ast.unparse(ast.parse(tool.code)) == ast.unparse(ast.parse(f"import math\nK = 2\n{FIX}"))


def test_a_tool_uses_the_librarys_tools_and_not_copies_of_them():
    library = library_of(make_tool(HALF, Library()))
    quarter = "def quarter(n):\n    return half(half(n))\ndef _other(half):\n    return half"
    for opening in ("", HALF, "from tools import half"):
        tool = make_tool(f"{opening}\n{quarter}", library)
        assert (tool.uses, "def half" in tool.code, "import" in tool.code) == (("half",), False, False)
    assert make_tool(f"{HALF.replace('2', '3')}\n{quarter}", library, "quarter").uses == ()


def test_renaming_leaves_strings_attributes_and_local_names_alone():
    code = (
        "def area(r):  # area\n    return area(r - 1) if r else {'é area': r.area, 1: f'{area(0)}'}\n"
        "def _a(area=area):\n    return area\ndef _b():\n    area = 1\n    return [area for area in area]"
    )
    meant = code.replace("area(", "size(").replace("=area", "=size")
    assert rename_in_code(code, "area", "size") == meant
    with pytest.raises(Mistake, match="another use"):
        rename_in_code(code, "area", "r")


STATEMENTS = st.sampled_from(
    [
        *(
            "T.append(1)",
            "k = k + 1",
            "k += 2",
            "x = k",
            "x = len(T)",
            "T.append(x)",
            "k = x",
            "_grow()",
            "y = _grow()",
        ),
        *("x = f()", "print(x)", "print(y, k)", "for x in (3, 4):\n    y = x", "if x:\n    k = y", "x = 7; k = 9"),
        *("y = T.pop()\nT.append(5)", "y = T", "T[0] = x"),
    ]
)


@settings(max_examples=100)
@given(st.lists(STATEMENTS, max_size=6))
def test_leaving_out_the_demonstration_never_changes_what_the_tool_returns(lines):
    opening = "T, k = [0], 1\nx = y = 0\ndef _grow():\n    T.append(k)\ndef f():\n    return repr((T, k))"
    code = "\n".join([opening, *lines])
    written, kept = {"print": lambda *_: None}, {}
    exec(code, written)
    exec(extract_function(code, "f").code, kept)
    assert kept["f"]() == written["f"]()
