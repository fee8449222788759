"""First steps: a config or a plugin to start from, and a check before anything is spent."""

from evosmith import Offer, hookimpl
from evosmith_plugins.cli.starter.doctor import Doctor
from evosmith_plugins.cli.starter.init import Init


@hookimpl
def evosmith_commands() -> Offer:
    return {"init": Init, "doctor": Doctor}
