import asyncio

import pytest
from attrs import define

import evosmith
from evosmith import Reply, Usage, Verdict
from evosmith.testing import Scripted
from school import model, school
from support import Doubling, Teach, ask_sql, config, final_library, pupil, rounds

LONG = {"tasks": Doubling(40, 4, 10), "scheduler": {"use": "minibatches", "size": 2, "passes": 5}, "concurrency": 4}


async def priced(request):
    await asyncio.sleep(0.002)
    return Reply(pupil(request) if len(request.messages) > 1 else "Yes", usage=Usage(1, 80, 20, 0.01))


class Talkative:
    """A learner and a judge that both call a model."""

    async def learn(self, ctx, library, results, bundles):
        await evosmith.together(ctx.fork(n).ask("Why?") for n in range(6))
        return [evosmith.Bundle((library.put(evosmith.Asset("lesson", "l", text=str(ctx.round), pinned=True)),), "")]

    async def judge(self, ctx, task, attempt, reference):
        await ctx.ask("Is it right?")
        return Verdict(1)


@pytest.mark.parametrize(
    ("limit", "amount", "a_call"), [("calls", 120, 0), ("tokens", 12_000, 100), ("usd", 1.2, 0.01)]
)
def test_a_budget_covers_every_role_and_leaves_enough_for_the_test(limit, amount, a_call):
    keys = {"model": Scripted(priced), "learners": [Talkative()], "grader": Talkative(), "budget": {limit: amount}}
    summary = evosmith.run(config(**LONG | keys))
    assert (summary.status, summary.test.after, summary.test.unscored) == ("done", 1, 0)
    assert 0.75 * amount < getattr(summary.usage, limit) <= amount + 4 * a_call
    assert {row["role"] for row in ask_sql("SELECT DISTINCT role FROM calls")} == {"agent", "learner", "judge"}
    assert f"budget.{limit}=MORE" in summary.remarks[0]


@pytest.mark.parametrize(("limit", "amount", "most"), [("calls", 10, 10), ("tokens", 1000, 13), ("usd", 0.1, 14)])
def test_a_budget_is_overshot_by_no_more_than_the_calls_in_flight(limit, amount, most):
    scripted = Scripted(priced)
    keys = {"tasks": Doubling(0, 0, 50), "scheduler": "none", "concurrency": 4, "budget": {limit: amount}}
    summary = evosmith.run(config(model=scripted, **keys))
    assert (summary.status, summary.test.after) == ("stopped", None)
    assert summary.usage.calls == len(scripted.requests) <= most


def test_many_calls_in_flight_do_not_spend_what_is_kept_for_the_test():
    keys = {"tasks": Doubling(100, 4, 4), "scheduler": {"use": "minibatches", "size": 40}, "concurrency": 32}
    summary = evosmith.run(config(**keys, model=Scripted(priced), learners=[Teach()], budget={"tokens": 6000}))
    assert (summary.status, summary.test.after, summary.usage.tokens <= 6000) == ("done", 1, True)


@define
class Clock:
    """Each call to the model takes ten seconds."""

    now: float = 0.0

    def monotonic(self):
        return self.now

    def reply(self, request):
        self.now += 10
        return pupil(request) if len(request.messages) > 1 else "Yes"


def test_a_budget_of_time_leaves_enough_for_the_test_and_counts_across_resumes(monkeypatch):
    monkeypatch.setattr("evosmith.engine.meter.time", clock := Clock())
    keys = {"model": Scripted(clock.reply), "learners": [Talkative()]}
    summary = evosmith.run(config(**LONG | keys, budget={"seconds": 1000}))
    assert (summary.status, 750 < summary.seconds <= 1000) == ("done", True)
    resumed = evosmith.resume(set=keys | {"budget.seconds": 2000})
    assert (resumed.rounds > summary.rounds, resumed.seconds == clock.now <= 2000) == (True, True)


@pytest.mark.parametrize("protocol", ["frozen", "online"])
def test_a_larger_budget_goes_on_to_the_library_and_scores_of_an_unbroken_run(protocol):
    keys = LONG | {"learners": [Talkative()], "protocol": protocol, "tasks": Doubling(10, 4, 10)}
    whole = evosmith.run(config(**keys, model=Scripted(priced)))
    short = evosmith.run(config(**keys, model=(scripted := Scripted(priced)), budget={"calls": 60}))
    again = {"model": scripted, "learners": [Talkative()]}
    assert 0 < short.rounds < whole.rounds
    assert evosmith.resume(set=again).usage == short.usage

    resumed = evosmith.resume(set=again | {"budget.calls": 9999})
    assert (resumed.test, rounds(), final_library().id) == (whole.test, rounds(whole.run), final_library(whole.run).id)
    assert len(set(map(repr, scripted.requests))) == len(scripted.requests)
    assert ask_sql("SELECT count(*) AS n FROM results WHERE stage = 'after'") == [{"n": 10}]


class Spendthrift:
    """Has a lesson reviewed, and then talks at length. As a gate it talks about the asset called `dear`."""

    async def learn(self, ctx, library, results, bundles):
        (bundle,) = Teach().learn(ctx, library, results, ())
        await ctx.review(bundle)
        await self.talk(ctx)
        return [bundle, evosmith.Bundle((library.put(evosmith.Asset("lesson", "late", text="Check.")),), "")]

    async def review(self, ctx, bundle, candidate):
        if bundle.edits[0].name == "dear":
            await self.talk(ctx)
        return evosmith.Decision(True, "Fine.")

    async def talk(self, ctx):
        for _ in range(100):
            await ctx.ask("Why?")


CUT_SHORT = {
    "learning": {"learners": [Spendthrift()]},
    "gates": {
        "learners": [Teach((evosmith.Asset("lesson", "dear", text="Check."), *Teach().assets))],
        "gates": [Spendthrift()],
    },
}


@pytest.mark.parametrize("stage", CUT_SHORT)
def test_what_passed_the_gates_outlives_a_round_that_the_budget_cuts(stage):
    keys = CUT_SHORT[stage] | {"model": Scripted(priced)}
    whole = evosmith.run(config(**keys))
    short = evosmith.run(config(**keys, budget={"calls": 50}))
    assert (short.status, short.test.after, [asset.name for asset in final_library()]) == ("done", 1, ["rule"])
    assert (short.usage.calls <= 50, "budget.calls=MORE" in short.remarks[0]) == (True, True)

    resumed = evosmith.resume(set=keys | {"budget.calls": 9999})
    assert (resumed.test, rounds(), final_library().id) == (whole.test, rounds(whole.run), final_library(whole.run).id)
    assert (len(final_library()), resumed.remarks) == (2, whole.remarks)


@pytest.mark.parametrize("more", [{}, {"budget.calls": 9999}])
def test_a_run_that_ends_just_after_a_cut_round_still_knows_that_it_was_cut(monkeypatch, more):
    keys = CUT_SHORT["learning"] | {"model": Scripted(priced)}
    with monkeypatch.context() as patch:
        patch.setattr("evosmith_plugins.lineages.latest.Latest.best", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            evosmith.run(config(**keys, budget={"calls": 50}))
    resumed = evosmith.resume(set=keys | more)
    assert (resumed.rounds, len(final_library())) == (1, 2 if more else 1)
    assert any("ended early" in remark for remark in resumed.remarks) == (not more)


def test_each_seed_gets_its_share():
    evosmith.run(config(**LONG, model=Scripted(priced), learners=[Talkative()], seeds=[0, 1], budget={"calls": 200}))
    first, second = (row["n"] for row in ask_sql("SELECT count(*) AS n FROM rounds GROUP BY seed"))
    assert abs(first - second) <= 2


def test_a_budget_with_no_room_to_learn_is_warned_of_before_anything_is_spent(caplog):
    warned = []
    scripted = model(("", lambda request: warned.append("Little or nothing will be learned" in caplog.text)))
    summary = evosmith.run(school("default", model=scripted, budget={"calls": 10}))
    assert warned[0]
    assert (summary.status, summary.test.after, "no room" in summary.remarks[0]) == ("stopped", 0, True)
