"""Synthesis, the paper's DomUpd: a batch's edits become the next scaffold."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from attrs import define, evolve, field, frozen, validators

from evosmith import Asset, Bundle, Edit, LearnerContext, Library, Mistake, Result
from evosmith_kit import (
    PendingEdits,
    ask_choice,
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
    unless_default,
    use_short_form,
)
from evosmith_plugins.methods.recreate.scaffold import room_for_a_part
from evosmith_plugins.methods.recreate.weighing import Bounds, Weighing


@frozen
class Scope:
    useful_on_other_tasks: bool


@define
class Cluster:
    """Bundles that propose much the same. Those from a success come first."""

    bundles: list[Bundle]

    @property
    def tasks(self) -> set[str]:
        return {task for bundle in self.bundles for task in bundle.tasks}


@frozen
class Synthesis:
    """Merges the bundles of all earlier learners into one, and records why it drops any.

    A strong `optimiser` model weighs them all together, with the options under `full`. For a small one, rewrites of a
    pinned text become one, of at most `max_chars`. Other changes are ranked by how many tasks agree on them, at
    `agreement`, and then by successes. Up to `max_changes` are kept. The model chooses among tools that look alike, and
    judges whether a change that a single task asks for is general. `max_chars` and `max_changes` bind a strong model
    only if they are changed. A kind of asset holds `capacity`.
    """

    roles: ClassVar = ("optimiser",)

    max_changes: int = field(default=4, validator=validators.ge(1))
    agreement: float = field(default=0.7, validator=[validators.ge(0), validators.le(1)])
    max_chars: int = field(default=2000, validator=validators.ge(1))
    capacity: int = field(default=100, validator=validators.ge(1))
    merge_prompt: Path = template(__file__, "merge")
    scope_prompt: Path = template(__file__, "scope")
    choose_prompt: Path = template(__file__, "choose")
    full: Weighing = Weighing()

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        ctx = ctx.fork(role="optimiser", library=library)
        if not bundles:
            return []
        if use_short_form(ctx, self.merge_prompt, self.scope_prompt, self.choose_prompt):
            return await self._merge_in_steps(ctx, library, results, bundles)
        max_chars = unless_default(self, "max_chars", room_for_a_part(ctx))
        bounds = Bounds(max_chars, unless_default(self, "max_changes", None), self.capacity)
        return await self.full.merge(ctx, results, bundles, bounds)

    async def _merge_in_steps(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        edits = PendingEdits(library)
        solved = {result.task.key for result in results if result.verdict.passed}
        rewrites: dict[str, Cluster] = {}
        changes: list[Cluster] = []
        for bundle in sorted(bundles, key=lambda bundle: solved.isdisjoint(bundle.tasks)):
            asset = bundle.edits[0].asset if len(bundle.edits) == 1 else None
            if asset and asset.pinned and not asset.code:
                rewrites.setdefault(asset.name, Cluster([])).bundles.append(bundle)
            elif same := next((cluster for cluster in changes if self._agree(cluster.bundles[0], bundle)), None):
                same.bundles.append(bundle)
            else:
                changes.append(Cluster([bundle]))
        changes.sort(key=lambda cluster: (-len(cluster.tasks), -len(cluster.tasks & solved)))

        kept: list[Bundle] = []
        room_left = self.max_changes
        for number, cluster in enumerate([*rewrites.values(), *changes]):
            try:
                if number < len(rewrites):
                    await self._rewrite(ctx.fork(number), edits, cluster, solved)
                elif room_left:
                    is_agreed = len(cluster.tasks) != 1
                    await self._settle_rivals(ctx.fork(number), cluster, solved)
                    await self._adopt(ctx.fork(number), edits, cluster, is_agreed)
                    room_left -= 1
                else:
                    raise Mistake(f"{self.max_changes} changes with at least as much support were kept first")
                kept += cluster.bundles
            except Mistake as mistake:
                for bundle in cluster.bundles:
                    ctx.discard(bundle, f"synthesis dropped it: {mistake}")
        if not edits.net:
            return []
        rationale = clip(" ".join(dict.fromkeys(bundle.rationale for bundle in kept)), 2000)
        tasks = tuple(dict.fromkeys(task for bundle in kept for task in bundle.tasks))
        attempts = tuple(dict.fromkeys(attempt for bundle in kept for attempt in bundle.attempts))
        return [Bundle(edits.net, rationale, tasks, attempts)]

    def _agree(self, a: Bundle, b: Bundle) -> bool:
        """Each edit of `b` is in `a` too, or puts an asset much like one that `a` puts."""
        ours = [edit.asset for edit in a.edits if edit.asset]

        def is_shared(edit: Edit) -> bool:
            if edit.asset is None:
                return edit in a.edits
            same_kind = [own for own in ours if own.kind == edit.asset.kind]
            return any(asset_similarity(edit.asset, own) >= self.agreement for own in same_kind)

        return all(map(is_shared, b.edits))

    async def _settle_rivals(self, ctx: LearnerContext, cluster: Cluster, solved: set[str]) -> None:
        """Tools that share their words may compute different things. The model picks one, and the rest are recorded."""
        versions: dict[str, list[Bundle]] = {}
        for bundle in cluster.bundles:
            code = "\n\n".join(edit.asset.code for edit in bundle.edits if edit.asset and edit.asset.code)
            versions.setdefault(code, []).append(bundle)
        if len(versions) == 1:
            return
        chars = 3 * prompt_limit(ctx) // 2 // len(versions)
        shown = [
            {
                "code": clip(code, chars),
                "why": clip(bundles[0].rationale, chars // 4),
                "success": not solved.isdisjoint(bundles[0].tasks),
            }
            for code, bundles in versions.items()
        ]
        numbered = {str(number): bundles for number, bundles in enumerate(versions.values(), 1)}
        chosen = await ask_choice(ctx, "version", list(numbered), render(self.choose_prompt, versions=shown))
        cluster.bundles = numbered.pop(chosen)
        for bundle in (bundle for rivals in numbered.values() for bundle in rivals):
            ctx.discard(bundle, f"synthesis dropped it: the optimiser chose a rival {cluster.bundles[0].title}")

    async def _rewrite(self, ctx: LearnerContext, edits: PendingEdits, cluster: Cluster, solved: set[str]) -> None:
        proposed = [(bundle.edits[0].asset, not solved.isdisjoint(bundle.tasks)) for bundle in cluster.bundles]
        versions = [(asset, success) for asset, success in proposed if asset]
        asset, _ = versions[0]
        chars = 2 * prompt_limit(ctx) // (len(versions) + 1)
        most = min(self.max_chars, prompt_limit(ctx, "agent") // 2)
        old = edits.head.get(asset.name)
        prompt = render(
            self.merge_prompt,
            part=asset.name,
            old=clip(old.text, chars) if old else "",
            versions=[{"text": clip(version.text, chars), "success": success} for version, success in versions],
            words=most // 8,
        )
        merged = evolve(old or asset, text=await ask_text(ctx, asset.kind, prompt))
        if len(merged.text) > most:
            raise Mistake(f"the merged {asset.name} has {len(merged.text)} characters, and {most} are allowed")
        check_not_memorised(ctx, [merged])
        edits.add([edits.head.put(merged)])

    async def _adopt(self, ctx: LearnerContext, edits: PendingEdits, cluster: Cluster, is_agreed: bool) -> None:
        changes = cluster.bundles[0].edits
        assets = [edit.asset for edit in changes if edit.asset]
        check_not_memorised(ctx, assets)
        if len(changes) == len(assets) == 1 and changes[0].replaces is None and assets[0].name not in edits.head:
            changes = edits_to_add(ctx, edits.head, assets[0], self.capacity)
        await check_edits(ctx, edits.head, changes)
        if not is_agreed and assets and not await self._is_general(ctx, cluster, assets):
            raise Mistake("the optimiser judged it specific to one task")
        edits.add(changes)

    async def _is_general(self, ctx: LearnerContext, cluster: Cluster, assets: Sequence[Asset]) -> bool:
        task = next((task.transcript for task in ctx.train if task.key in cluster.tasks), "")
        proposal = clip("\n\n".join(map(asset_content, assets)), prompt_limit(ctx))
        prompt = render(self.scope_prompt, task=clip(task, prompt_limit(ctx) // 2), proposal=proposal)
        return (await ask_for(ctx, Scope, prompt)).useful_on_other_tasks
