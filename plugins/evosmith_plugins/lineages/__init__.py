"""Lineages: which library each round builds on."""

from evosmith import Offer, hookimpl
from evosmith_plugins.lineages.latest import Latest


@hookimpl
def evosmith_lineages() -> Offer:
    return {"latest": Latest}
