"""What the final test will cost, so that learning leaves it that much of the budget."""

import logging
from collections import deque
from statistics import fmean

from attrs import define, field

from evosmith.config.schema import Config
from evosmith.spec.errors import Stopped
from evosmith.spec.values import Dataset, Usage

log = logging.getLogger("evosmith")

MARGIN = 1.25
RECENT = 64


class Reserved(Stopped):
    """Learning has spent its part of the limit that the message names."""


@define
class Reserve:
    """Room for `attempts` more attempts like the recent ones. A seed and its test may fill `share` of the budget."""

    attempts: int
    share: float
    least: Usage
    _recent: deque[Usage] = field(factory=lambda: deque(maxlen=RECENT), init=False)

    def observe(self, attempt: Usage) -> None:
        self._recent.append(attempt)

    @property
    def amount(self) -> Usage:
        seen = self._recent or [self.least]
        return sum(seen, Usage()).times(MARGIN * self.attempts / len(seen))


def least_attempt(config: Config, dataset: Dataset) -> Usage:
    """One short call on an average task."""
    sent = 50 + round(fmean([len(task.transcript) / 4 for task in config.graded(dataset)] or [0]))
    price = getattr(config.models.get("agent", config.model), "usd", lambda *_: None)
    return Usage(1, sent, 20, price(sent, 20) or 0.0)


def warn_if_tight(config: Config, dataset: Dataset) -> None:
    """Learning needs the training tasks and a trial on the validation tasks, and then there are two tests."""
    test = len(config.graded(dataset))
    attempts = 2 * test + len(dataset.train) + len(dataset.validation) if config.learners else test
    needed = least_attempt(config, dataset).times(attempts * len(config.seeds))
    if limit := config.budget.exhausted_by(needed + Usage(-1)):
        outcome = "Little or nothing will be learned" if config.learners else "The run will stop early"
        log.warning(
            "budget.%s is less than the %s attempts that this run may need. %s, until it is resumed with more.",
            limit,
            f"{attempts * len(config.seeds):,}",
            outcome,
        )
