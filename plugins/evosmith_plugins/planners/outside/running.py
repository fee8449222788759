"""One attempt by a command: its folder and home are laid out, it runs, and what it left is read."""

import asyncio
import inspect
import json
import os
import re
import secrets
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from attrs import define, evolve, field, frozen

from evosmith import AgentContext, Mistake
from evosmith_plugins.cli.folders import write_files
from evosmith_plugins.interchange.server import McpTool, mcp_server, over_http
from evosmith_plugins.interchange.skills import Executable, slugs
from evosmith_plugins.named_files import PinnedCommand, from_anywhere, named_files
from evosmith_plugins.planners.outside.account import Account
from evosmith_plugins.planners.outside.attempt import AgentInputs, AgentOutput
from evosmith_plugins.planners.outside.briefing import Briefing, tool_index
from evosmith_plugins.planners.outside.confinement import INSIDE, Launch
from evosmith_plugins.planners.outside.home import Logins, variables
from evosmith_plugins.planners.outside.mounts import mounts, private_paths
from evosmith_plugins.planners.outside.pricing import Pricing
from evosmith_plugins.planners.outside.task_folder import INSTRUCTION_FILES, TaskFolder, originals_of

if TYPE_CHECKING:
    from evosmith_plugins.planners.outside.command import OwnCommand

STDOUT = "stdout"


@define
class Host:
    """What a command learns of this machine as the run starts."""

    pinned: PinnedCommand | None = None
    confined_by: str | None = None
    store: Path | None = None
    pricing: Pricing = field(factory=Pricing)


@frozen
class Adaptation:
    """What an adapter adds to a command.

    `home_files` makes files for the scratch home from the task's text and the instructions. `ending` reads how the
    agent ended from its standard output, where its log does not say. If it is killed with `retry_notice` in its
    standard error, it was its provider that took the time.
    """

    env: Mapping[str, str] = field(factory=dict)
    home_files: Callable[[str, str], Mapping[str, str]] | None = None
    ending: Callable[[str, Account], None] | None = None
    retry_notice: str = ""


async def run_command(
    command: "OwnCommand", host: Host, adaptation: Adaptation, ctx: AgentContext, inputs: AgentInputs
) -> AgentOutput:
    tools = _tools(inputs, has_skill_files=bool(command.instructions_file))
    # Other users of this machine cannot guess the path.
    async with over_http(mcp_server(tools), path=f"/{secrets.token_hex(16)}") as url:
        with TemporaryDirectory() as temporary:
            briefing = Briefing.of(inputs.assets, has_instructions=bool(command.instructions_file))
            attempt = _Attempt(command, host, adaptation, ctx, inputs, briefing, Path(temporary).resolve())
            folder, logins = attempt.lay_out(tools, url)
            try:
                exit_code = await attempt.launch(url).run(host.confined_by, command.seconds)
            finally:
                logins.keep_renewed()
            return (await asyncio.to_thread(attempt.output, exit_code, folder)).with_texts(logins.redacted)


@frozen
class _Attempt:
    command: "OwnCommand"
    host: Host
    adaptation: Adaptation
    ctx: AgentContext
    inputs: AgentInputs
    briefing: Briefing
    scratch: Path

    @property
    def _shared(self) -> Path:
        return Launch.shared(self.scratch)

    @property
    def _places(self) -> dict[str, Path]:
        """Each placeholder's path on the host."""
        command = self.command
        places = {name: self._shared / name for name in ("task", "skills", "files", "mcp_config", "home")}
        named = {"skills": command.skills_folder, "instructions": command.instructions_file}
        if not command.logs_to_stdout:
            named["log"] = command.log
        for placeholder, name in named.items():
            if name:
                places[placeholder] = places["home" if name.startswith("~/") else "files"] / name.removeprefix("~/")
        return places

    def _as_seen(self, text: object) -> str:
        """`text` with the paths that the agent knows its files by."""
        return str(text).replace(str(self._shared), str(INSIDE)) if self.host.confined_by else str(text)

    def lay_out(self, tools: Sequence[McpTool], url: str) -> tuple[TaskFolder, Logins]:
        places, task = self._places, self.inputs.task
        places["home"].mkdir(parents=True)
        for file in (places["task"], self.scratch / "in"):
            file.write_text(task.transcript, encoding="utf-8", errors="replace")
        places["mcp_config"].write_text(json.dumps({"mcpServers": {"evosmith": {"type": "http", "url": url}}}))
        folder = TaskFolder(places["files"], task.files.without(self._hidden()))
        instructions = self._instructions(tools)

        def in_folder(name: str) -> str | None:
            is_inside = name in places and places[name].is_relative_to(folder.root)
            return places[name].relative_to(folder.root).as_posix() if is_inside else None

        skills = self.briefing.files(self.ctx.library)
        if name := in_folder("skills"):
            folder.add_skills(name, skills)
        else:
            places["skills"].mkdir(parents=True, exist_ok=True)
            write_files(places["skills"], skills)
        if name := in_folder("instructions"):
            folder.add_instructions(name, instructions)
        elif "instructions" in places:
            _write(places["instructions"], instructions)
        if name := in_folder("log"):
            folder.ignore(name)
        if self.adaptation.home_files:
            for name, text in self.adaptation.home_files(task.transcript, instructions).items():
                _write(places["home"] / name, text)
        logins = Logins(places["home"])
        logins.copy(self.command.logins)
        logins.add_keys(self.adaptation.env)
        return folder, logins

    def _hidden(self) -> list[str]:
        """The task's own skills, and its instructions where the library holds their successor."""
        hidden = self.command.skills_to_hide(self.inputs.task)
        if self.command.keep_task_skills:
            slug_of = slugs(Path(name).name for name in hidden)
            hidden = [name for name in hidden if slug_of[Path(name).name] in self.briefing.folders]
        if own := self.command.instructions_file:
            hidden += originals_of(self.briefing.standing, self.inputs.task.files, [*INSTRUCTION_FILES, own])
        return hidden

    def _instructions(self, tools: Sequence[McpTool]) -> str:
        skills = self._as_seen(self._places["skills"])
        parts = [self.briefing.instructions(skills)]
        if self.command.shell_only:
            script = Executable(Path(__file__).with_name("call_tool.py").read_bytes())
            write_files(self._shared, {"call-tool": script})
            parts.append(self.briefing.listing(skills, tools, self._as_seen(self._shared / "call-tool")))
        else:
            parts.append(tool_index(tools))
        return "\n\n".join(filter(None, parts))

    def launch(self, url: str) -> Launch:
        command = self.command
        values = {name: self._as_seen(path) for name, path in self._places.items()} | {"mcp_url": url}
        if not (command.works_apart or command.log or command.logins):
            del values["home"]  # It has the user's own, and may mean something else by `{home}`.
        words = (self.host.pinned or PinnedCommand.of(command.command)).as_at_start(self._shared)
        env, cwd = dict(os.environ), None
        if command.works_apart:
            words, cwd = from_anywhere(words), Path(values["files"])
            env = variables(command.pass_env) | {"HOME": values["home"]}
        env |= {f"EVOSMITH_{name.upper()}": value for name, value in values.items()}
        env |= self.adaptation.env
        env |= {name: _filled(value, values) for name, value in command.env.items()}
        launch = Launch([_filled(self._as_seen(word), values) for word in words], env, cwd, self.scratch)
        if not self.host.confined_by:
            return launch
        wanted = [*named_files(command.command), *(Path(name).expanduser() for name in command.visible)]
        private = private_paths(self.ctx.config, self.host.store)
        return evolve(launch, mounts=mounts(command.command[0], wanted, private, env.get("PATH", "")))

    def output(self, exit_code: int | None, folder: TaskFolder) -> AgentOutput:
        limits = self.ctx.config.limits
        printed, log = (_end_of(self.scratch / name, limits.output_chars) for name in ("out", "err"))
        output = self._as_logged(printed, log) if self.command.log else AgentOutput(printed, log)
        output = self._as_ended(output, exit_code, (log or printed)[-300:])
        try:
            return output if output.fault else evolve(output, files=folder.changes(limits))
        except Mistake as mistake:
            return evolve(output, answer=None, error=f"the agent's files were not kept: {mistake}")

    def _as_logged(self, printed: str, log: str) -> AgentOutput:
        path, root = self._places.get("log", self.scratch / "out"), self._shared
        if self.command.logs_to_stdout:
            root = self.scratch
        skills = self.briefing.skills
        account = Account.read(path, root, self.ctx.config.limits.output_chars, skills)
        if self.adaptation.ending:
            self.adaptation.ending(printed, account)
        return AgentOutput(
            account.answer or "",
            log,
            account.error,
            steps=account.steps(partial(self.host.pricing.usd, price=self.command.price)),
            offered=tuple(asset.name for asset in skills.values()),
            loaded=account.loaded,
            fault=account.fault and f"the agent's model did not answer: {account.fault[:500]}",
        )

    def _as_ended(self, output: AgentOutput, exit_code: int | None, last_words: str) -> AgentOutput:
        """The log's word on how it ended counts before the exit code."""
        if output.fault or output.error:
            return evolve(output, answer=None)
        cause = f"the agent's command exited with {exit_code}"
        if exit_code is None:
            cause = f"the agent ran for over {self.command.seconds:g} seconds"
        if self.command.log and not output.steps:
            return evolve(output, fault=f"{cause}, and its log has no reply from a model: {last_words}")
        if exit_code is None and self.adaptation.retry_notice and self.adaptation.retry_notice in output.log:
            return evolve(output, fault=f"{cause}, while its model did not answer: {last_words}")
        if exit_code is None:
            return evolve(output, answer=None, error=cause)
        if exit_code == 1:
            return evolve(output, answer=None, error=f"{cause}: {last_words}")
        return evolve(output, fault=f"{cause}: {last_words}") if exit_code else output


def _tools(inputs: AgentInputs, *, has_skill_files: bool) -> list[McpTool]:
    async def call(name: str, arguments: dict[str, Any]) -> Any:
        return await inputs.call(name, **arguments)

    assets = [tool for tool in inputs.tools if not (has_skill_files and "files_of" in tool.data)]
    tools = [McpTool.of(tool, partial(call, tool.name)) for tool in assets]
    for name, function in inputs.functions.items():
        tools.append(McpTool(name, inspect.getdoc(function) or name, _schema(function), partial(call, name)))
    return tools


def _schema(function: Any) -> dict[str, Any]:
    parameters = inspect.signature(function).parameters
    required = [name for name, parameter in parameters.items() if parameter.default is parameter.empty]
    return {"type": "object", "properties": {name: {} for name in parameters}, "required": required}


def _filled(word: str, values: dict[str, str]) -> str:
    """The argument with each known `{placeholder}` replaced."""
    return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), word)


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="replace")


def _end_of(path: Path, size: int) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - size, 0))
        return file.read().decode(errors="replace").strip()
