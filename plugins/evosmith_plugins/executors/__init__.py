"""Executors: where attempts are made."""

from evosmith import Offer, hookimpl
from evosmith_plugins.executors.cluster import Ray
from evosmith_plugins.executors.local import InProcess


@hookimpl
def evosmith_executors() -> Offer:
    return {"local": InProcess, "ray": Ray}
