"""The guest: an interpreter that runs steps for the host.

This file's text runs inside a sandbox, with only the standard library. It speaks JSON lines on its standard
input and output:

    host:  {"files", "limits", "functions"}     guest: {}
    host:  {"code", "nonce"}                   guest: {"output", "error", "files", "nonce"}
    guest: {"call", "args", "kwargs"}           host:  {"value"} or {"error"}, during a step

The first message may also give a `user` to become, a `path` for imports, more `variables` and `programs` for the shell,
and say that the guest's processes are `counted` apart from all others, so that the kernel can limit them.

An image may have a Python as old as 3.9.
"""

from __future__ import annotations

import ast
import base64
import json
import linecache
import os
import resource
import site
import sys
import tempfile
import traceback
import types
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

inbox: BinaryIO
outbox: BinaryIO


def receive() -> Any:
    line = inbox.readline()
    if not line:  # The host has gone.
        os._exit(0)
    return json.loads(line)


def exchange(message: dict[str, Any]) -> Any:
    outbox.write(json.dumps(message, default=str).encode() + b"\n")
    outbox.flush()
    return receive()


def host_function(name: str) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        reply = exchange({"call": name, "args": args, "kwargs": kwargs})
        if "error" in reply:
            raise RuntimeError(reply["error"])
        return reply["value"]

    return call


def shell_function(programs: dict[str, str]) -> Callable[..., str]:
    """`programs` are the texts of scripts that commands can call by name."""

    def shell(command: str, seconds: float | None = None) -> str:
        """Runs a command with bash, or else sh, and returns what it printed. After `seconds` it is killed."""
        import shutil
        import signal
        import subprocess

        if programs:
            install(programs)
        words = [shutil.which("bash") or "sh", "-c", command]
        # With a pipe, this would wait for whatever the command leaves running in the background.
        with tempfile.TemporaryFile(dir="/tmp") as printed:
            process = subprocess.Popen(words, stdout=printed, stderr=printed, start_new_session=seconds is not None)
            try:
                ending = f"[exit code {process.returncode}]" if process.wait(seconds) else ""
            except subprocess.TimeoutExpired:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                ending = f"[killed after {seconds:g} seconds]"
            printed.seek(0)
            return printed.read().decode(errors="replace") + ending

    return shell


def install(programs: dict[str, str]) -> None:
    """Puts scripts on the PATH, and empties `programs`."""
    folder = Path("/tmp/.bin")
    folder.mkdir(exist_ok=True)
    while programs:
        name, text = programs.popitem()
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"


def execute(code: str, name: str, scope: dict[str, Any]) -> str | None:
    """Runs a step as a notebook would. Returns its error, if it has one."""
    linecache.cache[name] = (len(code), None, code.splitlines(keepends=True), name)
    try:
        tree = compile(code, name, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        assert isinstance(tree, ast.Module)
        last = tree.body[-1] if tree.body else None
        if isinstance(last, ast.Expr):
            tree.body.pop()
        exec(compile(tree, name, "exec", dont_inherit=True), scope)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), name, "eval"), scope)
            if value is not None:
                print(repr(value))
    except SystemExit as stop:
        return f"SystemExit: {stop.code}" if stop.code else None
    except BaseException as error:
        return describe(error)
    return None


def describe(error: BaseException) -> str:
    """The error after its last few lines of traceback, without this file's frames."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(("<step", "<tool"))]
    lines = []
    for frame in frames[-4:]:
        within = "" if frame.name == "<module>" else f", in {frame.name}"
        lines.append(f"line {frame.lineno}{within}: {frame.line}\n")
    return "".join(lines + traceback.format_exception_only(type(error), error)).strip()


def drain(limit: int) -> str:
    """What was printed since last time. Past `limit` bytes, only the start and the end."""
    for stream in (sys.__stdout__, sys.__stderr__):
        try:
            stream.flush()  # type: ignore[union-attr]
        except (OSError, ValueError):
            continue
    size, half = os.fstat(1).st_size, limit // 2
    if size <= limit:
        data = os.pread(1, size, 0)
    else:
        data = os.pread(1, half, 0) + f"\n[{size - 2 * half} bytes cut]\n".encode() + os.pread(1, half, size - half)
    os.ftruncate(1, 0)
    os.lseek(1, 0, os.SEEK_SET)
    return data.decode(errors="replace")


def is_empty(folder: Path) -> bool:
    """A quick check that saves most steps a `rglob`, whose first use compiles a pattern."""
    try:
        return not os.listdir(folder)
    except OSError:
        return True


def changed(folder: Path, seen: dict[Path, tuple[int, int]], room: int) -> Iterator[tuple[str, str]]:
    """The names and contents of the files that differ from `seen`, while they fit in `room` bytes. Updates `seen`."""
    if is_empty(folder):
        return
    for path in sorted(folder.rglob("*")):
        if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
            continue
        status = path.stat()
        before = seen.get(path)
        seen[path] = status.st_mtime_ns, status.st_size
        cost = status.st_size + len(str(path))
        if before != seen[path] and cost <= room:
            room -= cost
            yield str(path.relative_to(folder)), base64.b64encode(path.read_bytes()).decode()


def set_limit(kind: int, most: int) -> None:
    """The hard limit too, so that code cannot raise it again."""
    resource.setrlimit(kind, (most, most))


def main() -> None:
    global inbox, outbox
    # The protocol moves to private descriptors, so that nothing a program prints or reads touches it.
    inbox, outbox = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    opening = receive()
    limits, folder = opening["limits"], Path.cwd()
    if user := opening.get("user"):
        os.setgroups([])
        os.setgid(user)
        os.setuid(user)
    for name, data in opening.pop("files").items():
        # Before an interpreter was lost, its code may have put a file where a folder had been.
        with suppress(FileExistsError, IsADirectoryError, NotADirectoryError):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(base64.b64decode(data))
            os.utime(folder / name, (0, 0))  # File times are coarse: a quick rewrite must still look like one.
    seen: dict[Path, tuple[int, int]] = {}
    list(changed(folder, seen, 0))

    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with tempfile.TemporaryFile(dir="/tmp", buffering=0) as printed:
        os.dup2(printed.fileno(), 1)
        os.dup2(printed.fileno(), 2)
    sys.stdout.reconfigure(line_buffering=True, errors="replace")  # type: ignore[union-attr]
    set_limit(resource.RLIMIT_FSIZE, limits["disk_mb"] * 2**20)
    if sys.platform == "linux":
        set_limit(resource.RLIMIT_AS, limits["memory_mb"] * 2**20)
    if opening.get("counted"):
        set_limit(resource.RLIMIT_NPROC, limits["processes"])
    set_limit(resource.RLIMIT_CORE, 0)
    site.setquit()
    # The folder comes last, so that a file in it cannot stand in for a module.
    sys.path[:] = [*filter(None, sys.path), *opening.get("path", ()), str(folder)]

    program = sys.modules["__main__"] = types.ModuleType("__main__")
    os.environ.update(opening.get("variables", {}))
    vars(program)["shell"] = shell_function(opening.get("programs", {}))
    vars(program).update({name: host_function(name) for name in opening["functions"]})
    reply: dict[str, Any] = {}
    pid, steps = os.getpid(), 0
    while True:
        steps += 1
        step = exchange(reply)
        error = execute(step["code"], f"<step {steps}>", vars(program))
        if os.getpid() != pid:  # A forked child must not answer for its parent.
            os._exit(0)
        reply = {
            "nonce": step["nonce"],
            "output": drain(limits["output_chars"]),
            "error": error and error[-limits["output_chars"] :],
            "files": dict(changed(folder, seen, limits["kept_file_bytes"])),
        }


if __name__ == "__main__":
    main()
