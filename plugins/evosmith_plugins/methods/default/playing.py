"""What the learners for interactive tasks share: the training episodes that succeed when they are replayed."""

import json
import logging
from collections.abc import Sequence

from attrs import frozen

from evosmith import Bundle, Config, LearnerContext, Mistake, Result, Task
from evosmith_kit import Episode, clip

log = logging.getLogger("evosmith")


@frozen
class Success:
    """An episode, and the id of the attempt that it was. A demonstration has none."""

    task: Task
    episode: Episode
    attempt: str | None = None


def is_interactive(config: Config) -> bool:
    """Whether attempts are scored by what they did in a world, and not by their answers."""
    return bool(getattr(config.judge, "scores_the_world", False))


async def successes(ctx: LearnerContext, results: Sequence[Result], most: int) -> list[Success]:
    """For up to `most` training tasks, the demonstration, or else the agent's own shortest success so far."""
    won: dict[str, list[str]] = {}
    for outcome in (outcome for closed in ctx.history.rounds for outcome in closed.outcomes if outcome.score == 1):
        won.setdefault(outcome.task, []).append(outcome.attempt)
    found: list[Success] = []
    for task in ctx.train:
        if len(found) == most:
            break
        if demonstration := await _demonstration(ctx, task):
            found.append(Success(task, demonstration))
            continue
        attempts = [ctx.attempt(each) for each in won.get(task.key, ())]
        attempts += [result.attempt for result in results if result.task == task and result.verdict.passed]
        for attempt in sorted(attempts, key=lambda attempt: len(attempt.host_calls))[:1]:
            try:
                episode = await _without_refusals(ctx, task, await Episode.replay(ctx, task, attempt))
            except Mistake as mistake:
                _report(ctx, task, "the successful attempt", str(mistake))
            else:
                found.append(Success(task, episode, attempt.id))
    return found


def sources(found: Sequence[Success]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """A bundle's `tasks` and `attempts`."""
    return tuple(each.task.key for each in found), tuple(each.attempt for each in found if each.attempt)


def actions_in(reference: str) -> list[str]:
    """A demonstration is a JSON list of actions, or has one on each line."""
    try:
        listed = json.loads(reference)
    except (ValueError, RecursionError):
        listed = None
    if not isinstance(listed, list):
        return [line.strip() for line in reference.splitlines() if line.strip()]
    if not all(isinstance(action, str) for action in listed):
        raise Mistake("each item of its list must be a string")
    return listed


async def _demonstration(ctx: LearnerContext, task: Task) -> Episode | None:
    reference = ctx.reference(task)
    if not reference:
        return None
    try:
        episode = await Episode.replay(ctx, task, actions_in(reference))
        for number, move in enumerate(episode.moves, 1):
            if move.is_refused:
                raise Mistake(f"action {number}, {move.action!r:.80}, was refused: {clip(move.result, 200)}")
        return _if_successful(episode)
    except Mistake as mistake:
        _report(ctx, task, "the demonstration", str(mistake))
        return None


async def _without_refusals(ctx: LearnerContext, task: Task, episode: Episode) -> Episode:
    """Other actions stay, even where the score would not miss them: one may be how the agent knew what to do."""
    accepted = [move.action for move in episode.moves if not move.is_refused]
    shorter = await Episode.replay(ctx, task, accepted)
    return _if_successful(shorter if shorter.score == 1 else episode)


def _if_successful(episode: Episode) -> Episode:
    if not episode.moves:
        raise Mistake("it has no action")
    if episode.score < 1:
        raise Mistake(f"it scores {episode.score:.0%}. {clip(episode.critique, 200)}")
    return episode


def _report(ctx: LearnerContext, task: Task, what: str, why: str) -> None:
    reported = ctx.notes.setdefault("unreplayable", [])
    if [task.key, what] not in reported:
        reported.append([task.key, what])
        log.warning("%s for %s does not replay, and is left out: %s", what.capitalize(), task.id, why)
        ctx.discard(Bundle((), f"{what} for {task.id}", (task.key,)), f"it does not replay: {why}")
