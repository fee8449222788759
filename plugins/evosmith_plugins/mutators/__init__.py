"""The operations on tools. Each holds the model to its rule by reading the code and by running tests."""

from evosmith import Offer, hookimpl


@hookimpl
def evosmith_mutators() -> Offer:
    from evosmith_plugins.mutators.compose import Compose
    from evosmith_plugins.mutators.create import Create
    from evosmith_plugins.mutators.edit import EditTool
    from evosmith_plugins.mutators.retire import Retire
    from evosmith_plugins.mutators.rewrite import Rewrite
    from evosmith_plugins.mutators.split import Split
    from evosmith_plugins.mutators.wrap import Wrap

    return {
        "create": Create,
        "wrap": Wrap,
        "edit": EditTool,
        "compose": Compose,
        "split": Split,
        "retire": Retire,
        "rewrite": Rewrite,
    }
