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

from attrs import field, frozen, validators

from evosmith import ConfigError, Context, Outage, Task
from evosmith_plugins.cli.folders import write_files
from evosmith_plugins.interchange.server import Served, mcp_server, over_http, require_mcp
from evosmith_plugins.interchange.skills import skill_files
from evosmith_plugins.planners.outside.visit import Account, Visit, visit


@frozen
class OwnCommand:
    """Runs `command`, with no shell, in the working folder. It reads the task on standard input, and prints the answer.

    In its arguments, `{skills}` and `{files}` are folders, `{task}` is a file, and `{mcp_url}` and `{mcp_config}` lead
    to the tools. Each is also a variable, such as `EVOSMITH_SKILLS`. Learners read its standard error.
    An exit code other than 0 leaves the attempt unscored. After `seconds` it is killed, and scores 0.
    """

    is_outside: ClassVar = True

    command: tuple[str, ...] = field(validator=validators.min_len(1))
    seconds: float = field(default=900.0, validator=validators.gt(0))

    require = staticmethod(require_mcp)

    def start(self) -> None:
        if not shutil.which(self.command[0]):
            raise ConfigError(f"planner.command: there is no program {self.command[0]!r}. Give each argument apart.")

    async def solve(self, ctx: Context, task: Task) -> str | None:
        return await visit(ctx, self, task, partial(self._run, ctx))

    async def _run(self, ctx: Context, given: Visit) -> Account:
        async def call(name: str, arguments: dict[str, Any]) -> Any:
            return await given.call(name, **arguments)

        tools = [Served.of(tool, partial(call, tool.name)) for tool in given.tools]
        tools += [Served(n, inspect.getdoc(f) or n, _schema(f), partial(call, n)) for n, f in given.functions.items()]
        # Other users of this machine cannot guess the path.
        async with over_http(mcp_server(tools), path=f"/{secrets.token_hex(16)}") as url:
            with TemporaryDirectory() as temporary:
                folder = Path(temporary)
                places = {name: folder / name for name in ("task", "skills", "files", "mcp_config")}
                places["task"].write_text(given.task.prompt, encoding="utf-8", errors="replace")
                places["mcp_config"].write_text(json.dumps({"mcpServers": {"evosmith": {"type": "http", "url": url}}}))
                skills = skill_files(ctx.library, given.assets, measured=None)
                for name, files in (("skills", skills), ("files", given.task.files)):
                    places[name].mkdir()
                    write_files(places[name], files)
                values = {name: str(path) for name, path in places.items()} | {"mcp_url": url}
                return await self._execute(values, folder, ctx.config.limits.output_chars)

    async def _execute(self, values: dict[str, str], folder: Path, chars: int) -> Account:
        words = [re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), word) for word in self.command]
        env = os.environ | {f"EVOSMITH_{name.upper()}": value for name, value in values.items()}
        with (folder / "task").open() as task, (folder / "out").open("w") as out, (folder / "err").open("w") as err:
            process = await asyncio.create_subprocess_exec(
                *words, stdin=task, stdout=out, stderr=err, env=env, start_new_session=True
            )
        try:
            await asyncio.wait_for(process.wait(), self.seconds)
        except TimeoutError:
            return Account(None, _end_of(folder / "err", chars), f"the agent ran for over {self.seconds:g} seconds")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
        log = _end_of(folder / "err", chars)
        if process.returncode:
            raise Outage(f"the agent's command exited with {process.returncode}: {log[-300:]}")
        return Account(_end_of(folder / "out", chars), log)


def _end_of(path: Path, size: int) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - size, 0))
        return file.read().decode(errors="replace").strip()


def _schema(function: Any) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
    return {"type": "object", "properties": {name: {} for name in parameters}, "required": required}
