"""What the memory of episodes shows one attempt: whole episodes at first, and then the steps that suit its state.

All of it is added at the end of the conversation, so a provider's prefix cache is never lost.
"""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Self

from attrs import define, evolve, field, frozen

from evosmith import AgentContext, Asset, Mistake, Observation, Task
from evosmith_kit.dialogue.fitting import clip, count_tokens, prompt_limit
from evosmith_kit.dialogue.templates import render, use_short_form
from evosmith_kit.keywords import cosine, terms
from evosmith_kit.worlds.actions import Interface, as_code
from evosmith_kit.worlds.episodes import RESULT_CHARS, Episode, Move
from evosmith_kit.worlds.memory import KIND, NAME, EpisodeMemory, is_memory
from evosmith_kit.worlds.ranking import chances

AHEAD = 3  # How many actions a remembered step shows.
SHORT_CHARS = 160
FULL_CHARS = 800

_STEPS = Path(__file__).parent / "prompts" / "similar_steps.jinja"
_WHOLE = Path(__file__).parent / "prompts" / "whole_episodes.jinja"


@frozen
class _State:
    """The terms of the task, of the last action, of its result, and of all actions so far."""

    parts: tuple[frozenset[str], ...]

    @classmethod
    def of(cls, episode: Episode, moves: Sequence[Move]) -> Self:
        action, result = (moves[-1].action, moves[-1].result) if moves else ("", episode.opening)
        done = frozenset[str]().union(*(_terms(move.action) for move in moves))
        return cls((_terms(episode.prompt), _terms(action), _terms(result), done))

    def likeness(self, other: "_State") -> float:
        return sum(1.0 if a == b else cosine(a, b) for a, b in zip(self.parts, other.parts, strict=True))


@define
class Guide:
    """Follows one attempt, whose moves so far are in `present`. With no memory or no world, it shows nothing."""

    _ctx: AgentContext
    _task: Task
    _interface: Interface | None
    _memory: EpisodeMemory
    _writes_code: bool
    present: Episode
    _has_moved: bool = False
    _shown: set[tuple[str, int]] = field(factory=set)
    _states: list[tuple[Episode, int, _State]] = field(factory=list)

    @classmethod
    def of(cls, ctx: AgentContext, task: Task, *, writes_code: bool = True) -> Self:
        interface = Interface.of(ctx) if NAME in ctx.library else None
        memory = EpisodeMemory.of(ctx.library) if interface else EpisodeMemory()
        return cls(ctx, task, interface, memory, writes_code, Episode(task.key, clip(task.query, RESULT_CHARS)))

    @property
    def sure(self) -> float | None:
        return self._memory.sure if self._others() else None

    def opening(self, assets: Sequence[Asset]) -> list[Asset]:
        """`assets`, with the nearest whole episodes in the place of the memory. Those take a quarter of the prompt."""
        start = _State.of(self.present, ())
        nearest = sorted(self._others(), key=lambda episode: -start.likeness(_State.of(episode, ())))
        texts, room = [], prompt_limit(self._ctx) // 4
        is_ranking = self.sure is not None and not self._writes_code  # The model then makes only some of the choices.
        for episode in nearest[: 0 if is_ranking else self._memory.whole]:
            text = episode.describe(self._chars, self._ctx if self._writes_code else None)
            if count_tokens(text) <= room:
                room -= count_tokens(text)
                texts.append(text)
                self._shown.update((episode.task, index) for index in range(len(episode.moves)))
        others = [asset for asset in assets if not is_memory(asset)]
        if not texts:
            return others
        # As the last, it is the first to go if the prompt is too long.
        return [*others, Asset(KIND, NAME, text=render(_WHOLE, episodes=texts), pinned=True)]

    def note(self, seen: Observation) -> None:
        """Takes in a run of code. Its output stands for the result of its last action."""
        actions = self._interface.actions(seen.host_calls) if self._interface else []
        if actions:
            result = (seen.error.splitlines()[-1] if seen.error else seen.output).strip()[-RESULT_CHARS:]
            moves = [*(Move(action, "") for action in actions[:-1]), Move(actions[-1], result)]
            self.present = evolve(self.present, moves=(*self.present.moves, *moves))
            self._has_moved = True

    def after(self, seen: Observation) -> str:
        self.note(seen)
        return self.news()

    def news(self) -> str:
        """What to add to the last output, if the agent has acted since this was last asked."""
        steps = self.similar_steps() if self._has_moved else ""
        self._has_moved = False
        return f"\n\n{steps}" if steps else ""

    def similar_steps(self) -> str:
        """What was done next in the nearest remembered states, each of another episode. Nothing is shown twice."""
        if not self._states:
            self._states = [
                (episode, index, _State.of(episode, episode.moves[:index]))
                for episode in self._others()
                for index in range(len(episode.moves) + 1)  # Near an episode's end, there is nothing to show.
            ]
        now = _State.of(self.present, self.present.moves)
        nearest: dict[str, tuple[Episode, int]] = {}
        for episode, index, _ in sorted(self._states, key=lambda entry: -now.likeness(entry[2])):
            if len(nearest) < self._memory.steps:
                nearest.setdefault(episode.task, (episode, index))
        steps = []
        for episode, index in nearest.values():
            if index < len(episode.moves) and (episode.task, index) not in self._shown:
                self._shown.update((episode.task, index + ahead) for ahead in range(AHEAD))
                steps.append(self._describe(episode, index))
        return render(_STEPS, steps=steps) if steps else ""

    def ranked(self, choices: Sequence[str]) -> dict[str, float]:
        """For each choice, the chance that a successful episode would take it now, likeliest first."""
        return chances(self._memory.weights_for(self._task), self.present, choices)

    def _others(self) -> list[Episode]:
        return [episode for episode in self._memory.episodes if episode.task != self._task.key and self._fits(episode)]

    def _fits(self, episode: Episode) -> bool:
        """A library may have been carried over to a world with other methods."""
        assert self._interface
        try:
            return self._interface.takes_commands or all(self._interface.call(move.action) for move in episode.moves)
        except Mistake:
            return False

    @property
    def _chars(self) -> int:
        return SHORT_CHARS if use_short_form(self._ctx) else FULL_CHARS

    def _describe(self, episode: Episode, index: int) -> dict[str, object]:
        last = episode.moves[index - 1] if index else None
        return {
            "action": self._written(last.action) if last else "",
            "result": " ".join(clip(last.result, self._chars).split()) if last else "",
            "next": [self._written(move.action) for move in episode.moves[index : index + AHEAD]],
        }

    def _written(self, action: str) -> str:
        assert self._interface
        return as_code(self._interface.call(action)) if self._writes_code else action


@lru_cache(maxsize=8192)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))
