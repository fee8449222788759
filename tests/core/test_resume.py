import asyncio
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

import evosmith
from evosmith import Asset, Bundle, ConfigError, Outage, Stopped, Verdict
from evosmith.testing import Scripted
from support import Doubling, ask_sql, config, fenced, final_library, inside, pupil, write_tasks


class Diarist:
    """Depends on all that a resumed run must restore: notes, history, randomness and the model."""

    async def learn(self, ctx, library, results, bundles):
        ctx.notes["count"] = ctx.notes.get("count", 0) + 1
        heard = await ctx.ask(f"Round {ctx.round}")
        text = f"times two, {ctx.notes['count']} {ctx.rng.random()} {heard.text} {[r.task.id for r in results]}"
        return [Bundle((library.put(Asset("lesson", f"l{len(library)}", text=text, cue="Double the number 1.")),), "")]


def eight_rounds(model, **keys):
    return config(model=model, learners=[Diarist()], scheduler={"use": "minibatches", "size": 1, "passes": 2}, **keys)


def objects(model):
    return {"model": model, "learners": [Diarist()]}


@pytest.mark.parametrize("calls", [1, 7, 8, 16, 21])
def test_a_stopped_and_resumed_run_equals_an_unbroken_one(calls):
    def metered(request):
        if len(model.requests) > calls and not paid:
            model.requests.pop()
            raise Stopped("The quota is used up.")
        return pupil(request)

    whole_model, model, paid = Scripted(metered), Scripted(metered), False
    whole = evosmith.run(eight_rounds(whole_model, concurrency=1))
    stopped = evosmith.run(eight_rounds(model, concurrency=1))
    assert (stopped.status, stopped.test.after, stopped.usage.calls) == ("stopped", None, calls)

    paid = True
    resumed = evosmith.resume(set=objects(model))
    assert (resumed.status, resumed.test, resumed.usage) == ("done", whole.test, whole.usage)
    assert final_library(resumed.run).id == final_library(whole.run).id
    assert model.requests == whole_model.requests


def test_resuming_a_finished_run_makes_no_model_call():
    first = evosmith.run(eight_rounds(Scripted(pupil)))
    model = Scripted(pupil)
    assert evosmith.resume(set=objects(model)).test == first.test
    assert model.requests == []


def test_a_grader_that_failed_grades_again():
    class Moody:
        broken = True

        def judge(self, ctx, task, attempt, reference):
            return Verdict.unscored("not today") if self.broken and task.id == "t300" else Verdict(1)

    grader = Moody()
    assert evosmith.run(eight_rounds(Scripted(pupil), grader=grader)).test.unscored == 1
    grader.broken = False
    model = Scripted(pupil)
    assert evosmith.resume(set=objects(model) | {"grader": grader}).test.unscored == 0
    assert model.requests == []


def test_a_round_lost_to_an_outage_stays_open():
    def provider(request):
        if down:
            raise Outage("no route")
        return pupil(request)

    down = True
    summary = evosmith.run(eight_rounds(Scripted(provider)))
    assert (summary.status, summary.rounds) == ("stopped", 0)
    down = False
    assert evosmith.resume(set=objects(Scripted(provider))).rounds == 8


@pytest.mark.parametrize(("value", "calls"), [("600", 2), ("random.SystemRandom().random()", 3)])
def test_a_resumed_attempt_has_the_variables_that_its_model_saw(bubblewrap, value, calls):
    def steps(request):
        if len(request.messages) == 2:
            return fenced(f"import random\nkept = {value}\nprint(kept)")
        return fenced("final_answer(kept)")

    model = Scripted(steps)
    keys = {"tasks": Doubling(0, 0, 1), "planner": "react", "sandbox": "auto", "scheduler": "none", "learners": []}
    assert evosmith.run(config(model=model, budget={"calls": 1}, **keys)).status == "stopped"
    assert evosmith.resume(set={"model": model, "budget.calls": 9}).status == "done"
    (attempt,) = ask_sql("SELECT answer FROM attempts")
    assert attempt["answer"] in model.requests[-1].messages[-1].content
    assert len(model.requests) == calls


def test_a_changed_experiment_is_refused():
    evosmith.run(eight_rounds(Scripted(pupil), budget={"calls": 1}))
    with pytest.raises(ConfigError, match='(?s)planner: changed since the run began.*was "direct" and is "react"'):
        evosmith.resume(set=objects(Scripted(pupil)) | {"planner": "react"})


STUDY = 'model = "scripted"\nplanner = "direct"\npreset = "baseline"\ntasks.files = ["tasks.jsonl"]\n'


@pytest.mark.parametrize(("command", "variants"), [("run", ""), ("compare", "variants = { a = {}, b = {} }\n")])
def test_a_resume_says_what_changed_in_the_files_and_takes_a_larger_budget(cli, command, variants):
    rows = [{"id": f"t{n}", "question": f"Task {n}", "answer": n} for n in range(10)]
    write_tasks(rows)
    Path("study.toml").write_text(f"{STUDY}{variants}budget.calls = 1")
    assert cli(command, "study.toml").code == 3
    assert "changed" not in cli("resume").err

    write_tasks([rows[0] | {"answer": "new"}, *rows[2:], {"id": "extra", "question": "Another", "answer": 1}])
    Path("study.toml").write_text(f"{STUDY.replace('direct', 'react')}{variants}budget.calls = 99")
    resumed = cli("resume")
    assert resumed.code == 0
    assert 'planner was "direct" and is "react"' in resumed.err
    assert "1 added (extra); 1 removed (t1); 1 edited (t0)" in resumed.err
    assert ask_sql("SELECT reference FROM tasks WHERE id = 't0'") == [{"reference": "0"}]


def test_text_that_is_not_unicode_is_stored():
    assert inside(lambda ctx: ctx.ask("\0\ud800"), model=Scripted(default="a\0\udfffb")).text == "a\0?b"


def heed_interrupts():
    """A shell that starts the tests in the background has them ignore SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def served_tools():
    async def listed():
        async with Client(StdioServerParameters(command=sys.executable, args=["-m", "evosmith", "serve"])) as client:
            return [tool.name for tool in (await client.list_tools()).tools]

    return asyncio.run(listed())


STALLING = """
import asyncio, pathlib
from evosmith import Verdict, hookimpl

class Stalling:
    async def judge(self, ctx, task, attempt, reference):
        if ctx.stage == "after" and pathlib.Path("stall").exists():
            pathlib.Path("stalled").touch()
            await asyncio.sleep(600)
        return Verdict(1)

@hookimpl
def evosmith_judges():
    return {"stalling": Stalling}
"""


@pytest.mark.parametrize(("ending", "code"), [(signal.SIGINT, 3), (signal.SIGTERM, 3), (signal.SIGKILL, -9)])
def test_a_run_can_be_read_while_it_writes_and_resumed_after_it_is_ended(cli, ending, code):
    Path("stalling.py").write_text(STALLING)
    Path("stall").touch()
    Path("run.toml").write_text(
        'plugins = ["stalling.py"]\ngrader = "stalling"\nplanner = "direct"\n'
        'model = { use = "scripted", default = "1" }'
    )
    tasks = write_tasks([{"question": f"Task {n}", "answer": n} for n in range(10)])
    command = [sys.executable, "-m", "evosmith", "run", "run.toml", "--tasks", tasks]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, preexec_fn=heed_interrupts) as process:
        try:
            while not Path("stalled").exists():
                assert process.poll() is None
                time.sleep(0.05)
            assert cli("runs", "--json").json()[0]["status"] == "running"
            assert cli("sql", "SELECT count(*) AS n FROM scores", "--json").json() == [{"n": 4}]
            reader = evosmith.open_run()
            assert cli("report", "-o", "report.html").code == 0
            assert served_tools() == ["search_skills"]
            assert [cli(*words).code for words in (["resume"], ["delete", "1"])] == [2, 2]
            second = cli("run", "--tasks", tasks, "--model", "scripted", "--preset", "baseline")
            assert (second.code, cli("delete", "2").code) == (0, 0)
        finally:
            process.send_signal(ending)
        printed = process.communicate()[0]
    assert process.returncode == code
    with reader:
        assert reader.sql("SELECT count(*) AS n FROM scores") == [{"n": 4}]
    assert ending == signal.SIGKILL or "evosmith resume 0001-default" in printed
    assert cli("runs", "--json").json()[0]["status"] == "stopped"

    Path("stall").unlink()
    Path(tasks).unlink()
    result = json.loads(cli("resume", "--json").out)
    assert (result["status"], result["test"]["after"], result["usage"]["calls"]) == ("done", 1, 8)


def test_a_run_resumes_with_the_settings_that_it_had_not_with_its_presets():
    given = {"model": "scripted", "scheduler": "minibatches", "learners": [], "budget": {"calls": 1}}
    evosmith.run(given, tasks=write_tasks([{"q": n, "a": n} for n in range(10)]), set={"scheduler.size": 2})
    assert evosmith.resume(set={"budget.calls": 99}).rounds == 2


def test_a_provider_that_is_down_is_not_tried_on_every_task():
    def down(request):
        raise Outage("no route")

    model = Scripted(down)
    summary = evosmith.run(config(model=model, tasks=Doubling(0, 0, 99), scheduler="none", learners=[], concurrency=1))
    assert (summary.status, len(model.requests)) == ("stopped", 16)
