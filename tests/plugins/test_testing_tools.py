"""A tool's tests may be plain asserts, pytest or unittest, with files. Graded evidence overrules them."""

from pathlib import Path

import pytest
from attrs import evolve, frozen

import evosmith
from evosmith import Asset, Dataset, Example, Library, Mistake, Reply, Task
from evosmith_kit import check_not_memorised, first_failure, make_tool
from evosmith_kit.tooling.authored import module_in
from evosmith_kit.tooling.fixtures import with_new_tests
from evosmith_kit.tooling.written_tests import read_tests
from school import keys_of, model, prompts, school
from support import Given, Idle, fenced, final_library, inside, proposals, refusals

RIGHT = "def third(n):\n    if n < 0:\n        raise ValueError('below zero')\n    return n / 3"
WRONG = "def third(n):\n    return n // 3 + 2"
SUITE = """
import unittest
import pytest
from pytest import approx
from solution import third

@pytest.fixture
def one(tmp_path):
    (tmp_path / "n.txt").write_text("1")
    return int((tmp_path / "n.txt").read_text())

def test_approx(one):
    assert {"a": [third(one)]} == {"a": approx([0.3333], abs=1e-3)}

def test_raises():
    import pytest
    with pytest.raises(ValueError, match="below") as caught:
        third(-1)
    assert "zero" in str(caught.value)

@pytest.mark.parametrize("sign", [1])
@pytest.mark.parametrize("n, wanted", [(3, 1), pytest.param(6, 2, id="six")])
def test_cases(n, wanted, sign):
    assert third(n) == sign * wanted

class TestThird:
    def setup_method(self):
        self.n = 9

    @pytest.mark.parametrize("times", [1, 2])
    def test_method(self, times):
        assert third(self.n * times) == 3 * times

    def test_file(self):
        assert third(int(open("data/n.txt").read())) == 4

class Cases(unittest.TestCase):
    def setUp(self):
        self.n = 1

    def test_almost(self):
        for n in (self.n,):
            with self.subTest(n=n):
                self.assertAlmostEqual(third(n), 0.333, places=3)

    def test_equal(self):
        self.assertEqual(third(0), 0, "zero")

with pytest.raises(ValueError):
    third(-2)
assert third(3) == pytest.approx(1)

if __name__ == "__main__":
    unittest.main()
"""


@pytest.mark.parametrize("sandbox", ["monty", "unconfined"])
def test_every_kind_of_test_passes_a_right_tool_and_fails_a_wrong_one(sandbox):
    right, wrong = make_tool(RIGHT, Library()), make_tool(WRONG, Library())
    tests, fixtures = read_tests(Reply(f"{fenced(SUITE)}\n```text file=data/n.txt\n12\n```"), right)
    assert (len(tests), fixtures) == (9, {"data/n.txt": b"12\n"})

    async def problems(ctx):
        each = [with_new_tests(tool, [test], fixtures) for tool in (right, wrong) for test in tests]
        return [await first_failure(ctx, Library(), tool) for tool in each]

    found = inside(problems, sandbox=sandbox)
    assert found[:9] == [None] * 9
    assert ["AssertionError" in problem for problem in found[9:]] == [True] * 9


def test_an_assert_may_rely_on_the_calls_before_it_if_the_tool_has_state():
    tool = make_tool("SEEN = []\ndef add(x):\n    SEEN.append(x)\n    return len(SEEN)", Library())
    tests, _ = read_tests(Reply(fenced("assert add(1) == 1\nassert add(1) == 2")), tool)
    assert tests == ["assert add(1) == 1", "add(1) == 1\nassert add(1) == 2"]


@frozen
class Parcel:
    """Each started kilogram costs 4, which no task says."""

    def load(self):
        tasks = [Task(f"t{kg}", "Price the parcel.", {"kg.txt": str(kg).encode()}) for kg in (1.5, 2.5)]
        return Dataset((tasks[0],), (), (tasks[1],), {tasks[0].key: "8", tasks[1].key: "12"})


def tool(code, *tests, uses=()):
    return evolve(make_tool(code, Library()), tests=tests, uses=uses)


BUGGY = tool("def price(kg):\n    return int(kg * 4)", "assert price(0.5) == 2", "assert price(1) == 4")
FIXED = "import math\ndef price(kg):\n    return math.ceil(kg) * 4"
TWO = tool("def two(kg):\n    return 2 * price(kg)", "assert two(0.5) == 4", "assert two(1) == 8", uses=("price",))
USAGE = ("Solve the task by calling (price|cost)", lambda request: fenced(usage_of(request)))


def usage_of(request):
    name = "cost" if "by calling cost" in request.messages[-1].content else "price"
    return f"final_answer({name}(float(open('kg.txt').read())))"


def operate(operation, request, *rules, start=(), form="short"):
    rules = [(pattern, fenced(reply) if isinstance(reply, str) else reply) for pattern, reply in rules]
    choices = ("Which operation", {"operation": operation}), ("Plan the operation", request)
    scripted = model(*choices, *rules, prompts=form)
    keys = {"tasks": Parcel(), "planner": Idle(), "scheduler": "minibatches", "learners": ["toolsmith"]}
    mutators = ["create", "wrap", "edit", "compose", "split", "retire"]
    assert evosmith.run(school(model=scripted, library=[Given(start)], mutators=mutators, **keys)).status == "done"
    return final_library(), scripted


@pytest.mark.parametrize("form", ["short", "full"])
def test_a_fix_that_the_judge_passes_overrules_the_tests_that_encode_the_bug(form):
    rules = [USAGE, ("tests of", "assert price(1.5) == 8"), ("fails a test", BUGGY.code), ("Rewrite", FIXED)]
    library, _ = operate("edit", {"tool": "price", "part": "body"}, *rules, start=(BUGGY, TWO), form=form)
    price = library["price"]
    assert (price.code, price.tests) == (FIXED, ("assert price(1.5) == 8", "assert price(1) == 4"))
    assert (price.data["overruled"], price.examples[0].answer) == (["assert price(0.5) == 2"], "8")
    assert library["two"].tests == ("assert two(1) == 8",)
    assert "graded evidence overruled 1 of its tests" in proposals()[0].bundle.edits[0].why


def test_a_change_that_the_judge_does_not_pass_overrules_nothing():
    worse = "def price(kg):\n    return int(kg) * 4"
    rules = [USAGE, ("tests of", "assert price(1.5) == 4"), ("fails a test|Rewrite", worse)]
    library, _ = operate("edit", {"tool": "price", "part": "body"}, *rules, start=(BUGGY,))
    assert (library["price"], "still fails" in refusals()) == (BUGGY, True)


def test_a_successor_need_not_share_the_bug_of_the_tool_that_it_retires():
    cost = tool(FIXED.replace("price", "cost"))
    library, _ = operate("retire", {"tool": "price", "superseded_by": "cost"}, USAGE, start=(BUGGY, TWO, cost))
    assert ("price" in library, library["two"].uses, len(library["two"].tests)) == (False, ("cost",), 1)


def test_a_repair_that_suits_a_wrong_test_and_loses_the_graded_answer_is_not_kept():
    tests = "assert price(0.5) == 2\nassert price(1) == 4"
    rules = [USAGE, ("tests of", tests), ("fails a test", BUGGY.code), ("function `price`", FIXED)]
    library, _ = operate("create", {"function_name": "price"}, *rules)
    assert (library["price"].code, library["price"].tests) == (FIXED, ("assert price(1) == 4",))


READER = 'import math\n\ndef price(path: str) -> int:\n    """A price.\n\n    Rounds up."""\n'
READER += "    return math.ceil(float(open(path).read())) * 4"


def test_the_full_form_shows_all_the_evidence_gives_tests_files_and_hears_a_dispute():
    tests = (
        "import pytest\ndef test_task():\n    assert price('kg.txt') == 8\n"
        "def test_own():\n    assert price('own.txt') == 4\ndef test_slip():\n    assert price('own.txt') == 5\n"
        "def test_broken(capsys):\n    assert price('own.txt')"
    )
    rules = [
        ("Solve the task", "final_answer(price('kg.txt'))"),
        ("tests of", lambda _: f"{fenced(tests)}\n```text file=own.txt\n0.2\n```"),
        ("was refused: memorised", READER),
        ("fails a test", written("dispute")),
        ("function `price`", "def price(path):\n    return 8"),
    ]
    library, scripted = operate("create", {"function_name": "price"}, *rules, form="full")
    price = library["price"]
    assert (price.code, price.text) == (READER, "price(path: str): A price.\n    Rounds up.")
    assert sorted(path.rpartition("/")[2] for path in price.files) == ["kg.txt", "own.txt"]
    assert [len(price.tests), len(price.data["overruled"]), len(price.data["tests_left_out"])] == [2, 1, 1]
    (repair,) = prompts(scripted, "fails a test")
    for part in (READER, "Price the parcel.", "1.5", "it gave 4", "own.txt:\n0.2", "It has no yield"):
        assert part in repair
    (choice,) = [request for request in scripted.requests if "operation" in keys_of(request)]
    assert choice.schema["properties"]["operation"]["enum"] == ["create", "nothing"]
    assert "- edit:" not in choice.messages[-1].content


def test_the_menu_lists_only_what_can_be_done_with_one_tool():
    _, scripted = operate("nothing", {}, start=(BUGGY,))
    listed = [line.partition(":")[0] for line in prompts(scripted, "Which operation")[0].splitlines()]
    assert [line for line in listed if line.startswith("- ")][1:] == [
        "- create",
        "- wrap",
        "- edit",
        "- split",
        "- nothing",
    ]


def test_in_the_full_form_callers_follow_a_new_signature():
    skill = Asset("skill", "quote", text="Call:\n```python\nprice(kg)\n```", uses=("price",))
    rules = [
        (
            "instructions were written",
            lambda _: f"<instructions>\n{skill.text.replace('kg', 'kg, 4')}\n</instructions>",
        ),
        ("code was written", "def two(kg):\n    return 2 * price(kg, 4)"),
        ("tests of", "assert price(1, 3) == 3"),
        ("Rewrite", "def price(kg, rate):\n    return int(kg * rate)"),
    ]
    library, _ = operate("edit", {"tool": "price", "part": "inputs"}, *rules, start=(BUGGY, TWO, skill), form="full")
    assert ("price(kg, 4)" in library["two"].code, library["quote"].text) == (True, skill.text.replace("kg", "kg, 4"))


class Trained:
    """As much of a learner's context as the check for memorised answers reads."""

    logged = ()

    def __init__(self, answers):
        self.answers = answers
        self.train = [Task("t", prompt) for prompt in answers]

    def reference(self, task):
        return self.answers[task.prompt]


MESSAGES = {f"My card {n} has not come, and it is week {n + 7000}.": f"label_{n % 50}" for n in range(5000)}
PRICES = {"Send 0.3 kg to Oslo, 415.5 km away.": "12.50", "Send 7.2 kg to Bern, 880.5 km away.": "31.75"}
TRAINED = Trained(MESSAGES | PRICES | {"Where do I get a new PIN?": "new_pin"})
RULES = "Round the weight up to a whole kilogram, and multiply it by the rate for the distance. " * 2


@pytest.mark.parametrize(
    "asset",
    [
        Asset("lesson", "a", text="Apply the minimum charge of 12.50"),
        Asset("lesson", "a", text="Up to 0.3 kg, the answer is the minimum charge, 12.50."),
        Asset("lesson", "a", text=f"{RULES}\nFor example, 7.2 kg over 880.5 km is 31.75."),
        Asset(
            "playbook",
            "a",
            text="\n".join([*(f"- Past week {n}: label_{n % 50}" for n in range(999)), "- PIN: new_pin"]),
        ),
        Asset("examples", "a", examples=tuple(Example(prompt, answer=label) for prompt, label in MESSAGES.items())),
        Asset("tool", "a", code="def a(t):\n    return {'week 7001': 'label_1', 'week 7002': 'label_2'}.get(t, 12.50)"),
    ],
)
def test_a_rule_may_name_a_figure_or_a_label_that_is_some_tasks_answer(asset):
    assert check_not_memorised(TRAINED, [asset]) is None


@pytest.mark.parametrize(
    "asset",
    [
        Asset("lesson", "a", text="For 0.3 kg over 415.5 km, answer 12.50."),
        Asset("lesson", "a", text='"Where do I get a new PIN?" is new_pin.'),
        Asset("tool", "a", code=f"def a(t):\n    return {dict(list(MESSAGES.items())[:2])}[t]"),
        Asset("skill", "a", files={"find.py": b"KNOWN = {'0.3 kg to Oslo': '12.50', 'to Bern': '31.75'}"}),
    ],
)
def test_a_task_paired_with_its_answer_is_memorised(asset):
    with pytest.raises(Mistake, match="memorised"):
        check_not_memorised(TRAINED, [asset])


def written(name):
    return Reply((Path(__file__).parent / "tool_replies" / f"{name}.txt").read_text())


@pytest.mark.parametrize(
    ("module", "suite", "counts"), [("write", "tests", (8, 0)), ("repair", "tests-with-files", (6, 6))]
)
def test_a_frontier_models_tool_is_kept_whole_and_passes_its_tests(module, suite, counts):
    tool = make_tool(module_in(written(module), "net_revenue"), Library(), "net_revenue")
    tests, fixtures = read_tests(written(suite), tool)
    assert (fenced(tool.code) in written(module).text, (len(tests), len(fixtures))) == (True, counts)
    assert inside(lambda ctx: first_failure(ctx, Library(), with_new_tests(tool, tests, fixtures))) is None
