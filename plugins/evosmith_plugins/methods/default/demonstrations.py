"""Demonstrations: tasks with their answers, for where the difficulty is a convention, not a computation."""

from collections import Counter
from collections.abc import Sequence

from attrs import field, frozen, validators

from evosmith import Asset, Bundle, Example, LearnerContext, Library, Result
from evosmith_kit import clip, example_prompt
from evosmith_plugins.methods.default.drafting import Case, accepted_drafts, family_bundle, open_cases


@frozen
class Demonstrations:
    """Shows up to `examples` of a family's tasks with their reference answers. It costs no call to propose.

    They teach a format or a set of labels. Where they teach the agent to guess, the gate says so.
    """

    examples: int = field(default=4, validator=validators.ge(1))
    max_chars: int = field(default=600, validator=validators.ge(1))
    per_round: int = field(default=4, validator=validators.ge(1))

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        cases = [case for case in open_cases(ctx, results, bundles) if case.failures][: self.per_round]
        return [*bundles, *await accepted_drafts(ctx, "a demonstration", cases, self._draft)]

    async def _draft(self, ctx: LearnerContext, case: Case) -> Bundle | None:
        times_seen: Counter[str] = Counter()
        usable = []
        for result in case.failures + case.successes:
            answer = ctx.reference(result.task)
            if answer and not result.task.files and len(example_prompt(ctx, result.task) + answer) <= self.max_chars:
                times_seen[answer] += 1
                usable.append((times_seen[answer], result, answer))
        # Each answer once before any twice, so that the examples do not all point one way.
        chosen = sorted(usable, key=lambda entry: entry[0])[: self.examples]
        name = f"demonstration-{case.family.key}"
        if not chosen or name in ctx.library:
            return None
        examples = tuple(Example(example_prompt(ctx, result.task), answer=answer) for _, result, answer in chosen)
        about = f"Answers to tasks like: {clip(examples[0].prompt, 200)}"
        asset = Asset("demonstration", name, about, examples=examples)
        return family_bundle(ctx, case, asset, "The answers show what is wanted.", [result for _, result, _ in chosen])
