"""The memory of successful episodes, which is one asset however many it holds."""

import json
from functools import cached_property
from typing import ClassVar
from weakref import WeakKeyDictionary

from attrs import field, frozen

from evosmith import Asset, Library, Task, to_data
from evosmith_kit.worlds.episodes import RESULT_CHARS, Episode
from evosmith_kit.worlds.ranking import Feature, fit

KIND = "episodes"
NAME = "learned-episodes"
FOLDS = 3

_read: "WeakKeyDictionary[Library, EpisodeMemory]" = WeakKeyDictionary()


@frozen(slots=False)
class EpisodeMemory:
    """Successful episodes, of which an agent is shown the nearest `whole`, and at each step the nearest `steps`.

    With a `sure`, they also rank the valid actions for the planner `turns`. It takes one whose chance is at least that
    with no model call, and otherwise offers the model the likeliest. No task is helped by its own episode.
    """

    NAME: ClassVar[str] = NAME

    episodes: tuple[Episode, ...] = field(default=(), repr=False)
    whole: int = 1
    steps: int = 2
    sure: float | None = None

    @classmethod
    def of(cls, library: Library) -> "EpisodeMemory":
        """The library's memory, or an empty one."""
        if library not in _read:
            _read[library] = cls.from_asset(library.get(NAME))
        return _read[library]

    @classmethod
    def from_asset(cls, asset: Asset | None) -> "EpisodeMemory":
        """The memory that an asset holds. It is empty for any other asset."""
        if asset is None or not is_memory(asset):
            return cls()
        import msgspec

        return msgspec.convert(asset.data["memory"], cls)

    @property
    def asset(self) -> Asset:
        """The episodes are only in its data, so a planner that does not know of them shows no task its own."""
        moves = sum(len(episode.moves) for episode in self.episodes)
        about = f"{len(self.episodes):,} successful episodes, of {moves:,} actions. The agent sees the nearest steps."
        if self.sure == 0:
            about += " They rank the valid actions, and the likeliest is taken with no model call."
        elif self.sure is not None:
            about += f" They rank the valid actions, and one with a chance of {self.sure:.0%} needs no model call."
        return Asset(KIND, NAME, about, pinned=True, data={"memory": json.loads(json.dumps(to_data(self)))})

    def weights_for(self, task: Task) -> dict[Feature, float]:
        """For `ranking`. A task that has an episode here gets a fit without that one's third of the episodes."""
        keys = [episode.task for episode in self.episodes]
        fold = keys.index(task.key) % FOLDS if task.key in keys else None
        if fold not in self._fits:
            self._fits[fold] = fit([each for index, each in enumerate(self.episodes) if index % FOLDS != fold])
        return self._fits[fold]

    @cached_property
    def _fits(self) -> dict[int | None, dict[Feature, float]]:
        return {}


def is_memory(asset: Asset) -> bool:
    return asset.kind == KIND and "memory" in asset.data


def episodes_in(asset: Asset) -> list[str]:
    """For people, and for an export: each episode that the asset holds, as text."""
    return [episode.describe(RESULT_CHARS) for episode in EpisodeMemory.from_asset(asset).episodes]
