"""mini-swe-agent as the planner."""

import json
from pathlib import Path
from typing import Any, ClassVar

from attrs import define, field, validators

from evosmith import ConfigError
from evosmith_plugins.planners.outside.adapter import Adapter
from evosmith_plugins.planners.outside.running import Adaptation

_PACKAGES = "lib/python*/site-packages"
_SETTINGS = "attempt.yaml"
_VARIABLES = {
    "MSWEA_CONFIGURED": "true",
    "MSWEA_SILENT_STARTUP": "1",
    "MSWEA_COST_TRACKING": "ignore_errors",  # Or a model of unknown price stops it.
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",  # Or each start downloads a list of prices.
}
_LOGIN_PREFIXES = {"bedrock": ["AWS"], "together_ai": ["TOGETHERAI"], "": ["OPENAI", "ANTHROPIC", "GEMINI"]}


@define(kw_only=True)
class MiniSweAgent(Adapter):
    """mini-swe-agent 2, with LiteLLM's name for a `model`, and its own settings or those in `config`.

    Its system prompt gets the instructions, and a list of the skills and tools. It loads a skill by reading the page.
    """

    install: ClassVar = "pipx install mini-swe-agent"
    login_advice: ClassVar = "Set the provider's key, such as OPENAI_API_KEY, or name its variable in planner.pass_env."
    login_files: ClassVar = ("~/.config/mini-swe-agent/.env",)

    program: str = "mini"
    model: str
    max_turns: int | None = field(default=None, validator=validators.optional(validators.ge(1)))
    config: Path | None = None

    _settings: dict[str, Any] = field(factory=dict, init=False, repr=False, eq=False)

    @property
    def _provider(self) -> str:
        return self.model.partition("/")[0] if "/" in self.model else ""

    @property
    def login_variables(self) -> list[str]:
        return [f"{prefix}_*" for prefix in _LOGIN_PREFIXES.get(self._provider, [self._provider.upper()])]

    def command_options(self) -> dict[str, Any]:
        words = [self.program, "--agent-class", "default", "--model", self.model, "--output", "{log}"]
        words += ["--config", "mini", "--config", f"{{home}}/{_SETTINGS}"]
        return {
            "command": (*words, *self.args),
            "skills_folder": "~/skills",
            "instructions_file": "~/instructions.md",
            "shell_only": True,
            "log": "~/trajectory.json",
        }

    async def start(self) -> str:
        import yaml

        for file in [self.config] if self.config else self.installed(f"{_PACKAGES}/minisweagent/config/mini.yaml"):
            try:
                self._settings = {name: dict(part) for name, part in yaml.safe_load(file.read_bytes()).items()}
            except (OSError, yaml.YAMLError, AttributeError, TypeError, ValueError) as error:
                raise ConfigError(f"planner.config: {file} is not a YAML file of mini's settings: {error}") from None
        return await super().start()

    def depends_on(self) -> list[object]:
        versions = [path.name for path in self.installed(f"{_PACKAGES}/mini_swe_agent-*.dist-info")]
        return [*super().depends_on(), *versions]

    def adaptation(self, key: str | None) -> Adaptation:
        keys = {pattern.replace("*", "API_KEY"): key for pattern in self.login_variables if key}
        return Adaptation(_VARIABLES | keys, self._home_files, retry_notice="Retrying ")

    def _home_files(self, task: str, instructions: str) -> dict[str, str]:
        import yaml

        agent, model = (dict(self._settings.get(name, {})) for name in ("agent", "model"))
        if instructions:  # As a string literal, so that no part of them is taken for a template.
            literal = json.dumps(instructions, ensure_ascii=False)
            agent["system_template"] = f"{agent.get('system_template', '').rstrip()}\n\n{{{{ {literal} }}}}".lstrip()
        if self.max_turns:
            agent["step_limit"] = self.max_turns
        if self.api_base:
            server = {"api_base": self.api_base, "custom_llm_provider": self._provider or "openai"}
            model["model_kwargs"] = model.get("model_kwargs", {}) | server
        return {_SETTINGS: yaml.safe_dump(self._settings | {"agent": agent, "model": model, "run": {"task": task}})}
