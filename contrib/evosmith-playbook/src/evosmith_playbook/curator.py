"""The curator changes the playbook a rule at a time, by arithmetic. No model rewrites it, so it cannot collapse."""

from collections.abc import Sequence
from difflib import SequenceMatcher

from attrs import field, frozen, validators

from evosmith import Asset, Bundle, LearnerContext, Library, Mistake, Result, digest, together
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
        old, new = [rule for rule in rules if rule not in harmful], list[Asset]()
        for result, text in zip(results, (reflection.rule for reflection in reflections), strict=True):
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
            found.append(Bundle(tuple(edits), "It follows a failure.", (result.task.key,), (result.attempt.id,)))
        return found

    async def _reflect(self, ctx: LearnerContext, result: Result, rules: Sequence[Asset]) -> Reflection:
        try:
            return await reflect(ctx, result, rules)
        except Mistake as mistake:
            ctx.discard(Bundle((), f"a rule from {result.task.id}"), str(mistake))
            return Reflection(None, "")
