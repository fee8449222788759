"""Refusals: what the world would not do, on several tasks, with what worked instead."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from attrs import field, frozen, validators

from evosmith import Asset, Bundle, LearnerContext, Library, Mistake, Result
from evosmith_kit import Episode, clip
from evosmith_plugins.methods.default.drafting import caught_up
from evosmith_plugins.methods.default.playing import is_interactive

NAME = "learned-refusals"
HEADING = "The world refused these actions on other tasks. Do not make the same mistakes."
MOST_MENDING = 3  # Actions between a refusal and the one like it that was accepted.


@frozen
class _Refusal:
    """`pattern` is the same for refusals that differ only in their arguments."""

    pattern: str
    action: str
    reason: str
    mended_by: tuple[str, ...]

    @property
    def line(self) -> str:
        line = f"- {_one_line(self.action)} was refused: {_one_line(self.reason)}"
        if self.mended_by:
            line += f" What worked next: {'; '.join(map(_one_line, self.mended_by))}"
        return line


@frozen
class Refusals:
    """Lists the refusals that the agent met on `min_tasks` tasks of a batch, up to `max_listed`. It calls no model.

    Each has the world's own reason and, if the agent found a way, the actions that then worked.
    """

    min_tasks: int = field(default=2, validator=validators.ge(1))
    max_listed: int = field(default=12, validator=validators.ge(1))

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        if not is_interactive(ctx.config):
            return list(bundles)
        ctx, results = await caught_up(ctx, results, bundles)
        met: dict[str, list[tuple[Result, _Refusal]]] = {}
        for result in results:
            with suppress(Mistake):  # The world failed, so it refused nothing.
                for refusal in _refusals_in(await Episode.replay(ctx, result.task, result.attempt)):
                    met.setdefault(refusal.pattern, []).append((result, refusal))
        tasks = {pattern: len({result.task.key for result, _ in found}) for pattern, found in met.items()}
        tried = ctx.notes.setdefault("refusals", [])
        new = [pattern for pattern in met if tasks[pattern] >= self.min_tasks and pattern not in tried]
        new = sorted(new, key=lambda pattern: -tasks[pattern])[: self.max_listed]
        if not new:
            return list(bundles)
        tried += new
        lines = {pattern: min((each for _, each in met[pattern]), key=_is_unmended).line for pattern in new}
        old = ctx.library[NAME].data.get("lines", {}) if NAME in ctx.library else {}
        lines |= {pattern: line for pattern, line in old.items() if pattern not in lines}
        lines = dict(list(lines.items())[: self.max_listed])
        text = "\n".join([HEADING, *lines.values()])
        asset = Asset("lesson", NAME, "What the world has refused, and why.", text, pinned=True, data={"lines": lines})
        origins = {result.task.key: result.attempt.id for pattern in new for result, _ in met[pattern]}
        why = f"The world refused actions of {len(new)} sorts, on {len(origins)} of {len(results)} tasks."
        proposal = await ctx.review(Bundle((ctx.library.put(asset),), why, tuple(origins), tuple(origins.values())))
        return [*bundles, proposal.bundle] if proposal.accepted else list(bundles)


def _refusals_in(episode: Episode) -> Iterator[_Refusal]:
    for index, move in enumerate(episode.moves):
        if not move.is_refused:
            continue
        kind, *arguments = _words(move.action) or [""]
        reason = [word for word in _words(move.result) if word not in arguments and not word.isdigit()]
        later = [each.action for each in episode.moves[index + 1 :] if not each.is_refused][:MOST_MENDING]
        alike = [number for number, action in enumerate(later, 1) if _words(action)[:1] == [kind]]
        yield _Refusal(" ".join([kind, *reason[:12]]), move.action, move.result, tuple(later[: min(alike, default=0)]))


def _is_unmended(refusal: _Refusal) -> bool:
    return not refusal.mended_by


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _one_line(text: str) -> str:
    return " ".join(clip(text, 300).split())
