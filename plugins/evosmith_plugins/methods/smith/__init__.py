"""SMITH (arXiv 2512.11303): tools made by debugging, and experience shared through three tiers of memory."""

from pathlib import Path

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_planners() -> Offer:
    from evosmith_plugins.methods.smith.workflow import Workflow

    return {"smith.workflow": Workflow}


@hookimpl
def evosmith_sources() -> Offer:
    from evosmith_plugins.methods.smith.semantic import Semantic

    return {"smith.semantic": Semantic}


@hookimpl
def evosmith_selectors() -> Offer:
    from evosmith_plugins.methods.smith.recall import Recall

    return {"smith.recall": Recall}


@hookimpl
def evosmith_schedulers() -> Offer:
    from evosmith_plugins.methods.smith.curriculum import Curriculum

    return {"smith.curriculum": Curriculum}


@hookimpl
def evosmith_learners() -> Offer:
    from evosmith_plugins.methods.smith.episodes import Episodes
    from evosmith_plugins.methods.smith.recall import Retrievals
    from evosmith_plugins.methods.smith.tools import Tools

    return {"smith.episodes": Episodes, "smith.tools": Tools, "smith.retrievals": Retrievals}


@hookimpl
def evosmith_gates() -> Offer:
    from evosmith_plugins.methods.smith.tools import RunsCleanly

    return {"smith.runs_cleanly": RunsCleanly}


@hookimpl(optionalhook=True)
def evosmith_panels() -> Offer:
    from evosmith_plugins.methods.smith.panels import Difficulty, MemoryMix

    return {"smith.curriculum": Difficulty, "smith.memory": MemoryMix}


@hookimpl
def evosmith_presets() -> dict[str, Path]:
    return {"smith": Path(__file__).parent / "preset.toml"}
