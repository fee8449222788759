"""Codex as the planner."""

import json
from contextlib import suppress
from typing import Any, ClassVar

from attrs import define

from evosmith_plugins.planners.outside.account import Account
from evosmith_plugins.planners.outside.adapter import Adapter
from evosmith_plugins.planners.outside.running import Adaptation
from evosmith_plugins.tasks.logs.codex import read_error

_KEY = "CODEX_API_KEY"


@define(kw_only=True)
class Codex(Adapter):
    """Codex, with the library's skills, instructions and tools in place of the user's personal ones.

    It reports tokens and no cost, so that is worked out from `price`, or else from the model's list price.
    """

    install: ClassVar = "npm install -g @openai/codex"
    login_advice: ClassVar = 'Run `codex login`, or set planner.api_key_env = "OPENAI_API_KEY".'
    login_files: ClassVar = ("~/.codex/auth.json",)

    program: str = "codex"

    @property
    def login_variables(self) -> list[str]:
        return [_KEY]

    def command_options(self) -> dict[str, Any]:
        settings = {
            "mcp_servers.evosmith.url": "{mcp_url}",
            "mcp_servers.evosmith.default_tools_approval_mode": "approve",
        }
        if self.api_base:
            server = {"name": "other", "base_url": self.api_base, "env_key": _KEY}
            settings |= {"model_provider": "other"} | {f"model_providers.other.{k}": v for k, v in server.items()}
        if self.model:
            settings["model"] = self.model
        words = [self.program, "exec", "--json", "--skip-git-repo-check"]
        for name, value in settings.items():
            words += ["--config", f"{name}={json.dumps(value)}"]
        return {
            "command": (*words, *self.args, "-"),
            "skills_folder": "~/.agents/skills",
            "instructions_file": "~/.codex/AGENTS.md",
            "log": "~/.codex/sessions",
        }

    def adaptation(self, key: str | None) -> Adaptation:
        # Its own sandbox cannot always start inside another. Where there is no other, it is used.
        mode = "danger-full-access" if self.command.is_confined else "workspace-write"
        files = {".codex/config.toml": f'sandbox_mode = "{mode}"\napproval_policy = "never"\n'}
        return Adaptation({_KEY: key} if key else {}, lambda task, instructions: files, _read_ending)


def _read_ending(printed: str, account: Account) -> None:
    """If it is killed while it tries a call again, only what it printed tells of the failure."""
    with suppress(ValueError, LookupError, TypeError):
        last = json.loads(printed.rpartition("\n")[2])
        if last["type"] in ("turn.failed", "error"):
            read_error(last.get("error", last)["message"], account)
