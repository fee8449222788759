"""Progress on standard error: a live line on a terminal, and plain lines when piped."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from attrs import define, field

from evosmith import (
    AttemptJudged,
    Event,
    InVariant,
    ModelCalled,
    ProposalDecided,
    RunStarted,
    StageStarted,
    Usage,
    hookimpl,
)
from evosmith_plugins.cli.output import cost, duration, one_line, percent, safe
from evosmith_plugins.cli.preview import preview_task

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

HEARTBEAT_SECONDS = 30.0

_STAGES = {
    "logs": "outcomes in the logs",
    "train": "attempting",
    "learn": "learning",
    "gate": "checking proposals",
    "after": "Test with what was learned",
    "before": "Test with the starting library",
}


@define
class _Tally:
    """How far one stage has come."""

    stage: StageStarted
    started: float = field(factory=time.monotonic)
    done: int = 0
    scored: int = 0
    points: float = 0.0
    trial_attempts: int = 0


class Progress(logging.Handler):
    """A plugin that watches a run, and a handler for what the run logs."""

    def __init__(self, console: "Console", prefix: str = "") -> None:
        super().__init__(logging.INFO)
        self.run: str | None = None
        self.variants: dict[tuple[str, int], Progress] = {}
        self._console, self._prefix = console, prefix
        self._tallies: dict[str, _Tally] = {}  # The two tests overlap.
        self._usage, self._learns = Usage(), True
        self._first_seed: int | None = None
        self._started = self._printed = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        self._print(record.getMessage(), "yellow" if record.levelno > logging.INFO else "dim")

    @hookimpl
    def evosmith_event(self, event: Event) -> None:
        match event:
            case InVariant(variant, seed, inner):
                if isinstance(inner, RunStarted) and not self.variants:
                    self._preview(inner)
                fresh = Progress(self._console, f"[{variant}, seed {seed}] ")
                self.variants.setdefault((variant, seed), fresh).evosmith_event(inner)
                return
            case RunStarted():
                self.run, self._usage, self._learns = event.run, event.usage, event.learns
                sizes = f"{event.train} training, {event.validation} validation and {event.test} test tasks"
                self._print(f"Run {event.run}: {sizes if event.example else 'logs, and no tasks'}.")
                if not self._prefix:  # A comparison shows it once, for all its variants.
                    self._preview(event)
            case StageStarted():
                if self._first_seed is None:
                    self._first_seed = event.seed
                if event.stage != "before":
                    self._tallies = {}
                self._tallies[event.stage] = _Tally(event)
            case ModelCalled():
                self._usage = event.total
            case AttemptJudged(stage, result) if (tally := self._tallies.get(stage)) and tally.stage.tasks:
                tally.done += 1
                if result.verdict.score is not None:
                    tally.scored += 1
                    tally.points += result.verdict.score
                if tally.done == tally.stage.tasks:
                    self._print(self._status(tally))
            case AttemptJudged():
                for tally in self._tallies.values():
                    tally.trial_attempts += 1
            case ProposalDecided(proposal):
                verb, style = ("kept    ", "green") if proposal.accepted else ("rejected", "dim")
                self._print(f"  {verb} {one_line(proposal.bundle.title, 60)}: {one_line(proposal.reason, 160)}", style)
        if not self._console.is_terminal and time.monotonic() - self._printed > HEARTBEAT_SECONDS:
            self._print(self._status())

    def live(self) -> "RenderableType":
        from rich.text import Text

        lines = [part._prefix + part._status() for part in list(self.variants.values())] or [self._status()]
        return Text(safe("\n".join(lines)) + f"\n  {duration(time.monotonic() - self._started)} so far", "cyan")

    def _preview(self, event: RunStarted) -> None:
        if event.example:
            self._print(preview_task(event.example, event.notes))
        elif event.notes:
            self._print("\n".join(event.notes))

    def _status(self, tally: _Tally | None = None) -> str:
        tally = tally or next(reversed(self._tallies.values()), None)
        if tally is None:
            return cost(self._usage)
        stage = tally.stage
        title = f"Round {stage.round}, {_STAGES[stage.stage]}" if stage.round else _STAGES[stage.stage]
        if not self._learns:
            title = "Test"
        if stage.seed != self._first_seed:
            title += f" (seed {stage.seed})"
        parts = [f"{tally.done}/{stage.tasks} tasks"] if stage.tasks else []
        if tally.done:
            parts.append(f"score {percent(tally.points / tally.scored if tally.scored else None)}")
        if unscored := tally.done - tally.scored:
            parts.append(f"{unscored} unscored")
        if tally.trial_attempts:
            parts.append(f"{tally.trial_attempts} trial attempts")
        parts.append(cost(self._usage))
        if 0 < tally.done < stage.tasks:
            pace = (time.monotonic() - tally.started) / tally.done
            parts.append(f"about {duration(pace * (stage.tasks - tally.done))} left in this stage")
        return f"{title}: {' | '.join(parts)}"

    def _print(self, line: str, style: str = "") -> None:
        self._printed = time.monotonic()
        self._console.print(
            safe(self._prefix + line), style=style, markup=False, highlight=False, emoji=False, soft_wrap=True
        )


@contextmanager
def watching(*, live: bool = True) -> Iterator[Progress]:
    """A `Progress` that prints what is logged, and on a terminal keeps a live line, until the block ends."""
    from rich.console import Console
    from rich.live import Live

    console, log = Console(file=sys.stderr), logging.getLogger("evosmith")
    progress = Progress(console)
    with ExitStack() as stack:
        stack.callback(log.setLevel, log.level)
        stack.callback(log.removeHandler, progress)
        log.setLevel(logging.INFO)
        log.addHandler(progress)
        if live and console.is_terminal:
            view = Live(
                console=console,
                get_renderable=progress.live,
                transient=True,
                refresh_per_second=1,
                redirect_stdout=False,
            )
            stack.enter_context(view)
        yield progress
