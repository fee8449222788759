"""Interactive tasks: the agent acts through functions, and the state that it leaves is scored."""

from evosmith import Offer, hookimpl
from evosmith_plugins.toolkits.environments.end_state import EndState
from evosmith_plugins.toolkits.environments.gym import Gymnasium
from evosmith_plugins.toolkits.environments.worlds import OwnClass


@hookimpl
def evosmith_toolkits() -> Offer:
    return {"environment": OwnClass, "gymnasium": Gymnasium}


@hookimpl
def evosmith_judges() -> Offer:
    return {"end_state": EndState}
