"""Synthesis, the paper's DomUpd: a batch's edits become the next scaffold."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from attrs import define, evolve, field, frozen, validators

from evosmith import Asset, Bundle, Context, Library, Mistake, Result
from evosmith_kit import (
    PendingEdits,
    ask_for,
    ask_text,
    asset_content,
    asset_similarity,
    check_edits,
    check_not_memorised,
    clip,
    edits_to_add,
    prompt_limit,
    render,
    template,
)


@frozen
class Scope:
    useful_on_other_tasks: bool


@define
class Motion:
    """Bundles that propose much the same. The first, from a success if any is, speaks for them."""

    bundles: list[Bundle]

    @property
    def tasks(self) -> set[str]:
        return {task for bundle in self.bundles for task in bundle.tasks}


@frozen
class Synthesis:
    """Merges the bundles of all earlier learners into one, and records why it drops any.

    Rewrites of a pinned text become one, of at most `max_chars`. Other changes are ranked by how many tasks
    agree on them, at `agreement`, and then by successes. Up to `max_changes` are kept. One that a single task
    asks for must be judged general by the `optimiser` model. A kind of asset holds `capacity`.
    """

    roles: ClassVar = ("optimiser",)

    max_changes: int = field(default=4, validator=validators.ge(1))
    agreement: float = field(default=0.7, validator=[validators.ge(0), validators.le(1)])
    max_chars: int = field(default=2000, validator=validators.ge(1))
    capacity: int = field(default=100, validator=validators.ge(1))
    merge_prompt: Path = template(__file__, "merge")
    scope_prompt: Path = template(__file__, "scope")

    async def learn(
        self, ctx: Context, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        ctx, edits = ctx.fork(role="optimiser"), PendingEdits(library)
        won = {result.task.key for result in results if result.verdict.passed}
        rewrites: dict[str, Motion] = {}
        changes: list[Motion] = []
        for bundle in sorted(bundles, key=lambda bundle: won.isdisjoint(bundle.tasks)):
            if len(bundle.edits) == 1 and (asset := bundle.edits[0].asset) and asset.pinned and not asset.code:
                rewrites.setdefault(asset.name, Motion([])).bundles.append(bundle)
            elif same := next((motion for motion in changes if self._agree(motion.bundles[0], bundle)), None):
                same.bundles.append(bundle)
            else:
                changes.append(Motion([bundle]))
        changes.sort(key=lambda motion: (-len(motion.tasks), -len(motion.tasks & won)))

        kept, room_left = list[Bundle](), self.max_changes
        for number, motion in enumerate([*rewrites.values(), *changes]):
            try:
                if number < len(rewrites):
                    await self._rewrite(ctx.fork(number), edits, motion, won)
                elif room_left:
                    await self._adopt(ctx.fork(number), edits, motion)
                    room_left -= 1
                else:
                    raise Mistake(f"{self.max_changes} changes had more support")
                kept += motion.bundles
            except Mistake as mistake:
                ctx.discard(motion.bundles[0], f"synthesis dropped it: {mistake}")
        if not edits.net:
            return []
        rationale = clip(" ".join(dict.fromkeys(bundle.rationale for bundle in kept)), 2000)
        tasks = tuple(dict.fromkeys(task for bundle in kept for task in bundle.tasks))
        attempts = tuple(dict.fromkeys(attempt for bundle in kept for attempt in bundle.attempts))
        return [Bundle(edits.net, rationale, tasks, attempts)]

    def _agree(self, a: Bundle, b: Bundle) -> bool:
        """Each asset that `b` puts, `a` puts too, or one much like it."""
        ours = [edit.asset for edit in a.edits if edit.asset]
        return all(
            any(edit.asset.kind == own.kind and asset_similarity(edit.asset, own) >= self.agreement for own in ours)
            if edit.asset
            else edit in a.edits
            for edit in b.edits
        )

    async def _rewrite(self, ctx: Context, edits: PendingEdits, motion: Motion, won: set[str]) -> None:
        proposed = [(bundle.edits[0].asset, not won.isdisjoint(bundle.tasks)) for bundle in motion.bundles]
        versions = [(asset, success) for asset, success in proposed if asset]
        asset, chars = versions[0][0], 2 * prompt_limit(ctx) // (len(versions) + 1)
        old = edits.head.get(asset.name)
        prompt = render(
            self.merge_prompt,
            part=asset.name,
            old=clip(old.text, chars) if old else "",
            versions=[{"text": clip(version.text, chars), "success": success} for version, success in versions],
            words=min(self.max_chars, prompt_limit(ctx, "agent") // 2) // 8,
        )
        merged = evolve(old or asset, text=await ask_text(ctx, asset.kind, prompt))
        if len(merged.text) > (most := min(self.max_chars, prompt_limit(ctx, "agent") // 2)):
            raise Mistake(f"the merged {asset.name} has {len(merged.text)} characters, and {most} are allowed")
        check_not_memorised(ctx, [merged])
        edits.add([edits.head.put(merged)])

    async def _adopt(self, ctx: Context, edits: PendingEdits, motion: Motion) -> None:
        changes = motion.bundles[0].edits
        assets = [edit.asset for edit in changes if edit.asset]
        check_not_memorised(ctx, assets)
        if len(changes) == len(assets) == 1 and changes[0].replaces is None and assets[0].name not in edits.head:
            changes = edits_to_add(ctx, edits.head, assets[0], self.capacity)
        await check_edits(ctx, edits.head, changes)
        if len(motion.tasks) == 1 and assets and not await self._is_general(ctx, motion, assets):
            raise Mistake("it is specific to one task")
        edits.add(changes)

    async def _is_general(self, ctx: Context, motion: Motion, assets: Sequence[Asset]) -> bool:
        task = next((task.prompt for task in ctx.train if task.key in motion.tasks), "")
        proposal = clip("\n\n".join(map(asset_content, assets)), prompt_limit(ctx))
        prompt = render(self.scope_prompt, task=clip(task, prompt_limit(ctx) // 2), proposal=proposal)
        return (await ask_for(ctx, Scope, prompt)).useful_on_other_tasks
