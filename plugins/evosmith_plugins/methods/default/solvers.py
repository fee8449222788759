"""Solvers: one tested function for a whole family of tasks, which the agent calls in one line."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from attrs import evolve, field, frozen, validators

from evosmith import Asset, Bundle, Example, LearnerContext, Library, Mistake, Result, Task, together
from evosmith_kit import (
    ToolCode,
    ask_code,
    ask_for,
    clip,
    describe_files,
    example_prompt,
    identifier,
    prompt_limit,
    render,
    template,
    use_short_form,
)
from evosmith_plugins.methods.default.candidates import Candidate, rank, solver_function, try_functions
from evosmith_plugins.methods.default.drafting import Case, accepted_drafts, all_cases, caught_up, judges_answers
from evosmith_plugins.methods.default.families import SMALLEST
from evosmith_plugins.methods.default.naming import with_distinct_names
from evosmith_plugins.methods.default.solver_tools import solver_tools, usable_names
from evosmith_plugins.methods.default.wording import Wording, wordings


@frozen
class Label:
    function_name: str
    docstring: str
    parameters: tuple[str, ...] = ()


@frozen
class Solvers:
    """Samples functions for a family, and tests each on up to `max_tests` of its training tasks.

    It samples in waves of `wave`, up to `samples`, until a function passes all. One that is right on
    some tasks and raises an error on the rest is kept, and a later one takes over where it raises.
    A family gets this search in at most `tries` rounds. With `prose`, tasks in free prose get one sample, which must
    pass them all. A strong model is shown `full_examples` of the tasks, and a small one three.
    """

    samples: int = field(default=13, validator=validators.ge(1))
    wave: int = field(default=4, validator=validators.ge(1))
    temperature: float = field(default=1.0, validator=validators.ge(0))
    max_tests: int = field(default=16, validator=validators.ge(SMALLEST))
    tries: int = field(default=2, validator=validators.ge(1))
    per_round: int = field(default=8, validator=validators.ge(1))
    prompt: Path = template(__file__, "solver")
    label: Path = template(__file__, "label")
    full_examples: int = field(default=8, validator=validators.ge(1))
    prose: bool = True

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        if not judges_answers(ctx):
            return list(bundles)
        ctx, results = await caught_up(ctx, results, bundles)
        tried = ctx.notes.setdefault("solvers", {})
        cases = [case for case in all_cases(ctx, results) if self._is_due(ctx, case, tried.get(case.family.key, 0))]
        cases = cases[: self.per_round]
        tried.update({case.family.key: tried.get(case.family.key, 0) + 1 for case in cases})
        drafts = await accepted_drafts(ctx, "a solver", cases, self._draft, partial(with_distinct_names, ctx.library))
        return [*bundles, *drafts]

    def _is_due(self, ctx: LearnerContext, case: Case, tries: int) -> bool:
        """A search costs less than finding out by attempts whether a family that no batch has had needs one."""
        family = case.family
        if family.kind == "prose":
            return self.prose and not tries and case.could_improve and len(family.tasks) >= SMALLEST
        is_unseen = ctx.history.seen.isdisjoint(task.key for task in family.tasks)
        return tries < self.tries and (case.could_improve or is_unseen)

    async def _draft(self, ctx: LearnerContext, case: Case) -> Bundle | None:
        family = case.family
        if len({task.turns for task in family.tasks}) > 1:
            raise Mistake("these tasks differ in their earlier turns, and a function is given only the last")
        tasks = _distinct([*(result.task for result in case.failures), *family.tasks])[: self.max_tests]
        ways = wordings([task.prompt for task in family.tasks]) if family.kind == "worded" else [Wording()]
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

        tools = await self._tools(ctx, best, tasks, old)
        shown = sorted((task for task in tasks if task.key in best.right), key=lambda task: len(task.prompt))[:2]
        call = f"final_answer({tools[-1].name}(task))"
        examples = tuple(Example(clip(example_prompt(ctx, task), 1000), call, best.right[task.key]) for task in shown)
        search = {"solves": family.key, "wording": ways.index(best.wording), "functions": list(best.functions)}
        data = tools[-1].data | search | {"tested_on": list(best.right)}
        tools[-1] = family.with_cue(evolve(tools[-1], examples=examples, data=data))
        keys, attempts = tuple(task.key for task in tasks), tuple(result.attempt.id for result in case.results)
        return Bundle(tuple(map(ctx.library.put, tools)), f"It passes {passed_count}.", keys, attempts)

    async def _tools(self, ctx: LearnerContext, best: Candidate, tasks: list[Task], old: Asset | None) -> list[Asset]:
        """A better solver keeps the names of the `old` one."""
        typed = ctx.library[old.uses[0]] if old and old.uses else None
        if old and typed:
            name, shortcut, about, wished = (
                typed.name,
                old.name,
                typed.description,
                ToolCode(typed).signature.parameters,
            )
            return solver_tools(
                name, shortcut, about, best.wording, usable_names([*wished], best.wording), best.functions
            )
        label = await self._label(ctx, best, tasks)
        parameters = usable_names(label.parameters, best.wording)
        taken = {*parameters, *(asset.name for asset in ctx.library), *re.findall(r"\w+", "\n".join(best.functions))}
        name = identifier(label.docstring if label.function_name == "solve" else label.function_name, taken)
        shortcut = identifier(f"{name}_for", taken | {name})
        if old and best.wording == Wording():
            name = old.name
        elif old:
            shortcut = old.name
        about = " ".join(label.docstring.split())[:200]
        return solver_tools(name, shortcut, about, best.wording, parameters, best.functions)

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
            if case.family.kind == "prose":
                outcome = (
                    f"gave no function: {problems[0]}" if problems else f"passed {len(best.right)} of {len(tasks)}"
                )
                raise Mistake(f"these tasks are in free wording, so they get one sample, which {outcome}")
        if len(problems) == self.samples:
            raise Mistake(min(map(str, problems)))
        return best

    def _prompt(
        self, ctx: LearnerContext, case: Case, tasks: list[Task], base: Candidate, broken: Candidate | None
    ) -> str:
        """Asks for a function for the tasks that `base` leaves, or for a better `broken`."""
        wording = base.wording
        is_short = use_short_form(ctx, self.prompt)
        count = 3 if is_short else self.full_examples
        chars = prompt_limit(ctx) // count
        left = [task for task in tasks if task.key not in base.right]
        shortest = sorted(left, key=lambda task: len(task.prompt))[: 2 * count]
        failed = [task for task in tasks if broken and task.key in broken.failed][:1]
        shown = _distinct(failed + ctx.rng.sample(shortest, len(shortest)))
        examples = [
            {
                "arguments": clip(wording.arguments(task.prompt), chars),
                "answer": ctx.reference(task),
                "files": describe_files(task),
            }
            for task in shown[: 2 if is_short and shown[0].files else count]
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
            is_short=is_short,
        )

    async def _label(self, ctx: LearnerContext, best: Candidate, tasks: list[Task]) -> Label:
        shortest = sorted({task.prompt for task in tasks}, key=lambda prompt: (len(prompt), prompt))[:3]
        prompt = render(
            self.label,
            tasks=[clip(text, 400) for text in shortest],
            code=clip("\n\n".join(best.functions), prompt_limit(ctx)),
            arguments=clip(best.wording.arguments(shortest[0]), 400),
        )
        try:
            return await ask_for(ctx, Label, prompt)
        except Mistake:  # A function that passes its tests is not lost for want of a name.
            return Label(f"solve {clip(shortest[0], 400)}", f"Solves tasks like: {clip(shortest[0], 400)}")


def _distinct(tasks: Sequence[Task]) -> list[Task]:
    return list({task.key: task for task in tasks}.values())


def _working_code(case: Case, chars: int) -> str:
    """How the agent solved a task with files. Previews show too little of them to write a function from."""
    steps = next((result.attempt.runs for result in case.successes if result.task.files), ())
    return clip("\n".join(step.input for step in steps if not step.error), chars)
