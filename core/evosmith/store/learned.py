"""Digests by which a later run knows what an earlier one has learned from, whatever the files and ids are then."""

from evosmith.spec.serialise import digest
from evosmith.spec.values import Dataset, Result, Task


def plain(text: str) -> str:
    return " ".join(text.casefold().split())


def task_digest(task: Task) -> str:
    """The same for tasks that have the same files, and that ask the same but for case and spacing."""
    return digest(plain(task.query), [task.files.entries[name].sha256 for name in task.files])


def text_digest(text: str) -> str:
    """That of a task with this text and no files."""
    return digest(plain(text), [])


def answer_digest(dataset: Dataset, task: Task) -> str:
    return digest(dataset.references.get(task.key), dataset.judge_files.get(task.key))


def logged_digest(logged: Result) -> str:
    return digest(logged.task.transcript, logged.attempt.answer, logged.attempt.steps, logged.verdict)


def learned_in(dataset: Dataset) -> dict[str, str]:
    """All that learners and gates may see of `dataset`: each task's digest, with that of its answer if it is known."""
    learned: dict[str, str] = {}
    for logged in dataset.logged:
        task = logged.task
        learned |= dict.fromkeys(map(text_digest, [task.query, task.prompt, *(t.content for t in task.turns)]), "")
    return learned | {task_digest(task): answer_digest(dataset, task) for task in dataset.train + dataset.validation}


def is_among(task: Task, learned: dict[str, str]) -> bool:
    """A log has a task's text, and not its files."""
    return task_digest(task) in learned or learned.get(text_digest(task.query)) == ""
