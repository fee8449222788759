"""Work is reused exactly when all that could change its result is the same, wherever that is kept."""

import asyncio
import importlib
import shutil
import sqlite3
import sys
import threading
from pathlib import Path

import attrs
import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import AgentContext, ConfigError, Context, EvosmithError, Message, Reply, Verdict
from evosmith.config.describing import describe_path
from evosmith.testing import Scripted
from support import Doubling, ask_sql, config, everything_in, final_library, inside, pupil, write_tasks

PLUGIN = """
from pathlib import Path
from attrs import frozen
from evosmith import Asset, Bundle, Decision, Reply, hookimpl
from evosmith_kit import render, template

ADVICE = "It is times two."

@frozen
class Pupil:
    context_tokens = 8192

    def complete(self, request):
        with open("calls.log", "a") as log:
            log.write("call\\n")
        text = " ".join(message.content for message in request.messages)
        number = int(request.messages[-1].content.split()[-1].strip("."))
        return Reply(f"Final answer: {number * 2 if 'times two' in text else number}")

@frozen
class Tutor:
    prompt: Path = template(__file__, "advice")

    def learn(self, ctx, library, results, bundles):
        lesson = Asset("lesson", "rule", text=render(self.prompt, advice=ADVICE), pinned=True)
        return [Bundle((library.put(lesson),), "said")]

@hookimpl
def evosmith_models():
    return {"pupil": Pupil}

@hookimpl
def evosmith_learners():
    return {"tutor": Tutor}
"""
STUDY = """
preset = "baseline"
model = "pupil"
planner = "direct"
sandbox = "monty"
tasks = { files = ["tasks.jsonl"], split = { train = 2, validation = 2, test = 3 } }
"""
TAUGHT = 'scheduler = { use = "minibatches", size = 1 }\nlearners = ["tutor"]\n'
SKILL = "---\nname: doubling\ndescription: How to double the number.\n---\n{}\n"


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def edit(name, old, new):
    """As between two commands: Python imports the installed plugin anew."""
    assert old in Path(name).read_text()
    write(name, Path(name).read_text().replace(old, new))
    sys.modules.pop("tutoring", None)
    importlib.invalidate_caches()


def calls():
    """Those made since it was last asked."""
    log = Path("calls.log")
    count = len(log.read_text().splitlines()) if log.exists() else 0
    log.unlink(missing_ok=True)
    return count


def scores(comparison):
    return {variant.name: (variant.runs[0], variant.score.mean) for variant in comparison.variants}


@pytest.fixture
def installed(monkeypatch, tmp_path):
    """A plugin as pip leaves it, and tasks in the folder `project`, which is the working one."""
    site = tmp_path / "site-packages"
    write(site / "tutoring.py", PLUGIN)
    write(site / "prompts/advice.jinja", "{{ advice }}")
    write(site / "tutoring-1.dist-info/METADATA", "Name: tutoring\nVersion: 1")
    write(site / "tutoring-1.dist-info/entry_points.txt", "[evosmith]\ntutoring = tutoring")
    monkeypatch.syspath_prepend(site)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "project").mkdir()
    monkeypatch.chdir("project")
    write_tasks([{"question": f"Double the number {n}.", "answer": 2 * n} for n in range(1, 8)])
    yield site / "tutoring.py"
    sys.modules.pop("tutoring", None)


def test_an_edit_runs_just_the_variants_that_it_affects_again(installed, caplog):
    write("skills/doubling/SKILL.md", SKILL.format("Add one."))
    skilled = 'library = [{ use = "skills", folder = "skills" }]'
    write("study.toml", f"{STUDY}[variants.plain]\n[variants.taught]\n{TAUGHT}[variants.skilled]\n{skilled}")
    first = scores(evosmith.compare("study.toml"))
    assert first == {"plain": ("0001-plain", 0), "taught": ("0002-taught", 1), "skilled": ("0003-skilled", 0)}
    calls()

    edit(installed, "class Tutor:", "class Tutor:  # A comment changes nothing.")
    assert (scores(evosmith.compare("study.toml")), calls(), caplog.text) == (first, 0, "")

    edit(installed, 'ADVICE = "It is times two."', 'ADVICE = "Guess."')
    assert scores(evosmith.compare("study.toml")) == first | {"taught": ("0005-taught", 0)}
    assert "The variant taught runs again, because the code of tutor has changed" in caplog.text
    assert calls() == 4  # The second round and the test see the new lesson. The rest is as before.

    edit("skills/doubling/SKILL.md", "Add one.", "It is times two.")
    assert scores(evosmith.compare("study.toml"))["skilled"] == ("0007-skilled", 1)
    assert "The variant skilled runs again, because library[0].folder (skills) has been edited" in caplog.text
    assert calls() == 3

    edit(installed, "number * 2", "number * 3")
    assert {score for _, score in scores(evosmith.compare("study.toml")).values()} == {0}


@pytest.mark.parametrize("finished", [False, True])
def test_a_run_is_resumed_and_explained_after_an_upgrade(installed, cli, finished):
    write("run.toml", STUDY + TAUGHT)
    evosmith.run("run.toml", set={} if finished else {"budget.calls": 1})
    calls()
    edit(installed.parent / "prompts/advice.jinja", "}}", "}}\n")
    edit(installed, '"advice")\n', '"advice")\n    patience: int = 3\n')

    resumed = cli("resume", *(() if finished else ("--set", "budget.calls=99")))
    said = " ".join(resumed.err.split())
    assert (resumed.code, ask_sql("SELECT min(score) AS s FROM scores WHERE stage = 'after'")) == (0, [{"s": 1}])
    assert "learners[0].prompt (advice.jinja) has been edited; the code of tutor has changed" in said
    assert "new options, which have their defaults (learners[0].patience)" in said
    assert (calls() == 0, "resumed after a change" in resumed.out) == (finished, not finished)
    assert cli("explain").code == 0


def test_a_new_option_changes_no_stored_key():
    evosmith.run(config(model={"use": "scripted", "default": "1"}, budget={"calls": 1}, learners=[], scheduler="none"))
    # The store is made to look as if the model had had one option fewer.
    with duckdb.connect(".evosmith/0001-baseline/run.duckdb") as db:
        db.execute("""UPDATE facts SET value = replace(value, ',"context_tokens":8192', '')""")
    assert evosmith.resume(set={"budget.calls": 99}).usage.calls == 4


def test_a_field_that_a_stored_value_gains_changes_no_digest():
    fields = {"role": attrs.field(), "content": attrs.field(), "images": attrs.field(default=())}
    later = attrs.make_class("Message", fields | {"name": attrs.field(default="")})
    later.__module__ = Message.__module__
    assert evosmith.digest(later("user", "Hi")) == evosmith.digest(Message("user", "Hi"))
    assert evosmith.digest(later("user", "Hi", name="Bo")) != evosmith.digest(Message("user", "Hi"))


@given(st.dictionaries(st.from_regex(r"[a-c]/[a-c]\.md", fullmatch=True), st.binary(max_size=4), min_size=1))
def test_a_folder_is_known_by_its_content_and_not_by_its_place(tmp_path_factory, files):
    def described(files):
        folder = tmp_path_factory.mktemp("place") / "skills"
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return describe_path(folder)

    name = min(files)
    assert described(files) == described(dict(reversed(files.items())) | {".DS_Store": b"x"})
    assert described(files) != described(files | {name: files[name] + b"!"})
    assert described(files) != described({key.replace(name, "z.md"): value for key, value in files.items()})


def test_host_tools_with_one_signature_each_give_their_own_results():
    for name, rate in (("low", 1), ("high", 2)):
        write(
            f"{name}/tools.py",
            'from rates import RATE\n\ndef scale(n: int) -> int:\n    """Scales."""\n    return RATE * n',
        )
        write(f"{name}/rates.py", f"RATE = {rate}")
    model = {"use": "scripted", "rules": [{"when": r"(\d+)", "reply": "```python\nfinal_answer(scale(\\1))\n```"}]}
    variants = {name: {"library": [{"use": "host", "files": [f"{name}/tools.py"]}]} for name in ("low", "high")}
    keys = config(model=model, planner="react", tasks=Doubling(0, 0, 2), scheduler="none", learners=[])
    assert [variant.score.mean for variant in evosmith.compare(keys | {"variants": variants}).variants] == [0, 1]


def test_a_plugins_own_effects_are_done_again_once_its_code_has_changed():
    planner = """
from evosmith import hookimpl
class Oracle:
    async def solve(self, ctx, task):
        async def look():
            return "600"
        return await ctx.effect("look", task.id, str, look)
@hookimpl
def evosmith_planners():
    return {"oracle": Oracle}
"""
    write("oracle.py", planner)
    keys = config(model="scripted", plugins=["oracle.py"], tasks=Doubling(0, 0, 1), scheduler="none", learners=[])
    keys["variants"] = {"plain": {}, "oracle": {"planner": "oracle"}}
    assert scores(evosmith.compare(keys))["oracle"][1] == 1
    edit("oracle.py", "600", "601")
    assert scores(evosmith.compare(keys)) == {"plain": ("0001-plain", 0), "oracle": ("0004-oracle", 0)}


CHECKED = 'grader = { use = "python", file = "check.py" }\nlibrary = [{ use = "skills", folder = "skills" }]\n'


@pytest.fixture
def stopped(installed):
    write("skills/doubling/SKILL.md", SKILL.format("It is times two."))
    write("check.py", "def check(answer, reference):\n    return answer == reference\n")
    write("run.toml", f"{STUDY}{CHECKED}budget.calls = 1\n")
    assert evosmith.run("run.toml").status == "stopped"


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_project_that_is_moved_or_copied_works_from_its_own_files(stopped, monkeypatch, caplog, move):
    move("../project", "../other")
    monkeypatch.chdir(Path.cwd().parent / "other")
    if move is shutil.copytree:
        write("../project/check.py", "raise SystemExit")
        write("../project/tasks.jsonl", "")
    edit("run.toml", "calls = 1", "calls = 99")
    caplog.clear()
    assert evosmith.resume().test.after == 1
    assert [record.message for record in caplog.records if record.levelname == "WARNING"] == []


@pytest.mark.parametrize("fate", ["has changed", "has been removed"])
def test_a_run_goes_on_with_the_files_that_it_recorded(stopped, caplog, fate):
    write("check.py", "def check(answer):\n    return False\n")
    if fate == "has been removed":
        Path("check.py").unlink()
        shutil.rmtree("skills")
    assert evosmith.resume(set={"budget.calls": 99}).test.after == 1
    assert f"check.py {fate} since the run began. The copy that the run recorded is used." in caplog.text


def test_a_file_that_holds_a_key_is_not_recorded_so_an_edit_to_it_is_refused(installed):
    write("check.py", 'API_KEY = "sk-0123456789"\ndef check(answer):\n    return answer == "2"\n')
    write("run.toml", f'{STUDY}grader = {{ use = "python", file = "check.py" }}\nbudget.calls = 1\n')
    evosmith.run("run.toml")
    assert ask_sql("SELECT value FROM facts WHERE key = 'copies'") == [{"value": "{}"}]
    edit("check.py", '"2"', '"4"')
    with pytest.raises(ConfigError, match=r"(?s)would mix two experiments.*grader.file \(check.py\) has been edited"):
        evosmith.resume()


def test_a_prompt_that_is_saved_during_a_run_is_not_used():
    class Saver:
        def start(self):
            write("direct.jinja", "Edited.")

        def judge(self, ctx, task, attempt, reference):
            return Verdict(task.id == "t300")

    write("direct.jinja", "As it was.")
    model = Scripted(pupil)
    evosmith.run(config(model=model, planner={"use": "direct", "prompt": "direct.jinja"}, judge=Saver()))
    assert all("As it was." in everything_in(request) for request in model.requests)


GATE = """
from evosmith import Decision, hookimpl
class Open:
    def review(self, ctx, bundle, candidate):
        return Decision(True, "all is welcome")
@hookimpl
def evosmith_gates():
    return {"open": Open}
"""


def test_an_agent_does_without_a_plugin_file_that_only_learning_needed(installed, cli):
    write("gate.py", GATE)
    write("run.toml", f'{STUDY}{TAUGHT}plugins = ["gate.py"]\ngates = ["open"]')
    evosmith.run("run.toml")
    Path("gate.py").unlink()
    assert evosmith.solve("Double the number 21.").answer == "42"
    assert cli("export", "--as", "skills", "-o", "out").code == 0


def test_a_run_source_reads_the_store_that_was_given():
    evosmith.run(config(learners=[], scheduler="none"))
    evosmith.run(config(), store="elsewhere")
    evosmith.run(config(library=[{"use": "run", "run": "1"}], learners=[], scheduler="none"), store="elsewhere")
    with evosmith.open_run(store="elsewhere") as run:
        assert ([asset.name for asset in run.library()], len(final_library())) == (["rule"], 0)


BROKEN = """
from evosmith import hookimpl
class Greet:
    "Greets 100% of people."
    def configure(self, parser):
        raise KeyError("name")
@hookimpl
def evosmith_commands():
    return {"greet": Greet}
@hookimpl
def evosmith_kinds():
    raise ValueError("no kinds today")
"""


def test_a_plugin_whose_kinds_or_command_raise_stops_only_what_uses_them(installed, cli):
    write(installed, BROKEN)
    assert (cli("runs").code, "Greets 100% of people." in cli().out) == (0, True)
    assert "evosmith_kinds raised ValueError: no kinds today" in evosmith.Registry().broken["tutoring"]
    greeted = cli("greet")
    assert (greeted.code, "The command greet is broken: KeyError" in greeted.err) == (2, True)


def test_forks_of_one_place_each_make_their_own_call():
    async def ask_thrice(ctx):
        return [(await ctx.fork(role="critic").ask("Any number?", temperature=1)).text for _ in range(3)]

    assert len(set(inside(ask_thrice, model=Scripted(lambda request: str(request.seed))))) == 3


def test_a_model_or_judge_that_blocks_holds_up_no_other_attempt():
    @attrs.define
    class Blocking:
        context_tokens = 8192
        _everyone: threading.Barrier = attrs.field(factory=lambda: threading.Barrier(4, timeout=120), init=False)

        def complete(self, request):
            self._everyone.wait()
            return Reply("1")

        def judge(self, ctx, task, attempt, reference):
            if attempt.steps:  # The trial of the grader before the run makes no call.
                self._everyone.wait()
            return Verdict(1)

    assert evosmith.run(config(model=Blocking(), grader=Blocking(), scheduler="none", learners=[])).test.after == 1


def test_a_judge_that_is_tied_to_the_main_thread_still_works():
    class Lookup:
        def start(self):
            self.db = sqlite3.connect(":memory:")

        def judge(self, ctx, task, attempt, reference):
            asyncio.get_running_loop()
            return Verdict(self.db.execute("SELECT ? != ?", [attempt.answer, reference]).fetchone()[0])

    assert evosmith.run(config(grader=Lookup(), scheduler="none", learners=[])).test.after == 1


@pytest.mark.parametrize("key", ['"learners.recreate.optimiser.max_steps"', "learners.recreate.optimiser.max_steps"])
def test_a_dotted_key_reaches_into_a_list_at_the_top_of_a_config(key):
    write("run.toml", f'preset = "recreate"\nmodel = "scripted"\nsandbox = "monty"\n{key} = 7\n')
    found = evosmith.check_up("run.toml", tasks=[(f"Task {n}", "1") for n in range(9)])
    assert found.config.learners[0].max_steps == 7


def test_a_planner_gets_the_agents_view_which_is_still_a_context():
    class Curious:
        def solve(self, ctx, task):
            assert (type(ctx), isinstance(ctx, Context), "history" in dir(ctx)) == (AgentContext, True, False)
            with pytest.raises(EvosmithError, match="not open to planners"):
                ctx.reference(task)
            return "done"

    assert evosmith.solve("?", model="scripted", set={"planner": Curious()}, store=None).answer == "done"
