"""Progress on standard error: a live line on a terminal, and plain lines when piped."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from evosmith import (
    AttemptJudged,
    Event,
    InVariant,
    ModelCalled,
    ProposalDecided,
    Result,
    RunStarted,
    StageStarted,
    Usage,
    hookimpl,
    mean_score,
)
from evosmith_plugins.commands.output import cost, duration, one_line, percent, safe

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

HEARTBEAT_SECONDS = 30.0

_STAGES = {
    "train": "attempting",
    "learn": "learning",
    "gate": "checking proposals",
    "after": "Test with what was learned",
    "before": "Test with the starting library",
}


class Progress(logging.Handler):
    """A plugin that watches a run, and a handler for what the run logs."""

    def __init__(self, console: "Console", prefix: str = "") -> None:
        super().__init__(logging.INFO)
        self.run: str | None = None
        self.variants: dict[tuple[str, int], Progress] = {}
        self._console, self._prefix = console, prefix
        self._stage: StageStarted | None = None
        self._results: list[Result] = []
        self._side_attempts = 0
        self._usage, self._learns = Usage(), True
        self._first_seed: int | None = None
        self._started = self._stage_started = self._printed = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        self._print(record.getMessage(), "yellow" if record.levelno > logging.INFO else "dim")

    @hookimpl
    def evosmith_event(self, event: Event) -> None:
        match event:
            case InVariant(variant, seed, inner):
                fresh = Progress(self._console, f"[{variant}, seed {seed}] ")
                self.variants.setdefault((variant, seed), fresh).evosmith_event(inner)
                return
            case RunStarted():
                self.run, self._usage, self._learns = event.run, event.usage, event.learns
                sizes = f"{event.train} training, {event.validation} validation and {event.test} test tasks"
                self._print(f"Run {event.run}: {sizes}.")
            case StageStarted(stage="before") if not self._learns:
                self._stage = None  # It is the same library, so the journal has every answer.
            case StageStarted():
                self._first_seed = event.seed if self._first_seed is None else self._first_seed
                self._stage, self._results, self._side_attempts = event, [], 0
                self._stage_started = time.monotonic()
            case ModelCalled():
                self._usage = event.total
            case AttemptJudged() if self._stage and self._stage.tasks and self._stage.stage == event.stage:
                self._results.append(event.result)
                if len(self._results) == self._stage.tasks:
                    self._print(self._status())
            case AttemptJudged():
                self._side_attempts += 1
            case ProposalDecided(proposal):
                verb, style = ("kept    ", "green") if proposal.accepted else ("rejected", "dim")
                self._print(f"  {verb} {one_line(proposal.bundle.title, 60)}: {one_line(proposal.reason, 160)}", style)
        if not self._console.is_terminal and time.monotonic() - self._printed > HEARTBEAT_SECONDS:
            self._print(self._status())

    def live(self) -> "RenderableType":
        from rich.text import Text

        lines = [part._prefix + part._status() for part in list(self.variants.values())] or [self._status()]
        return Text(safe("\n".join(lines)) + f"\n  {duration(time.monotonic() - self._started)} so far", "cyan")

    def _status(self) -> str:
        stage, results = self._stage, list(self._results)
        if stage is None:
            return cost(self._usage)
        title = f"Round {stage.round}, {_STAGES[stage.stage]}" if stage.round else _STAGES[stage.stage]
        title = title if self._learns else "Test"
        parts = [f"{len(results)}/{stage.tasks} tasks"] if stage.tasks else []
        if results:
            parts.append(f"score {percent(mean_score(results))}")
        if unscored := sum(result.verdict.score is None for result in results):
            parts.append(f"{unscored} unscored")
        if self._side_attempts:
            parts.append(f"{self._side_attempts} trial attempts")
        parts.append(cost(self._usage))
        if 0 < len(results) < stage.tasks:
            pace = (time.monotonic() - self._stage_started) / len(results)
            parts.append(f"about {duration(pace * (stage.tasks - len(results)))} left in this stage")
        return f"{title}{'' if stage.seed == self._first_seed else f' (seed {stage.seed})'}: {' | '.join(parts)}"

    def _print(self, line: str, style: str = "") -> None:
        self._printed = time.monotonic()
        self._console.print(
            safe(self._prefix + line), style=style, markup=False, highlight=False, emoji=False, soft_wrap=True
        )


@contextmanager
def watching(*, live: bool = True) -> Iterator[Progress]:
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
