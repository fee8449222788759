"""Sandboxes: where model-written code runs."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_sandboxes() -> Offer:
    from evosmith_plugins.sandboxes.auto import Auto
    from evosmith_plugins.sandboxes.bubblewrap import Bubblewrap
    from evosmith_plugins.sandboxes.monty import Monty
    from evosmith_plugins.sandboxes.podman import Podman
    from evosmith_plugins.sandboxes.unconfined import Unconfined

    return {"auto": Auto, "bubblewrap": Bubblewrap, "monty": Monty, "podman": Podman, "unconfined": Unconfined}
