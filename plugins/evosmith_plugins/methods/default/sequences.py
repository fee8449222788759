"""Finds the sequences of actions that recur in episodes, and writes one as a function. It needs no model."""

import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import groupby
from typing import Any

from attrs import frozen

from evosmith import HostCall
from evosmith_kit import Episode, identifier

LONGEST = 5

Kind = tuple[object, ...]


@frozen
class Played:
    """An episode, with its moves as calls."""

    episode: Episode
    calls: tuple[HostCall, ...]


@frozen
class Use:
    """Where a sequence starts in an episode, by that episode's number, and its parameters' values there."""

    number: int
    start: int
    values: tuple[Any, ...]


@frozen
class Recurring:
    """A sequence of `kinds` of action. `lines` are its calls as code, which read `parameters`."""

    kinds: tuple[Kind, ...]
    lines: tuple[str, ...]
    parameters: tuple[str, ...]
    uses: tuple[Use, ...]

    @property
    def saving(self) -> float:
        """The turns that it would have saved. Each parameter is something that the agent may get wrong."""
        return len(self.uses) * (len(self.kinds) - 1 - len(self.parameters) / 4)

    def function(self, taken: Container[str]) -> tuple[str, str]:
        """Its name, and its code."""
        name = identifier((" then " if len(self.kinds) == 2 else " ").join(str(kind[0]) for kind in self.kinds), taken)
        typed = []
        for index, parameter in enumerate(self.parameters):
            types = {type(use.values[index]).__name__ for use in self.uses}
            typed.append(f"{parameter}: {min(types)}" if len(types) == 1 and "NoneType" not in types else parameter)
        about = f"Does {', then '.join(self.lines)}. Returns a line for each result."
        body = [repr(about), "results = [", *(f"    {line}," for line in self.lines), "]"]
        body.append('return "\\n".join([str(result) for result in results])')
        return name, "\n    ".join([f"def {name}({', '.join(typed)}) -> str:", *body])


@frozen
class _Slot:
    """A part of an action that varies, with its value in each occurrence."""

    wished_name: str
    values: tuple[Any, ...]


def recurring(played: Sequence[Played], least: int) -> list[Recurring]:
    """Those that at least `least` episodes have, and that can be called without a look between their actions.

    The best come first, and none has two neighbouring actions of the kinds that a better one has.
    """
    found = [_generalised(played, kinds, places, least) for kinds, places in _places(played, least).items()]
    chosen: list[Recurring] = []
    covered: set[tuple[Kind, ...]] = set()
    for each in sorted(filter(None, found), key=lambda each: -each.saving):
        pairs = {each.kinds[index : index + 2] for index in range(len(each.kinds) - 1)}
        if each.saving > 0 and not pairs & covered:
            chosen.append(each)
            covered |= pairs
    return chosen


def anything_recurs(played: Sequence[Played], least: int) -> bool:
    return bool(_places(played, least))


def as_code(call: HostCall) -> str:
    arguments = [*map(repr, call.args), *(f"{name}={value!r}" for name, value in call.kwargs.items())]
    return f"{call.name}({', '.join(arguments)})"


def _places(played: Sequence[Played], least: int) -> dict[tuple[Kind, ...], dict[int, int]]:
    """For each sequence of kinds, where it first starts in each episode that has it."""
    places: dict[tuple[Kind, ...], dict[int, int]] = {}
    for number, each in enumerate(played):
        kinds = tuple(map(_kind, each.calls))
        for start in range(len(kinds)):
            for end in range(start + 2, min(start + LONGEST, len(kinds)) + 1):
                places.setdefault(kinds[start:end], {}).setdefault(number, start)
    return {kinds: starts for kinds, starts in places.items() if len(starts) >= least}


def _kind(call: HostCall) -> Kind:
    if _is_command(call):
        return (call.args[0].split()[0],)
    return (call.name, len(call.args), *call.kwargs)


def _is_command(call: HostCall) -> bool:
    """Whether it is words for `act`, with single spaces, so that joining them gives it back."""
    if call.name != "act" or call.kwargs or len(call.args) != 1 or not isinstance(call.args[0], str):
        return False
    return bool(call.args[0]) and " ".join(call.args[0].split()) == call.args[0]


def _generalised(
    played: Sequence[Played], kinds: tuple[Kind, ...], starts: dict[int, int], least: int
) -> Recurring | None:
    """Slots that hold the same value in every occurrence become one parameter."""
    names: dict[str, str] = {}  # By the values that a parameter takes.
    values: list[tuple[Any, ...]] = []
    reserved = {"results", "result", *(call.name for each in played for call in each.calls)}

    def code(part: object) -> str:
        if not isinstance(part, _Slot):
            return repr(part)
        if repr(part.values) not in names:
            names[repr(part.values)] = identifier(part.wished_name, {*reserved, *names.values()})
            values.append(part.values)
        return names[repr(part.values)]

    lines = []
    for offset in range(len(kinds)):
        calls = [played[number].calls[start + offset] for number, start in starts.items()]
        if _is_command(calls[0]):
            lines.append(f"act({' + '.join(map(code, _command_parts(calls)))})")
        else:
            arguments = [f"{keyword}{code(part)}" for keyword, part in _call_parts(calls)]
            lines.append(f"{calls[0].name}({', '.join(arguments)})")
    uses = [Use(*place, tuple(each[index] for each in values)) for index, place in enumerate(starts.items())]
    uses = [use for use in uses if not _needs_a_look(played[use.number].episode, use, len(kinds))]
    if len(uses) < least or 2 * len(uses) < len(starts):
        return None
    return Recurring(kinds, tuple(lines), tuple(names.values()), tuple(uses))


def _call_parts(calls: Sequence[HostCall]) -> Iterator[tuple[str, object]]:
    """Each argument as a constant or a slot, after its keyword if it has one."""
    first = calls[0]
    columns = [("", f"{first.name} what", [call.args[n] for call in calls]) for n in range(len(first.args))]
    columns += [(f"{name}=", name, [call.kwargs[name] for call in calls]) for name in first.kwargs]
    for keyword, name, column in columns:
        yield keyword, column[0] if len(set(map(repr, column))) == 1 else _Slot(name, tuple(column))


def _command_parts(calls: Sequence[HostCall]) -> list[object]:
    """The words that all of the commands share, as texts, and slots for those between."""
    commands = [call.args[0].split() for call in calls]
    counts = Counter(word for words in commands for word in set(words))
    shared = {word for word, count in counts.items() if count == len(commands)}
    runs = [[(fixed, " ".join(run)) for fixed, run in groupby(words, shared.__contains__)] for words in commands]
    if len({tuple(text if fixed else None for fixed, text in each) for each in runs}) > 1:
        if any(len(words) == 1 for words in commands):
            return [_Slot("command", tuple(call.args[0] for call in calls))]
        runs = [[(True, words[0]), (False, " ".join(words[1:]))] for words in commands]
    parts: list[object] = []
    for index, (fixed, text) in enumerate(runs[0]):
        if fixed:
            parts.append(f"{' ' if index else ''}{text}{' ' if index + 1 < len(runs[0]) else ''}")
        else:
            parts.append(_Slot(f"{runs[0][index - 1][1].split()[-1]} what", tuple(each[index][1] for each in runs)))
    return parts


def _needs_a_look(episode: Episode, use: Use, length: int) -> bool:
    """Whether a value first shows in the result of one of the sequence's own actions, before it is passed."""
    known = _words(episode.prompt, episode.opening)
    for move in episode.moves[: use.start]:
        known |= _words(move.action, move.result)
    revealed: set[str] = set()
    for move in episode.moves[use.start : use.start + length]:
        if _words(move.action) & _words(*map(str, use.values)) & revealed:
            return True
        known |= _words(move.action)
        revealed |= _words(move.result) - known
    return False


def _words(*texts: str) -> set[str]:
    return {word for text in texts for word in re.findall(r"\w+", text.casefold())}
