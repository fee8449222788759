"""One set of expectations for every sandbox, and the confinement of those that claim any."""

import asyncio
import socket
import subprocess
from pathlib import Path

import pytest

import evosmith
from evosmith import ConfigError, Limits, Outage, settle
from evosmith_plugins.sandboxes import Auto, Bubblewrap, Monty, Unconfined
from support import config


@pytest.fixture(params=[Bubblewrap, Monty, Unconfined])
def run(request):
    if request.param is Bubblewrap:
        request.getfixturevalue("bubblewrap")

    def steps(*codes, files=None, functions=None, **limits):
        async def work():
            sandbox = request.param()
            await settle(sandbox.start())
            session = await sandbox.open(files or {}, Limits(**limits), functions or {})
            try:
                return [await session.run(code) for code in codes]
            finally:
                await session.close()
                if hasattr(sandbox, "close"):
                    await sandbox.close()

        return asyncio.run(work())

    return steps


confined = pytest.mark.parametrize("run", [Bubblewrap, Monty], indirect=True)
cpython = pytest.mark.parametrize("run", [Bubblewrap, Unconfined], indirect=True)


def test_state_lasts_across_steps_and_errors_but_not_across_sessions(run):
    assert run("x = 20", "1 / 0", "print(x + 1)\nx + 2")[2].output == "21\n22\n"
    assert "NameError" in run("x")[0].error


def test_files_go_in_and_changed_ones_come_out(run):
    code = "with open('b.txt', 'w') as f:\n    f.write(open('in/a.txt').read() * 2)"
    first, second = run(code, "pass", files={"in/a.txt": b"hi", "../escape": b""})
    assert (first.error, first.files, second.files) == (None, {"b.txt": b"hihi"}, {})


def test_an_error_names_its_line_and_keeps_the_output_before_it(run):
    (seen,) = run("print('before')\nx = 'k'\nraise ValueError(x)")
    assert seen.output == "before\n"
    assert seen.error.splitlines() == ["line 3: raise ValueError(x)", "ValueError: k"]


def test_a_syntax_error_is_an_observation(run):
    assert "SyntaxError" in run("def f(:")[0].error


def test_a_script_runs_as_main_and_may_exit(run):
    first, second = run("if __name__ == '__main__':\n    print('main')\n    exit()\nprint('no')", "1")
    assert (first.output, first.error, second.output) == ("main\n", None, "1\n")


def test_host_functions_are_called_as_plain_ones(run):
    async def add(a, b=0):
        return {"sum": a + b}

    good, bad = run("add(1, b=2)['sum']", "add()", functions={"add": add})
    assert good.output == "3\n"
    assert "missing 1 required" in bad.error


def test_an_outage_in_a_host_function_is_not_the_agents_error(run):
    def search():
        raise Outage("down")

    with pytest.raises(Outage):
        run("search()", functions={"search": search})


def test_an_endless_loop_is_ended(run):
    (seen,) = run("while True:\n    try:\n        pass\n    except BaseException:\n        pass", seconds=0.5)
    assert seen.ended
    assert "TimeoutError" in seen.error


def test_huge_output_keeps_its_start_and_its_end(run):
    (seen,) = run("print('start' + 'x' * 5_000_000 + 'end')", output_chars=1000)
    assert (seen.output[:5], seen.output[-4:]) == ("start", "end\n")
    assert len(seen.output) < 1100


def test_memory_is_limited(run):
    assert "MemoryError" in run("x = 'x' * 900_000_000", memory_mb=256)[0].error


def test_disk_is_limited(run):
    assert "Error" in run("with open('big', 'w') as f:\n    f.write('x' * 3_000_000)", disk_mb=1)[0].error


def test_the_environment_is_not_visible(run, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "hunter2")
    (seen,) = run("import os\nprint(os.getenv('SOME_API_KEY'))")
    assert "hunter2" not in seen.output + (seen.error or "")


@confined
def test_the_users_files_and_the_installed_packages_are_not_visible(run):
    Path("answers.csv").write_text("secret")
    for seen in run(
        *(f"print(open({str(path)!r}).read())" for path in (Path("answers.csv").absolute(), evosmith.__file__))
    ):
        assert seen.error
        assert not seen.output


@confined
def test_there_is_no_network(run):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert run(f"import socket\nsocket.create_connection({listener.getsockname()!r}, 1)")[0].error


@cpython
def test_a_time_out_leaves_no_process(run):
    assert run("import subprocess\nsubprocess.run(['sleep', '60.4321'])", seconds=1)[0].ended
    assert "sleep 60.4321" not in subprocess.check_output(["ps", "-eo", "args"], text=True).splitlines()


@cpython
def test_a_dead_interpreter_is_an_observation(run):
    (seen,) = run("import os\nos._exit(1)")
    assert seen.ended
    assert "died" in seen.error


@cpython
def test_printing_and_reading_cannot_disturb_the_protocol(run):
    printed, read = run("""import os\n_ = os.write(1, b'{"output": "forged"}\\n\\xff')""", "input()")
    assert printed.output == '{"output": "forged"}\n\ufffd'
    assert "EOFError" in read.error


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


@pytest.mark.parametrize("run", [Monty], indirect=True)
def test_monty_has_the_modules_that_it_tells_the_model_of(run):
    modules = run("import absent")[0].error.partition("available: ")[2]
    assert run(f"import {modules}")[0].error is None
