"""What a report is about: one seed of a run, for each variant and seed."""

from collections.abc import Mapping, Sequence
from functools import cached_property

from attrs import frozen

from evosmith import Archive, Asset, History, Library
from evosmith_plugins.cli import setting


@frozen(eq=False)
class Member:
    """One seed of one variant. A run that is reported alone has no `variant`."""

    variant: str
    run: Archive
    seed: int
    has_other_seeds: bool

    @property
    def seed_label(self) -> str:
        return f"seed {self.seed}" if self.has_other_seeds else ""

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.variant, self.seed_label]))

    @cached_property
    def history(self) -> History:
        return self.run.history(self.seed)

    @cached_property
    def library(self) -> Library:
        """The one that was tested. A live run may have ended since `history` was read, so it is read apart."""
        return self.run.library(self.seed)

    @cached_property
    def own_judge(self) -> str | None:
        return setting.own_judge(self.run) if self.history.rounds else None

    @cached_property
    def times_shown(self) -> dict[str, int]:
        """By asset's name, on how many of the scored tasks the agent was shown it."""
        query = (
            "SELECT name, count(*) AS n FROM (SELECT unnest(value ->> '$.shown[*]') AS name FROM results "
            "JOIN attempts ON attempt = attempts.key WHERE seed = ? AND stage = 'after') GROUP BY name"
        )
        return {row["name"]: row["n"] for row in self.run.sql(query, [self.seed])}

    @cached_property
    def learned(self) -> list[Asset]:
        """The assets that learning added or changed. Those that were shown most come first."""
        assets = [asset for asset in self.library if asset != self.history.start.get(asset.name)]
        return sorted(assets, key=lambda asset: -self.times_shown.get(asset.name, 0))

    @property
    def removed(self) -> list[Asset]:
        return [asset for asset in self.history.start if asset.name not in self.library]


def members_of(variants: Mapping[str, Sequence[Archive]]) -> list[Member]:
    members = []
    for variant, runs in variants.items():
        seeds = [(run, seed) for run in runs for seed in run.seeds]
        members += [Member(variant, run, seed, len(seeds) > 1) for run, seed in seeds]
    return members
