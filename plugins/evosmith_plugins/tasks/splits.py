"""Seeded splits in which every category has its share."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from attrs import astuple, frozen

from evosmith import ConfigError, Task, digest
from evosmith_plugins.tasks.columns import plain

NAMES = ("train", "validation", "test")
_OTHER_NAMES = {"training": "train", "val": "validation", "valid": "validation", "dev": "validation", "testing": "test"}


def split_named(name: str) -> str | None:
    return plain(name) if plain(name) in NAMES else _OTHER_NAMES.get(plain(name))


@frozen
class Split:
    """Three shares, three counts of tasks, or a file each. If `test` is left out, it takes the rest.

    Beside files, a number for `validation` takes those tasks from the training ones.
    """

    train: Path | int | float | None = None
    validation: Path | int | float | None = None
    test: Path | int | float | None = None

    def __attrs_post_init__(self) -> None:
        given = [size for size in astuple(self) if size]
        carved = isinstance(self.train, Path) and isinstance(self.test, Path | None)
        if len({type(size) for size in given}) > 1 and not carved:
            raise ValueError("use shares (0.4), counts (20) or files for all of the splits, not a mix.")
        numbers = [size for size in given if not isinstance(size, Path)]
        if not all(size > 0 for size in numbers):
            raise ValueError("a split's size cannot be negative.")
        if (total := sum(size for size in numbers if isinstance(size, float))) > 1 + 1e-9:
            raise ValueError(f"the shares add up to {total:g}. Make that 1 or less, or give whole counts.")

    def asks_for(self, name: str) -> bool:
        size = getattr(self, name)
        return isinstance(size, int | float) and size > 0

    @property
    def files(self) -> dict[str, Path]:
        return {name: size for name, size in zip(NAMES, astuple(self), strict=True) if isinstance(size, Path)}

    def sizes(self, available: int) -> list[int]:
        wanted = [size or 0 for size in astuple(self)]
        if any(isinstance(size, float) for size in wanted if size):
            # Rounding the boundaries, not the sizes, loses no task.
            ends = [round(sum(wanted[:upto]) * available) for upto in range(4)]
            wanted = [end - start for start, end in pairwise(ends)]
        if sum(wanted) > available:
            raise ConfigError(
                f"tasks.split: it asks for {sum(wanted)} tasks, but there are {available}. Lower the counts."
            )
        sizes = [int(size) for size in wanted]
        return [*sizes[:2], available - sum(sizes)] if self.test is None else sizes


USUAL_SPLIT = Split(0.4, 0.2, 0.4)


def interleave(tasks: Sequence[Task], seed: int) -> list[Task]:
    """A seeded order in which any stretch has the categories in proportion.

    It depends on what the tasks say, not on their order in the file.
    """
    categories = defaultdict(list)
    for task in sorted(tasks, key=lambda task: digest(seed, task.prompt, task.files, *task.turns)):
        categories[task.category].append(task)
    placed = [
        ((index + 0.5) / len(members), digest(seed, category), task)
        for category, members in categories.items()
        for index, task in enumerate(members)
    ]
    return [task for *_, task in sorted(placed, key=lambda entry: entry[:2])]


def divide(tasks: Sequence[Task], split: Split, seed: int) -> dict[str, list[Task]]:
    order, splits = interleave(tasks, seed), {}
    for name, size in zip(NAMES, split.sizes(len(tasks)), strict=True):
        splits[name], order = order[:size], order[size:]
    return splits
