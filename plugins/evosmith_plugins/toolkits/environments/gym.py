"""A Gymnasium text environment as a world."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from attrs import field, frozen, validators

from evosmith import Config, ConfigError, Dataset, Mistake, Task, nearest
from evosmith_kit import Environment
from evosmith_plugins.user_code import module_at


class Episode:
    def __init__(self, env: Any, task: Task, full_reward: float) -> None:
        seed = task.metadata.get("seed", int(task.key[:7], 16))
        self._env = env
        self._full_reward = full_reward
        self._reward = 0.0
        self._done = False
        self._observation, self._info = env.reset(seed=int(seed or 0), options=task.metadata or None)

    def observe(self) -> str:
        """What you see now."""
        return str(self._observation)

    def act(self, action: str) -> str:
        """Takes one action, and returns what you then see."""
        if self._done:
            raise Mistake("The episode is over. Call final_answer.")
        self._observation, reward, terminated, truncated, self._info = self._env.step(action)
        self._reward += float(reward)
        self._done = terminated or truncated
        return f"{self._observation}\nThe episode is over." if self._done else str(self._observation)

    def score(self) -> float:
        return min(max(self._reward / self._full_reward, 0.0), 1.0)

    def close(self) -> None:
        self._env.close()


class ListingEpisode(Episode):
    def __init__(self, env: Any, task: Task, full_reward: float, key: str) -> None:
        super().__init__(env, task, full_reward)
        self._key = key
        if key not in self._info:
            env.close()
            raise ValueError(f"its info has no {key!r} for valid_actions. {nearest(key, map(str, self._info))}")

    def valid_actions(self) -> list[str]:
        """The actions that act() takes now. There are none once the episode is over."""
        return [] if self._done else list(map(str, self._info[self._key]))


@frozen
class Gymnasium(Environment):
    """`gymnasium.make(id, **arguments)`, through `observe()` and `act(action)`. `file` may register the id.

    It is reset with the task's `seed` column, and its metadata as options. The score is its reward over `full_reward`.
    `valid_actions` is the key of its `info` that lists the valid actions, if it has one.
    """

    id: str
    arguments: dict[str, Any] = field(factory=dict)
    file: Path | None = None
    full_reward: float = field(default=1.0, validator=validators.gt(0))
    valid_actions: str | None = None

    @staticmethod
    def require() -> None:
        if not find_spec("gymnasium"):
            raise ConfigError("The gymnasium toolkit needs Gymnasium: pip install gymnasium")

    def check(self, config: Config, dataset: Dataset) -> None:
        self.start()
        super().check(config, dataset)

    def start(self) -> None:
        if self.file:  # It registers the environment.
            module_at(self.file)

    def world_class(self) -> type:
        return ListingEpisode if self.valid_actions else Episode

    def make(self, task: Task) -> Episode:
        self.require()
        import gymnasium

        env = gymnasium.make(self.id, disable_env_checker=True, **self.arguments)
        if self.valid_actions:
            return ListingEpisode(env, task, self.full_reward, self.valid_actions)
        return Episode(env, task, self.full_reward)
