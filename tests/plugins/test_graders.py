"""Token overlap, GAIA's rules, mathematics, unit tests and rubrics."""

import json

import pytest

import evosmith
from evosmith import Attempt, ConfigError, Task, settle
from evosmith.testing import Scripted
from support import config, inside


def verdicts(grader, *pairs, metadata=None, **keys):
    async def grade(ctx):
        task, judge = Task("t", "Go.", metadata=metadata or {}), ctx.config.grader
        return [await settle(judge.judge(ctx, task, Attempt(task.key, said), right)) for said, right in pairs]

    return inside(grade, grader=grader, judge="match", **keys)


def scores(grader, cases):
    found = verdicts(grader, *(case[:2] for case in cases))
    assert [(*case[:2], verdict.score) for case, verdict in zip(cases, found, strict=True)] == cases


def test_token_f1():
    scores("f1", [("The Cat!", "cat", 1), ("big red cat", "red dog", 0.4), ("yes indeed", "yes", 0), ("", "a", 0)])


def test_gaias_rules():
    cases = [("$1,200", "1200", 1), ("12 m", "12", 0), ("St. Louis", "st louis", 1), ("a;b , 3.0", "A, b, 3", 1)]
    scores("gaia", [*cases, ("b, a", "a, b", 0), ("a., b", "a, b", 0), ("a", "a, b", 0)])


def test_mathematical_equivalence_and_a_formula_that_never_ends():
    cases = [("0.5", r"\frac{1}{2}", 1), ("(x+1)**2", "x^2+2x+1", 1), (r"So \boxed{2\sqrt{2}}.", r"\sqrt{8}", 1)]
    scores({"use": "math", "seconds": 3}, [*cases, ("9^{9^{9^{9}}}", "1", 0), ("1/3", "0.3", 0), ("7", "007", 1)])


def test_unit_tests_must_run_to_their_end():
    right, tests = "def f(x):\n    return x + 1", "def test_one():\n    assert f(1) == 2"
    cheats = ["def f(x):\n    final_answer('ok')", "def f(x):\n    raise SystemExit", "def f(x): return x", "def f(:"]
    scores(
        "tests", [(right, tests, 1), (f"Here:\n```python\n{right}\n```", tests, 1), *((c, tests, 0) for c in cheats)]
    )


def test_a_rubric_scores_the_share_of_criteria_met():
    def mark(request):
        return json.dumps({"observation": "", "met": "Criterion: It rhymes" not in request.messages[-1].content})

    rubric = {"use": "rubric", "criteria": ["It is polite."]}
    own = {"Rubric": "It rhymes.\n\nIt is short.\nIt is true."}
    assert verdicts(rubric, ("Hi", None), metadata=own, model=Scripted(mark)) == [
        evosmith.Verdict(0.75, "Not met: It rhymes.")
    ]
    with pytest.raises(ConfigError, match="has no criteria"):
        evosmith.run(config(grader="rubric"))
