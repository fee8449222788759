"""Has the model write a tool and its tests, and repair the tool until they pass."""

import ast
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from attrs import evolve, field, frozen, validators

from evosmith import Asset, Edit, Example, LearnerContext, Library, Mistake, Task
from evosmith_kit.dialogue.asking import ask_code, ask_text
from evosmith_kit.dialogue.conversation import example_prompt
from evosmith_kit.dialogue.fitting import clip, describe_task, prompt_limit
from evosmith_kit.dialogue.templates import render, template
from evosmith_kit.learning.outages import score_with_retries
from evosmith_kit.programs import calls_to, statements, states_its_answer, with_final_answer
from evosmith_kit.tooling.checks import first_failure
from evosmith_kit.tooling.making import make_tool
from evosmith_kit.tooling.tools import ToolCode, mentions, revised

Rule = Callable[[Asset], None]
"""Raises `Mistake` for a tool that breaks it."""


@frozen
class Repaired:
    """A tool after `rounds` of repair. `errors` are the failures that it met, and `problem` the one that remains."""

    tool: Asset
    errors: tuple[str, ...]
    rounds: int
    problem: str | None

    def working(self) -> Asset:
        """The tool. Raises `Mistake` if it still fails."""
        if self.problem:
            raise Mistake(f"{self.tool.name} still fails after {self.rounds} repairs: {self.problem}")
        return self.tool


@frozen
class ToolWriter:
    """Has the model write a tool, up to `tests` tests of it, and up to `repairs` repairs to pass them."""

    tests: int = field(default=3, validator=validators.ge(1))
    repairs: int = field(default=2, validator=validators.ge(0))
    write_prompt: Path = template(__file__, "write")
    tests_prompt: Path = template(__file__, "tests")
    repair_prompt: Path = template(__file__, "repair")
    usage_prompt: Path = template(__file__, "usage")
    migrate_prompt: Path = template(__file__, "migrate")

    async def write(
        self, ctx: LearnerContext, library: Library, order: str, name: str | None = None, about: str = "", *given: Asset
    ) -> Asset:
        """An untested tool that does as `order` says, under `name` or else one that `library` does not have.

        The model also reads `ctx.brief`, and the code of the `given` tools. `about` stands in for a missing docstring.
        """
        prompt = render(
            self.write_prompt,
            evidence=clip(ctx.brief, prompt_limit(ctx)),
            given=[clip(tool.code, prompt_limit(ctx) // len(given)) for tool in given],
            order=clip(order, 1500),
            sandbox=ctx.config.sandbox.description,
        )
        return make_tool(await ask_code(ctx, prompt), library, name, about)

    async def rewrite(self, ctx: LearnerContext, library: Library, tool: Asset, order: str, *given: Asset) -> Asset:
        """`tool` with new code, written as `order` says. It keeps its tests and examples, which are not run."""
        return revised(tool, await self.write(ctx, library, order, tool.name, tool.description, tool, *given))

    async def with_tests(self, ctx: LearnerContext, tool: Asset, aim: str = "") -> Asset:
        """The tool, with new tests of `aim` before those that it had.

        The model is not shown the failed attempt: a small one copies its wrong results into the tests.
        """
        code = clip(tool.code, prompt_limit(ctx))
        aim = clip(aim, prompt_limit(ctx) // 2)
        prompt = render(self.tests_prompt, code=code, name=tool.name, aim=aim, count=self.tests)
        tests = _tests(await ask_code(ctx, prompt), tool.name)[: self.tests]
        if not tests:
            raise Mistake(f"unreadable: the reply held no assert on what {tool.name} returns")
        return evolve(tool, tests=tuple(dict.fromkeys((*tests, *tool.tests))))

    async def repair(self, ctx: LearnerContext, library: Library, tool: Asset, rule: Rule | None = None) -> Repaired:
        """Runs the tool's tests, and hands each failure back to the model, up to `repairs` times.

        The tests stay as they are. A repair that changes nothing, or for which `rule` raises `Mistake`, ends it.
        """
        errors: list[str] = []
        problem = await first_failure(ctx, library, tool)
        while problem and len(errors) < self.repairs:
            errors.append(problem)
            code = clip(tool.code, 2 * prompt_limit(ctx))
            try:
                reply = await ask_code(ctx, render(self.repair_prompt, code=code, problem=problem, name=tool.name))
                repaired = revised(tool, make_tool(reply, library, tool.name, tool.description))
                if rule:
                    rule(repaired)
            except Mistake:
                break
            if ToolCode(repaired).behaviour == ToolCode(tool).behaviour:
                break
            tool = repaired
            problem = await first_failure(ctx, library, tool)
        if errors:
            debugging = [*tool.data.get("debugging", []), *errors]
            tool = evolve(tool, data=tool.data | {"debugging": debugging[-5:]})
        return Repaired(tool, tuple(errors), len(errors), problem)

    async def test_and_repair(
        self, ctx: LearnerContext, library: Library, tool: Asset, aim: str = "", rule: Rule | None = None
    ) -> Asset:
        """The tool with new tests of `aim`, repaired until it passes them. Raises `Mistake` if it never does.

        `rule` is given the tool and each repair, and raises `Mistake` for one that is not allowed.
        """
        if rule:
            rule(tool)
        tested = await self.with_tests(ctx, tool, aim)
        return (await self.repair(ctx, library, tested, rule)).working()

    async def with_example(self, ctx: LearnerContext, library: Library, tool: Asset, task: Task) -> Asset:
        """The tool, with an example of a call that solves the training task `task`, if the model can write one.

        Small models seldom call a tool that they have only read about, but they imitate an example.
        """
        ctx = ctx.fork(library=library)
        chars = prompt_limit(ctx)
        prompt = render(
            self.usage_prompt, code=clip(tool.code, chars), task=clip(describe_task(task), chars), name=tool.name
        )
        try:
            reply = await ask_code(ctx, prompt)
        except Mistake:
            return tool
        usage = [node for node in statements(reply) if not _defines(node, tool.name, "final_answer")]
        for code in with_final_answer(ast.unparse(ast.Module(usage, []))):
            async with ctx.workspace(task, [tool]) as workspace:
                observation = await workspace.run(code)
            answer = observation.answer
            if answer is None or tool.name not in observation.called or states_its_answer(code):
                continue
            if (await score_with_retries(ctx, task, answer)).passed:
                return evolve(tool, examples=(Example(clip(example_prompt(ctx, task), 1000), code, answer),))
        return tool

    async def with_passing_tests(self, ctx: LearnerContext, library: Library, tool: Asset) -> Asset:
        """The tool with a record of what it does now: its own tests or examples, or else new tests that it passes."""
        if tool.tests or any(example.code for example in tool.examples):
            return tool
        written = (await self.with_tests(ctx, tool)).tests
        passed = [test for test in written if not await first_failure(ctx, library, evolve(tool, tests=(test,)))]
        if not passed:
            raise Mistake(f"{tool.name} has no tests, and passed none of those written for it")
        return evolve(tool, tests=tuple(passed))

    async def migrate_callers(
        self, ctx: LearnerContext, library: Library, old: Asset, successors: Sequence[Asset], change: str
    ) -> list[Edit]:
        """Edits that move every asset that uses `old` to its `successors`. `change` tells the model what is new."""
        known = Library.of([*library, *successors])
        edits = []
        for caller in library:
            if old.name not in caller.uses:
                continue
            try:
                moved = await self.migrate(ctx.fork(caller.name), known, caller, old, successors, change)
            except Mistake as mistake:
                raise Mistake(f"it breaks its caller {caller.name}, which could not be migrated: {mistake}") from None
            if moved != caller:
                edits.append(library.put(moved, f"{old.name} changed"))
        return edits

    async def migrate(
        self, ctx: LearnerContext, library: Library, caller: Asset, old: Asset, successors: Sequence[Asset], change: str
    ) -> Asset:
        """`caller`, with its code, examples and text moved from `old` to its `successors`."""

        async def update(code: str) -> str:
            if not mentions(code, old.name):
                return code
            prompt = render(self.migrate_prompt, change=change, code=clip(code, 2 * prompt_limit(ctx)), text="")
            return await ask_code(ctx, prompt)

        names = [tool.name for tool in successors]
        examples = tuple([evolve(example, code=await update(example.code)) for example in caller.examples])
        if caller.name in names:
            return evolve(caller, examples=examples)
        others = [name for name in caller.uses if name not in (old.name, caller.name)]
        moved = evolve(caller, examples=examples, uses=tuple(dict.fromkeys([*others, *names])))
        if caller.code:
            updated = make_tool(await update(caller.code), library, caller.name, caller.description)
            shown = [name for name in moved.uses if any(mentions(example.code, name) for example in examples)]
            return evolve(revised(moved, updated), uses=tuple(sorted({*updated.uses, *shown})))
        if mentions(caller.text, old.name):
            prompt = render(self.migrate_prompt, change=change, code="", text=clip(caller.text, 2 * prompt_limit(ctx)))
            moved = evolve(moved, text=await ask_text(ctx, "instructions", prompt))
        if old.name not in names and mentions(moved.text, old.name):
            raise Mistake(f"it still names {old.name}")
        return moved


def _tests(code: str, name: str) -> list[str]:
    """A test for each assert that depends on a call to `name`, with the lines that lead up to it."""
    setup: list[ast.stmt] = []
    tests = []
    for node in _test_statements(code, name):
        if not any(isinstance(part, ast.Assert) for part in ast.walk(node)):
            setup.append(node)
            continue
        test = ast.Module([*setup, node], [])
        is_vacuous = isinstance(node, ast.Assert) and isinstance(node.test, ast.Constant)
        if calls_to(name, test) and not is_vacuous:
            tests.append(ast.unparse(test))
    return list(dict.fromkeys(tests))


def _test_statements(code: str, name: str) -> list[ast.stmt]:
    """Models write tests as for pytest, too. Such a function's body stands in for it, and its calls go."""
    found: list[ast.stmt] = []
    for node in statements(code):
        if _defines(node, name):  # Or the test would try the model's copy of the tool.
            continue
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test"):
            found += node.body
        elif not re.match(r"test\w*\(|print\(|if __name__|import pytest", ast.unparse(node)):
            found.append(node)
    return found


def _defines(node: ast.stmt, *names: str) -> bool:
    if isinstance(node, ast.ImportFrom):
        return any(alias.name in names for alias in node.names)
    return isinstance(node, ast.FunctionDef) and node.name in names
