"""Mem²Evolve (arXiv 2604.10923): experts and tools made on demand, and experience that guides their making."""

from pathlib import Path

from evosmith import Offer, hookimpl
from evosmith_plugins.methods.mem2evolve.experience import AgentExperience, ToolExperience
from evosmith_plugins.methods.mem2evolve.experts import Experts
from evosmith_plugins.methods.mem2evolve.judge import Critic
from evosmith_plugins.methods.mem2evolve.panels import FirstPass
from evosmith_plugins.methods.mem2evolve.team import Team
from evosmith_plugins.methods.mem2evolve.threshold import Threshold
from evosmith_plugins.methods.mem2evolve.tools import Tested, Tools


@hookimpl
def evosmith_planners() -> Offer:
    return {"mem2evolve.team": Team}


@hookimpl
def evosmith_selectors() -> Offer:
    return {"mem2evolve.threshold": Threshold}


@hookimpl
def evosmith_judges() -> Offer:
    return {"mem2evolve.judge": Critic}


@hookimpl
def evosmith_learners() -> Offer:
    return {
        "mem2evolve.tools": Tools,
        "mem2evolve.experts": Experts,
        "mem2evolve.agent_experience": AgentExperience,
        "mem2evolve.tool_experience": ToolExperience,
    }


@hookimpl
def evosmith_gates() -> Offer:
    return {"mem2evolve.tested": Tested}


@hookimpl(optionalhook=True)
def evosmith_panels() -> Offer:
    return {"mem2evolve.first_pass": FirstPass}


@hookimpl
def evosmith_presets() -> dict[str, Path]:
    return {"mem2evolve": Path(__file__).parent / "preset.toml"}
