"""A task's prompt or reference, written from its columns."""

import re
from collections.abc import Mapping
from typing import Any

from evosmith import ConfigError, nearest
from evosmith_plugins.tasks.columns import plain

# Jinja has its own meaning for these.
_RESERVED = re.compile("and|cycler|dict|else|false|if|in|is|joiner|lipsum|namespace|none|not|or|range|self|true")


def variable(column: str) -> str:
    """A column's name in a template. Underscores around a name make no difference."""
    name = plain(column)
    return name if name.isidentifier() and not _RESERVED.fullmatch(name) else f"_{name}"


class Template:
    """Jinja, in which a column has its own name or its plain one: `Final Answer` is `final_answer`."""

    def __init__(self, key: str, source: str, *, may_be_constant: bool = False) -> None:
        import jinja2.meta
        import jinja2.sandbox

        environment = jinja2.sandbox.SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True)
        try:
            self._template = environment.from_string(source)
        except jinja2.TemplateError as error:
            raise ConfigError(f"{key}: {error}. Write a column's name in double braces.") from None
        self._key, self.source = key, source
        self.names = sorted(jinja2.meta.find_undeclared_variables(environment.parse(source)))
        if not self.names and not may_be_constant:
            raise ConfigError(f"{key}: it names no column. Write one in double braces, as in {{{{ question }}}}.")

    def uses(self, column: str) -> bool:
        return plain(column) in map(plain, self.names)

    def fill(self, row: Mapping[str, Any], where: str) -> str:
        cells = {plain(column): "" if value is None else value for column, value in row.items()}
        for name in self.names:
            if plain(name) not in cells:
                raise ConfigError(f"{where}: there is no column {name!r} for {self._key}. {nearest(name, cells)}")
        try:
            return self._template.render({name: cells[plain(name)] for name in self.names})
        except Exception as error:  # A template can call any method of a value.
            raise ConfigError(f"{where}: {self._key} cannot be filled in: {error}.") from None
