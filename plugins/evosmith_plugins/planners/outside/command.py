"""Any program as the agent."""

import asyncio
import inspect
import json
import os
import re
import secrets
import shutil
import signal
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar

from attrs import define, evolve, field, validators

from evosmith import AgentContext, ConfigError, File, Folder, Limits, Outage, Task
from evosmith_plugins.cli.folders import write_files
from evosmith_plugins.interchange.server import McpTool, mcp_server, over_http, require_mcp
from evosmith_plugins.interchange.skills import skill_files
from evosmith_plugins.named_files import PinnedCommand, from_anywhere, named_files
from evosmith_plugins.planners.outside.attempt import AgentInputs, AgentOutput, run_agent


@define
class OwnCommand:
    """Runs `command`, with no shell, in the working folder. It reads the task on standard input, and prints the answer.

    In its arguments, `{skills}` and `{files}` are folders, `{task}` is a file, and `{mcp_url}` and `{mcp_config}` lead
    to the tools. Each is also a variable, such as `EVOSMITH_SKILLS`. Learners read its standard error.
    What it changes in `{files}`, a fresh copy of the task's folder, reaches the judge. With `in_folder` it runs there.
    Exit code 1 is giving up, and so is being killed after `seconds`. Any other failure leaves the attempt unscored.
    """

    is_outside: ClassVar = True

    command: tuple[str, ...] = field(validator=validators.min_len(1))
    seconds: float = field(default=900.0, validator=validators.gt(0))
    in_folder: bool = False

    _pinned: PinnedCommand | None = field(default=None, init=False, repr=False, eq=False)

    require = staticmethod(require_mcp)

    def start(self) -> None:
        if not shutil.which(self.command[0]):
            raise ConfigError(f"planner.command: there is no program {self.command[0]!r}. Give each argument apart.")
        self._pinned = PinnedCommand.of(self.command)

    def depends_on(self) -> list[Path]:
        return named_files(self.command)

    async def solve(self, ctx: AgentContext, task: Task) -> str | None:
        return await run_agent(ctx, self, task, partial(self._run, ctx))

    async def _run(self, ctx: AgentContext, inputs: AgentInputs) -> AgentOutput:
        async def call(name: str, arguments: dict[str, Any]) -> Any:
            return await inputs.call(name, **arguments)

        tools = [McpTool.of(tool, partial(call, tool.name)) for tool in inputs.tools]
        for name, function in inputs.functions.items():
            tools.append(McpTool(name, inspect.getdoc(function) or name, _schema(function), partial(call, name)))
        # Other users of this machine cannot guess the path.
        async with over_http(mcp_server(tools), path=f"/{secrets.token_hex(16)}") as url:
            with TemporaryDirectory() as temporary:
                folder = Path(temporary)
                places = {name: folder / name for name in ("task", "skills", "files", "mcp_config")}
                places["task"].write_text(inputs.task.transcript, encoding="utf-8", errors="replace")
                places["mcp_config"].write_text(json.dumps({"mcpServers": {"evosmith": {"type": "http", "url": url}}}))
                skills = skill_files(ctx.library, inputs.assets, measured=None)
                places["skills"].mkdir()
                write_files(places["skills"], skills)
                places["files"].mkdir()
                inputs.task.files.write(places["files"])
                values = {name: str(path) for name, path in places.items()} | {"mcp_url": url}
                output = await self._execute(values, folder, ctx.config.limits.output_chars)
                return await asyncio.to_thread(_with_edits, output, inputs.task, places["files"], ctx.config.limits)

    async def _execute(self, values: dict[str, str], folder: Path, chars: int) -> AgentOutput:
        pinned = self._pinned or PinnedCommand.of(self.command)
        words, cwd = pinned.as_at_start(folder), None
        if self.in_folder:
            words, cwd = from_anywhere(words), values["files"]
        words = [_filled(word, values) for word in words]
        env = os.environ | {f"EVOSMITH_{name.upper()}": value for name, value in values.items()}
        with (folder / "task").open() as task, (folder / "out").open("w") as out, (folder / "err").open("w") as err:
            process = await asyncio.create_subprocess_exec(
                *words, stdin=task, stdout=out, stderr=err, env=env, cwd=cwd, start_new_session=True
            )
        try:
            await asyncio.wait_for(process.wait(), self.seconds)
        except TimeoutError:
            return AgentOutput(None, _end_of(folder / "err", chars), f"the agent ran for over {self.seconds:g} seconds")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
        log = _end_of(folder / "err", chars)
        if process.returncode == 1:
            return AgentOutput(None, log, f"the agent's command exited with 1: {log[-300:]}")
        if process.returncode:
            raise Outage(f"the agent's command exited with {process.returncode}: {log[-300:]}")
        return AgentOutput(_end_of(folder / "out", chars), log)


def _with_edits(output: AgentOutput, task: Task, folder: Path, limits: Limits) -> AgentOutput:
    """Edits that a sandbox could not have held are the agent's failure."""
    if folder.is_symlink() or not folder.is_dir():
        return evolve(output, files=Folder(dict.fromkeys(task.files.entries, File("deleted"))))
    try:
        size = sum(Path(below, name).lstat().st_size for below, _, names in os.walk(folder) for name in names)
        if size <= task.files.size + limits.disk_mb * 2**20:
            return evolve(output, files=task.files.changes_in(folder))
        problem = f"it added over {limits.disk_mb} MB to its folder (limits.disk_mb)"
    except (PermissionError, FileNotFoundError) as error:
        problem = f"{error.filename} cannot be read"
    return evolve(output, answer=None, error=f"the agent's files were not kept: {problem}")


def _filled(word: str, values: dict[str, str]) -> str:
    """The argument with each known `{placeholder}` replaced."""
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), word)


def _end_of(path: Path, size: int) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - size, 0))
        return file.read().decode(errors="replace").strip()


def _schema(function: Any) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
    return {"type": "object", "properties": {name: {} for name in parameters}, "required": required}
