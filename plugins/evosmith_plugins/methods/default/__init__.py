"""The `default` method: several cheap ways to draft an asset, and a gate that keeps only what helps."""

from pathlib import Path

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_learners() -> Offer:
    from evosmith_plugins.methods.default.demonstrations import Demonstrations
    from evosmith_plugins.methods.default.episodes import Episodes
    from evosmith_plugins.methods.default.helpers import Helpers
    from evosmith_plugins.methods.default.lessons import Lessons
    from evosmith_plugins.methods.default.playbook import Playbook
    from evosmith_plugins.methods.default.refusals import Refusals
    from evosmith_plugins.methods.default.routines import Routines
    from evosmith_plugins.methods.default.solvers import Solvers
    from evosmith_plugins.methods.default.toolsmith import Toolsmith
    from evosmith_plugins.methods.default.walkthroughs import Walkthroughs

    return {
        "solvers": Solvers,
        "playbook": Playbook,
        "helpers": Helpers,
        "toolsmith": Toolsmith,
        "episodes": Episodes,
        "demonstrations": Demonstrations,
        "lessons": Lessons,
        "walkthroughs": Walkthroughs,
        "refusals": Refusals,
        "routines": Routines,
    }


@hookimpl
def evosmith_presets() -> dict[str, Path]:
    return {"default": Path(__file__).parent / "preset.toml"}
