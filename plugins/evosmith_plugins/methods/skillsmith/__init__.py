"""SkillSmith (arXiv 2606.01314, version 1): skills and tools that evolve together, under an ecological model."""

from pathlib import Path

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_planners() -> Offer:
    from evosmith_plugins.methods.skillsmith.guided import Guided

    return {"skillsmith.guided": Guided}


@hookimpl
def evosmith_selectors() -> Offer:
    from evosmith_plugins.methods.skillsmith.retrieval import Ecological

    return {"skillsmith.ecological": Ecological}


@hookimpl
def evosmith_learners() -> Offer:
    from evosmith_plugins.methods.skillsmith.antipatterns import AntiPatterns
    from evosmith_plugins.methods.skillsmith.ecology import Ecology
    from evosmith_plugins.methods.skillsmith.reflection import Reflection

    return {"skillsmith.antipatterns": AntiPatterns, "skillsmith.reflection": Reflection, "skillsmith.ecology": Ecology}


@hookimpl
def evosmith_gates() -> Offer:
    from evosmith_plugins.methods.skillsmith.antipatterns import Veto
    from evosmith_plugins.methods.skillsmith.gates import Integration, Regression, Unit

    return {
        "skillsmith.veto": Veto,
        "skillsmith.unit": Unit,
        "skillsmith.integration": Integration,
        "skillsmith.regression": Regression,
    }


@hookimpl
def evosmith_lineages() -> Offer:
    from evosmith_plugins.methods.skillsmith.pareto import Pareto

    return {"skillsmith.pareto": Pareto}


@hookimpl(optionalhook=True)
def evosmith_panels() -> Offer:
    from evosmith_plugins.methods.skillsmith.panels import Interactions

    return {"skillsmith.ecology": Interactions}


@hookimpl
def evosmith_presets() -> dict[str, Path]:
    return {"skillsmith": Path(__file__).parent / "preset.toml"}
