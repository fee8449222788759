"""Suggests a grader, from the form of the references."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from attrs import frozen

from evosmith import Dataset, Task
from evosmith_plugins.judges.choices import is_label
from evosmith_plugins.judges.data import reference_data
from evosmith_plugins.judges.quantities import is_quantity
from evosmith_plugins.judges.sql import SUFFIXES, attached_databases

MOST_READ = 500
LEAST_PROSE_WORDS = 15

_TEST = r"(?m)(?:^|\[\s*[\"'])[ \t]*(?:assert[ (]|self\.assert\w+\(|(?:async )?def test\w*\()"
_TEST_COLUMNS = ("test", "tests", "test_code", "test_list", "unit_tests")
_SQL = r"(?is)\s*(?:with\b.+?\bas\s*\(\s*)?select\b.+\bfrom\b"
_PLAIN_ENGLISH = r"\s*Select (?:the|an?|your|one|any)\b"
_LATEX = r"\\(?:[dt]?frac|sqrt|pi|boxed|infty|begin|left)\b"


@frozen
class Suggestion:
    """`grader` is as a config has it. `why` finishes the sentence "The references ..."."""

    grader: str | dict[str, object]
    why: str


def suggest_grader(dataset: Dataset) -> Suggestion:
    tasks = [task for task in dataset.listed if task.key in dataset.references]

    def share(holds: Callable[[str], object]) -> float:
        return sum(bool(holds(dataset.references[task.key])) for task in tasks) / len(tasks)

    if all(is_label(dataset.references[task.key], task) for task in tasks):
        return Suggestion("choice", "each name one of the task's options")
    if kind := code_kind(tasks, dataset):
        return Suggestion(kind, "are tests, which the answer must pass" if kind == "tests" else "are SQL queries")
    if share(lambda reference: reference_data(reference) is not None) == 1:
        return Suggestion("json", "are JSON, which is scored field by field")
    if share(lambda reference: re.search(_LATEX, reference) and "\n" not in reference) >= 0.05:
        return Suggestion("math", "are mathematics")
    if all(_ends_in_a_number(dataset.references[task.key]) for task in tasks):
        return Suggestion("numeric", "are numbers, times or dates, or end in one")
    if share(_is_prose) > 0.5:
        criterion = "It says the same as the good answer, in all that matters."
        return Suggestion({"use": "rubric", "criteria": [criterion]}, "are prose, which only a model can compare")
    return Suggestion("match", "are text, which the answer must equal")


def find_database(dataset: Dataset, folder: Path) -> Path | None:
    """The one SQLite file in `folder`, for tasks that have none attached."""
    task = dataset.listed[0]
    if attached_databases(task):
        return None
    files = [path for path in folder.iterdir() if path.suffix in SUFFIXES]
    return files[0] if len(files) == 1 else None


def column_of_tests(tasks: Sequence[Task]) -> str | None:
    """The column of tests that tasks have beside their reference, which is then likely to be a solution."""
    for column in _TEST_COLUMNS:
        if tasks and all(re.search(_TEST, _as_lines(task.metadata.get(column))) for task in tasks[:MOST_READ]):
            return column
    return None


def _as_lines(cell: object) -> str:
    return "\n".join(map(str, cell)) if isinstance(cell, list) else str(cell)


def code_kind(tasks: Sequence[Task], dataset: Dataset) -> str | None:
    """The judge that runs references such as these, if nearly all are tests or nearly all are SQL."""
    references = [dataset.references.get(task.key, "")[:5000] for task in tasks[:MOST_READ]]
    tests = sum(re.search(_TEST, reference) is not None for reference in references)
    queries = sum(
        bool(re.match(_SQL, reference)) and not re.match(_PLAIN_ENGLISH, reference) for reference in references
    )
    if references and max(tests, queries) >= 0.9 * len(references):
        return "tests" if tests > queries else "sql"
    return None


def _ends_in_a_number(reference: str) -> bool:
    """Its last line is a quantity. One with a leading zero is a code, such as a postcode."""
    last = reference.rpartition("\n")[2].strip("# ")
    has_other_lines_of_numbers = "\n" in reference and not re.search(r"[^\W\d]{3}", reference)
    return is_quantity(last) and not re.match(r"0\d+\Z", last) and not has_other_lines_of_numbers


def _is_prose(reference: str) -> bool:
    return len(reference.split()) >= LEAST_PROSE_WORDS and re.search(r"\w[.!?](?:\s|$)", reference) is not None
