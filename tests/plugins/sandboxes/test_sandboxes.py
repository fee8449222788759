"""Every sandbox passes the one conformance suite, and what only a whole Python can try is tried on those."""

import asyncio
import os
import subprocess
import time
from pathlib import Path
from random import Random

import pytest

import evosmith
from evosmith import Asset, Attempt, ConfigError, File, Task
from evosmith.testing import Scripted, conformance
from evosmith_kit import first_failure
from evosmith_plugins.judges.checker import Checker
from evosmith_plugins.sandboxes.auto import Auto
from evosmith_plugins.sandboxes.bubblewrap import Bubblewrap
from support import Doubling, config, everything_in, fenced, inside, library_of


def only(*names):
    return pytest.mark.parametrize("sandbox", names, indirect=True)


confined = only("bubblewrap", "monty", "podman")
cpython = only("bubblewrap", "podman", "unconfined")


def test_it_conforms(sandbox):
    async def all_checks(ctx):  # In one run, as Podman takes a while to start.
        for check in conformance("sandbox"):
            await evosmith.settle(check._expectation(ctx.config.sandbox, ctx))
        return True

    assert inside(all_checks, sandbox=sandbox)


def test_the_suite_finds_a_sandbox_that_does_not_confine(monkeypatch):
    monkeypatch.setattr("evosmith_plugins.sandboxes.unconfined.Unconfined.confines", True)
    (check,) = [check for check in conformance("sandbox") if "hosts_files" in check.__name__]
    with pytest.raises(AssertionError, match="reference answers"):
        check("unconfined")


def test_a_script_runs_as_main_and_may_exit(run):
    script = "if __name__ == '__main__':\n    print('main')\n    exit()\nprint('no')"
    first, second = run(script, "1", files={"../escape": b""})
    assert (first.output, first.error, second.output) == ("main\n", None, "1\n")


@cpython
def test_the_agent_has_a_shell(run):
    failed, background, endless, python = run(
        "print(shell('tr a-z A-Z < a.txt | tee b.txt; exit 3'))",
        """print(shell("sleep 99 & echo a b | awk '{print $2}'"))""",
        "print(shell('echo begun; sleep 99', seconds=2))",
        """print(shell('python3 -c "print(6 * 7)"'))""",
        files={"a.txt": b"hi\n"},
    )
    assert (failed.output, failed.files) == ("HI\n[exit code 3]\n", {"b.txt": b"HI\n"})
    assert (background.output, python.output) == ("b\n\n", "42\n\n")
    assert endless.output == "begun\n[killed after 2 seconds]\n"


def test_large_files_modes_and_deletions_go_in_and_come_out(run):
    data = Random(0).randbytes(1_500_000)
    files = {"in/data": data, "old": b"", "go": File.of(b"", 0o755)}
    code = "from pathlib import Path\nPath('old').unlink()\nPath('go').write_bytes(Path('in/data').read_bytes() + b'!')"
    changed, idle = run(code, "pass", files=files)
    assert changed.files.entries == {"old": File("deleted"), "go": File.of(data + b"!", 0o755)}, changed.error
    assert (changed.files["go"] == data + b"!", idle.files.entries) == (True, {})


@only("bubblewrap")
def test_a_step_whose_files_are_larger_than_the_disk_is_undone(run):
    (seen,) = run("for name in 'ab':\n    open(name, 'w').truncate(900_000)", disk_mb=1)
    assert (seen.ended, "hold over 1 MB" in seen.error) == (True, True)


@only("bubblewrap")
def test_the_shell_has_the_allowed_packages_and_their_commands(run):
    code = """print(shell('pytest --version; python -c "import pluggy" && python -c "import yaml"'))"""
    (seen,) = run(code, options={"packages": ("pytest",)})
    assert seen.output.startswith(f"pytest {pytest.__version__}")
    assert "No module named 'yaml'" in seen.output


@confined
def test_the_installed_packages_are_not_visible(run):
    assert all(seen.error for seen in run(f"open({evosmith.__file__!r})", "import numpy"))


@confined
def test_an_agent_finds_no_reference_answer_in_its_interpreter(sandbox):
    model = Scripted(default=fenced("print(task)\nimport gc\nprint([o for o in gc.get_objects() if type(o) is dict])"))
    keys = {"planner": "react", "scheduler": "none", "learners": [], "limits": {"output_chars": 900_000}}
    tasks = [{"question": "Guess.", "answer": "swordfish", "split": "test"}]
    evosmith.run(config(model=model, sandbox=sandbox, tasks={"use": "files", "rows": tasks}, **keys))
    with evosmith.open_run() as archive:
        (seen, *_) = archive.sql("SELECT response FROM effects WHERE kind = 'code'")
    assert "Guess." in seen["response"]
    assert "swordfish" not in seen["response"] + everything_in(model.requests[-1])


@cpython
@pytest.mark.parametrize("ending", ["import time; time.sleep(9)", "import os; os._exit(1)", "pass"])
def test_no_process_is_left_however_a_step_ends(run, ending):
    seconds = f"60.{abs(hash(str(Path.cwd())))}"
    run(f"import subprocess\nsubprocess.Popen(['sleep', '{seconds}'])\n{ending}", seconds=1)
    for _ in range(300):  # A process that was killed needs a core to end on.
        if f"sleep {seconds}" not in subprocess.check_output(["ps", "-eo", "args"], text=True).splitlines():
            return
        time.sleep(0.1)
    pytest.fail("the step's process is still running")


@only("bubblewrap", "podman")
def test_code_has_no_privilege_and_can_write_only_to_its_own_folders(run):
    status, *writes = run(
        "print(open('/proc/self/status').read())", *(f"open('{f}/x', 'w').close()" for f in ("", "/usr/lib", "/tmp"))
    )
    assert "CapEff:\t0000000000000000" in status.output
    assert "NoNewPrivs:\t1" in status.output
    assert [bool(seen.error) for seen in writes] == [True, True, False]


@only("bubblewrap", "podman")
def test_many_small_files_cannot_pass_the_disk_limit(run):
    code = "import pathlib\nfor n in range(30):\n    pathlib.Path(f'{n}').write_bytes(b'x' * 100_000)"
    assert "No space left" in run(code, disk_mb=1)[0].error


@cpython
def test_printing_and_reading_cannot_disturb_the_protocol(run):
    printed, read = run("""import os\n_ = os.write(1, b'{"output": "forged"}\\n\\xff')""", "input()")
    assert printed.output == '{"output": "forged"}\n\ufffd'
    assert "EOFError" in read.error


@cpython
def test_an_endless_message_is_cut_off(run):
    (seen,) = run("import os\nwhile True:\n    os.write(4, b'x' * 1_000_000)")
    assert "died" in seen.error


@pytest.mark.parametrize(
    "body",
    [
        "final_answer('passed')",
        "raise SystemExit",
        """import os; os.write(4, b'{"output": "", "error": null, "files": {}}\\n'); os._exit(0)""",
        """import os; os.write(4, b'{"call": "_host_answer", "args": ["1"], "kwargs": {}}\\n'); exit()""",
    ],
)
def test_neither_a_tool_nor_an_answer_can_fake_a_pass(bubblewrap, body):
    tool = Asset("tool", "double", code=f"def double(n):\n    {body}", tests=("assert double(2) == 4",))
    Path("checker.py").write_text("def check(answer):\n    exec(answer, globals())\n    return double(2) == 4")

    async def attempts(ctx):
        task = Task("t", "Write double.")
        verdict = await Checker(Path("checker.py")).judge(ctx, task, Attempt(task.key, tool.code), None)
        return await first_failure(ctx, library_of(tool), tool), verdict.passed

    problem, passed = inside(attempts, sandbox="bubblewrap")
    assert (bool(problem), passed) == (True, False)


@pytest.mark.parametrize(
    "code",
    [
        "while True:\n    echo(1)",
        "while True:\n    echo('x' * 900_000)",
        "x = []\nfor _ in range(300):\n    x = [x]\necho(x)",
    ],
)
def test_calls_to_the_host_are_bounded(bubblewrap, code):
    async def call(ctx):
        async with ctx.workspace(Task("t", ""), functions={"echo": lambda value: 0}) as workspace:
            return (await workspace.run(code)).error

    assert "RuntimeError: echo:" in inside(call, sandbox="bubblewrap", limits={"seconds": 300})


@only("bubblewrap")
def test_only_the_allowed_packages_and_what_they_need_can_be_imported(run):
    allowed, other = run(
        "import jinja2, numpy\nint(numpy.ones(3).sum())", "import yaml", options={"packages": ("Jinja2", "numpy>=2")}
    )
    assert (allowed.output, "No module named 'yaml'" in other.error) == ("3\n", True)


def test_a_users_tool_may_import_the_allowed_packages_only(bubblewrap):
    Path("tools.py").write_text("def parse(text):\n    'Reads YAML.'\n    import yaml\n    return yaml.safe_load(text)")
    library = [{"use": "python", "files": ["tools.py"]}]
    assert evosmith.run(config(library=library, sandbox={"use": "auto", "packages": ["PyYAML"]})).status == "done"
    with pytest.raises(ConfigError, match="parse needs yaml.*sandbox.packages"):
        evosmith.run(config(library=library, sandbox={"use": "auto", "packages": ["numpy"]}))


def test_a_package_that_is_not_installed_is_refused_with_the_fix():
    with pytest.raises(ConfigError, match="pip install no-such-package"):
        evosmith.run(config(sandbox={"use": "auto", "packages": ["no-such-package"]}))


def test_the_model_is_told_of_the_allowed_packages(bubblewrap):
    model = Scripted(default=fenced("import numpy\nfinal_answer(numpy.int8(2) * 300.0 == 600 and 600)"))
    keys = {"tasks": Doubling(0, 0, 1), "planner": "react", "scheduler": "none", "learners": []}
    assert evosmith.run(config(model=model, sandbox={"use": "auto", "packages": ["numpy"]}, **keys)).test.after == 1
    assert "numpy" in model.requests[0].messages[0].content


def test_auto_takes_bubblewrap_and_records_it(bubblewrap):
    evosmith.run(config(sandbox="auto"))
    with evosmith.open_run() as archive:
        assert "Sandbox: bubblewrap." in archive.fact("remarks")


def test_without_bubblewrap_auto_takes_monty_and_naming_it_is_an_error(monkeypatch):
    monkeypatch.setenv("PATH", "")
    evosmith.run(config(sandbox=Auto()))
    with evosmith.open_run() as archive:
        assert archive.fact("remarks")[0].startswith("Sandbox: monty")
    with pytest.raises(ConfigError, match="apt install bubblewrap"):
        evosmith.run(config(sandbox="bubblewrap"))


@pytest.mark.parametrize(
    ("error", "fix"),
    [
        ("bwrap: setting up uid map: Permission denied", "apparmor_parser -r"),
        ("bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", "apparmor_parser -r"),
        ("bwrap: No permissions to create new namespace", "user namespaces"),
    ],
)
def test_a_bubblewrap_that_does_not_work_gives_its_own_error_and_the_fix(monkeypatch, error, fix):
    Path("bwrap").write_text(f"#!/bin/sh\necho '{error}' >&2\nexit 1\n")
    Path("bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}")

    async def start(sandbox):
        try:
            return await sandbox.start()
        except ConfigError as refusal:
            return f"Refused: {refusal}"
        finally:
            await sandbox.close()

    said = [asyncio.run(start(sandbox)) for sandbox in (Auto(), Bubblewrap(), Auto(("attrs",)))]
    assert [text.split()[:2] for text in said] == [["Sandbox:", "monty,"], *[["Refused:", "sandbox:"]] * 2]
    assert all(error in text and fix in text and "install bubblewrap" not in text for text in said)


@only("monty")
def test_monty_has_the_modules_that_it_tells_the_model_of(run):
    modules = run("import absent")[0].error.partition("available: ")[2]
    assert run(f"import {modules}")[0].error is None
