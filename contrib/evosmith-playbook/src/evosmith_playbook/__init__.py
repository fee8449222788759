"""A bounded playbook, after Agentic Context Engineering (Zhang et al., 2025)."""

from pathlib import Path

from evosmith import Offer, hookimpl
from evosmith_playbook.curator import Curator


@hookimpl
def evosmith_learners() -> Offer:
    return {"playbook.curator": Curator}


@hookimpl
def evosmith_presets() -> dict[str, Path]:
    return {"playbook": Path(__file__).with_name("preset.toml")}
