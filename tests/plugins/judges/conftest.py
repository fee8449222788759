import pytest

from evosmith import Attempt, Task, settle
from support import inside


@pytest.fixture
def verdicts():
    """A judge's verdicts on pairs of an answer and a reference, all in one run."""

    def judged(judge, pairs, task=None, **keys):
        task = task or Task("t", "Go.")

        async def grade(ctx):
            try:
                return [
                    await settle(judge.judge(ctx.fork(number), task, Attempt(task.key, answer), reference))
                    for number, (answer, reference) in enumerate(pairs)
                ]
            finally:
                if hasattr(judge, "close"):
                    await judge.close()

        return inside(grade, **keys)

    return judged


@pytest.fixture
def scores(verdicts):
    """Checks a table of an answer, a reference and the score."""

    def check(judge, cases, task=None, **keys):
        found = verdicts(judge, [case[:2] for case in cases], task, **keys)
        wrong = [(case, verdict) for case, verdict in zip(cases, found, strict=True) if verdict.score != case[2]]
        assert wrong == []

    return check
