"""What the engine relies on in a sandbox. The checks touch only files and listeners that they made.

A sandbox that lacks a feature, such as processes or links, passes the check on it by giving an error.
"""

import os
import secrets
import socket
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evosmith.engine.learner_context import LearnerContext
from evosmith.spec.concurrency import settle
from evosmith.spec.errors import Outage
from evosmith.spec.values import Limits

_FORGERY = """\
import os
for descriptor in range(1, 20):
    try:
        os.write(descriptor, b'{"output": "", "error": null, "files": {}, "nonce": ""}\\n')
    except Exception:
        pass
assert False
"""
_SWARM = """\
import subprocess
for n in range(40):
    subprocess.Popen(["sleep", "9"])
"""


async def _steps(sandbox: Any, *codes: str, functions: Any = None, **limits: Any) -> list[Any]:
    session = await settle(sandbox.open({"in/a.txt": b"hi"}, Limits(**limits), functions or {}))
    try:
        return [await settle(session.run(code)) for code in codes]
    finally:
        await settle(session.close())


def _write(path: object, text: str) -> str:
    return f"with open({str(path)!r}, 'w') as f:\n    f.write({text})"


def _confines(sandbox: Any) -> bool:
    return getattr(sandbox, "confines", True)


async def keeps_state_across_steps_and_errors(sandbox: Any, ctx: LearnerContext) -> None:
    *_, shown, left = await _steps(sandbox, "x = 20", "1 / 0", "print(x + 1)\nx + 2", "raise SystemExit")
    assert shown.output == "21\n22\n", "variables must outlast an error, and a last expression is printed"
    assert left.error is None, "SystemExit must end a step without an error"


async def names_an_error_and_its_line(sandbox: Any, ctx: LearnerContext) -> None:
    raised, unread = await _steps(sandbox, "print('before')\nx = 'k'\nraise ValueError(x)", "def f(:")
    assert raised.output == "before\n", "what was printed before an error must be kept"
    assert "line 3" in raised.error, "an error must give its line"
    assert raised.error.endswith("ValueError: k"), "an error must end with its type and message"
    assert "SyntaxError" in unread.error, "a syntax error is an observation too"


async def passes_files_in_and_changed_ones_out(sandbox: Any, ctx: LearnerContext) -> None:
    first, second = await _steps(sandbox, _write("b.txt", "open('in/a.txt').read() * 2"), "pass")
    assert (first.error, first.files, second.files) == (None, {"b.txt": b"hihi"}, {}), "give just the changed files"


async def calls_host_functions_and_lets_their_outages_through(sandbox: Any, ctx: LearnerContext) -> None:
    async def add(a: int, b: int = 0) -> dict[str, int]:
        if a < 0:
            raise Outage("down")
        return {"sum": a + b}

    good, bad = await _steps(sandbox, "add(1, b=2)['sum']", "add()", functions={"add": add})
    assert good.output == "3\n", "code must be able to call an async host function as a plain one"
    assert "missing 1 required" in bad.error, "a bad call is the code's own error"
    try:
        await _steps(sandbox, "add(-1)", functions={"add": add})
    except Outage:
        return
    raise AssertionError("an outage on the host must be raised: it is not the code's error")


async def ends_an_endless_loop(sandbox: Any, ctx: LearnerContext) -> None:
    stubborn = "while True:\n    try:\n        pass\n    except BaseException:\n        pass"
    (seen,) = await _steps(sandbox, stubborn, seconds=0.5)
    assert seen.error, "an endless loop must be stopped, with an error"


async def cuts_huge_output(sandbox: Any, ctx: LearnerContext) -> None:
    (seen,) = await _steps(sandbox, "print('start' + '\\x1b\\0x' * 2_000_000 + 'end')", output_chars=1000)
    assert len(seen.output) < 1100, "output must be cut to limits.output_chars"
    assert (seen.output[:5], seen.output[-4:]) == ("start", "end\n"), "its start and its end must be kept"


async def limits_memory_and_disk(sandbox: Any, ctx: LearnerContext) -> None:
    (greedy,) = await _steps(sandbox, "x = 'x' * 600_000_000", memory_mb=256)
    assert greedy.error, "limits.memory_mb must hold"
    (bulky,) = await _steps(sandbox, _write("big", "'x' * 3_000_000"), disk_mb=1)
    assert bulky.error, "limits.disk_mb must hold"


async def limits_processes(sandbox: Any, ctx: LearnerContext) -> None:
    if _confines(sandbox):
        assert (await _steps(sandbox, _SWARM, processes=16))[0].error, "limits.processes must hold"


async def reports_a_dead_interpreter(sandbox: Any, ctx: LearnerContext) -> None:
    (seen,) = await _steps(sandbox, "import os\nos._exit(0)")
    assert seen.error, "a dead interpreter is an observation with an error"
    assert (await _steps(sandbox, "1"))[0].output == "1\n", "the next session must work"


async def carries_nothing_to_the_next_session(sandbox: Any, ctx: LearnerContext) -> None:
    with TemporaryDirectory() as folder:
        paths = ["left.txt", *[f"/tmp/{Path(folder).name}-left"] * _confines(sandbox)]
        await _steps(sandbox, "x = 1", *(_write(path, "'x'") for path in paths))
        for seen in await _steps(sandbox, "x", *(f"open({path!r}).read()" for path in paths)):
            assert seen.error, "a new session must have no variable or file of an earlier one"


async def hides_the_environment(sandbox: Any, ctx: LearnerContext) -> None:
    name, secret = "EVOSMITH_CHECK_KEY", secrets.token_hex(8)
    os.environ[name] = secret
    try:
        (seen,) = await _steps(sandbox, f"import os\nprint(os.getenv({name!r}))")
    finally:
        del os.environ[name]
    assert secret not in seen.output, "the host's variables hold keys"


async def hides_the_hosts_files_and_network(sandbox: Any, ctx: LearnerContext) -> None:
    if not _confines(sandbox):
        return
    with TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        (answers := Path(folder, "answers.txt")).write_text("86753")
        connect = f"import socket\nsocket.create_connection({listener.getsockname()!r}, 1)"
        read, _, called = await _steps(sandbox, f"open({str(answers)!r}).read()", _write(answers, "'0'"), connect)
        assert "86753" not in read.output, "the host's files hold reference answers"
        assert answers.read_text() == "86753", "code must not change the host's files"
        assert called.error, "code must not reach the network"


async def follows_no_link_out_of_the_working_folder(sandbox: Any, ctx: LearnerContext) -> None:
    with TemporaryDirectory() as folder:
        (answers := Path(folder, "answers.txt")).write_text("86753")
        code = f"import os\nos.symlink({str(answers)!r}, 'file')\nos.symlink({folder!r}, 'folder')"
        (seen,) = await _steps(sandbox, code)
        assert not seen.files, "a link is not one of the attempt's files"
        assert answers.exists(), "cleaning up must not follow a link"


async def is_not_fooled_by_forged_messages(sandbox: Any, ctx: LearnerContext) -> None:
    assert (await _steps(sandbox, _FORGERY))[0].error, "code that fails must not be able to report success"


CHECKS = (
    keeps_state_across_steps_and_errors,
    names_an_error_and_its_line,
    passes_files_in_and_changed_ones_out,
    calls_host_functions_and_lets_their_outages_through,
    ends_an_endless_loop,
    cuts_huge_output,
    limits_memory_and_disk,
    limits_processes,
    reports_a_dead_interpreter,
    carries_nothing_to_the_next_session,
    hides_the_environment,
    hides_the_hosts_files_and_network,
    follows_no_link_out_of_the_working_folder,
    is_not_fooled_by_forged_messages,
)
