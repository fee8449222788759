import json

import pytest

import evosmith
from evosmith import ConfigError, Task, Verdict
from evosmith.testing import Scripted
from evosmith_plugins.judges.rubric import Rubric
from support import config


def test_a_rubric_scores_the_share_of_criteria_met(verdicts):
    def mark(request):
        return json.dumps({"observation": "", "met": "Criterion: It rhymes" not in request.messages[-1].content})

    task = Task("t", "Go.", metadata={"Rubric": "It rhymes.\n\nIt is short.\nIt is true."})
    found = verdicts(Rubric(("It is polite.",)), [("Hi", None)], task, model=Scripted(mark))
    assert found == [Verdict(0.75, "Not met: It rhymes.")]


def test_a_rubric_needs_criteria():
    with pytest.raises(ConfigError, match="has no criteria"):
        evosmith.run(config(grader="rubric"))
