"""The `explain` command: how much of the score each asset accounts for."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence

from attrs import define, field, frozen

import evosmith
from evosmith import Asset, Bundle, ConfigError, LearnerContext, Library, Outage, Result, to_data
from evosmith_plugins.cli.arguments import add_run, add_set, overrides
from evosmith_plugins.cli.closing import describe
from evosmith_plugins.cli.output import say, say_json, table
from evosmith_plugins.cli.progress import watching
from evosmith_plugins.cli.tables import signed


@frozen
class Contribution:
    """What an asset changes on the validation tasks where it was used. `tokens` is per task, and below 0 if it saves.

    `also_removed` are the assets that use it, and so had to be left out with it.
    """

    asset: str
    kind: str
    tasks: int
    unscored: int
    gain: float
    fixed: tuple[str, ...]
    broke: tuple[str, ...]
    tokens: float
    also_removed: tuple[str, ...]


@define
class LeaveOneOut:
    """A learner that measures each asset, and with `prune` proposes to drop those that do not help."""

    prune: bool
    found: list[Contribution] = field(factory=list)
    pruned: list[str] = field(factory=list)

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        if library and not results:
            raise ConfigError("The run has no validation tasks, on which to try its assets. Run it again with some.")
        self.found = await evosmith.together(self._measure(ctx, library, asset, results) for asset in library)
        self.found.sort(key=lambda found: (-found.gain, -found.tasks))
        if not self.prune:
            return []
        head = library
        # Two copies of a good asset each look useless, so each is measured again once the one before has gone.
        for found in reversed(self.found):
            if found.asset in head and await self._is_useless(ctx, head, head[found.asset]):
                head = head.apply(_without(head, head[found.asset]))
        self.pruned = [asset.name for asset in library if asset.name not in head]
        edits = tuple(library.remove(name, "it did not help on the validation tasks") for name in self.pruned)
        return [Bundle(edits, "Pruned by `evosmith explain`.")] if edits else []

    async def _measure(
        self, ctx: LearnerContext, library: Library, asset: Asset, results: Sequence[Result]
    ) -> Contribution:
        removal = _without(library, asset)
        names = {edit.name for edit in removal.edits}
        used = [result for result in results if names & {*result.attempt.shown, *result.attempt.called}]
        without = await ctx.evaluate(library.apply(removal), [result.task for result in used])
        if used and all(result.attempt.fault for result in without):
            raise Outage(f"{asset.name} could not be tried: {without[0].attempt.fault}")
        pairs = [(a, b) for a, b in zip(used, without, strict=True) if None not in (a.verdict.score, b.verdict.score)]
        gains = [(a.task.id, (a.verdict.score or 0) - (b.verdict.score or 0)) for a, b in pairs]
        return Contribution(
            asset.name,
            asset.kind,
            len(pairs),
            len(used) - len(pairs),
            sum(gain for _, gain in gains) / len(results),
            tuple(task for task, gain in gains if gain > 0),
            tuple(task for task, gain in gains if gain < 0),
            sum(a.attempt.usage.tokens - b.attempt.usage.tokens for a, b in pairs) / max(len(pairs), 1),
            tuple(sorted(names - {asset.name})),
        )

    async def _is_useless(self, ctx: LearnerContext, library: Library, asset: Asset) -> bool:
        """It does harm, or adds nothing and saves nothing. One that only training tasks use is untried, and stays."""
        if any(ctx.config.locks(edit.name) for edit in _without(library, asset).edits):
            return False
        found = await self._measure(ctx, library, asset, await ctx.evaluate(library, ctx.validation))
        if found.tasks or found.unscored:
            return not found.unscored and (found.gain < 0 or (found.gain == 0 and found.tokens >= 0))
        selecting = ctx.fork(library=library)
        for task in ctx.train:
            if asset in library.with_dependencies(await selecting.select(task.query)):
                return False
        return True


def _without(library: Library, asset: Asset) -> Bundle:
    gone = [other for other in library if asset in library.with_dependencies([other])]
    return Bundle(tuple(library.remove(other.name) for other in gone), "")


@frozen
class Explain:
    """Leave out each asset in turn, to see how much it adds to the score."""

    def configure(self, parser: ArgumentParser) -> None:
        add_run(parser)
        parser.add_argument(
            "--prune", action="store_true", help="make and test a copy of the run without the assets that do not help"
        )
        add_set(parser)

    def execute(self, args: Namespace) -> int:
        study = LeaveOneOut(args.prune)
        with watching() as progress:
            named = {"seed": args.seed, "set": overrides(args), "store": args.store, "plugins": [progress]}
            revised = evosmith.revisit(study, args.run, **named)
        if args.json:
            say_json({"assets": to_data(study.found), "pruned": study.pruned, "run": revised and revised.as_json()})
        elif not study.found:
            say("The library is empty, so there is nothing to explain.")
        else:
            header = ["asset", "kind", "tasks that used it", "points added", "fixed", "broke", "extra tokens a task"]
            say(table(header, map(_row, study.found), 40), "")
            say(
                "The validation tasks that used an asset were tried again without it, and without the assets that",
                "need it. It fixed the tasks that then scored lower, and broke those that scored higher.",
                "Its points are percentage points of the score on all the validation tasks.",
            )
            if args.prune:
                say(f"Pruned: {', '.join(study.pruned) or 'nothing'}.")
            if revised:
                say("", describe(revised, args.store))
        return 0 if revised is None or revised.status == "done" else evosmith.Stopped.exit_code


def _row(found: Contribution) -> list[object]:
    fixed, broke = (f"{len(tasks)}: {', '.join(tasks)}" if tasks else "" for tasks in (found.fixed, found.broke))
    used = f"{found.tasks}, and {found.unscored} unscored" if found.unscored else str(found.tasks)
    return [found.asset, found.kind, used, signed(found.gain), fixed, broke, f"{found.tokens:+,.0f}"]
