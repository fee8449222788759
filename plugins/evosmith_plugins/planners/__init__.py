"""Planners: the ways in which an agent goes about a task."""

from pathlib import Path

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_planners() -> Offer:
    from evosmith_kit import Direct, React
    from evosmith_kit.agent.turns import Turns
    from evosmith_plugins.planners.best_of import BestOf
    from evosmith_plugins.planners.native import Native
    from evosmith_plugins.planners.program import Program

    return {"best_of": BestOf, "direct": Direct, "native": Native, "program": Program, "react": React, "turns": Turns}


@hookimpl
def evosmith_presets() -> dict[str, Path]:
    return {"baseline": Path(__file__).parent / "baseline.toml"}
