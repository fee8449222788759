"""Walkthroughs: successful episodes in a world, the agent's own or demonstrated, kept as a memory."""

import logging
from collections.abc import Sequence

from attrs import evolve, field, frozen, validators

from evosmith import Bundle, Config, ConfigError, Dataset, LearnerContext, Library, Result, Task
from evosmith_kit import Episode, EpisodeMemory, apply_bundles, use_short_form
from evosmith_plugins.methods.default.drafting import caught_up, open_cases
from evosmith_plugins.methods.default.playing import is_interactive, sources, successes
from evosmith_plugins.methods.default.racing import HEAD_START, totals

log = logging.getLogger("evosmith")

GROWTH = 1.5  # A trial is costly, so the next waits until there are this many times the episodes.
MOST_COMPARED = 16
MOST_CHOICES = 100  # For each remembered move.
_LIKELY_COLUMNS = ("demonstration", "actions", "walkthrough")


@frozen
class Walkthroughs:
    """Keeps up to `max_episodes` successful episodes. It costs no call to propose.

    The agent is shown the nearest `whole` ones and, as it acts, the nearest `steps`. With `rank`, for a small model in
    a world that lists its actions, they also narrow each choice, and make it where an action's chance reaches `sure`.
    With `vote`, they make every choice, unless the model's choices do clearly better on validation tasks.
    """

    max_episodes: int = field(default=200, validator=validators.ge(1))
    whole: int = field(default=2, validator=validators.ge(0))
    steps: int = field(default=2, validator=validators.ge(0))
    rank: bool = True
    sure: float = field(default=0.5, validator=[validators.ge(0), validators.le(1)])
    vote: bool = True

    def check(self, config: Config, dataset: Dataset) -> None:
        if not is_interactive(config):
            return
        if any(task.key in dataset.alternatives for task in dataset.train):
            raise ConfigError(
                "tasks.lists: each demonstration was read as several right answers. To keep it whole: "
                "--set tasks.lists=whole"
            )
        columns = {name for task in dataset.train for name in task.metadata if name.casefold() in _LIKELY_COLUMNS}
        if columns and not dataset.references:
            fix = f"--set tasks.columns.reference={min(columns)}"
            log.warning("The column %r is not used as demonstrations. If it holds them: %s", min(columns), fix)

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        if not is_interactive(ctx.config):
            return list(bundles)
        ctx, latest = await caught_up(ctx, results, bundles)
        found = await successes(ctx, [*results, *latest], self.max_episodes)
        if not open_cases(ctx, latest):
            return list(bundles)
        if not found:
            advice = "no attempt has succeeded yet. Training tasks may come with demonstrations: see docs/worlds.md"
            ctx.discard(Bundle((), "a memory of episodes", tuple(result.task.key for result in latest)), advice)
            return list(bundles)
        if len(found) < GROWTH * ctx.notes.get("walkthroughs", 0):
            return list(bundles)
        ctx.notes["walkthroughs"] = len(found)
        demonstrated = sum(each.attempt is None for each in found)
        why = f"These episodes succeed when they are replayed: {demonstrated} demonstrated, "
        why += f"and {len(found) - demonstrated} of the agent's own."
        if len(found) == self.max_episodes:
            why += " No more are kept (max_episodes)."
        tasks = ctx.validation or [result.task for result in latest]
        for memory in self._memories(ctx, [each.episode for each in found]):
            finding = ""
            if memory.sure and self.vote:
                memory, finding = await _with_or_without_the_model(ctx, memory, tasks[:MOST_COMPARED])
            proposal = await ctx.review(Bundle((ctx.library.put(memory.asset),), why + finding, *sources(found)))
            if proposal.accepted:
                return [*bundles, proposal.bundle]
        return list(bundles)

    def _memories(self, ctx: LearnerContext, episodes: list[Episode]) -> list[EpisodeMemory]:
        """Those to try, in turn. Where ranking does not help, the model may yet gain from seeing the episodes."""
        old, keys = EpisodeMemory.of(ctx.library), {episode.task for episode in episodes}
        episodes = [*episodes, *(episode for episode in old.episodes if episode.task not in keys)][: self.max_episodes]
        shown = EpisodeMemory(tuple(_with_choices(episode, 0) for episode in episodes), self.whole, self.steps)
        has_choices = any(move.choices for episode in episodes for move in episode.moves)
        if not (self.rank and has_choices and use_short_form(ctx, role="agent")):
            return [shown]
        ranking = evolve(shown, episodes=tuple(_with_choices(each, MOST_CHOICES) for each in episodes), sure=self.sure)
        return [ranking] if old.sure is not None else [ranking, shown]


async def _with_or_without_the_model(
    ctx: LearnerContext, memory: EpisodeMemory, tasks: Sequence[Task]
) -> tuple[EpisodeMemory, str]:
    """A model that chooses where the memory is unsure may do worse than the memory's guess, which is free."""
    memories = {"alone": evolve(memory, sure=0.0), "asking": memory}
    libraries = {
        name: apply_bundles(ctx.library, [Bundle((ctx.library.put(each.asset),), "")])
        for name, each in memories.items()
    }
    scores = await totals(ctx, libraries, tasks)
    finding = (
        f" On {len(tasks)} tasks the memory scored {scores['alone']:.3g} alone, "
        f"and {scores['asking']:.3g} with the model choosing where it was unsure."
    )
    return memories["asking" if scores["asking"] > scores["alone"] + HEAD_START else "alone"], finding


def _with_choices(episode: Episode, most: int) -> Episode:
    """Each move keeps up to `most` of its choices: the one that was taken, and others from all over the list."""
    moves = []
    for move in episode.moves:
        choices = move.choices if most else ()
        if len(choices) > most:
            spread = [choices[len(choices) * number // (most - 1)] for number in range(most - 1)]
            choices = tuple(sorted({move.action, *spread}))
        moves.append(evolve(move, choices=choices))
    return evolve(episode, moves=tuple(moves))
