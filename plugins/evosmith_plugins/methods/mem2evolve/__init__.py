"""Mem²Evolve (arXiv 2604.10923): experts and tools made on demand, and experience that guides their making."""

from pathlib import Path

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_planners() -> Offer:
    from evosmith_plugins.methods.mem2evolve.team import Team

    return {"mem2evolve.team": Team}


@hookimpl
def evosmith_selectors() -> Offer:
    from evosmith_plugins.methods.mem2evolve.threshold import Threshold

    return {"mem2evolve.threshold": Threshold}


@hookimpl
def evosmith_judges() -> Offer:
    from evosmith_plugins.methods.mem2evolve.judge import Critic

    return {"mem2evolve.judge": Critic}


@hookimpl
def evosmith_learners() -> Offer:
    from evosmith_plugins.methods.mem2evolve.experience import AgentExperience, ToolExperience
    from evosmith_plugins.methods.mem2evolve.experts import Experts
    from evosmith_plugins.methods.mem2evolve.tools import Tools

    return {
        "mem2evolve.tools": Tools,
        "mem2evolve.experts": Experts,
        "mem2evolve.agent_experience": AgentExperience,
        "mem2evolve.tool_experience": ToolExperience,
    }


@hookimpl
def evosmith_gates() -> Offer:
    from evosmith_plugins.methods.mem2evolve.tools import Tested

    return {"mem2evolve.tested": Tested}


@hookimpl(optionalhook=True)
def evosmith_panels() -> Offer:
    from evosmith_plugins.methods.mem2evolve.panels import FirstPass

    return {"mem2evolve.first_pass": FirstPass}


@hookimpl
def evosmith_presets() -> dict[str, Path]:
    return {"mem2evolve": Path(__file__).parent / "preset.toml"}
