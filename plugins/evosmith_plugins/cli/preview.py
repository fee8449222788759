"""One task as the model will get it, shown before anything is paid for."""

from collections.abc import Sequence
from textwrap import indent

from evosmith import Dataset, Task
from evosmith_plugins.cli.folders import first_few

MOST_SHOWN_CHARS = 1500


def preview(dataset: Dataset) -> str:
    """The first task's prompt, then what the loader says of the columns that the model will not see."""
    tasks = dataset.train or dataset.listed
    return preview_task(tasks[0], dataset.notes) if tasks else "\n".join(dataset.notes)


def preview_task(task: Task, notes: Sequence[str]) -> str:
    text = _shortened(task.prompt)
    if task.turns:
        earlier = "\n".join(f"[{turn.role}] {turn.content}" for turn in task.turns)
        text = f"{_shortened(earlier)}\n[user] {text}"
    lines = [f"The model gets the task {task.id} as:", indent(text, "  | ", lambda _: True)]
    if task.files:
        lines.append(f"Its files are {', '.join(first_few(list(task.files)))}.")
    return "\n".join([*lines, *notes])


def _shortened(text: str) -> str:
    """Keeps both ends, since the question often follows a long passage."""
    if len(text) <= MOST_SHOWN_CHARS:
        return text
    half = MOST_SHOWN_CHARS // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} more characters, which the model does get]\n{text[-half:]}"
