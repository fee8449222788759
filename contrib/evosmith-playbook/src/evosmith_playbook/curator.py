"""The curator changes the playbook a rule at a time, by arithmetic. No model rewrites it, so it cannot collapse."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

from attrs import field, frozen, validators

from evosmith import Asset, Bundle, LearnerContext, Library, Mistake, Result, digest, together
from evosmith_kit import bundle_from, template
from evosmith_playbook.reflector import Reflection, reflect


@frozen
class Curator:
    """Keeps up to `capacity` rules, all shown on every task. Each has a count of helpful less harmful uses.

    A rule that is as like an old one as `likeness` is dropped. One that falls to `-patience` is removed,
    and in a full playbook a new rule takes the place of the lowest, unless that has helped.
    """

    capacity: int = field(default=12, validator=validators.ge(1))
    likeness: float = 0.8
    patience: int = field(default=2, validator=validators.ge(1))
    max_chars: int = 300
    prompt: Path = template(__file__, "reflect")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        rules = [asset for asset in library if asset.kind == "rule"]
        counts: dict[str, int] = ctx.notes.setdefault("playbook", {})
        reflections = await together(self._reflect(ctx.fork(result.task.key), result, rules) for result in results)
        for result, reflection in zip(results, reflections, strict=True):
            if reflection.credited:
                counts[reflection.credited] = counts.get(reflection.credited, 0) + (1 if result.verdict.passed else -1)

        harmful = [rule for rule in rules if counts.get(rule.name, 0) <= -self.patience]
        found = [*bundles, *(Bundle((library.remove(rule.name),), "It misled the agent.") for rule in harmful)]
        old = [rule for rule in rules if rule not in harmful]
        new: list[Asset] = []
        for result, reflection in zip(results, reflections, strict=True):
            text = reflection.rule
            alike = any(SequenceMatcher(None, text, rule.text).ratio() >= self.likeness for rule in [*rules, *new])
            if alike or not 0 < len(text) <= self.max_chars:
                continue
            rule = Asset("rule", f"rule-{digest(text)[:6]}", text, text, pinned=True)
            edits = [library.put(rule)]
            if len(old) + len(new) >= self.capacity:
                lowest = min(old, key=lambda other: counts.get(other.name, 0), default=None)
                if lowest is None or counts.get(lowest.name, 0) > 0:
                    continue
                old.remove(lowest)
                edits.append(library.remove(lowest.name, "the playbook was full"))
            new.append(rule)
            found.append(bundle_from(result, edits, "It follows a failure."))
        return found

    async def _reflect(self, ctx: LearnerContext, result: Result, rules: Sequence[Asset]) -> Reflection:
        try:
            return await reflect(ctx, self.prompt, result, rules)
        except Mistake as mistake:
            ctx.discard(bundle_from(result, (), f"a rule from {result.task.id}"), str(mistake))
            return Reflection()
