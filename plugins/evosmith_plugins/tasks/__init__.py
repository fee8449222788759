"""Tasks from files."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_loaders() -> Offer:
    from evosmith_plugins.tasks.files import Files
    from evosmith_plugins.tasks.harbor import Harbor
    from evosmith_plugins.tasks.logs import Logs

    return {"files": Files, "harbor": Harbor, "logs": Logs}
