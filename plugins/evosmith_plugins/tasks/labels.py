"""Right answers that are kept in a file of their own."""

import logging
from collections.abc import Sequence
from typing import Any

from evosmith import ConfigError, too_deep
from evosmith_plugins.tasks.cells import Row, as_text
from evosmith_plugins.tasks.columns import candidates, plain
from evosmith_plugins.tasks.nested import too_nested

log = logging.getLogger("evosmith")


def joined(tasks: Sequence[Row], labels: Sequence[Row], id_column: str | None, label: str) -> list[dict[str, Any]]:
    """The cells that `labels` adds to each task. Rows are paired by their ids, or in order if the labels have none."""
    for where, row in labels:
        if too_deep(row):
            raise too_nested(where)
    theirs, ours = _id_column(labels, id_column), _id_column(tasks, id_column)
    if theirs is None:
        if len(labels) != len(tasks):
            raise ConfigError(
                f"tasks.labels: {label} has {len(labels)} rows for {len(tasks)} tasks, and no ids to pair them by. "
                "Give both files an `id` column, or name the one that they share in tasks.columns.id."
            )
        added = [row for _, row in labels]
    elif ours is None:
        raise ConfigError(f"tasks.labels: {label} has ids, but the tasks have none. Give them an `id` column.")
    else:
        added = _by_id([as_text(row.get(ours)) for _, row in tasks], labels, theirs, label)
    # A file of labels may repeat the questions.
    pairs = list(zip(tasks, added, strict=True))
    new = {name for (_, task), cells in pairs for name in cells if as_text(task.get(name)) != as_text(cells[name])}
    return [{name: value for name, value in cells.items() if name in new} for cells in added]


def _id_column(rows: Sequence[Row], given: str | None) -> str | None:
    header = list(dict.fromkeys(name for _, row in rows for name in row))
    found = [name for name in header if given and plain(name) == plain(given)]
    found += [group[0] for group in candidates(header, "id")]
    return next(iter(found), None)


def _by_id(ids: list[str], labels: Sequence[Row], column: str, label: str) -> list[dict[str, Any]]:
    by_id: dict[str, dict[str, Any]] = {}
    for where, row in labels:
        key, cells = as_text(row.get(column)), {name: value for name, value in row.items() if name != column}
        if by_id.setdefault(key, cells) != cells:
            raise ConfigError(f"{where}: the id {key!r} already has another label. Keep one of the two.")
    missing = [key for key in ids if key not in by_id]
    if len(missing) == len(ids):
        raise ConfigError(
            f"tasks.labels: no id in {label}, such as {next(iter(by_id))!r}, is that of a task, such as {ids[0]!r}. "
            "Check that the two files belong together."
        )
    if missing:
        log.warning("%s has no label for %d of the tasks, such as %s.", label, len(missing), missing[0])
    if spare := sorted(by_id.keys() - set(ids)):
        log.warning("%s has labels that belong to no task: %d, such as %s.", label, len(spare), spare[0])
    return [by_id.get(key, {}) for key in ids]
