"""An outage while learning decides nothing: it is retried, or the run stops and can be resumed."""

import pytest
from attrs import define, field

import evosmith
from evosmith import Outage, Verdict
from evosmith.testing import Scripted
from school import school
from support import config, number_in, proposals, pupil


@define
class Unreliable:
    """Compares with the reference. In `stage` it is out for `outages` calls, on the tasks in `ids` or else on all."""

    stage: str
    ids: tuple[str, ...] = ()
    outages: int = field(default=10**6, init=False)

    def judge(self, ctx, task, attempt, reference):
        if ctx.stage == self.stage and (task.id in self.ids or not self.ids) and self.outages:
            self.outages -= 1
            raise Outage("the judge's server is down")
        return Verdict(attempt.answer == reference)


def gated(gate, **keys):
    return config(gates=[gate], grader="match", **keys)


@pytest.mark.parametrize(
    ("keys", "stage", "ids"),
    [
        (gated("helps"), "gate", ()),
        (gated("helps"), "gate", ("t201",)),
        (gated("skillsmith.integration"), "gate", ()),
        (gated("skillsmith.regression"), "gate", ()),
        (gated("not_memorised", lineage="skillsmith.pareto"), "best", ("t201",)),
        (gated("not_memorised"), "train", ()),
        (school("default", learners=["solvers"], grader="match"), "learn", ()),
        (school("default", learners=["episodes"], grader="match"), "learn", ()),
    ],
    ids=["helps", "one task", "integration", "regression", "pareto", "training", "solvers", "episodes"],
)
def test_a_judges_lasting_outage_stops_the_run_and_what_helps_is_kept_after_it(keys, stage, ids):
    judge = Unreliable(stage, ids)
    stopped = evosmith.run(keys | {"judge": judge})
    assert stopped.status == "stopped"
    assert "the judge's server is down" in stopped.remarks[0]
    assert all(proposal.accepted for proposal in proposals())

    judge.outages = 0
    resumed = evosmith.resume(set={"judge": judge, "model": keys["model"], "learners": keys["learners"]})
    assert (resumed.status, resumed.test.after) == ("done", 1)


def test_brief_outages_of_the_judge_and_the_provider_cost_a_trial_no_task():
    failed = set()

    def flaky(request):
        number = number_in(request.messages[-1].content)
        if number == 202 and number not in failed:
            failed.add(number)
            raise Outage("the line is down")
        return pupil(request)

    judge = Unreliable("gate")
    judge.outages = 3
    assert evosmith.run(gated("helps", judge=judge, model=Scripted(flaky))).status == "done"
    assert (judge.outages, failed) == (0, {202})
    assert proposals()[0].reason == "better on 4 and worse on 0 of 4 other tasks"


@define
class Undecided:
    """Can never score the tasks in `ids`."""

    ids: tuple[str, ...]

    def judge(self, ctx, task, attempt, reference):
        return Verdict.unscored("it cannot tell") if task.id in self.ids else Verdict(attempt.answer == reference)


def test_a_task_that_can_never_be_scored_is_left_out_of_a_trial_and_counted():
    assert evosmith.run(gated({"use": "helps", "step": 3}, judge=Undecided(("t203",)))).status == "done"
    assert proposals()[0].reason == "better on 3 and worse on 0 of 3 other tasks (1 more could not be scored)"


def test_a_trial_with_no_score_rejects_nothing():
    summary = evosmith.run(gated("helps", judge=Undecided(("t200", "t201", "t202", "t203"))))
    assert (summary.status, proposals()) == ("stopped", [])
    assert "it cannot tell" in summary.remarks[0]
