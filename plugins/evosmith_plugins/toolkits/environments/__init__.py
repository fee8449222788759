"""Interactive tasks: the agent acts through functions, and the state that it leaves is scored."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_toolkits() -> Offer:
    from evosmith_plugins.toolkits.environments.gym import Gymnasium
    from evosmith_plugins.toolkits.environments.worlds import OwnClass

    return {"environment": OwnClass, "gymnasium": Gymnasium}


@hookimpl
def evosmith_judges() -> Offer:
    from evosmith_plugins.toolkits.environments.end_state import EndState

    return {"end_state": EndState}
