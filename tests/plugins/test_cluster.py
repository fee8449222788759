"""The `ray` executor, on a real cluster of two nodes. The second cannot see the driver's files."""

import shutil
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import pytest

import evosmith
from evosmith.testing import Scripted, conformance
from nodes import cluster
from school import model
from support import Doubling, ask_sql, config, fenced, need, number_in

PLUGIN = """
import os
from pathlib import Path

from attrs import frozen

from evosmith import hookimpl


@frozen
class Whereabouts:
    greeting: Path

    def functions(self, ctx, task):
        return {"_where": lambda: f"{self.greeting.read_text()} {os.environ.get('EVOSMITH_TEST_NODE')}"}


@hookimpl
def evosmith_toolkits():
    return {"whereabouts": Whereabouts}
"""


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    need(find_spec("ray") and shutil.which("bwrap"), "install bubblewrap and the 'ray' extra")
    with cluster() as made:
        made.add(cpus=1)
        kill = made.add(cpus=1, hidden=tmp_path_factory.getbasetemp())
        yield SimpleNamespace(executor={"use": "ray", "address": made.address}, kill_second=kill)


def test_a_comparison_gives_what_the_local_executor_gives(nodes):
    def outcome(store, **keys):
        variants = {"matrix": {"preset": ["default", "smith", "mem2evolve"]}, "memory": "keyword"}
        evosmith.compare({"tasks": Doubling(), "model": model(), **variants, **keys}, store=store)
        for name in evosmith.list_runs(store):
            with evosmith.open_run(name, store) as run:
                effects = run.sql("SELECT key, response FROM effects ORDER BY key")
                yield run.status, run.library().id, run.history().rounds, evosmith.summarise(run).test, effects

    there = list(outcome("there", executor=nodes.executor))
    assert there == list(outcome("here"))
    assert [status for status, *_ in there] == ["done"] * 3


def test_it_conforms(nodes):
    conformance("executor")[-1](nodes.executor)


def test_a_tasks_files_reach_every_node_and_the_agents_come_back(nodes):
    Path("data").write_bytes(bytes(5_000_000))
    rows = [{"q": f"Task {n}", "split": "test"} for n in range(4)]
    code = "import os\nos.rename('data', 'moved')\nopen('moved', 'ab').write(task.encode())\nfinal_answer(1)"
    keys = {"tasks": {"rows": rows, "attach": ["data"]}, "model": Scripted(default=fenced(code))}
    grader = {"use": "command", "command": "[ ! -e data ] && [ $(wc -c < moved) = 5000006 ]"}
    assert evosmith.run({"preset": "baseline", "grader": grader, "executor": nodes.executor} | keys).test.after == 1


def test_plugin_files_travel_and_a_killed_node_loses_and_doubles_nothing(nodes):
    Path("mine.py").write_text(PLUGIN)
    Path("greeting.txt").write_text("node")
    seen = []

    async def two_steps(request):
        number = number_in(request.messages[1].content)
        if len(request.messages) == 2:
            # If it printed the node, its output would differ on the next one, and the attempt would begin again.
            return fenced(f"import time\nn = {number}\ntime.sleep(0.2)\nraise ValueError(_where())")
        seen.append(request.messages[-1].content)
        if sum("node 2" in text for text in seen) == 6 and "node 2" in seen[-1]:
            nodes.kill_second()  # This call is under way, and other attempts are in their sandboxes.
        return fenced("final_answer(2 * n)")

    keys = {"plugins": ["mine.py"], "toolkits": [{"use": "whereabouts", "greeting": "greeting.txt"}]}
    keys |= {"tasks": Doubling(0, 0, 99), "planner": "react", "sandbox": "bubblewrap", "scheduler": "none"}
    summary = evosmith.run(config(**keys, model=(asked := Scripted(two_steps)), executor=nodes.executor, concurrency=6))

    assert (summary.status, summary.test.after, summary.test.unscored) == ("done", 1, 0)
    assert len(asked.requests) == summary.usage.calls == 2 * 99
    assert ask_sql("SELECT count(*) AS n FROM attempts") == [{"n": 99}]
    assert sum("node 2" in text for text in seen) >= 6
    assert "node 1" in seen[-1]
