"""Episodes: the agent's own verified solutions, kept in the memory of examples."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from attrs import evolve, field, frozen, validators

from evosmith import Asset, Bundle, Example, LearnerContext, Library, Mistake, Result, Task, together, traits
from evosmith_kit import ExampleMemory, clip, evaluate_with_retries, example_prompt, terms, working_program
from evosmith_plugins.methods.default.conversions import converted
from evosmith_plugins.methods.default.drafting import Case, caught_up, judges_answers, open_cases
from evosmith_plugins.methods.default.memory import memory_bundle, with_memory
from evosmith_plugins.methods.default.racing import total

Solved = list[tuple[Result, Example]]

MOST_COMPARED = 1000
SLACK = 0.1  # The score of a batch is rough, and tasks that are chosen for variety are harder than most.

# A small model that answers from its head starts to write programs once it has seen one. This is never kept.
_PROGRAM = "rolls = 7\nmetres_each = 2.5\nused = 4\nresult = rolls * metres_each - used\nfinal_answer(result)"
_TASK = "There are 7 rolls of tape, each 2.5 m long. How many metres are left once 4 m have been used?"
USE_CODE = Asset("episode", "a first program", examples=(Example(_TASK, _PROGRAM, "13.5"),), pinned=True)


@frozen
class Episodes:
    """Gathers programs of up to `max_chars` that solved training tasks. A task is shown the nearest `examples`.

    It starts from the batch, for up to `per_round` families. If that has no solution, up to `resamples` tasks are
    tried again. Then it attempts further tasks with the solutions so far, `wave` at a time and up to
    `gathered`, unless they go worse than the batch did. It searches in at most `tries` rounds.
    """

    examples: int = field(default=2, validator=validators.ge(1))
    resamples: int = field(default=4, validator=validators.ge(0))
    max_chars: int = field(default=2500, validator=validators.ge(1))
    per_round: int = field(default=4, validator=validators.ge(1))
    wave: int = field(default=16, validator=validators.ge(1))
    gathered: int = field(default=48, validator=validators.ge(0))
    tries: int = field(default=2, validator=validators.ge(1))

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        if not judges_answers(ctx):
            return list(bundles)
        head, latest = await caught_up(ctx, results, bundles)
        memory = ExampleMemory.of(head.library).reading(head)
        # Where answers are labels that examples already teach, there is nothing for a program to work out.
        latest = [result for result in latest if not _is_taught_label(head, memory, result.task)]
        cases = open_cases(head, latest)[: self.per_round]
        tried = ctx.notes.get("episodes", 0)
        if not cases or tried >= self.tries:
            return list(bundles)
        ctx.notes["episodes"] = tried + 1
        try:
            proposal = await head.review(await self._draft(head, memory, cases, results))
        except Mistake as mistake:
            tasks = [result.task for case in cases for result in case.results]
            keys = tuple(task.key for task in tasks)
            head.discard(Bundle((), f"an episode for tasks like {tasks[0].id}", keys), str(mistake))
            return list(bundles)
        if proposal.accepted:
            ctx.notes["episodes"] = self.tries
            return [*bundles, proposal.bundle]
        return list(bundles)

    async def _draft(
        self, ctx: LearnerContext, memory: ExampleMemory, cases: Sequence[Case], first_results: Sequence[Result]
    ) -> Bundle:
        batch = [result for case in cases for result in case.results]
        keys = {result.task.key for result in batch}
        # An earlier learner's route may use no code. The batch's first attempts then hold the only programs.
        tried = [result if result.attempt.runs else _first_with_code(result, first_results) for result in batch]
        solved = await self._solved(ctx, memory, tried)
        if not solved and not traits(ctx.config.planner).is_outside:  # Another try would leave no program either.
            resampled = await self._resampled(ctx, memory, tried)
            tried += resampled
            solved = await self._solved(ctx, memory, resampled)
        if not solved:
            raise Mistake(self._why_none(tried))
        others = [task for case in cases for task in case.family.tasks if task.key not in keys]
        others = _most_varied(others[:MOST_COMPARED], [result.task for result, _ in solved], self.gathered)
        gathered: list[Result] = []
        for start in range(0, len(others), self.wave):
            library = with_memory(ctx.library, self._with(ctx, memory, solved))
            results = await evaluate_with_retries(ctx, library, others[start : start + self.wave])
            solved += await self._solved(ctx, memory, results)
            gathered += results
            if total(gathered) / len(gathered) <= max(total(batch) / len(batch) - SLACK, 0):
                break
        why = f"These {len(solved)} solutions were judged right."
        return memory_bundle(ctx, self._with(ctx, memory, solved), why, [result for result, _ in solved])

    async def _resampled(self, ctx: LearnerContext, memory: ExampleMemory, tried: Sequence[Result]) -> list[Result]:
        """The expected answer is not shown, as a model that sees it tends to print it."""
        library = with_memory(ctx.library, evolve(memory, routes={})) if memory.routes else ctx.library
        due = [result for result in tried if not (result.verdict.passed and result.attempt.runs)]
        tasks = sorted((result.task for result in due), key=lambda task: len(task.prompt))[: self.resamples]
        if traits(ctx.config.planner).runs_code and not all(result.attempt.runs for result in tried):
            return await evaluate_with_retries(ctx, Library.of([*library, USE_CODE]), tasks)
        return await evaluate_with_retries(ctx, library, tasks, sample=ctx.round)

    def _with(self, ctx: LearnerContext, memory: ExampleMemory, solved: Solved) -> ExampleMemory:
        called = {name for result, _ in solved for name in result.attempt.called if name in ctx.library}
        memory = memory.adding(ctx, [(result.task, example) for result, example in solved])
        for form in sorted({memory.forms.of(example.answer) for _, example in solved}):
            memory = memory.routing(form, "solutions", solutions=self.examples)
        return evolve(memory, uses=tuple(sorted(called.union(memory.uses))))

    def _why_none(self, tried: Sequence[Result]) -> str:
        right = sum(result.verdict.passed for result in tried)
        if not right:
            return "no attempt worked out a right answer"
        return (
            f"{right} of {len(tried)} attempts answered right, but none left a program of up to "
            f"{self.max_chars:,} characters that works the answer out by itself"
        )

    async def _solved(self, ctx: LearnerContext, memory: ExampleMemory, results: Sequence[Result]) -> Solved:
        examples = await together(self._example(ctx.fork(result.attempt.id), memory, result) for result in results)
        return [(result, example) for result, example in zip(results, examples, strict=True) if example]

    async def _example(self, ctx: LearnerContext, memory: ExampleMemory, result: Result) -> Example | None:
        """A program that worked out the right answer counts even if the agent then failed to report it."""
        prompt = clip(example_prompt(ctx, result.task), self.max_chars)
        reference = ctx.reference(result.task)
        mend = partial(converted, reference, memory.forms.decimals) if reference else None
        if worked := await working_program(ctx, result, self.max_chars, mend):
            return Example(prompt, *worked)
        # A bare answer is news only where there is no reference. Beside programs, it would teach the agent to guess.
        is_wanted = not reference or not traits(ctx.config.planner).runs_code
        if is_wanted and result.verdict.passed and not result.attempt.runs and result.task.key not in memory.entries:
            return Example(prompt, answer=result.attempt.answer or "")
        return None


def _is_taught_label(ctx: LearnerContext, memory: ExampleMemory, task: Task) -> bool:
    form = memory.forms.of(ctx.reference(task) or "")
    return form in ("label", "labels") and form in memory.routes


def _first_with_code(result: Result, first_results: Sequence[Result]) -> Result:
    return next((first for first in first_results if first.task == result.task and first.attempt.runs), result)


def _most_varied(tasks: Sequence[Task], covered: Sequence[Task], count: int) -> list[Task]:
    """Up to `count` tasks, each the one that adds most of the terms that other tasks have too."""
    terms_of = {task.key: set(terms(task.query)) for task in tasks}
    uncovered = Counter(term for found in terms_of.values() for term in found)
    for term in (term for task in covered for term in terms(task.query)):
        uncovered[term] = 0
    chosen: list[Task] = []
    left = list(tasks)
    while left and len(chosen) < count:
        gains = [sum(max(uncovered[term] - 1, 0) for term in terms_of[task.key]) for task in left]
        chosen.append(left.pop(gains.index(max(gains))))
        for term in terms_of[chosen[-1].key]:
            uncovered[term] = 0
    return chosen
