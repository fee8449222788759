"""A user's own agent as the planner. Learners improve what it reads and calls."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_planners() -> Offer:
    from evosmith_plugins.planners.outside.command import OwnCommand
    from evosmith_plugins.planners.outside.function import OwnFunction
    from evosmith_plugins.planners.outside.mini_swe_agent import MiniSweAgent

    return {
        "function": OwnFunction,
        "command": OwnCommand,
        "mini_swe_agent": MiniSweAgent,
    }
