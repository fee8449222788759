"""Demonstrations: tasks with their answers, for where the difficulty is a convention, not a computation."""

from collections import Counter
from collections.abc import Sequence

from attrs import field, frozen, validators

from evosmith import Asset, Bundle, Context, Example, Library, Result
from evosmith_kit import clip
from evosmith_plugins.methods.default.routes import Case, bundle_of, follow, open_cases


@frozen
class Demonstrations:
    """Shows up to `examples` of a family's tasks with their reference answers. It costs no call to propose.

    They teach a format or a set of labels. Where they teach the agent to guess, the gate says so.
    """

    examples: int = field(default=4, validator=validators.ge(1))
    max_chars: int = field(default=600, validator=validators.ge(1))
    per_round: int = field(default=4, validator=validators.ge(1))

    async def learn(
        self, ctx: Context, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        cases = [case for case in open_cases(ctx, results, bundles) if case.failures][: self.per_round]
        return [*bundles, *await follow(ctx, "a demonstration", cases, self._draft)]

    async def _draft(self, ctx: Context, case: Case) -> Bundle | None:
        seen, ranked = Counter[str](), []
        for result in case.failures + case.successes:
            answer = ctx.reference(result.task)
            if answer and not result.task.files and len(result.task.prompt + answer) <= self.max_chars:
                seen[answer] += 1
                ranked.append((seen[answer], result, answer))
        # Each answer once before any twice, so that the examples do not all point one way.
        chosen = [(result, answer) for _, result, answer in sorted(ranked, key=lambda entry: entry[0])[: self.examples]]
        name = f"demonstration-{case.family.key}"
        if not chosen or name in ctx.library:
            return None
        examples = tuple(Example(result.task.prompt, answer=answer) for result, answer in chosen)
        about = f"Answers to tasks like: {clip(examples[0].prompt, 200)}"
        asset = Asset("demonstration", name, about, examples=examples)
        return bundle_of(ctx, case, asset, "The answers show what is wanted.", [result for result, _ in chosen])
