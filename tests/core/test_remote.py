"""An attempt on a worker is the attempt that the driver would have made. Here the worker is in the same process."""

import asyncio
import threading
from pathlib import Path

import pytest
from attrs import define, field, frozen

import evosmith
from evosmith import Asset, Bundle, ConfigError, Outage, Remote, Worker, together
from evosmith.testing import Scripted
from school import school
from support import Doubling, Given, ask_sql, config, fenced, final_library, inside, pupil, rounds


@define
class Looped:
    """An executor with one worker, which it loses each time that the driver is about to send a batch in `losses`."""

    losses: tuple = ()
    shared: Path | None = None
    sent: list = field(factory=list, init=False)
    _remote: Remote = field(default=None, init=False)
    _carrying: asyncio.Task = field(default=None, init=False)

    def start(self):
        self._remote = Remote()
        self._carrying = asyncio.ensure_future(self._carry())

    async def close(self):
        self._carrying.cancel()
        await asyncio.gather(self._carrying, return_exceptions=True)

    async def _carry(self):
        async def back(worker):
            while True:
                self._remote.incoming(await worker.outgoing())

        while True:
            returning = asyncio.ensure_future(back(worker := Worker(self.shared)))
            try:
                while True:
                    self.sent.append(await self._remote.outgoing())
                    if len(self.sent) in self.losses:
                        break
                    worker.incoming(self.sent[-1])
                self._remote.lose()
                self._remote = Remote()
            finally:
                returning.cancel()
                await worker.close()

    async def map(self, work, jobs, concurrency):
        async def one(job):
            while True:
                try:
                    return await work(job, on=(remote := self._remote))
                except Outage:
                    assert remote.is_lost

        return await together(map(one, jobs))


def outcome(keys):
    summary = evosmith.run(keys)
    effects = ask_sql("SELECT key, kind, place, request, response FROM effects ORDER BY key")
    return summary.status, summary.test, summary.usage, final_library().id, rounds(), effects


@pytest.mark.parametrize("preset", ["default", "smith", "skillsmith", "recreate", "mem2evolve"])
def test_a_method_leaves_the_same_journal_also_when_workers_are_lost(preset):
    executor, there = Looped(losses=(1, 4, 8, 13, 21)), school(preset)
    assert outcome(there | {"executor": executor}) == outcome(here := school(preset))
    assert len(there["model"].requests) == len(here["model"].requests)
    assert len(executor.sent) > 21


def test_a_machine_gets_each_file_once_and_sends_back_what_the_agent_wrote():
    data = b"the first bytes" + bytes(5_000_000)  # More than fits in one message.
    Path("data").write_bytes(data)
    Path("hidden").write_text("the judge's own")
    rows = [{"q": f"Task {n}", "split": "test"} for n in range(2)]
    keys = {
        "preset": "baseline",
        "tasks": {"rows": rows, "attach": ["data"], "judge_files": ["hidden"]},
        "model": Scripted(default=fenced("open('out', 'wb').write(open('data', 'rb').read()[::-1])\nfinal_answer(1)")),
        "sandbox": "unconfined",
        "grader": {"use": "command", "command": "[ $(tail -c 3 out) = eht ] && [ -e hidden ]"},
    }
    executor = Looped(shared=Path("node").absolute())
    neighbour = Worker(executor.shared)  # While it is there, the second run's worker finds the first one's files.
    there = [outcome(keys | {"executor": executor}) for _ in range(2)]
    asyncio.run(neighbour.close())
    sent = b"".join(message for batch in executor.sent for message in batch)
    assert (sent.count(b"the first bytes"), sent.count(b"the judge's own"), Path("node").exists()) == (1, 0, False)
    assert there[0] == there[1] == outcome(keys)
    assert there[0][1].after == 1


def test_the_budget_holds_for_workers():
    model = Scripted(pupil)
    assert evosmith.run(config(executor=Looped(), model=model, budget={"calls": 3})).status == "stopped"
    assert len(model.requests) == 3


def test_a_worker_gets_each_asset_once_and_no_answer():
    async def try_many(ctx):
        forks = [ctx.library.apply(Bundle((ctx.library.put(Asset("note", f"n{n}")),), "")) for n in range(20)]
        forks.append(forks[0].apply(Bundle((forks[0].remove("old"),), "")))
        return await together(ctx.evaluate(fork, ctx.validation[:1]) for fork in [*forks, forks[0]])

    @frozen
    class Listing:
        def solve(self, ctx, task):
            return " ".join(asset.name for asset in ctx.library)

    @frozen
    class Secretive:
        def load(self):
            dataset = Doubling(1, 1, 1).load()
            dataset.references.update(dict.fromkeys(dataset.references, "the reference"))
            return dataset

    executor, start = Looped(), Given((Asset("note", "kept", "a long text"), Asset("note", "old")))
    results = inside(try_many, executor=executor, planner=Listing(), library=[start], tasks=Secretive())
    answers = [result.attempt.answer for (result,) in results]
    assert answers == [*(f"kept n{n} old" for n in range(20)), "kept n0", "kept n0 old"]
    sent = b"".join(message for batch in executor.sent for message in batch)
    assert (sent.count(b"a long text"), sent.count(b"the reference")) == (1, 0)


def test_a_host_functions_error_reaches_the_code_as_it_does_on_the_driver():
    Path("mine.py").write_text("def look(key: str) -> str:\n    'Looks.'\n    raise KeyError(key)")
    model = Scripted(default=fenced("look('absent')"))
    keys = config(planner="react", model=model, library=[{"use": "host", "files": ["mine.py"]}], scheduler="none")
    assert outcome(keys | {"executor": Looped()}) == outcome(keys)
    assert "KeyError" in model.requests[-1].messages[-1].content


def test_a_planners_bug_fails_the_run_with_the_workers_traceback():
    class Buggy:
        def solve(self, ctx, task):
            return 1 / 0

    with pytest.raises(RuntimeError, match="ZeroDivisionError") as raised:
        evosmith.run(config(executor=Looped(), planner=Buggy()))
    assert "in solve" in raised.value.__notes__[0]


def test_an_object_that_cannot_travel_is_refused():
    class Holding:
        def __init__(self):
            self.lock = threading.Lock()

        def solve(self, ctx, task):
            return "?"

    with pytest.raises(ConfigError, match="cannot be sent to a worker.*lock"):
        evosmith.run(config(executor=Looped(), planner=Holding()))
