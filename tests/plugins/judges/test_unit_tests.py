"""The `tests` judge."""

import json

import pytest

import evosmith
from evosmith import ConfigError, Task
from evosmith_plugins.judges.unit_tests import UnitTests

RIGHT = "def half(n):\n    if n < 0:\n        raise ValueError('negative')\n    return n / 2"
WRONG = "def half(n):\n    return 1"  # It is right for 2, so only a test that runs to its end catches it.
TASK = Task("t", "Write half.", metadata={"entry_point": "half"})

ANYWHERE = [
    json.dumps(["assert half(2) == 1", "assert half(8) == 4"]),
    "def test_one():\n    assert half(2) == 1\ndef test_one_more():\n    assert half(8) == 4",
    "class TestHalf:\n    def test_a(self):\n        pass\n    def test_b(self):\n        assert half(8) == 4",
    "def check(candidate):\n    assert candidate(8) == 4",
    "def test_with(n):\n    assert half(n) * 2 == n\ndef test_all():\n    test_with(8)",
]
IN_CPYTHON = [
    """import unittest
class Base(unittest.TestCase):
    def setUp(self):
        self.numbers = [2, 8]
class Cases(Base):
    def test_each(self):
        for n in self.numbers:
            with self.subTest(n):
                self.assertEqual(half(n) * 2, n)
if __name__ == "__main__":
    unittest.main()""",
    """import pytest
@pytest.fixture
def factor(tmp_path):
    yield 2
class TestHalf:
    def setup_method(self):
        self.offset = 1e-9
    @pytest.mark.parametrize("n, twice", [(2, 2), pytest.param(8, 8, id="big")])
    def test_each(self, n, twice, factor):
        assert [half(n) * factor + self.offset] == pytest.approx([twice])
@pytest.mark.skip(reason="later")
def test_skipped():
    assert False""",
    "from pytest import raises\ndef test_it():\n    with raises(ValueError, match='neg'):\n        half(-2)",
    "from solution import half\nasync def test_it():\n    assert half(8) == 4",
]
WITH_PYTEST = "def test_it(capsys):\n    print(half(8))\n    assert capsys.readouterr().out == '4.0\\n'"


def both(references):
    return [(answer, reference, int(answer == RIGHT)) for reference in references for answer in (RIGHT, WRONG)]


def test_asserts_and_plain_tests_run_in_the_smallest_sandbox(scores):
    cheats = ["def half(n):\n    final_answer('ok')", "def half(n):\n    raise SystemExit", "def half(:", "x = 1"]
    forms = [f"Here:\n```python\n{RIGHT}\n```", f"{RIGHT}\nif __name__ == '__main__':\n    half(int(input()))"]
    cases = [(answer, ANYWHERE[0], int(answer in forms)) for answer in cheats + forms]
    scores(UnitTests(), both(ANYWHERE) + cases, TASK)


def test_unittest_and_pytest_run_without_pytest(scores, bubblewrap):
    skipping = "import unittest\ndef half(n):\n    raise unittest.SkipTest"
    cases = both(ANYWHERE[:1] + IN_CPYTHON) + [(skipping, reference, 0) for reference in IN_CPYTHON[:2]]
    scores(UnitTests(), cases, TASK, sandbox="bubblewrap")


def test_the_rest_of_pytest_runs_where_the_sandbox_has_it(scores, bubblewrap):
    scores(UnitTests(), both([WITH_PYTEST]), TASK, sandbox={"use": "bubblewrap", "packages": ["pytest"]})


def test_what_the_sandbox_lacks_is_not_the_answers_fault(verdicts):
    references = [IN_CPYTHON[0], WITH_PYTEST, "import numpy\nassert half(2) == numpy.ones(1)"]
    for verdict in verdicts(UnitTests(), [(RIGHT, reference) for reference in references]):
        assert (verdict.score, "bubblewrap" in verdict.critique) == (None, True)


def test_the_setup_may_use_the_answer_and_the_critique_hides_the_tests(verdicts):
    task = Task("t", "Go.", metadata={"test_setup": "import math\nfour = half(8)"})
    reference = "assert math.isclose(four, 4), 'secret:\\nsecret'"
    found = verdicts(UnitTests(), [(RIGHT, reference), (WRONG, reference), (WRONG, f"{RIGHT}\n{reference}")], task)
    assert [(verdict.score, verdict.critique) for verdict in found] == [
        (1, ""),
        (0, "A test fails: AssertionError"),
        (0, "A test fails: AssertionError"),
    ]


def test_tests_that_hold_their_own_solution_score_nothing(scores):
    scores(UnitTests(), [(WRONG, f"{RIGHT}\nassert half(8) == 4", None)])


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (RIGHT, "runs no test"),
        ("half(2) == 1\nprint(half(8))", "runs no test"),
        ("42", "runs no test"),
        ('[{"input": "2", "output": "1"}]', "runs no test"),
        (
            "import unittest\nclass Cases(unittest.TestCase):\n    def two(self):\n        assert half(2)",
            "runs no test",
        ),
        ("def check(candidate):\n    assert candidate(2) == 1", "nothing calls it.*entry_point"),
        ("It halves n.", "is not Python"),
    ],
)
def test_a_reference_that_runs_no_test_is_refused_at_load(reference, message):
    with pytest.raises(ConfigError, match=message):
        evosmith.run({"grader": "tests"}, tasks=[(f"Q{n}", reference) for n in range(5)], model="scripted")
