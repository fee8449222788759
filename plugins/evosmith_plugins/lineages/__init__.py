"""Lineages: which library each round builds on."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_lineages() -> Offer:
    from evosmith_plugins.lineages.latest import Latest

    return {"latest": Latest}
