import json

import pytest

import evosmith
from evosmith.testing import Scripted, conformance


@pytest.mark.parametrize("check", conformance("learner"))
def test_the_curator_conforms(check):
    check("playbook.curator")


def learn(store, rule_for, blame=0, **options):
    def script(request):
        if request.schema:
            return json.dumps({"number": blame, "rule": rule_for(request)})
        number = int(request.messages[-1].content.split()[-1])
        return f"Final answer: {number * (2 if 'twice' in request.messages[0].content else 1)}"

    keys = {"planner": "direct", "sandbox": "monty", "tasks.split": {"train": 12}, "learners.playbook.curator": options}
    tasks = [(f"Double {n}", 2 * n) for n in range(1, 15)]
    summary = evosmith.run(tasks=tasks, preset="playbook", model=Scripted(script), set=keys, store=store)
    with evosmith.open_run(store=store) as run:
        return summary, run.history()


def test_one_rule_is_kept_of_many_alike_and_it_helps(tmp_path):
    summary, _ = learn(tmp_path, lambda request: f"Take the number twice, {request.seed % 10}.")
    assert (summary.test.before, summary.test.after, len(summary.learned)) == (0, 1, 1)


def test_the_playbook_never_outgrows_its_capacity(tmp_path):
    _, history = learn(tmp_path, lambda request: evosmith.digest(request.seed), capacity=3)
    assert max(map(len, history.libraries.values())) == 3
    assert len(history.libraries) > 10


def test_a_rule_that_misleads_is_removed(tmp_path):
    _, history = learn(tmp_path, lambda request: "Copy the number.", blame=1)
    assert "It misled the agent." in [proposal.bundle.rationale for proposal in history.proposals if proposal.accepted]
