"""Attempts on other machines."""

from evosmith import Offer, hookimpl
from evosmith_plugins.cluster.executor import Ray


@hookimpl
def evosmith_executors() -> Offer:
    return {"ray": Ray}
