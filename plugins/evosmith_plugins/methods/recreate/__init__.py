"""ReCreate (arXiv 2601.11100): an optimiser agent studies each attempt, and edits the task agent's scaffold."""

from pathlib import Path

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_planners() -> Offer:
    from evosmith_plugins.methods.recreate.scaffold import Scaffolded

    return {"recreate.scaffolded": Scaffolded}


@hookimpl
def evosmith_sources() -> Offer:
    from evosmith_plugins.methods.recreate.scaffold import Seed

    return {"recreate.seed": Seed}


@hookimpl
def evosmith_selectors() -> Offer:
    from evosmith_plugins.methods.recreate.on_demand import OnDemand

    return {"recreate.on_demand": OnDemand}


@hookimpl
def evosmith_learners() -> Offer:
    from evosmith_plugins.methods.recreate.optimiser import Optimiser
    from evosmith_plugins.methods.recreate.synthesis import Synthesis

    return {"recreate.optimiser": Optimiser, "recreate.synthesis": Synthesis}


@hookimpl
def evosmith_presets() -> dict[str, Path]:
    return {"recreate": Path(__file__).parent / "preset.toml"}
