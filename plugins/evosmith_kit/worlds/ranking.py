"""Which of the valid actions a successful episode would take next: a conditional logit, fitted to remembered moves.

An action's kind is its first word. Its features say what kind it is, what has been done so far, and where its other
words have been mentioned. The last of those carry over to things that no remembered episode had.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import exp

from evosmith_kit.worlds.episodes import Episode, Move

Feature = tuple[object, ...]
Words = tuple[str, ...]

# Penalties on the squared weights. A feature that names things is less likely to hold on a new task.
PENALTY = 0.4
PENALTY_FOR_NAMING = 2.5
STEPS = 80
LEARNING_RATE = 0.5
RECENT_MOVES = 24
MOST_WORDS = 10  # Of one action.
MOST_MENTIONS = 4

# Successful episodes seldom show how to recover. So an action starts out as unlikely where it has been tried already.
_PRIOR: dict[Feature, float] = {("repeats", 1): -2.0, ("repeats", 2): -6.0}
_NAMING = ("action", "after action", "pair", "goes with")


def fit(episodes: Sequence[Episode]) -> dict[Feature, float]:
    """The weights under which the episodes' actions are likeliest among their choices, by AdaGrad."""
    import numpy as np

    numbers: dict[Feature, int] = {}
    columns: list[int] = []
    sizes: list[int] = []  # How many features each choice has.
    move_of: list[int] = []
    taken: list[int] = []
    for episode in episodes:
        for index, move in enumerate(episode.moves):
            if move.action not in move.choices:
                continue
            for choice in move.choices:
                found = features(episode, episode.moves[:index], choice)
                columns += [numbers.setdefault(feature, len(numbers)) for feature in found]
                sizes.append(len(found))
                move_of.append(len(taken))
            taken.append(len(sizes) - len(move.choices) + move.choices.index(move.action))
    if not taken:
        return {}
    column, row, move_numbers = np.array(columns), np.repeat(np.arange(len(sizes)), sizes), np.array(move_of)
    prior = np.array([_PRIOR.get(feature, 0.0) for feature in numbers])
    weights, squares = prior.copy(), np.ones(len(numbers))
    penalties = np.array([PENALTY_FOR_NAMING if feature[0] in _NAMING else PENALTY for feature in numbers])
    for _ in range(STEPS):
        odds = np.exp(np.bincount(row, weights[column]).clip(-300, 300))
        errors = odds / np.bincount(move_numbers, odds)[move_numbers]
        errors[taken] -= 1
        gradient = np.bincount(column, errors[row]) + penalties * (weights - prior)
        squares += gradient**2
        weights -= LEARNING_RATE * gradient / np.sqrt(squares)
    return _PRIOR | dict(zip(numbers, weights.round(6).tolist(), strict=True))


def chances(weights: dict[Feature, float], episode: Episode, choices: Sequence[str]) -> dict[str, float]:
    """For each choice, the chance that it is the next action of `episode`, likeliest first."""
    scores = {
        choice: sum(weights.get(feature, 0.0) for feature in features(episode, episode.moves, choice))
        for choice in choices
    }
    best = max(scores.values())
    total = sum(exp(score - best) for score in scores.values())
    return {choice: exp(scores[choice] - best) / total for choice in sorted(scores, key=lambda each: -scores[each])}


def features(episode: Episode, moves: Sequence[Move], action: str) -> list[Feature]:
    """Each once, in an order that is the same in every process."""
    kind, words = kind_of(action), words_of(action)[1:MOST_WORDS]
    last = moves[-1].action if moves else ""
    found: list[Feature] = [
        *_own_features(action),
        ("after", kind, kind_of(last)),
        ("after action", action, last),
        ("repeats", min(sum(move.action == action for move in moves), 2)),
        ("kind repeats", kind, min(sum(kind_of(move.action) == kind for move in moves), 3)),
        *_mentions(action, "task", episode.prompt),
        *_mentions(action, "opening", episode.opening),
    ]
    for move in moves[-RECENT_MOVES:]:
        earlier = kind_of(move.action)
        found.append(("since", kind, earlier))
        found += _mentions(action, f"did {earlier}", move.action)
        found += _mentions(action, f"saw {earlier}", move.result)
    if words:
        recent = [word for move in moves[-2:] for word in words_of(move.action)[1:MOST_WORDS]]
        found += [("goes with", kind, words[-1], word) for word in recent]
    return list(dict.fromkeys(found))


@lru_cache(maxsize=4096)
def words_of(text: str) -> Words:
    return tuple(re.findall(r"\w+", text.casefold()))


def kind_of(action: str) -> str:
    return next(iter(words_of(action)), action)


def _own_features(action: str) -> Iterator[Feature]:
    kind, words = kind_of(action), words_of(action)[1:MOST_WORDS]
    yield "kind", kind
    yield "action", action
    for word in words:
        yield "pair", kind, word, words[-1]


@lru_cache(maxsize=65536)
def _mentions(action: str, source: str, text: str) -> tuple[Feature, ...]:
    """Whether `text` has the words that follow the action's kind, or its last words, and what leads up to them."""
    kind, words, seen = kind_of(action), words_of(action)[1:MOST_WORDS], words_of(text)
    found: list[Feature] = []
    length, places = _longest_opening(words, seen)
    if length:
        rest = words[length:]
        found.append(("mentioned", kind, source, rest[:1]))
        for place in places[:MOST_MENTIONS]:
            lead = seen[max(place - 2, 0) : place]
            found.append(("led by", kind, source, rest, lead))
            if kind in lead:
                found.append(("told to",))
    if length < len(words) and _longest_opening(words[::-1], seen[::-1])[0]:
        found.append(("end mentioned", kind, source))
    return tuple(found)


def _longest_opening(words: Words, seen: Words) -> tuple[int, list[int]]:
    """How many of the first `words` stand together somewhere in `seen`, and where."""
    length, places = 0, list(range(len(seen)))
    for word in words:
        going_on = [place for place in places if place + length < len(seen) and seen[place + length] == word]
        if not going_on:
            break
        length, places = length + 1, going_on
    return length, places
