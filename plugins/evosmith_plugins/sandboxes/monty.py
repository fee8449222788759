"""pydantic-monty: a Python interpreter of its own, with no access to the system but what it is given."""

import re
import sys
from collections.abc import Mapping
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

from attrs import define, field

from evosmith import Folder, HostFunctions, Limits, Observation, Outage
from evosmith_plugins.sandboxes.boundary import call_host, interpreter_died, timed_out
from evosmith_plugins.sandboxes.transfer import to_place

if TYPE_CHECKING:
    from pydantic_monty import AsyncMonty, AsyncMontySession, MontyRuntimeError, MountDir

MODULES = ("re", "json", "math", "datetime", "itertools", "collections", "csv", "pathlib")
LIMITATIONS = (
    "It is a subset of Python. The only modules are asyncio, base64, bisect, collections, copy, csv, dataclasses, "
    "datetime, decimal, fnmatch, functools, hashlib, itertools, json, math, os, pathlib, random, re, statistics, sys, "
    "time, tomllib, typing and unicodedata, some of them in part. It has no yield, del, super(), callable(), "
    "decorators on methods (such as @property), subclasses of built-in types or exceptions, or subprocesses."
)

# Code cannot sleep here, so its CPU time is its time without the waits for a core. Only Linux has that clock.
_CLOCK: Literal["cpu", "wall"] = "cpu" if sys.platform == "linux" else "wall"
_DAY = 86_400.0  # That clock requires some limit on wall time too.

# Programs as models write them expect these of a script.
_SCRIPT = "def exit(code=None):\n    raise SystemExit\nquit = exit"


@define
class Monty:
    """A subset of Python that needs nothing but pip."""

    _pool: "AsyncMonty | None" = field(default=None, init=False, repr=False)

    @property
    def description(self) -> str:
        # Given a list of modules, small models import all of them. So the list waits for a failed import.
        return "Only the most common standard modules are available."

    @property
    def limitations(self) -> str:
        return LIMITATIONS

    async def start(self) -> str:
        from pydantic_monty import AsyncMonty

        # A session keeps its worker while the model thinks, so the pool must not be the limit.
        pool = AsyncMonty(max_processes=4096, execution_clock=_CLOCK, request_timeout=_DAY)
        self._pool = await pool.__aenter__()
        return "Sandbox: monty, which runs a subset of Python."

    async def close(self) -> None:
        pool, self._pool = self._pool, None
        if pool:
            await pool.__aexit__(None, None, None)

    async def open(self, files: Mapping[str, bytes], limits: Limits, functions: HostFunctions) -> "_Session":
        from pydantic_monty import MontyError, MountDir

        assert self._pool, "call start() first"
        checkout = self._pool.checkout(
            limits={
                "max_feed_duration_secs": limits.seconds,
                "max_memory": limits.memory_mb * 2**20,
                "max_suspensions": 100_000,
            },
            os_policy={"sleep": "zero"},
        )
        async with AsyncExitStack() as stack:
            try:
                folder = Path(stack.enter_context(TemporaryDirectory(prefix="evosmith-")))
                to_place(files, whole_machine=False).write(folder)
                written = Folder.read(folder)  # This system may not keep the modes as they were given.
                disk = limits.disk_mb * 2**20
                mount = MountDir(host_path=folder, virtual_path="/work", mode="read-write", write_bytes_limit=disk)
                stack.enter_context(mount)
                interpreter = await stack.enter_async_context(checkout)
                await interpreter.feed_run(_SCRIPT, mount=mount)
            except (OSError, MontyError) as error:
                raise Outage(f"the sandbox could not start: {error}") from None
            return _Session(interpreter, mount, folder, written, limits, functions, stack.pop_all())


@define
class _Session:
    interpreter: "AsyncMontySession"
    mount: "MountDir"
    folder: Path
    files: Folder
    limits: Limits
    functions: HostFunctions
    cleanup: AsyncExitStack

    async def run(self, code: str) -> Observation:
        from pydantic_monty import MontyCrashedError, MontyError, MontyRuntimeError

        printed, error, ended = _Printed(self.limits.output_chars), None, False
        try:
            value = await self._feed(code, printed)
            if value is not None:
                printed.add("stdout", f"{value!r}\n")
        except MontyCrashedError as crash:
            if crash.timed_out:
                return timed_out(self.limits)
            return interpreter_died()
        except MontyRuntimeError as failure:
            raised = failure.exception()
            if isinstance(raised, TimeoutError) and "limit" in str(raised):
                return timed_out(self.limits)
            error, ended = _describe(failure), isinstance(raised, MemoryError)
        except MontyError as failure:
            error = failure.display() if hasattr(failure, "display") else str(failure)
        return Observation(printed.text(), error and error[-self.limits.output_chars :], self._changed(), ended)

    async def close(self) -> None:
        await self.cleanup.aclose()

    async def _feed(self, code: str, printed: "_Printed") -> Any:
        """Drives the interpreter by hand, so that code calls an async host function as a plain one."""
        from pydantic_monty import AsyncFunctionSnapshot, MontyComplete

        lookup = dict(self.functions)
        state = await self.interpreter.feed_start(
            code, print_callback=printed.add, mount=self.mount, external_lookup=lookup
        )
        while not isinstance(state, MontyComplete):
            if isinstance(state, AsyncFunctionSnapshot) and not state.is_os_function and state.function_name in lookup:
                reply = await call_host(self.functions, state.function_name, list(state.args), state.kwargs)
                if "error" in reply:
                    state = await state.resume({"exception": RuntimeError(reply["error"])})
                else:
                    state = await state.resume({"return_value": reply["value"]})
            else:
                state = await state.resume_auto()
        return state.output

    def _changed(self) -> Folder:
        changes = self.files.changes_in(self.folder)
        self.files |= changes
        return changes


@define
class _Printed:
    """Keeps the start and the end of the output, however much there is."""

    limit: int
    head: str = ""
    tail: str = ""
    total: int = 0

    def add(self, _stream: str, text: str) -> None:
        half, self.total = self.limit // 2, self.total + len(text)
        room = half - len(self.head)
        self.head, self.tail = self.head + text[:room], (self.tail + text[room:])[-half:]

    def text(self) -> str:
        cut = self.total - len(self.head) - len(self.tail)
        return self.head + (f"\n[{cut} characters cut]\n" if cut else "") + self.tail


def _describe(failure: "MontyRuntimeError") -> str | None:
    """The error as the other sandboxes word it, or None for a plain exit."""
    message = failure.display("type-msg")
    if re.fullmatch(r"SystemExit(: (0|None)?)?", message):
        return None
    if message.startswith("ModuleNotFoundError"):
        message += f". These modules are available: {', '.join(MODULES)}"
    lines = []
    for frame in failure.traceback()[-4:]:
        within = "" if frame.function_name in (None, "<module>") else f", in {frame.function_name}"
        if frame.source_line:
            lines.append(f"line {frame.line}{within}: {str(frame.source_line).strip()}")
        elif frame.filename == "<string>":  # A tool's module, whose text monty does not keep.
            lines.append(f"line {frame.line}{within}")
    return "\n".join([*lines, message])
