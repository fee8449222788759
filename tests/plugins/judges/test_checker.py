"""The `python` judge."""

from pathlib import Path

import pytest

import evosmith
from evosmith import ConfigError
from evosmith.testing import Scripted
from support import config, fenced, inside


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


@pytest.mark.parametrize("change", [lambda path: path.write_text("def check(task):\n    return 0"), Path.unlink])
def test_saving_or_deleting_the_checker_during_a_run_changes_nothing(change):
    Path("check.py").write_text("def check(answer):\n    return answer.isdigit()")

    def reply(request):
        if Path("check.py").exists():
            change(Path("check.py"))
        return "Final answer: 1"

    summary = evosmith.run(config(model=Scripted(reply), grader={"use": "python", "file": "check.py"}))
    assert (summary.status, summary.test.after, summary.test.unscored) == ("done", 1, 0)
