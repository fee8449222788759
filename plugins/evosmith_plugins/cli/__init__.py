"""The CLI's commands."""

from evosmith import Offer, hookimpl
from evosmith_plugins.cli.catalogue import Plugins
from evosmith_plugins.cli.comparing import Ablate, Compare
from evosmith_plugins.cli.delete import Delete
from evosmith_plugins.cli.explain import Explain
from evosmith_plugins.cli.listing import Tasks
from evosmith_plugins.cli.logs import Logs
from evosmith_plugins.cli.measure import Measure
from evosmith_plugins.cli.patch.command import Patch
from evosmith_plugins.cli.reading import Diff, Runs, Sql
from evosmith_plugins.cli.running import Demo, Resume, Run, Solve
from evosmith_plugins.cli.show import Show


@hookimpl
def evosmith_commands() -> Offer:
    running = (Demo, Run, Resume, Measure, Compare, Ablate, Explain, Solve)
    reading = (Runs, Show, Diff, Patch, Sql, Delete, Tasks, Logs, Plugins)
    return {command.__name__.lower(): command for command in (*running, *reading)}
