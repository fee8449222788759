"""Solvers: one tested function for a whole family of tasks, which the agent calls in one line."""

from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, field, frozen, validators

from evosmith import Asset, Bundle, Example, LearnerContext, Library, Mistake, Result, Task, together
from evosmith_kit import (
    ask_code,
    ask_for,
    clip,
    describe_files,
    example_prompt,
    identifier,
    prompt_limit,
    render,
    template,
)
from evosmith_plugins.methods.default.candidates import Candidate, assemble, rank, solver_function, try_functions
from evosmith_plugins.methods.default.drafting import Case, accepted_drafts, open_cases
from evosmith_plugins.methods.default.families import SMALLEST
from evosmith_plugins.methods.default.wording import Wording, wordings


@frozen
class Label:
    function_name: str
    docstring: str


@frozen
class Solvers:
    """Samples functions for a family, and tests each on up to `max_tests` of its training tasks.

    It samples in waves of `wave`, up to `samples`, until a function passes all. One that is right on
    some tasks and raises an error on the rest is kept, and a later one takes over where it raises.
    A family gets this search in at most `tries` rounds.
    """

    samples: int = field(default=13, validator=validators.ge(1))
    wave: int = field(default=4, validator=validators.ge(1))
    temperature: float = field(default=1.0, validator=validators.ge(0))
    max_tests: int = field(default=16, validator=validators.ge(SMALLEST))
    tries: int = field(default=2, validator=validators.ge(1))
    per_round: int = field(default=8, validator=validators.ge(1))
    prompt: Path = template(__file__, "solver")
    label: Path = template(__file__, "label")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        tried = ctx.notes.setdefault("solvers", {})
        cases = [case for case in open_cases(ctx, results, bundles) if len(case.family.tasks) >= SMALLEST]
        cases = [case for case in cases if tried.get(case.family.key, 0) < self.tries][: self.per_round]
        tried.update({case.family.key: tried.get(case.family.key, 0) + 1 for case in cases})
        return [*bundles, *await accepted_drafts(ctx, "a solver", cases, self._draft)]

    async def _draft(self, ctx: LearnerContext, case: Case) -> Bundle | None:
        family = case.family
        if len({task.turns for task in family.tasks}) > 1:
            raise Mistake("these tasks differ in their earlier turns, and a function is given only the last")
        tasks = _distinct([*(result.task for result in case.failures), *family.tasks])[: self.max_tests]
        ways = wordings([task.prompt for task in family.tasks])
        old = next((asset for asset in ctx.library if asset.data.get("solves") == family.key), None)
        start = Candidate(ways[0])
        if old:
            start = await try_functions(ctx, ways[old.data["wording"]], tuple(old.data["functions"]), tasks)
        if len(start.right) == len(tasks):
            return None
        best = await self._search(ctx, case, ways, tasks, start)
        passed_count = f"{len(best.right)} of {len(tasks)} training tasks"
        if old and len(best.right) <= len(start.right):
            raise Mistake(f"none of {self.samples} samples did better than {old.name}, which passes {passed_count}")
        if 2 * len(best.right) < len(tasks):
            raise Mistake(f"the best of {self.samples} samples passed {passed_count}")
        if best.failed and len(set(best.right.values())) == 1:
            raise Mistake(f"the best function passed {passed_count}, all with one answer, as a constant would")

        name, about = (old.name, old.description) if old else await self._name(ctx, best, tasks)
        shown = sorted((task for task in tasks if task.key in best.right), key=lambda task: len(task.prompt))[:2]
        call = f"final_answer({name}(task))"
        tool = Asset(
            "tool",
            name,
            about,
            text=f"{name}(task): {about}",
            code=assemble(name, about, best.wording, best.functions),
            examples=tuple(
                Example(clip(example_prompt(ctx, task), 1000), call, best.right[task.key]) for task in shown
            ),
            data={
                "solves": family.key,
                "wording": ways.index(best.wording),
                "functions": list(best.functions),
                "tested_on": list(best.right),
            },
        )
        attempts = tuple(result.attempt.id for result in case.results)
        return Bundle(
            (ctx.library.put(family.with_cue(tool)),),
            f"It passes {passed_count}.",
            tuple(task.key for task in tasks),
            attempts,
        )

    async def _search(
        self, ctx: LearnerContext, case: Case, ways: list[Wording], tasks: list[Task], best: Candidate
    ) -> Candidate:
        # A lone greedy try comes first: for a strong model it is usually the only one.
        waves = [range(1)]
        waves += [range(n, min(n + self.wave, self.samples)) for n in range(1, self.samples, self.wave)]
        # For each wording, the best functions so far that a new one may take over from.
        bases = {way: best if best.wording == way and best.can_be_extended else Candidate(way) for way in ways}
        problems: list[Mistake] = []

        async def draw(n: int, repair: bool) -> Candidate | None:
            base = Candidate(best.wording) if repair else bases[ways[n % len(ways)]]
            sampling = ctx.fork(n, sample=n)
            prompt = self._prompt(sampling, case, tasks, base, best if repair else None)
            try:
                function = solver_function(await ask_code(sampling, prompt, temperature=self.temperature if n else 0.0))
            except Mistake as mistake:
                problems.append(mistake)
                return None
            return await try_functions(sampling, base.wording, (function,), tasks)

        for wave in waves:
            # Only one sample of a wave is a repair: small models mostly hand the old version back.
            drawn = await together(draw(n, repair=n == wave[-1] and bool(best.failed)) for n in wave)
            for new in sorted(filter(None, drawn), key=rank, reverse=True):
                base = bases[new.wording]
                found = [new]
                if base.functions and len(new.right.keys() - base.right.keys()) >= 2 and new.failed:
                    found.append(await try_functions(ctx, new.wording, base.functions + new.functions, tasks))
                best = max(best, *found, key=rank)
                bases[new.wording] = max([base, *(c for c in found if c.can_be_extended)], key=rank)
            if len(best.right) == len(tasks):
                break
            if not (best.right or ways[0].is_form or case.family.is_formulaic):
                outcome = f"gave no function: {problems[0]}" if problems else "passed none of them"
                raise Mistake(f"these tasks are in free wording, so they get one sample, which {outcome}")
        if len(problems) == self.samples:
            raise Mistake(min(map(str, problems)))
        return best

    def _prompt(
        self, ctx: LearnerContext, case: Case, tasks: list[Task], base: Candidate, broken: Candidate | None
    ) -> str:
        """Asks for a function for the tasks that `base` leaves, or for a better `broken`."""
        wording = base.wording
        chars = prompt_limit(ctx) // 3
        shortest = sorted((task for task in tasks if task.key not in base.right), key=lambda task: len(task.prompt))[:6]
        failed = [task for task in tasks if broken and task.key in broken.failed][:1]
        shown = _distinct(failed + ctx.rng.sample(shortest, len(shortest)))
        examples = [
            {
                "arguments": clip(wording.arguments(task.prompt), chars),
                "answer": ctx.reference(task),
                "files": describe_files(task),
            }
            for task in shown[: 2 if shown[0].files else 3]
        ]
        about = str(wording) if wording != Wording() else ""
        return render(
            self.prompt,
            task=clip(evolve(tasks[0], prompt=about).transcript, chars),
            parameters=", ".join(wording.names),
            examples=examples,
            working=_working_code(case, chars),
            failure=broken.failed[failed[0].key] if broken else "",
            previous=clip("\n\n".join(broken.functions), chars) if broken else "",
            sandbox=ctx.config.sandbox.description,
        )

    async def _name(self, ctx: LearnerContext, best: Candidate, tasks: list[Task]) -> tuple[str, str]:
        prompts = [clip(prompt, 400) for prompt in sorted({task.prompt for task in tasks}, key=lambda p: (len(p), p))]
        code = clip("\n\n".join(best.functions), prompt_limit(ctx))
        try:
            label = await ask_for(ctx, Label, render(self.label, tasks=prompts[:3], code=code))
        except Mistake:  # A function that passes its tests is not lost for want of a name.
            label = Label(f"solve {prompts[0]}", f"Solves tasks like: {prompts[0]}")
        wish = label.docstring if label.function_name == "solve" else label.function_name
        return identifier(wish, ctx.library), " ".join(label.docstring.split())[:200]


def _distinct(tasks: Sequence[Task]) -> list[Task]:
    return list({task.key: task for task in tasks}.values())


def _working_code(case: Case, chars: int) -> str:
    """How the agent solved a task with files. Previews show too little of them to write a function from."""
    steps = next((result.attempt.runs for result in case.successes if result.task.files), ())
    return clip("\n".join(step.input for step in steps if not step.error), chars)
