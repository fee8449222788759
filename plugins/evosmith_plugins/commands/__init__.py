"""The CLI's commands."""

from evosmith import Offer, hookimpl
from evosmith_plugins.commands.catalogue import Plugins
from evosmith_plugins.commands.comparing import Ablate, Compare
from evosmith_plugins.commands.delete import Delete
from evosmith_plugins.commands.explain import Explain
from evosmith_plugins.commands.listing import Tasks
from evosmith_plugins.commands.reading import Diff, Runs, Sql
from evosmith_plugins.commands.running import Demo, Resume, Run, Solve
from evosmith_plugins.commands.show import Show


@hookimpl
def evosmith_commands() -> Offer:
    commands = (Demo, Run, Resume, Compare, Ablate, Explain, Solve, Runs, Show, Diff, Sql, Delete, Tasks, Plugins)
    return {command.__name__.lower(): command for command in commands}
