"""Follows the paths that a run stored, once its project has been renamed or copied."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attrs import frozen


@frozen
class Move:
    """A store was made under the folder `old`, and is now under `new`. Its project is taken to have moved with it."""

    old: Path
    new: Path

    @classmethod
    def of(cls, store: str | Path, made_in: str | None, folders: Sequence[str]) -> "Move":
        """Where the store's place was not recorded, it is taken to have been in the last of the run's `folders`."""
        new = Path(store).absolute()
        old = Path(made_in) if made_in else Path(folders[-1], new.name)
        while old.name and old.name == new.name:
            old, new = old.parent, new.parent
        return cls(old, new)

    def apply(self, data: Any) -> Any:
        """Stored settings, with each absolute path changed to its new place, if something is there."""
        if isinstance(data, dict):
            return {self.apply(key): self.apply(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.apply(item) for item in data]
        if isinstance(data, str) and self.old != self.new and Path(data).is_relative_to(self.old):
            moved = self.new / Path(data).relative_to(self.old)
            if os.path.exists(moved):
                return str(moved)
        return data

    def folders(self, stored: Sequence[str]) -> list[Path]:
        """Where to look for a relative path. The old places count too, as the store may have moved alone."""
        return list(dict.fromkeys(map(Path, [*self.apply(list(stored)), *stored, Path.cwd()])))
