"""SMITH (arXiv 2512.11303): tools made by debugging, and experience shared through three tiers of memory."""

from pathlib import Path

from evosmith import Offer, hookimpl
from evosmith_plugins.methods.smith.curriculum import Curriculum
from evosmith_plugins.methods.smith.episodes import Episodes
from evosmith_plugins.methods.smith.panels import Difficulty, MemoryMix
from evosmith_plugins.methods.smith.recall import Recall, Retrievals
from evosmith_plugins.methods.smith.semantic import Semantic
from evosmith_plugins.methods.smith.tools import RunsCleanly, Tools
from evosmith_plugins.methods.smith.workflow import Workflow


@hookimpl
def evosmith_planners() -> Offer:
    return {"smith.workflow": Workflow}


@hookimpl
def evosmith_sources() -> Offer:
    return {"smith.semantic": Semantic}


@hookimpl
def evosmith_selectors() -> Offer:
    return {"smith.recall": Recall}


@hookimpl
def evosmith_schedulers() -> Offer:
    return {"smith.curriculum": Curriculum}


@hookimpl
def evosmith_learners() -> Offer:
    return {"smith.episodes": Episodes, "smith.tools": Tools, "smith.retrievals": Retrievals}


@hookimpl
def evosmith_gates() -> Offer:
    return {"smith.runs_cleanly": RunsCleanly}


@hookimpl(optionalhook=True)
def evosmith_panels() -> Offer:
    return {"smith.curriculum": Difficulty, "smith.memory": MemoryMix}


@hookimpl
def evosmith_presets() -> dict[str, Path]:
    return {"smith": Path(__file__).parent / "preset.toml"}
