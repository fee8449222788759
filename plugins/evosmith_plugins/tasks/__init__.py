"""Tasks from files."""

from evosmith import Offer, hookimpl
from evosmith_plugins.tasks.files import Files


@hookimpl
def evosmith_loaders() -> Offer:
    return {"files": Files}
