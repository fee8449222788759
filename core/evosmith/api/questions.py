"""Questions for a finished run's agent, put in the form that the run's tasks had."""

from collections.abc import Mapping
from typing import Any, TypeAlias

from attrs import frozen

from evosmith.config.builder import Builder
from evosmith.config.settings import DEFAULTS
from evosmith.spec.errors import ConfigError
from evosmith.spec.protocols import Loader
from evosmith.spec.serialise import from_json
from evosmith.spec.values import Task
from evosmith.store.reading import Archive

Question: TypeAlias = str | Mapping[str, Any] | Task
"""The bare input, a row with the columns of the task file, or a task that is taken as it is."""

MOST_EXAMPLES = 500
_PROMPT_OPTIONS = ("columns", "template", "attach")


@frozen
class TaskForm:
    """The options with which a run's loader wrote its prompts, and some of the tasks that it wrote."""

    options: dict[str, Any]
    examples: tuple[Task, ...] = ()

    @classmethod
    def of(cls, archive: Archive) -> "TaskForm":
        loader = archive.fact("config").get("tasks") or {}
        if loader.get("use") != DEFAULTS["tasks"]["use"]:
            return cls({})
        without_files = """SELECT json_merge_patch(value, '{"files": null}') AS task FROM tasks ORDER BY seq LIMIT ?"""
        examples = tuple(from_json(row["task"], Task) for row in archive.sql(without_files, [MOST_EXAMPLES]))
        return cls({key: loader[key] for key in _PROMPT_OPTIONS if loader.get(key)}, examples)

    def task(self, question: Question, builder: Builder) -> Task:
        if isinstance(question, Task):
            return question
        if not isinstance(question, str | Mapping):
            raise ConfigError(f"A question is text, a dict of columns or a Task, but this is {question!r:.60}.")
        loader = builder.sibling().build(Loader, DEFAULTS["tasks"] | self.options, "tasks")
        task: Task = loader.task_for(question, self.examples)
        return task
