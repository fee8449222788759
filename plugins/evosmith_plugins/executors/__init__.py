"""Executors: where attempts are made."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_executors() -> Offer:
    from evosmith_plugins.executors.cluster import Ray
    from evosmith_plugins.executors.local import InProcess

    return {"local": InProcess, "ray": Ray}
