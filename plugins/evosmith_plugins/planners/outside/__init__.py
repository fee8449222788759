"""A user's own agent as the planner. Learners improve what it reads and calls."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_planners() -> Offer:
    from evosmith_plugins.planners.outside.claude_code import ClaudeCode
    from evosmith_plugins.planners.outside.codex import Codex
    from evosmith_plugins.planners.outside.command import OwnCommand
    from evosmith_plugins.planners.outside.function import OwnFunction
    from evosmith_plugins.planners.outside.mini_swe_agent import MiniSweAgent

    return {
        "function": OwnFunction,
        "command": OwnCommand,
        "claude_code": ClaudeCode,
        "codex": Codex,
        "mini_swe_agent": MiniSweAgent,
    }
