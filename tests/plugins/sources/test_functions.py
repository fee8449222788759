"""A user's Python file runs as written, in the sandbox and on the host, and the model is told all that it says."""

from pathlib import Path

import pytest

import evosmith
from evosmith import ConfigError, Task
from evosmith.testing import Scripted
from evosmith_kit import tools_in_sources
from support import config, everything_in, inside

# Each file, with an expression and what it must give.
FILES = {
    "table": (
        "FEES = {}\nFEES['post'] = 2\nFEES.update(van=3)\nfor _way in ('ship',):\n    FEES[_way] = 4\n"
        "def fee(way):\n    return FEES.get(way, 1)",
        "[fee(way) for way in ('post', 'van', 'ship')] == [2, 3, 4]",
    ),
    "shared": (
        "QUEUE = []\ndef push(item):\n    QUEUE.append(item)\ndef waiting():\n    return len(QUEUE)",
        "[push('a'), push('b'), waiting()][-1] == 2",
    ),
    "counter": (
        "def reset():\n    global _n\n    _n = 0\ndef tick():\n    global _n\n    _n += 1\n    return _n",
        "[reset(), tick(), tick()] == [None, 1, 2]",
    ),
    "pattern": (
        "import re\nWORD = re.compile('[a-z]+')\ndef words(text):\n    return WORD.findall(re.sub('-', '', text))",
        "words('a-b c') == ['ab', 'c']",
    ),
    "helper": (
        "def square(n):\n    return n * n\ndef _fill():\n    for n in range(4):\n        SQUARES[n] = square(n)\n"
        "SQUARES = {}\n_fill()\nprint('filled')\ndef known():\n    return len(SQUARES)\n"
        "if __name__ == '__main__':\n    raise SystemExit('only as a script')",
        "known() == 4",
    ),
    "shadow": (
        "scale = 10\ndef _scaled(n):\n    return n * scale\ndef grow(scale):\n    return _scaled(scale)",
        "grow(2) == 20",
    ),
    "mutual": (
        "def even(n):\n    return n == 0 or odd(n - 1)\ndef odd(n):\n    return n > 0 and even(n - 1)",
        "even(4)",
    ),
    "waits": ("async def stock(item):\n    return len(item)", "stock('abc') == 3"),
    "arguments": (
        "import functools\nSTEP = 5\ndef add(first, /, *more, times=1, **named):\n"
        "    return (first + sum(more) + sum(named.values())) * times\n"
        "@functools.cache\ndef step(n, by=STEP, seen=frozenset()):\n    return n + by",
        "(add(1, 2, 3, times=2, extra=4), step(1), step(1, by=2)) == (20, 6, 3)",
    ),
    "careful": (
        "from __future__ import annotations\nfrom typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    import absent\n"
        "try:\n    import absent as fast\nexcept ImportError:\n    fast = None\n"
        "def parse(text: absent.Text):\n    try:\n        return int(text)\n"
        "    except ValueError as error:\n        return type(error).__name__",
        "parse('x') == 'ValueError'",
    ),
}
DOCUMENTED = '''
from dataclasses import dataclass
from typing import Literal

Speed = Literal["slow", "fast"]

@dataclass
class Box:
    litres: int

def postage(box: Box, speed: Speed, places: int = 2) -> float:
    """The price of sending a box.

    Args:
        places: How many decimals to keep.
    """
    return box.litres * 2
'''


def write(**sources):
    for name, source in sources.items():
        Path(f"{name}.py").write_text(source)
    return [f"{name}.py" for name in sources]


@pytest.mark.parametrize(("use", "sandbox"), [("python", "monty"), ("python", "unconfined"), ("host", "monty")])
def test_a_file_runs_as_written(use, sandbox):
    async def results(ctx):
        async with ctx.workspace(Task("t", ""), ctx.library) as workspace:
            await workspace.run("FEES = QUEUE = WORD = re = _n = 'what the agent names is its own affair'")
            seen = {name: await workspace.run(check) for name, (_, check) in FILES.items()}
        return {name: each.error or each.output for name, each in seen.items()}

    files = write(**{name: source for name, (source, _) in FILES.items()})
    assert inside(results, library=[{"use": use, "files": files}], sandbox=sandbox) == dict.fromkeys(FILES, "True\n")


def test_a_function_that_stands_alone_keeps_its_code_for_learners_to_read():
    source = "import math\nUNITS = {'km': 1000}\ndef metres(n, unit):\n    return math.floor(n * UNITS[unit])"
    (tool,) = tools_in_sources({"tools.py": source})
    assert "math.floor(n * UNITS[unit])" in tool.code


@pytest.mark.parametrize(("use", "box"), [("python", "Box(3)"), ("host", "{'litres': 3}")])
def test_the_model_is_shown_the_arguments_choices_and_classes(use, box):
    model = Scripted(default=f"```python\nfinal_answer(postage({box}, 'slow'))\n```")
    keys = {"library": [{"use": use, "files": write(tools=DOCUMENTED)}], "sandbox": "monty"}
    assert evosmith.solve("What does it cost?", model=model, set=keys, store=None).answer == "6"
    shown = everything_in(model.requests[0]).replace(" = ", "=")
    for part in ("How many decimals to keep.", "Literal['slow', 'fast']", "places: int=2", "litres"):
        assert part in shown


def test_a_host_functions_result_arrives_as_data():
    source = (
        "import dataclasses, enum\nclass Way(enum.Enum):\n    AIR = 'air'\n"
        "@dataclasses.dataclass\nclass Leg:\n    way: Way\n    stops: set\n"
        "def legs(way: Way):\n    yield Leg(way, {way.name})"
    )
    model = Scripted(default="```python\nfinal_answer(legs('air'))\n```")
    keys = {"library": [{"use": "host", "files": write(tools=source)}], "sandbox": "monty"}
    assert evosmith.solve("?", model=model, set=keys, store=None).answer == "[{'way': 'air', 'stops': ['AIR']}]"


def test_a_file_whose_set_up_fails_is_refused_before_any_call():
    files = write(tools="RATES = open('rates.csv').read()\ndef rates():\n    return RATES")
    keys = config(library=[{"use": "python", "files": files}])
    with pytest.raises(ConfigError, match='(?s)defines rates fails in the sandbox: FileNotFound.*use = "host"'):
        evosmith.run(keys)
    assert keys["model"].requests == []


def test_tools_that_share_state_still_do_in_an_exported_package(cli, monkeypatch):
    evosmith.run(config(library=[{"use": "python", "files": write(tools=FILES["shared"][0])}], scheduler="none"))
    assert cli("export", "--as", "python", "-o", "queue_tools").code == 0
    monkeypatch.syspath_prepend("queue_tools/src")
    import queue_tools

    queue_tools.push("a")
    assert (queue_tools.waiting(), queue_tools.__all__) == (1, ["push", "waiting"])
