"""A task's prompt or reference, written from its columns."""

from collections.abc import Mapping
from typing import Any

from evosmith import ConfigError, nearest
from evosmith_plugins.tasks.columns import plain


class Template:
    """Jinja, in which a column has its own name or its plain one: `Final Answer` is `final_answer`."""

    def __init__(self, key: str, source: str) -> None:
        import jinja2.meta
        import jinja2.sandbox

        environment = jinja2.sandbox.SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True)
        try:
            self._template = environment.from_string(source)
        except jinja2.TemplateError as error:
            raise ConfigError(f"{key}: {error}. Write a column's name in double braces.") from None
        self._key, self._names = key, jinja2.meta.find_undeclared_variables(environment.parse(source))
        if not self._names:
            raise ConfigError(f"{key}: it names no column. Write one in double braces, as in {{{{ question }}}}.")

    def uses(self, column: str) -> bool:
        return plain(column) in map(plain, self._names)

    def fill(self, row: Mapping[str, Any], where: str) -> str:
        cells = {plain(column): "" if value is None else value for column, value in row.items()}
        for name in sorted(name for name in self._names if plain(name) not in cells):
            raise ConfigError(f"{where}: there is no column {name!r} for {self._key}. {nearest(name, cells)}")
        try:
            return self._template.render({name: cells[plain(name)] for name in self._names})
        except Exception as error:  # A template can call any method of a value.
            raise ConfigError(f"{where}: {self._key} cannot be filled in: {error}.") from None
