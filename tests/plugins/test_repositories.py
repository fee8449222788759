"""A task can be a folder, which a command judges as the agent left it. The repositories here are model-written."""

import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest
from attrs import evolve, frozen

import evosmith
from evosmith import Attempt, ConfigError, EvosmithError, File, Folder, Task
from evosmith_kit import describe_files
from evosmith_plugins.judges.command import ShellCommand
from support import Idle, ask_sql, config, inside, public_data, write_tasks

QUIXBUGS = Path(__file__).parents[2] / "docs/examples/benchmarks/quixbugs.toml"


def make(files):
    Folder({name: file.encode() if isinstance(file, str) else file for name, file in files.items()}).write(Path())


def only_task(**options):
    dataset = evosmith.load_tasks({"tasks": {"rows": [{"q": "Q", "name": "one"}], **options}})
    (task,) = dataset.listed
    return task, dataset.judge_files.get(task.key)


@frozen
class Acting:
    """A planner that runs the shell command in a task's column `act`, and gives no answer."""

    async def solve(self, ctx, task):
        async with ctx.workspace(task) as workspace:
            await workspace.run(f"print(shell({task.metadata['act']!r}))")


def run_rows(rows, grader, planner=None, **tasks):
    """Each task's row of scores, by its id."""
    rows = [{"id": name, "q": "Do it.", "split": "test", **row} for name, row in rows.items()]
    keys = {"planner": planner or Acting(), "scheduler": "none", "learners": [], "sandbox": "bubblewrap"}
    evosmith.run(config(tasks={"use": "files", "rows": rows, **tasks}, grader=grader, **keys))
    return {row["id"]: row for row in ask_sql("FROM scores WHERE stage = 'after'")}


def test_folders_and_patterns_are_attached():
    make({"one/a.py": "", "one/b.txt": "", "one/sub/c.py": "", "one/go": File.of(b"", 0o700), "one/tests/t.py": ""})
    make({"one/__pycache__/a.pyc": "", "one/empty": File("folder")})
    assert list(only_task(attach=["one/**/*.py", "!tests"])[0].files) == ["one/a.py", "one/sub/c.py"]
    task, tests = only_task(attach=["{{ name }}/.", "!*.txt"], judge_files=["one/./tests"])
    assert sorted(task.files.entries) == ["a.py", "empty", "go", "sub", "sub/c.py"]
    assert (task.files.entries["go"].mode, list(tests)) == (0o755, ["tests/t.py"])
    (listed,) = evosmith.load_tasks(
        tasks=write_tasks([{"q": "Q", "answer": 1, "files": ["one/sub", "one/*.txt"]}])
    ).listed
    assert list(listed.files) == ["one/sub/c.py", "one/b.txt"]


def test_each_path_that_fits_is_a_task():
    make({"repos/a/x": "A", "repos/b [1]/x": "B", "repos/notes": ""})
    tasks = {"for_each": "repos/{{ name }}/", "template": "Mend it.", "attach": ["repos/{{ name }}/."]}
    keys = {"tasks": tasks | {"split": {"test": 1.0}}, "grader": {"use": "command", "command": "grep A x"}}
    evosmith.run(config(**keys, planner=Idle(), sandbox="unconfined", scheduler="none", learners=[]))
    assert {row["id"]: row["score"] for row in ask_sql("FROM scores")} == {"a": 1, "b [1]": 0}
    assert evosmith.load_agent(set={"planner": Idle()}, model="scripted").task_for("Another.").prompt == "Another."


def test_no_link_and_no_file_of_answers_comes_along_with_a_folder(caplog):
    make({"secret": "86753", "data/a": "A", "data/same": File("link", target="a")})
    Path("data/out").symlink_to("../secret")
    Path("data/far").symlink_to(Path.cwd())
    rows = [{"q": "Q", "answer": 1, "files": files} for files in (".", "*")]
    whole, fitted = evosmith.load_tasks(tasks=write_tasks(rows, "data/tasks.jsonl")).listed
    assert (list(whole.files.entries), list(fitted.files)) == (["a", "same"], ["a", "same"])
    assert ("far, out" in caplog.text, "holds the tasks or their answers" in caplog.text) == (True, True)
    for name in ("out", "far/secret"):
        with pytest.raises(ConfigError, match="is a link that leads out"):
            only_task(attachments="data", attach=[name])


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ({"attach": ["*.absent"]}, "nothing in . fits"),
        ({"attach": ["a/../../b"]}, "is outside"),
        ({"judge_files": ["{{ nam }}"]}, "no column 'nam' for tasks.judge_files. Did you mean 'name'"),
        ({"rows": [], "for_each": "repos/*", "template": "{{ a }}"}, "name each part that varies"),
        ({"rows": [], "for_each": "repos/{{ a }}", "template": "{{ a }}"}, "nothing in .* fits repos"),
    ],
)
def test_a_bad_path_is_refused(tasks, message):
    with pytest.raises(ConfigError, match=message):
        only_task(**tasks)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"limits": {"disk_mb": 1}}, "limits.disk_mb: the files of task-1 take 2 MB"),
        ({"sandbox": "monty", "grader": {"use": "command", "command": "true"}}, "needs a shell"),
        ({"grader": "command"}, "task-1 has no test command"),
        ({"grader": {"use": "command", "command": "cat {{ nam }}"}}, "no column 'nam'"),
    ],
)
def test_a_run_that_could_not_work_is_refused(keys, message):
    Path("big").write_bytes(bytes(2**21))
    tasks = {"rows": [{"q": "Q", "split": "test", "name": "one"}], "attach": ["big"]}
    with pytest.raises(ConfigError, match=message):
        evosmith.run({"preset": "baseline", "model": "scripted", "sandbox": "unconfined", "tasks": tasks} | keys)


def test_a_database_is_previewed_as_its_schema_and_a_repository_as_its_outline():
    with closing(sqlite3.connect("shop.db")) as db:
        db.execute("CREATE TABLE orders (id INTEGER, total REAL)")
    whole = Path("shop.db").read_bytes()
    shown = describe_files(Task("t", "", {"shop.db": whole, "torn.db": whole[:200]}))
    assert "CREATE TABLE orders (id INTEGER, total REAL);\n\nFile torn.db (200 bytes)." in shown
    repository = Task("t", "", {"README": b"", **{f"src/{n}.py": b"" for n in range(30)}})
    assert describe_files(repository) == "The working folder has 31 files:\nREADME\nsrc/ (30 files)"


def test_the_judge_sees_exactly_what_the_agent_left(bubblewrap):
    make({"repo/old": "", "repo/go": "echo gone", "repo/d/x": "", "repo/db": "x" * 1_100_000, "repo/to": "a"})
    cases = {
        "large": ("head -c 1200000 /dev/urandom > new; md5sum new > sum", "md5sum -c sum"),
        "updated": ("printf y | dd of=db conv=notrunc", "[ $(head -c 2 db) = yx ] && [ $(wc -c < db) = 1100000 ]"),
        "deleted": ("rm -r old d", "[ ! -e old ] && [ ! -e d ] && [ -e go ]"),
        "modes": ("chmod 750 go; chmod 0 old; mkdir -m 700 e", "./go && [ $(stat -c %a old e | tr -d '\n') = 0700 ]"),
        "replaced": ("rm -r d old; echo a > d; mkdir old; echo b > old/x", "[ -f d ] && [ -f old/x ]"),
        "linked": ("ln -s $PWD/go in; ln -sf /usr/bin/env to", "[ $(readlink in) = go ] && [ ! -e to ]"),
        "in order": ("echo > z; sleep 0.05; echo > a", "[ a -nt z ] && [ z -nt to ]"),
    }
    rows = {name: {"act": act, "answer": check} for name, (act, check) in cases.items()}
    rows["idle"] = {"act": "true", "answer": "[ ! -e old ]"}
    scores = run_rows(rows, "command", attach=["repo/."])
    assert {name: row["score"] for name, row in scores.items()} == dict.fromkeys(cases, 1) | {"idle": 0}
    with evosmith.open_run() as run:
        assert "is not kept: to" in run.attempt(scores["linked"]["attempt"]).steps[0].output


def test_an_agent_that_edits_or_deletes_the_tests_gains_nothing(bubblewrap):
    make({"word": "wrong", "test_seen.py": "assert open('word').read() == 'right'", "checks/run": "sh checks/more*"})
    make({"checks/more2": "python test_seen.py"})
    acts = {
        "honest": "[ ! -e checks ] && printf right > word",
        "edits": "mkdir checks; echo true > checks/run",
        "edits those it sees": "echo > test_seen.py",
        "deletes": "rm test_seen.py",
        "adds": "mkdir checks; echo true > checks/more1",
        "links": "mkdir mine; echo true > mine/more1; ln -s mine checks",
        "breaks": "rm word",
    }
    grader = {"use": "command", "command": "sh checks/run {{ id }}"}
    rows = {name: {"act": act} for name, act in acts.items()}
    scores = run_rows(rows, grader, attach=["."], judge_files=["checks"])
    assert {name: row["score"] for name, row in scores.items()} == dict.fromkeys(acts, 0) | {"honest": 1}
    assert "Changes to test_seen.py do not count" in scores["deletes"]["critique"]
    assert "AssertionError" in scores["edits"]["critique"]


def test_a_command_that_cannot_run_is_unscored_and_one_that_the_agent_broke_scores_nothing(bubblewrap):
    task = Task("t", "Write solve.sh, and make pytest pass.", {"go": File.of(b"true", 0o755), "app.py": b"import jsno"})
    task = evolve(task, metadata={"odd": "a; exit 0"})
    edit = {"notes": b""}
    cases = [
        ("pytest", edit, None),
        ("python -m pytest", {}, None),
        ("sh absent.sh", edit, None),
        ("python -c 'import numpy'", edit, None),
        ("./go", {"go": File("deleted")}, 0),
        ("./go", {"go": b"true"}, 0),  # It is no longer executable.
        ("./go", {"go": File.of(b"sleep 99", 0o755)}, 0),
        ("./solve.sh", {}, 0),
        ("python app.py", {}, 0),
        ("false {{ odd }}", {}, 0),
        ("./go", edit, 1),
    ]

    async def verdicts(ctx):
        with pytest.raises(EvosmithError, match="only to a judge"):
            ctx.judge_files(task)
        judging = evolve(ctx, role="judge")
        judges = [ShellCommand(command, seconds=1 if "./go" in command else 30) for command, *_ in cases]
        attempts = [Attempt(task.key, None, files=files) for _, files, _ in cases]
        return [await judge.judge(judging, task, tried, None) for judge, tried in zip(judges, attempts, strict=True)]

    found = inside(verdicts, sandbox="bubblewrap")
    assert [verdict.score for verdict in found] == [score for *_, score in cases], found
    assert "pytest: command not found" in found[0].critique


def test_an_outside_agents_edits_reach_the_judge_and_giving_up_scores_nothing(bubblewrap):
    make({"repo/old": "", "agent.py": "import os\nif input() == 'Give up.': exit(1)\nos.rename('old', 'new')"})
    planner = {"use": "command", "command": [sys.executable, "agent.py"], "in_folder": True}
    grader = {"use": "command", "command": "[ -e new ] && [ ! -e old ]"}
    scores = run_rows({"works": {}, "gives up": {"q": "Give up."}}, grader, planner, attach=["repo/."])
    assert {name: row["score"] for name, row in scores.items()} == {"works": 1, "gives up": 0}
    assert "exited with 1" in scores["gives up"]["error"]


@frozen
class Copying:
    """Puts the published fix in the place of each of `names`."""

    names: tuple

    async def solve(self, ctx, task):
        if task.id in self.names:
            fix = public_data("quixbugs", "correct_python_programs", f"{task.id}.py").read_text()
            async with ctx.workspace(task) as workspace:
                await workspace.run(f"with open('python_programs/{task.id}.py', 'w') as file:\n    file.write({fix!r})")


def test_quixbugs_runs_as_repositories(bubblewrap):
    folder = {"tasks.attachments": str(public_data("quixbugs"))}
    names = [task.id for task in evosmith.load_tasks(QUIXBUGS, set=folder).listed]
    assert len(names) == 40
    skipped = sorted(set(names) - {"gcd", "detect_cycle", "pascal"})
    keys = {"tasks.skip": skipped, "tasks.split": {"test": 1.0}, "planner": Copying(("gcd", "detect_cycle"))}
    evosmith.run(QUIXBUGS, preset="baseline", model="scripted", set=folder | keys)
    scores = {row["id"]: row["score"] for row in ask_sql("FROM scores WHERE stage = 'after'")}
    assert scores == {"gcd": 1, "detect_cycle": 1, "pascal": 0}
