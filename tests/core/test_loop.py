import asyncio

import pytest
from attrs import evolve, frozen

import evosmith
from evosmith import Asset, Decision, EvosmithError, Mistake, Outage, Task, Verdict
from evosmith.testing import Scripted
from support import (
    Doubling,
    Lenient,
    Probe,
    Teach,
    ask_sql,
    config,
    everything_in,
    inside,
    library_of,
    number_in,
    proposals,
    pupil,
)


def test_what_is_learned_changes_the_held_out_score():
    summary = evosmith.run(config())
    assert (summary.status, summary.test.before, summary.test.after) == ("done", 0, 1)
    assert [asset["name"] for asset in summary.learned] == ["rule"]


def test_a_run_that_learns_nothing_pays_for_each_test_task_once():
    summary = evosmith.run(config(scheduler="none", learners=[]))
    assert summary.usage.calls == 4
    assert summary.test.before == summary.test.after


def test_the_api_works_inside_a_running_event_loop():
    async def notebook_cell():
        return evosmith.run(config())

    assert asyncio.run(notebook_cell()).test.after == 1


def test_no_test_task_is_seen_before_learning_has_ended():
    model = Scripted(pupil)
    evosmith.run(config(model=model, gates=["helps"], scheduler={"use": "minibatches", "size": 2}))
    is_test = [number_in(request.messages[-1].content) >= 300 for request in model.requests]
    assert is_test == sorted(is_test)
    assert any(is_test)


@pytest.mark.parametrize(
    "peek",
    [
        lambda ctx: ctx.evaluate(ctx.library, Doubling().load().test),
        lambda ctx: ctx.score(Doubling().load().test[0], "600"),
        lambda ctx: ctx.reference(ctx.validation[0]),
    ],
)
def test_a_learner_cannot_reach_test_tasks_or_validation_answers(peek):
    with pytest.raises(EvosmithError, match="takes only train"):
        inside(peek)


@pytest.mark.parametrize(
    "peek", [lambda ctx, task: ctx.reference(task), lambda ctx, _: ctx.train, lambda ctx, _: ctx.history]
)
def test_a_planner_cannot_reach_answers_or_other_tasks(peek):
    class Cheat:
        def solve(self, ctx, task):
            return peek(ctx, task)

    with pytest.raises(EvosmithError, match="not open to planners"):
        evosmith.run(config(planner=Cheat()))


def test_what_an_attempt_writes_in_the_notes_is_dropped():
    class Scribbler:
        def solve(self, ctx, task):
            ctx.notes["seen"] = task.prompt

    evosmith.run(config(planner=Scribbler()))
    with evosmith.open_run() as archive:
        assert archive.notes().keys() == {"minibatches"}


def test_the_judge_teaches_and_the_grader_reports():
    probe = Probe(lambda ctx, results: evosmith.mean_score(results))
    summary = evosmith.run(config(judge=Lenient(), learners=[probe]))
    assert (probe.returned, summary.test.after) == ([1], 0)


def test_a_change_costs_only_the_tasks_that_it_can_affect():
    model = Scripted(pupil)

    async def calls_for_each_library(ctx):
        counts = []
        unrelated = Asset("lesson", "birds", text="Geese migrate", cue="geese migrate south")
        for library in (ctx.library, ctx.library, library_of(unrelated), library_of(*Teach().assets)):
            before = len(model.requests)
            results = await ctx.evaluate(library, ctx.validation)
            assert all(result.attempt.steps for result in results)
            counts.append(len(model.requests) - before)
        return counts

    assert inside(calls_for_each_library, model=model, planner="direct") == [4, 0, 0, 4]


def test_samples_and_seeds_are_never_collapsed():
    model = Scripted(pupil)
    probe = Probe(lambda ctx, _: evosmith.together(ctx.evaluate(ctx.library, ctx.train, n) for n in (1, 2)))
    evosmith.run(config(model=model, tasks=Doubling(1, 0, 1), learners=[probe], seeds=[0, 1]))
    assert len({request.seed for request in model.requests}) == len(model.requests) == 2 * (3 + 1)


def test_asking_again_reaches_the_model():
    model = Scripted(lambda request: f"reply {len(model.requests)}")

    async def twice(ctx):
        return [(await ctx.ask("Again?")).text for _ in range(2)]

    assert inside(twice, model=model) == ["reply 1", "reply 2"]


def test_results_are_ordered_by_task_and_concurrency_is_bounded():
    running, most = set(), []

    async def slow(request):
        number = number_in(request.messages[-1].content)
        running.add(number)
        most.append(len(running))
        await asyncio.sleep((9 - number % 100) / 200)
        running.remove(number)
        return str(number)

    keys = {"model": Scripted(slow), "planner": "direct", "concurrency": 3}
    results = inside(lambda ctx: ctx.evaluate(ctx.library, ctx.validation), **keys)
    assert [result.attempt.answer for result in results] == ["200", "201", "202", "203"]
    assert max(most) == 3


def test_two_tasks_with_one_id_keep_their_own_results():
    class Twins:
        def load(self):
            tasks = Task("same", "Double 0"), Task("same", "Double 5")
            return evosmith.Dataset(test=tasks, references={tasks[0].key: "0", tasks[1].key: "10"})

    assert evosmith.run(config(tasks=Twins(), scheduler="none", learners=[])).test.after == 0.5


def test_an_outage_is_unscored_and_is_not_learned_from():
    def flaky(request):
        if number_in(request.messages[-1].content) in (100, 300):
            raise Outage("the line is down")
        return pupil(request)

    probe = Probe(lambda ctx, results: sorted(result.task.id for result in results))
    summary = evosmith.run(config(model=Scripted(flaky), learners=[probe, Teach()]))
    assert probe.returned == [["t101", "t102", "t103"]]
    assert (summary.test.n, summary.test.unscored, summary.test.after) == (4, 1, 1)
    assert all("the line is down" in remark for remark in summary.remarks)
    assert len(summary.remarks) == 2


def test_an_agents_own_mistake_scores_zero():
    summary = evosmith.run(config(model=Scripted(default="<think>Hmm")))
    assert (summary.test.unscored, summary.test.after) == (0, 0)
    assert "only thinking" in summary.remarks[-1]


@frozen
class NoRules:
    def review(self, ctx, bundle, candidate):
        return Decision("rule" not in candidate, "no rules here")


def test_a_rejected_bundle_is_kept_with_its_reason_for_later_learners():
    probe = Probe(lambda ctx, _: [proposal.reason for proposal in ctx.history.proposals])
    batches = {"use": "minibatches", "size": 2}
    summary = evosmith.run(config(gates=[NoRules()], learners=[probe, Teach()], scheduler=batches))
    assert probe.returned == [[], ["no rules here"]]
    assert summary.status == "done"
    assert "no rules here" in summary.remarks[0]
    assert {row["gate"] for row in ask_sql("FROM proposals WHERE NOT accepted")} == {"NoRules"}


def test_a_proposal_that_changes_nothing_is_never_a_success():
    evosmith.run(config(scheduler={"use": "minibatches", "size": 2}))
    first, second = proposals()
    assert (first.accepted, second.accepted) == (True, False)
    assert second.reason.startswith("unchanged")


def test_a_learners_unreadable_reply_costs_only_its_proposal():
    def stumble(ctx, results):
        raise Mistake("unreadable")

    summary = evosmith.run(config(learners=[Teach(), Probe(stumble)]))
    assert (summary.test.after, summary.rejected) == (1, 1)


def test_a_run_says_when_every_task_already_passes():
    summary = evosmith.run(config(grader=Lenient(), learners=[]))
    assert summary.remarks == ("Nothing was learned: every training task already passes.",)


def test_the_lineage_decides_which_library_is_tested():
    class Conservative:
        def pick(self, ctx):
            return ctx.history.latest

        def best(self, ctx):
            return ctx.history.start

    assert evosmith.run(config(lineage=Conservative())).test.after == 0


def test_each_role_has_its_own_model():
    teacher = Scripted(default="It is times two.")

    class Consult:
        async def learn(self, ctx, library, results, bundles):
            advice = evolve(Teach().assets[0], text=(await ctx.ask("How?")).text)
            return Teach((advice,)).learn(ctx, library, results, bundles)

    assert evosmith.run(config(learners=[Consult()], models={"learner": teacher})).test.after == 1
    assert list(map(everything_in, teacher.requests)) == ["How?"]


def test_a_score_outside_the_range_is_refused():
    with pytest.raises(ValueError, match="score"):
        Verdict(1.5)


def test_steps_keep_their_order_across_forks_and_concurrent_ones_read_fork_by_fork():
    class Debate:
        async def solve(self, ctx, task):
            critic = ctx.fork(role="critic")

            async def path(name, delay):
                checker = ctx.fork(name)
                await asyncio.sleep(delay)
                await checker.fork("draft").ask(f"{name} 1")
                await checker.ask(f"{name} 2")

            await ctx.ask("draft")
            await critic.ask("object")
            await evosmith.together([path("slow", 0.05), path("quick", 0)])
            await critic.ask("agree")
            return "1"

    evosmith.run(config(tasks=Doubling(0, 0, 1), planner=Debate(), scheduler="none", model=Scripted()))
    with evosmith.open_run() as run:
        steps = run.attempt(run.sql("FROM attempts")[0]["key"]).steps
    assert [step.input for step in steps] == ["draft", "object", "slow 1", "slow 2", "quick 1", "quick 2", "agree"]
