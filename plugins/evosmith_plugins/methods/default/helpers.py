"""Helpers: work that recurs inside longer solutions, as a tool."""

import ast
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import ClassVar

from attrs import evolve, field, frozen, validators

from evosmith import (
    Asset,
    Bundle,
    Config,
    Dataset,
    Example,
    LearnerContext,
    Library,
    Message,
    Mistake,
    Result,
    together,
)
from evosmith_kit import (
    ToolCode,
    ask_code,
    clip,
    example_prompt,
    extract_function,
    prompt_limit,
    render,
    require_code,
    score_with_retries,
    states_its_answer,
    template,
    use_short_form,
    working_program,
)
from evosmith_plugins.methods.default.drafting import (
    Case,
    accepted_drafts,
    caught_up,
    family_bundle,
    judges_answers,
    open_cases,
)
from evosmith_plugins.methods.default.families import Family
from evosmith_plugins.methods.default.naming import with_distinct_names


@frozen
class Helpers:
    """Asks for the function that several successful solutions have in common.

    Its test is one of those solutions, rewritten to call it: that must still reach the right
    answer. Only solutions of at least `min_lines` lines are worth the calls.
    """

    needs_code: ClassVar = True

    solutions: int = field(default=3, validator=validators.ge(2))
    min_lines: int = field(default=8, validator=validators.ge(1))
    per_round: int = field(default=3, validator=validators.ge(1))
    prompt: Path = template(__file__, "helper")
    rewrite: Path = template(__file__, "rewrite")

    def check(self, config: Config, dataset: Dataset) -> None:
        require_code(config, "helpers")

    async def learn(
        self, ctx: LearnerContext, library: Library, results: Sequence[Result], bundles: Sequence[Bundle]
    ) -> list[Bundle]:
        if not judges_answers(ctx):
            return list(bundles)
        ctx, results = await caught_up(ctx, results, bundles)
        cases = open_cases(ctx, results)
        # Tasks that are worded differently can still share work, such as reading one kind of file.
        loose = [case for case in cases if case.family.kind == "prose" or len(case.successes) == 1]
        successes = [result for case in loose for result in case.successes]
        if use_short_form(ctx):  # A small model finds no shared work in word problems.
            successes = [result for result in successes if result.task.files]
        cases = [case for case in cases if case.family.kind == "worded"]
        cases.append(Case(Family(tuple(result.task for result in successes), "chosen"), tuple(successes)))
        cases = [case for case in cases if len(case.successes) >= 2][: self.per_round]
        drafts = await accepted_drafts(ctx, "a helper", cases, self._draft, partial(with_distinct_names, ctx.library))
        return [*bundles, *drafts]

    async def _draft(self, ctx: LearnerContext, case: Case) -> Bundle | None:
        chars = prompt_limit(ctx) * 2 // self.solutions
        programs = await together(working_program(ctx.fork(each.attempt.id), each, chars) for each in case.successes)
        solved = [(result, found[0]) for result, found in zip(case.successes, programs, strict=True) if found]
        solved = [(result, code) for result, code in solved if code.count("\n") + 1 >= self.min_lines]
        if len(solved) < 2:
            return None
        solved = ctx.rng.sample(solved, min(self.solutions, len(solved)))
        shown = [{"task": clip(example_prompt(ctx, result.task), chars // 3), "code": code} for result, code in solved]
        question = Message("user", render(self.prompt, solutions=shown, sandbox=ctx.config.sandbox.description))
        used = sorted({name for result, _ in solved for name in result.attempt.called if name in ctx.library})
        tool = _tool(await ask_code(ctx, [question]), ctx.library, used)

        source = solved[0][0]
        turns = [
            Message("assistant", f"```python\n{tool.code}\n```"),
            Message("user", render(self.rewrite, name=tool.name)),
        ]
        usage = await ask_code(ctx, [question, *turns])
        async with ctx.workspace(source.task, [tool]) as workspace:
            observation = await workspace.run(usage)
        if observation.answer is None:
            why = clip(observation.error or "it gives no answer", 200)
            raise Mistake(f"with {tool.name}, the solution no longer works: {why}")
        verdict = await score_with_retries(ctx, source.task, observation.answer)
        if not verdict.passed:
            raise Mistake(f"with {tool.name}, the solution's answer does not pass: {clip(verdict.critique, 200)}")
        if tool.name not in observation.called or states_its_answer(usage):
            raise Mistake(f"the rewritten solution does not rely on {tool.name}")
        tested = evolve(
            tool,
            examples=(Example(shown[0]["task"], usage, observation.answer),),
            data={"tested_on": [source.task.key]},
        )
        return family_bundle(
            ctx, case.family, tested, f"It was drawn from {len(solved)} solutions.", [result for result, _ in solved]
        )


def _tool(code: str, library: Library, uses: Sequence[str]) -> Asset:
    tool = extract_function(code, taken=library)
    function = ToolCode(tool).function
    about = " ".join((ast.get_docstring(function) or tool.name.replace("_", " ")).split())[:400]
    text = f"{tool.name}({ast.unparse(function.args)}): {about}"
    return evolve(tool, description=about, text=text, uses=tuple(uses))
