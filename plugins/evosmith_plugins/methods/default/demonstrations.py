"""Demonstrations: the labelled training tasks as a memory of examples, and the best way for the agent to use it."""

from collections.abc import Sequence

from attrs import evolve, field, frozen, validators

from evosmith import Bundle, Example, LearnerContext, Library, Mistake, Result, Task, digest, traits
from evosmith_kit import ExampleMemory, example_prompt, use_short_form
from evosmith_plugins.methods.default.drafting import caught_up
from evosmith_plugins.methods.default.forgetting import without_misleading
from evosmith_plugins.methods.default.memory import is_recalled_on, memory_bundle, with_memory
from evosmith_plugins.methods.default.racing import race, total, totals

LONGEST_ANSWER = 4000
MOST_SCANNED = 500


@frozen
class Demonstrations:
    """Puts every labelled training task in the memory of examples. It costs no call to propose.

    For each form of answer that the batch got wrong, up to `per_round`, the ways to use the memory are tried on the
    batch, and then race on up to `max_tasks` validation tasks. A small model is shown the nearest `examples`, cut to
    `max_chars`, and `look_alikes` with other labels. A strong one is shown `full_examples`, and half as many of those.
    """

    examples: int = field(default=4, validator=validators.ge(1))
    max_chars: int = field(default=600, validator=validators.ge(1))
    per_round: int = field(default=4, validator=validators.ge(1))
    look_alikes: int = field(default=2, validator=validators.ge(0))
    full_examples: int = field(default=12, validator=validators.ge(1))
    full_max_chars: int = field(default=4000, validator=validators.ge(1))
    max_tasks: int = field(default=24, validator=validators.ge(1))
    vote: bool = True

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        if not traits(ctx.config.judge).references_are_answers:
            return list(bundles)
        ctx, results = await caught_up(ctx, results, bundles)
        if all(result.verdict.passed for result in results):
            return list(bundles)
        labelled = _labelled(ctx)
        memory = ExampleMemory.of(ctx.library).adding(ctx, labelled)
        memory = without_misleading(ctx, memory, results).reading(ctx)
        by_form: dict[str, list[Result]] = {}
        for result in results:
            if entry := memory.entries.get(result.task.key):
                by_form.setdefault(memory.forms.of(entry.example.answer), []).append(result)
        findings = []
        for form, own in list(by_form.items())[: self.per_round]:
            if total(own) < len(own) and _is_new(ctx, form, len(labelled)):
                try:
                    memory, finding = await self._best_route(ctx, memory, form, own)
                    findings.append(finding)
                except Mistake as mistake:
                    tasks = tuple(result.task.key for result in own)
                    ctx.discard(Bundle((), f"examples for tasks like {own[0].task.id}", tasks), str(mistake))
        if not findings:
            return list(bundles)
        proposal = await ctx.review(memory_bundle(ctx, memory, " ".join(findings), results))
        return [*bundles, proposal.bundle] if proposal.accepted else list(bundles)

    async def _best_route(
        self, ctx: LearnerContext, memory: ExampleMemory, form: str, results: Sequence[Result]
    ) -> tuple[ExampleMemory, str]:
        """The batch is the first test, as the score to beat there is already paid for, and no task sees itself."""
        memories = {route: memory.routing(form, route, **self._shown(ctx)) for route in self._routes(ctx, form)}
        libraries = {route: with_memory(ctx.library, each) for route, each in memories.items()}
        scores = await totals(ctx, libraries, [result.task for result in results])
        scored = ", ".join(f"{route} {score:.3g}" for route, score in scores.items())
        finding = (
            f"on {len(results)} training tasks, the routes scored: {scored}, against {total(results):.3g} as it is"
        )
        runners = {route: libraries[route] for route, score in scores.items() if score > total(results)}
        if not runners:
            raise Mistake(finding)
        tasks = await self._validation_tasks(ctx, next(iter(runners.values())), form) if len(runners) > 1 else []
        winner = await race(ctx, runners, tasks)
        return memories[winner], f"The best route is `{winner}`: {finding}."

    def _routes(self, ctx: LearnerContext, form: str) -> list[str]:
        """The one that is to win a tie comes first. A strong model can go on to learn rules, and a vote cannot."""
        planner, is_small = traits(ctx.config.planner), use_short_form(ctx, role="agent")
        if planner.is_outside:
            return ["references"]
        if form in ("label", "labels"):
            routes = ["vote", "answers"] if is_small else ["answers", "vote"]
            return routes if self.vote else ["answers"]
        if not planner.runs_code:
            return ["answers"] if is_small else ["references"]
        return ["answers", "reasoning"] if is_small else ["references", "answers"]

    def _shown(self, ctx: LearnerContext) -> dict[str, int]:
        if use_short_form(ctx, role="agent") and not traits(ctx.config.planner).is_outside:
            return {"nearest": self.examples, "look_alikes": self.look_alikes, "max_chars": self.max_chars}
        return {"nearest": self.full_examples, "look_alikes": self.full_examples // 2, "max_chars": self.full_max_chars}

    async def _validation_tasks(self, ctx: LearnerContext, library: Library, form: str) -> list[Task]:
        """Those that the memory takes to have this form of answer."""
        memory = ExampleMemory.of(library)
        only_this = with_memory(library, evolve(memory, routes={form: memory.routes[form]}))
        tasks: list[Task] = []
        for task in ctx.validation[:MOST_SCANNED]:
            if len(tasks) < self.max_tasks and await is_recalled_on(ctx, only_this, task):
                tasks.append(task)
        return tasks


def _labelled(ctx: LearnerContext) -> list[tuple[Task, Example]]:
    """An answer that depends on a file shows nothing without it."""
    answers = ((task, ctx.reference(task)) for task in ctx.train if not task.files)
    return [
        (task, Example(example_prompt(ctx, task), answer=answer))
        for task, answer in answers
        if answer and len(answer) <= LONGEST_ANSWER
    ]


def _is_new(ctx: LearnerContext, form: str, examples: int) -> bool:
    """The routes are compared again only once the examples have doubled, or the agent's instructions have changed."""
    state = digest(examples.bit_length(), [asset.digest for asset in ctx.library.pinned])
    tried = ctx.notes.setdefault("demonstrations", {})
    is_new: bool = tried.get(form) != state
    tried[form] = state
    return is_new
