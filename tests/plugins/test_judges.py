from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import ConfigError
from evosmith.testing import Scripted
from evosmith_plugins.judges.reference import Contains, Exact, Match, Numeric, Regex
from support import config, fenced, inside, write_tasks


@pytest.mark.parametrize(
    ("judge", "answer", "reference", "right"),
    [
        (Match(), " PARIS\n", "Paris", True),
        (Match(), "24.0", "24", True),
        (Match(), "1,000", "1e3", True),
        (Match(), "0.30000000000000004", ".3", True),
        (Match(), "1,2", "12", False),
        (Match(), "-5", "5", False),
        (Match(), "100000000000000000001", "100000000000000000000", False),
        (Match(), "It is 24", "24", False),
        (Match(), "nan", "NaN", True),
        (Exact(), " Paris ", "Paris", True),
        (Exact(), "paris", "Paris", False),
        (Exact(), "24.0", "24", False),
        (Numeric(), "3 boxes cost $1,200.", "So 3*400\n#### 1200", True),
        (Numeric(), "-$5", "-5", True),
        (Numeric(), "pages 3-5", "5", True),
        (Numeric(), "none", "0", False),
        (Numeric(0.01), "3.14", "3.1416", True),
        (Numeric(), "3.14", "3.1416", False),
        (Contains(), "It is in paris, I think", "Paris", True),
        (Contains(), "142 or 42.5", "42", False),
        (Contains(), "It is 42.", "42", True),
        (Contains(), "答案是北京。", "北京", True),
        (Regex(r"\((\w)\)"), "Not (a) but (B)", "(b)", True),
        (Regex(r"\((\w)\)"), "B", "B", False),
        (Regex(), "colour", "^colou?r$", True),
    ],
)
def test_judges_compare_as_they_say(judge, answer, reference, right):
    assert judge.agrees(answer, reference) is right


@given(st.text(min_size=1) | st.floats().map(str) | st.integers().map(str))
def test_the_reference_itself_is_always_right(text):
    assert all(judge.agrees(text, text) for judge in (Match(), Exact(), Contains()))


def test_tasks_without_answers_are_refused_by_a_judge_that_needs_them():
    tasks = write_tasks([{"question": f"Q{n}", "truth": n} for n in range(5)])
    with pytest.raises(ConfigError, match="no reference answer.*tasks.columns.reference"):
        evosmith.run(tasks=tasks, model="scripted")


def verdict(source, answer="200", **keys):
    Path("check.py").write_text(source)
    return inside(lambda ctx: ctx.score(ctx.train[0], answer), judge={"use": "python", "file": "check.py"}, **keys)


@pytest.mark.parametrize(
    ("body", "score", "critique"),
    [
        ("return answer == reference", 1, ""),
        ("return 0.5, task", 0.5, "Double the number 100."),
        ("assert answer == 'x', 'not x'", 0, "not x"),
        ("return 1 / 0", None, "ZeroDivisionError"),
        ("return 7", None, "not a score"),
        ("return '1'", None, "not a score"),
        ("pass", None, "not a score"),
        ("while True: pass", None, "TimeoutError"),
    ],
)
def test_a_checker_scores_and_its_own_faults_are_unscored(body, score, critique):
    found = verdict(
        f"def check(answer, reference, task):\n    if answer == '?':\n        return 0\n    {body}",
        limits={"seconds": 1},
    )
    assert found.score == score
    assert critique in found.critique


def test_an_answer_stays_text_on_its_way_to_the_checker():
    answer = "'''\"); final_answer(1) # {x} \\"
    assert verdict("def check(answer):\n    return 0, answer", answer).critique == answer


def test_a_checker_sees_the_files_that_the_attempt_wrote():
    Path("check.py").write_text("def check():\n    return open('out.txt').read() == 'done'")
    model = Scripted(default=fenced("with open('out.txt', 'w') as f:\n    f.write('done')\nfinal_answer('')"))
    assert (
        evosmith.run(config(planner="react", model=model, grader={"use": "python", "file": "check.py"})).test.after == 1
    )


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def chek(answer): ...", "Did you mean 'chek'"),
        ("def check(answr): ...", "Did you mean 'answer'"),
        ("def (", "not Python"),
    ],
)
def test_a_broken_checker_is_refused_at_load(source, message):
    with pytest.raises(ConfigError, match=message):
        verdict(source)
