"""The guest: an interpreter that runs steps for the host.

This file's text runs inside a sandbox, with only the standard library. It speaks JSON lines on its standard
input and output:

    host:  {"files", "limits", "functions"}     guest: {}
    host:  {"code", "nonce"}                    guest: {"output", "error", "files", "more", "nonce"}
    guest: {"call", "args", "kwargs"}           host:  {"value"} or {"error"}, during a step
    host:  {}, while there is "more"            guest: {"files", "more"}

The bytes of the opening `files` follow their line, one file after another. A step's `files` are its changes, in pieces.

The first message may also give a `user` to become, a `path` for imports, more `variables` and `programs` for the shell,
and say that the guest's processes are `counted` apart from all others, so that the kernel can limit them.
With `whole_machine`, the files' names start at the root, and not at the working folder.

An image may have a Python as old as 3.9.
"""

from __future__ import annotations

import ast
import base64
import json
import linecache
import os
import resource
import shutil
import site
import stat
import sys
import tempfile
import time
import traceback
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

PIECE_BYTES = 2**19
FIRST_TIME = 1_000_000_000  # Fixed, so that a listing reads the same when a step is run again.
TICK_SECONDS = 0.012  # File times may be this coarse.
NOT_ON_DISK = ("proc", "sys", "dev")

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


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            os.unlink(path)


def place(root: str, files: list[list[Any]]) -> None:
    """Makes the opening message's entries. Their times rise in the order given, for programs such as make."""
    made = {root}
    for name, kind, *_ in sorted(files):
        path = os.path.join(root, name)
        if kind != "folder" or os.path.islink(path) or not os.path.isdir(path):
            remove(path)
    for name, kind, *_ in files:
        folder = os.path.join(root, name if kind == "folder" else os.path.dirname(name))
        if kind != "deleted" and folder not in made:
            with suppress(FileExistsError, NotADirectoryError):
                os.makedirs(folder, exist_ok=True)
            made.add(folder)
    for name, kind, _, _, _, size in files:
        if kind == "file":
            path = os.path.join(root, name)
            with open(os.devnull if os.path.isdir(path) else path, "wb") as file:
                for start in range(0, size, PIECE_BYTES):
                    file.write(inbox.read(min(size - start, PIECE_BYTES)))
    for name, kind, _, target, _, _ in files:  # Last, so that nothing is written through one.
        if kind == "link":
            with suppress(OSError):
                os.symlink(target, os.path.join(root, name))
    # Children come first, as a folder's mode may shut them off.
    for number, (name, kind, mode, _, owner, _) in sorted(enumerate(files), key=lambda item: -item[1][0].count("/")):
        path = os.path.join(root, name)
        with suppress(OSError):
            if owner:
                os.lchown(path, *owner)
            if kind in ("file", "folder"):
                os.utime(path, (FIRST_TIME + number, FIRST_TIME + number))
                os.chmod(path, mode)


@contextmanager
def allowed(path: str, mode: int, rights: int) -> Iterator[None]:
    """Gives its owner `rights` to a file for a moment, if code has taken them away."""
    if mode & rights == rights:
        yield
        return
    os.chmod(path, stat.S_IMODE(mode) | rights)
    try:
        yield
    finally:
        os.chmod(path, stat.S_IMODE(mode))


class Watcher:
    """Finds what has changed under `root`. Each entry is known by its mode, owner, time, size and inode."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.seen = self.scan()
        self.changed_at = float("-inf")

    def scan(self) -> dict[str, tuple[int, ...]]:
        found: dict[str, tuple[int, ...]] = {}
        pending = [""]
        while pending:
            below = pending.pop()
            with suppress(OSError), os.scandir(os.path.join(self.root, below)) as entries:
                for entry in entries:
                    name = below + entry.name
                    if self.root == "/" and name in NOT_ON_DISK:
                        continue
                    try:
                        status = entry.stat(follow_symlinks=False)
                    except OSError:
                        continue
                    mode, user, group = status.st_mode, status.st_uid, status.st_gid
                    if stat.S_ISDIR(mode):
                        found[name] = mode, user, group, 0
                        pending.append(f"{name}/")
                    elif stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                        found[name] = mode, user, group, status.st_mtime_ns, status.st_size, status.st_ino
        return found

    def wait_for_tick(self) -> None:
        """Or a file that is written again at once could keep its time."""
        if (early := self.changed_at + TICK_SECONDS - time.monotonic()) > 0:
            time.sleep(early)

    def changes(self) -> Iterator[list[Any]]:
        """The pieces of what has changed since last time, the oldest first."""
        before, self.seen = self.seen, self.scan()
        if before == self.seen:
            return
        self.changed_at = time.monotonic()
        for name in sorted(before.keys() - self.seen.keys()):
            yield [name, "deleted", 0, "", None, "", True]
        for _, name in sorted((now[3], name) for name, now in self.seen.items() if before.get(name) != now):
            try:
                yield from self.pieces(name)
            except OSError:  # A process that is still running has removed it.
                yield [name, "deleted", 0, "", None, "", True]

    def pieces(self, name: str) -> Iterator[list[Any]]:
        path, (mode, user, group, *_) = os.path.join(self.root, name), self.seen[name]
        owner = [user, group] if self.root == "/" and (user or group) else None
        if stat.S_ISDIR(mode):
            yield [name, "folder", mode, "", owner, "", True]
        elif stat.S_ISLNK(mode):
            target = os.readlink(path)
            if self.root != "/" and f"{target}/".startswith(f"{self.root}/"):
                target = os.path.relpath(target, os.path.dirname(path))
            yield [name, "link", mode, target, owner, "", True]
        else:
            with allowed(path, mode, stat.S_IRUSR), open(path, "rb") as file:
                is_last = False
                while not is_last:
                    data = file.read(PIECE_BYTES)
                    is_last = len(data) < PIECE_BYTES
                    yield [name, "file", mode, "", owner, base64.b64encode(data).decode(), is_last]


def batch_of(pieces: Iterator[list[Any]]) -> dict[str, Any]:
    """The next pieces, for one message."""
    files, size = [], 0
    for piece in pieces:
        files.append(piece)
        size += sum(len(part) for part in piece if isinstance(part, str)) + 50
        if size >= PIECE_BYTES:
            return {"files": files, "more": True}
    return {"files": files, "more": False}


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
    os.umask(0o022)
    root = "/" if opening.get("whole_machine") else str(folder)
    place(root, opening.pop("files"))
    with suppress(OSError):  # In a whole machine, the working folder may have been made anew.
        os.chdir(folder)
    watcher = Watcher(root)

    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    with tempfile.TemporaryFile(dir="/tmp", buffering=0) as printed:
        os.dup2(printed.fileno(), 1)
        os.dup2(printed.fileno(), 2)
    sys.stdout.reconfigure(line_buffering=True, errors="replace")  # type: ignore[union-attr]
    set_limit(resource.RLIMIT_FSIZE, limits["disk_mb"] * 2**20)
    if sys.platform == "linux" and root != "/":  # Runtimes such as Java's reserve far more than they use.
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
        watcher.wait_for_tick()
        error = execute(step["code"], f"<step {steps}>", vars(program))
        if os.getpid() != pid:  # A forked child must not answer for its parent.
            os._exit(0)
        reply = {
            "nonce": step["nonce"],
            "output": drain(limits["output_chars"]),
            "error": error and error[-limits["output_chars"] :],
        }
        pieces = watcher.changes()
        reply.update(batch_of(pieces))
        while reply["more"]:
            exchange(reply)
            reply = batch_of(pieces)


if __name__ == "__main__":
    main()
