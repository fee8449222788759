"""A user's own agent as the planner. Learners improve what it reads and calls."""

from evosmith import Offer, hookimpl
from evosmith_plugins.planners.outside.command import OwnCommand
from evosmith_plugins.planners.outside.function import OwnFunction


@hookimpl
def evosmith_planners() -> Offer:
    return {"function": OwnFunction, "command": OwnCommand}
