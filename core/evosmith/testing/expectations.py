"""What the engine relies on in each kind of component. Each function gets one, and a learner's context."""

import asyncio
import inspect
import json
from argparse import ArgumentParser
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any, get_args

import attrs

from evosmith.engine import evaluation
from evosmith.engine.learner_context import LearnerContext
from evosmith.spec.concurrency import settle
from evosmith.spec.errors import Mistake
from evosmith.spec.history import Decision, History, Outcome, Round
from evosmith.spec.library import Asset, Bundle, Library
from evosmith.spec.serialise import to_json
from evosmith.spec.traits import traits
from evosmith.spec.values import Attempt, Dataset, Message, Reply, Request, Task, Verdict

Expectation = Callable[[Any, LearnerContext], Any]
EXPECTED: dict[str, list[Expectation]] = defaultdict(list)

LESSON = Asset("lesson", "units", "Check the units of a distance", "Check the units.")
QUERY = "Double a number"


class Sample:
    """The tasks and the starting library of the run in which a component is checked."""

    def load(self) -> Dataset:
        tasks = [Task(f"t{n}", f"Double the number {n}.") for n in range(1, 7)]
        references = {task.key: str(2 * n) for n, task in enumerate(tasks, 1)}
        return Dataset(tuple(tasks[:3]), tuple(tasks[3:5]), tuple(tasks[5:]), references)

    def assets(self, ctx: LearnerContext) -> list[Asset]:
        def tool(name: str, body: str, test: str) -> Asset:
            about, code = f"{name.title()} a number", f"def {name}(n):\n    return {body}"
            return Asset("tool", name, about, f"{name}(n): {about}", code, tests=(f"assert {name}({test}",))

        skill = Asset("skill", "doubling", "Double the number", "Call double(n).", uses=("double",))
        return [tool("double", "2 * n", "2) == 4"), tool("halve", "n / 2", "4) == 2"), skill]


def expects(*kinds: str) -> Callable[[Expectation], Expectation]:
    def register(expectation: Expectation) -> Expectation:
        for kind in kinds:
            EXPECTED[kind].append(expectation)
        return expectation

    return register


async def _replayed(ctx: LearnerContext, work: Callable[[LearnerContext], Any]) -> Any:
    """What `work` gives, having given the same, and left the same notes, when it was run again over the journal."""
    first, second = (attrs.evolve(ctx, notes=deepcopy(ctx.notes), repeats=ctx._repeats.copy()) for _ in range(2))
    found, again = await settle(work(first)), await settle(work(second))
    advice = "A resumed run replays it, so keep state in ctx.notes, and draw from ctx.rng."
    assert (found, first.notes) == (again, second.notes), f"it did something else the second time. {advice}"
    assert json.loads(to_json(first.notes)) == first.notes, "its notes must be JSON: no tuples, and text keys only"
    return found


@expects("model")
async def replies_to_several_requests_at_once(model: Any, ctx: LearnerContext) -> None:
    requests = [Request((Message("user", f"Say {n}."),), max_tokens=8) for n in range(3)]
    for reply in await asyncio.gather(*(settle(model.complete(request)) for request in requests)):
        assert isinstance(reply, Reply), f"it returned {reply!r:.80}, not a Reply"
        assert reply.usage.calls == 1, "a reply's usage must count one call, or budgets will not hold"
    assert model.context_tokens >= 256, "its context has no room for a prompt"


@expects("toolkit")
def offers_documented_functions(toolkit: Any, ctx: LearnerContext) -> None:
    for name, function in toolkit.functions(ctx, ctx.train[0]).items():
        assert name.isidentifier(), f"code cannot call {name!r}"
        assert name.startswith("_") or inspect.getdoc(function), f"{name} needs a docstring: the model is shown it"
        inspect.signature(function)


@expects("source")
async def gives_a_whole_library(source: Any, ctx: LearnerContext) -> None:
    assets = await _replayed(ctx, source.assets)
    assert len(Library.of(assets)) == len(assets), "two of its assets share a name"


@expects("planner")
async def answers_or_gives_up_and_shows_the_library(planner: Any, ctx: LearnerContext) -> None:
    async def attempt(ctx: LearnerContext) -> tuple[object, list[str]]:
        agent, answer = ctx._afresh("planner", role="agent"), None
        with suppress(Mistake):
            answer = await settle(planner.solve(agent, ctx.train[0]))
        return answer, [name for part in agent._trace for name in part.shown]

    answer, shown = await _replayed(ctx, attempt)
    assert isinstance(answer, str | None), f"it returned {answer!r:.80}, not text"
    assert shown, "it showed no asset, so no learner can help it. Call ctx.select or ctx.show."


@expects("memory")
async def ranks_just_its_librarys_assets(memory: Any, ctx: LearnerContext) -> None:
    async def search(library: Library, query: str = QUERY, kinds: Sequence[str] = (), k: int = 9) -> list[str]:
        hits = await settle(memory.search(ctx.fork(library=library), query, kinds, k))
        assert all(0 <= hit.similarity <= 1 for hit in hits), "a similarity is outside [0, 1]"
        return [hit.asset.name for hit in hits]

    fork = ctx.library.apply(Bundle((ctx.library.put(LESSON),), ""))
    assert await search(fork, LESSON.search_text, k=1) == ["units"], "an asset's own text must find it first"
    assert "units" not in await search(ctx.library, LESSON.search_text), "it found an asset of another library"
    assert set(await search(fork, kinds=["skill"])) == {"doubling"}, "it must keep to the kinds asked for"
    assert await search(Library()) == [], "an empty library has no hits"


@expects("selector")
async def chooses_from_the_library(selector: Any, ctx: LearnerContext) -> None:
    chosen = await _replayed(attrs.evolve(ctx, role="agent"), lambda ctx: selector.select(ctx, QUERY))
    assert all(ctx.library.get(asset.name) == asset for asset in chosen), "it chose what the library does not hold"
    assert not await settle(selector.select(ctx.fork(library=Library()), QUERY)), "an empty library has nothing"


@expects("judge")
async def gives_a_verdict_on_any_answer(judge: Any, ctx: LearnerContext) -> None:
    task = ctx.train[0]
    for answer in ("", " ", "2", "\0 {{ \\ '\" ]( \N{SNOWMAN}", "9" * 5000):
        verdict = await evaluation.judge(ctx, judge, task, Attempt(task.key, answer))
        assert isinstance(verdict, Verdict), f"it returned {verdict!r:.80}, not a Verdict"


@expects("judge")
async def keeps_the_reference_out_of_its_critique(judge: Any, ctx: LearnerContext) -> None:
    if not traits(judge).references_are_answers and not traits(judge).can_be_tried:
        return  # Such as a test command, which a made-up reference would stand in for.
    task = ctx.train[0]
    judging = attrs.evolve(ctx, role="judge")
    verdict = await settle(judge.judge(judging, task, Attempt(task.key, "7"), "86753"))
    assert "86753" not in verdict.critique, "learners read the critique, also on validation tasks"


@expects("scheduler")
async def gives_training_tasks_and_then_ends(scheduler: Any, ctx: LearnerContext) -> None:
    assert await _replayed(ctx, scheduler.next), "its first batch is empty"
    ctx = attrs.evolve(ctx, history=History(ctx.history.libraries))
    for number in range(1, 200):
        if not (batch := await settle(scheduler.next(ctx.fork(number)))):
            return
        assert all(task in ctx.train for task in batch), "it gave a task that is not for training"
        outcomes = tuple(map(Outcome.of, await ctx.evaluate(ctx.library, batch)))
        ctx.history.rounds.append(Round(number, ctx.library.id, outcomes, ()))
    raise AssertionError("it does not end")


@expects("learner")
async def returns_bundles_and_takes_earlier_ones(learner: Any, ctx: LearnerContext) -> None:
    results = await ctx.evaluate(ctx.library, ctx.train)
    earlier = Bundle((ctx.library.put(LESSON),), "earlier", tuple(task.key for task in ctx.train))
    bundles = await _replayed(ctx, lambda ctx: learner.learn(ctx, ctx.library, results, (earlier,)))
    assert all(isinstance(bundle, Bundle) for bundle in bundles), "it must return bundles"
    assert any(edit.asset == LESSON for bundle in bundles for edit in bundle.edits), "it lost an earlier bundle"
    to_json(bundles)


@expects("mutator")
async def edits_the_library_or_says_why_not(mutator: Any, ctx: LearnerContext) -> None:
    assert attrs.has(mutator.request), "its request must be an attrs class"
    tools = iter(["double", "halve"] * 9)

    def filled(option: Any) -> object:
        if f"_{option.name}".endswith("_tool"):
            return next(tools)
        literals = [choice for choice in get_args(option.type) if isinstance(choice, str)]
        return literals[0] if literals else {int: 1, float: 1.0, bool: True}.get(option.type, "tidy")

    async def mutate(ctx: LearnerContext) -> Sequence[Any]:
        try:
            return list(await settle(mutator.mutate(ctx, ctx.library, request)))
        except Mistake:
            return []

    request = mutator.request(*map(filled, attrs.fields(mutator.request)))
    if edits := await _replayed(ctx, mutate):
        ctx.library.apply(Bundle(tuple(edits), ""))


@expects("gate")
async def decides_with_a_reason_also_on_a_removal(gate: Any, ctx: LearnerContext) -> None:
    for edit in (ctx.library.put(LESSON), ctx.library.remove("halve")):
        bundle = Bundle((edit,), "a trial")
        with suppress(Mistake):
            decision = await _replayed(ctx, lambda ctx, b=bundle: gate.review(ctx, b, ctx.library.apply(b)))  # type: ignore[misc]
            assert isinstance(decision, Decision), f"it returned {decision!r:.80}, not a Decision"
            assert decision.reason, "a decision needs a reason: users and learners read it"


@expects("lineage")
async def gives_libraries_from_the_history(lineage: Any, ctx: LearnerContext) -> None:
    for stage, method in (("pick", lineage.pick), ("best", lineage.best)):
        library = await settle(method(attrs.evolve(ctx, stage=stage)))
        assert library.id in ctx.history.libraries, f"{stage} gave a library that was never committed"


@expects("loader")
async def gives_the_same_distinct_tasks_each_time(loader: Any, ctx: LearnerContext) -> None:
    dataset = await _replayed(ctx, lambda _: loader.load())
    keys = [task.key for tasks in dataset.splits.values() for task in tasks]
    keys = keys or [each.task.key for each in dataset.logged]
    assert len(set(keys)) == len(keys) > 0, "there must be tasks, and each only once"
    assert all(isinstance(text, str) for text in dataset.references.values()), "references must be text"
    assert not dataset.references or dataset.references.keys() & keys, "references are by Task.key, not by id"


@expects("executor")
async def keeps_the_order_and_the_limit(executor: Any, ctx: LearnerContext) -> None:
    running = [0]

    async def work(job: int, on: object = None) -> int:
        running.append(running[-1] + 1)
        await asyncio.sleep(0.002 * (5 - job))
        running.append(running[-1] - 1)
        return job

    both: list[Awaitable[Any]] = [settle(executor.map(work, range(5), ctx.config.concurrency)) for _ in range(9)]
    assert all(list(done) == [*range(5)] for done in await asyncio.gather(*both)), "results must keep their order"
    assert max(running) <= ctx.config.concurrency, "the limit must hold over all calls together"


@expects("statistics")
def puts_the_mean_inside_its_interval(statistics: Any, ctx: LearnerContext) -> None:
    for table in ([[1.0]], [[0.0] * 9], [[1.0, 0.0, 1.0], [0.0, 0.0, 1.0]]):
        for found in (statistics.score(table), statistics.difference(table, 2)):
            assert found.interval[0] <= found.mean <= found.interval[1], f"{found} for {table}"
    low, high = statistics.difference([[1.0, -1.0] * 20], 1).interval
    assert low <= 0 <= high, "it found a winner between equals"


@expects("command")
def has_help_and_leaves_the_shared_flags(command: Any, ctx: LearnerContext) -> None:
    parser = ArgumentParser()
    parser.add_argument("--store")
    parser.add_argument("--json")
    command.configure(parser)
    parser.format_help()
