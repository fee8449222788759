"""Planners: the ways in which an agent goes about a task."""

from evosmith import Offer, hookimpl
from evosmith_kit.agent.direct import Direct
from evosmith_kit.agent.react import React
from evosmith_plugins.planners.best_of import BestOf
from evosmith_plugins.planners.program import Program


@hookimpl
def evosmith_planners() -> Offer:
    return {"best_of": BestOf, "direct": Direct, "program": Program, "react": React}
