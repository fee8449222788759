"""Formats, a full disk, keys and deleting."""

import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import ConfigError
from evosmith.store.bloom import BloomFilter
from evosmith.store.connecting import is_locked
from evosmith.store.migrations import FORMAT, migrate
from support import ask_sql, config, final_library, inside, write_tasks

FIXTURE = Path(__file__).parents[1] / "release/releases/0.1.0/project.tar.xz"
ADD_A_COLUMN = {FORMAT + 1: "ALTER TABLE attempts ADD COLUMN note TEXT DEFAULT 'none'"}


@pytest.fixture
def format_1():
    """A comparison of two variants that the first release wrote, as the default store."""
    shutil.unpack_archive(FIXTURE, ".")
    Path("comparison").rename(".evosmith")
    return Path(".evosmith/0002-learning/run.duckdb")


def stored_format(path):
    with duckdb.connect(path, read_only=True) as db:
        return db.execute("SELECT value::INT FROM facts WHERE key = 'format'").fetchall()[0][0]


def test_a_migration_keeps_every_row(format_1):
    before = ask_sql("FROM scores ORDER BY seq", "0002")
    migrate(format_1, ADD_A_COLUMN)
    with duckdb.connect(format_1, read_only=True) as db:
        assert db.execute("SELECT DISTINCT note FROM attempts").fetchall() == [("none",)]
        assert db.execute("FROM scores ORDER BY seq").fetchall() == [tuple(row.values()) for row in before]
    assert stored_format(format_1) == FORMAT + 1


def test_a_migration_that_fails_changes_nothing(format_1):
    with pytest.raises(ConfigError, match="It is unchanged"):
        migrate(format_1, ADD_A_COLUMN | {FORMAT + 2: "ALTER TABLE absent ADD COLUMN x TEXT"})
    assert (stored_format(format_1), [path.name for path in format_1.parent.iterdir()]) == (1, ["run.duckdb"])


def test_a_store_opens_after_a_kill_right_after_its_migration(format_1):
    code = "import os, pathlib; from evosmith.store.migrations import migrate\n"
    code += f"migrate(pathlib.Path({str(format_1)!r}), {ADD_A_COLUMN!r}); os.kill(os.getpid(), 9)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert stored_format(format_1) == FORMAT + 1


@pytest.mark.parametrize("words", [["show", "0002"], ["resume", "0002"], ["report", "0002"]])
def test_a_store_from_a_newer_version_is_refused_and_left_alone(format_1, cli, words):
    migrate(format_1, ADD_A_COLUMN)
    before, refused = format_1.read_bytes(), cli(*words)
    assert (refused.code, f"store format {FORMAT + 1}" in refused.err, "Upgrade" in refused.err) == (2, True, True)
    assert format_1.read_bytes() == before


def wordy_study():
    write_tasks([{"question": f"Task {n}", "answer": n} for n in range(100)])
    reply = " ".join(map(str, range(9000)))
    Path("run.toml").write_text(
        f'preset = "baseline"\nplanner = "direct"\nscheduler = "minibatches"\ntasks.files = ["tasks.jsonl"]\n'
        f'sandbox = "unconfined"\nmodel = {{ use = "scripted", default = "{reply}\\nFinal answer: 7" }}'
    )


def run_with_room(size):
    """No file can grow past `size`, which is what a full disk looks like to a writer."""
    return subprocess.run(
        [sys.executable, "-m", "evosmith", "run", "run.toml"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize("size", [3_000_000, 6_500_000])
def test_a_full_disk_stops_the_run_and_leaves_the_store_whole(size):
    wordy_study()
    full = run_with_room(size)
    assert (full.returncode, "Free some disk space" in full.stderr, "Traceback" in full.stderr) == (3, True, False)
    assert ask_sql("FROM calls")
    resumed, whole = evosmith.resume(), evosmith.run("run.toml")
    assert (resumed.test, resumed.usage, final_library("1").id) == (whole.test, whole.usage, final_library("2").id)


def test_a_disk_with_no_room_for_a_store_leaves_no_broken_run():
    wordy_study()
    full = run_with_room(20_000)
    assert (full.returncode, "Free some disk space" in full.stderr, list(Path(".evosmith").iterdir())) == (2, True, [])


KEY = "sk-0123456789-very-secret"


def test_a_key_reaches_no_store_log_report_or_export(server, cli, monkeypatch):
    def echo(request):
        said = f"Final answer: {request.headers['Authorization']}"
        if len(server.requests) % 3 == 0:
            return 500, {}, {"error": {"message": said}}
        return 200, {}, {"choices": [{"message": {"role": "assistant", "content": said}, "finish_reason": "stop"}]}

    server.answer = echo
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    Path("agent.py").write_text("import os\ndef solve(task):\n    return {}[os.environ['OPENAI_API_KEY']]")
    Path("study.toml").write_text(f"""
        preset = "baseline"
        model = {{ use = "litellm", name = "openai/m", api_base = "{server.url}", retries = 0 }}
        library = [{{ use = "python", files = ["tools.py"] }}]
        variants.provider = {{}}
        variants.function.planner = {{ use = "function", file = "agent.py" }}
        variants.command.planner = {{ use = "command", command = ["sh", "-c", "env >&2; echo $OPENAI_API_KEY"] }}
    """)
    Path("tools.py").write_text("def double(n: int) -> int:\n    'Doubles.'\n    return 2 * n")
    tasks = write_tasks([{"question": f"Task {n}", "answer": n} for n in range(10)])
    ran = [cli("compare", "study.toml", "--tasks", tasks), cli("report", "-o", "report.html")]
    ran += [cli("export", "1", "--as", form, "-o", form) for form in ("skills", "python")]
    tables = ("facts", "effects", "attempts", "results")
    stored = [str([ask_sql(f"FROM {table}", run) for table in tables]) for run in "123"]
    assert [result.code for result in ran[1:]] == [0, 0, 0]
    assert all("[key]" in text and KEY not in text for text in stored)
    assert not any(KEY in result.out + result.err for result in ran)
    assert not any(KEY.encode() in path.read_bytes() for path in Path().rglob("*") if path.is_file())


@pytest.mark.parametrize(
    "options",
    [
        {"params": {"extra_headers": {"Authorization": "Bearer 0123456789"}}},
        {"params": {"aws_secret_access_key": "0123456789abcdef"}},
        {"params": {"user": KEY}},
        {"api_base": "http://me:0123456789@127.0.0.1:9"},
        {"api_base": "http://127.0.0.1:9/v1?key=0123456789"},
    ],
)
def test_a_key_in_the_config_is_refused_without_being_shown(options, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(ConfigError, match="model\\..*looks like a key") as raised:
        evosmith.run(config(model={"use": "litellm", "name": "openai/m", **options}))
    assert ("0123456789" in str(raised.value), evosmith.list_runs()) == (False, [])


def test_deleting_frees_a_runs_space_and_spares_what_a_comparison_needs(format_1, cli):
    alone = evosmith.run(config()).run
    assert "part of 0003-compare" in cli("delete", alone, "2").err
    assert [cli("delete", name).code for name in ("base", "..", "")] == [2, 2, 2]
    assert len(evosmith.list_runs()) == 3

    (freed,) = cli("delete", alone, "--json").json()
    assert (freed["bytes"] > 100_000, Path(".evosmith", alone).exists()) == (True, False)
    assert cli("delete", "3").code == 0
    assert list(Path(".evosmith").iterdir()) == []


@given(st.lists(st.text()), st.lists(st.text()))
def test_a_bloom_filter_never_misses_a_key(added, others):
    keys = BloomFilter()
    for key in added:
        keys.add(key)
    assert all(map(keys.may_have, added))
    assert sum(map(keys.may_have, set(others) - set(added))) <= 1


@pytest.mark.parametrize(
    ("message", "locked"),
    [
        ('Could not set lock on file "run.duckdb": Conflicting lock is held in python (PID 7)', True),
        (
            'Cannot open file "run.duckdb": The file is being used by another process.',
            True,
        ),
        ('Cannot open file "run.duckdb": Der Zugriff ist nicht möglich.\nFile is already open in\npython.exe', True),
        ("Corrupt database file: the checksum of the block at 12288 does not match", False),
        ('Cannot open file "clock/run.duckdb": Permission denied', False),
    ],
)
def test_a_locked_file_is_told_from_a_broken_one_on_every_system(message, locked):
    assert is_locked(duckdb.IOException(f"IO Error: {message}")) == locked


def test_a_kill_while_a_store_is_being_made_leaves_no_run():
    code = """
import os, pathlib
from evosmith.store.writing import Store, new_folder

class Fatal:
    def __getattr__(self, name):
        os.kill(os.getpid(), 9)

Store.create(new_folder(pathlib.Path(".evosmith"), "killed"), Fatal())
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert (Path(".evosmith/0001-killed/run.duckdb").exists(), evosmith.list_runs()) == (True, [])


def test_a_snapshot_can_follow_a_replayed_effect(monkeypatch):
    monkeypatch.setattr("evosmith.store.writing.PUBLISH_SECONDS", 0.2)

    async def replay(ctx):
        async def slowly(requests):
            time.sleep(0.03)
            return requests

        await ctx.cached("echo", ["a"], str, slowly)
        time.sleep(0.2)
        return await ctx.cached("echo", ["a"], str, slowly)

    assert inside(replay) == ["a"]
