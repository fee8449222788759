"""Claude Code as the planner."""

from typing import Any, ClassVar

from attrs import define, field, validators

from evosmith_plugins.planners.outside.adapter import Adapter
from evosmith_plugins.planners.outside.running import STDOUT, Adaptation

# Nobody is there to approve a call, so these are approved in advance.
_TOOLS = "Bash,Edit,Glob,Grep,NotebookEdit,Read,Skill,WebFetch,WebSearch,Write,mcp__evosmith"


@define(kw_only=True)
class ClaudeCode(Adapter):
    """Claude Code, with the library's skills, instructions and tools in place of the user's personal ones."""

    reports_cost: ClassVar = True
    install: ClassVar = "npm install -g @anthropic-ai/claude-code"
    login_advice: ClassVar = "Set ANTHROPIC_API_KEY, or CLAUDE_CODE_OAUTH_TOKEN from `claude setup-token`."
    login_files: ClassVar = ("~/.claude/.credentials.json",)

    program: str = "claude"
    max_turns: int | None = field(default=None, validator=validators.optional(validators.ge(1)))

    @property
    def login_variables(self) -> list[str]:
        names = ("API_KEY", "AUTH_TOKEN", "BASE_URL", "CUSTOM_HEADERS")
        return [*(f"ANTHROPIC_{name}" for name in names), "CLAUDE_CODE_OAUTH_TOKEN"]

    def command_options(self) -> dict[str, Any]:
        words = [self.program, "--print", "--output-format", "stream-json", "--verbose"]
        words += ["--mcp-config", "{mcp_config}", "--strict-mcp-config"]
        words += ["--allowedTools", _TOOLS, "--permission-mode", "acceptEdits"]
        if self.model:
            words += ["--model", self.model]
        if self.max_turns:
            words += ["--max-turns", str(self.max_turns)]
        return {
            "command": (*words, *self.args),
            "skills_folder": "~/.claude/skills",
            "instructions_file": "~/.claude/CLAUDE.md",
            "log": STDOUT,
        }

    def adaptation(self, key: str | None) -> Adaptation:
        env = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        if key:
            env["ANTHROPIC_API_KEY"] = key
        if self.api_base:
            env["ANTHROPIC_BASE_URL"] = self.api_base.rstrip("/").removesuffix("/v1")
        return Adaptation(env)
