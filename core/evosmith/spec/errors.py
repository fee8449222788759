"""Errors, sorted by who can fix them."""

from collections.abc import Iterable
from difflib import get_close_matches

from evosmith.spec.redaction import redacted


class EvosmithError(Exception):
    """The run cannot go on. The message says why, so it is shown without a traceback."""

    exit_code = 1

    def __str__(self) -> str:
        return redacted(super().__str__())


class ConfigError(EvosmithError):
    """The user can fix it: bad usage, config or input."""

    exit_code = 2


class Stopped(EvosmithError):
    """Time or money can fix it: the run stops, and `resume` carries on from there."""

    exit_code = 3


class Outage(Stopped):
    """A provider, sandbox or judge failed. Inside an attempt, it leaves that attempt unscored."""


class Mistake(EvosmithError):
    """The model got it wrong. It costs the attempt or the proposal, and the run goes on.

    A planner that gives up may still pass its best `answer`, which is then judged as any other.
    """

    def __init__(self, message: str, answer: str | None = None) -> None:
        super().__init__(message)
        self.answer = answer


def nearest(word: str, choices: Iterable[str]) -> str:
    """The sentence that ends an error about an unknown name."""
    names = sorted(choices)
    if not names:
        return "There are none to choose from."
    close = get_close_matches(word, names, n=1) or [n for n in names if n.endswith(f".{word}")]
    guess = f"Did you mean {close[0]!r}? " if close else ""
    more = ", ..." if len(names) > 40 else ""
    return f"{guess}Choose from: {', '.join(names[:40])}{more}."
