"""Has the model write a tool and its tests, and repair the tool until they pass."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from attrs import evolve, field, frozen, validators

from evosmith import Asset, Edit, Example, Folder, LearnerContext, Library, Mistake, Reply, Task
from evosmith_kit.dialogue.asking import CODE_BLOCK, ask_code
from evosmith_kit.dialogue.fitting import clip, describe_files, describe_task, prompt_limit
from evosmith_kit.dialogue.limits import unless_default
from evosmith_kit.dialogue.templates import render, template, use_short_form
from evosmith_kit.learning.evidence import agent_room, clip_all, fence
from evosmith_kit.tooling.authored import MODULE_BLOCK, module_in
from evosmith_kit.tooling.briefs import describe_tools, render_in_full
from evosmith_kit.tooling.checks import Failure, run_test
from evosmith_kit.tooling.fixtures import fixtures_of, with_new_tests, with_only_tests
from evosmith_kit.tooling.making import make_tool
from evosmith_kit.tooling.migrating import Migration
from evosmith_kit.tooling.repairing import (
    Version,
    gets_it_wrong,
    graded_example,
    overruled,
    tried,
    with_example,
    without_tests,
)
from evosmith_kit.tooling.tools import ToolCode, is_tool, mentions, revised, tools_in
from evosmith_kit.tooling.written_tests import named_files, read_tests

FULL_TESTS = 8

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
    """Has the model write a tool, up to `tests` tests of it, and up to `repairs` repairs to pass them.

    Tests can read up to `fixture_bytes` of the files of `ctx.brief_task`. A tool remembers its last `kept_errors`
    errors, and its example keeps `example_chars` of the task. The full form shows `ctx.brief` at every step, and unless
    they are set, it asks for 8 tests and lets an example have a tenth of the agent's room.
    """

    tests: int = field(default=3, validator=validators.ge(1))
    repairs: int = field(default=2, validator=validators.ge(0))
    write_prompt: Path = template(__file__, "write")
    tests_prompt: Path = template(__file__, "tests")
    repair_prompt: Path = template(__file__, "repair")
    usage_prompt: Path = template(__file__, "usage")
    migrate_prompt: Path = template(__file__, "migrate")
    fixture_bytes: int = field(default=1_000_000, validator=validators.ge(0))
    kept_errors: int = field(default=5, validator=validators.ge(1))
    example_chars: int = field(default=1000, validator=validators.ge(200))
    full_write_prompt: Path = template(__file__, "full_write")
    full_tests_prompt: Path = template(__file__, "full_tests")
    full_repair_prompt: Path = template(__file__, "full_repair")
    full_usage_prompt: Path = template(__file__, "full_usage")
    full_migrate_prompt: Path = template(__file__, "full_migrate")

    async def write(
        self, ctx: LearnerContext, library: Library, order: str, name: str | None = None, about: str = "", *given: Asset
    ) -> Asset:
        """An untested tool that does as `order` says, under `name` or else one that `library` does not have.

        The model also reads `ctx.brief`, and the code of the `given` tools. `about` stands in for a missing docstring.
        """
        limit = prompt_limit(ctx)
        if use_short_form(ctx, self.write_prompt):
            prompt = render(
                self.write_prompt,
                evidence=clip(ctx.brief, limit),
                given=[clip(tool.code, limit // len(given)) for tool in given],
                order=clip(order, limit // 4),
                sandbox=ctx.config.sandbox.description,
            )
            return make_tool(module_in(await ctx.ask(prompt, enough=MODULE_BLOCK), name), library, name, about)
        named = [tool for tool in tools_in(library).values() if mentions(order, tool.name) and tool not in given]
        tools = describe_tools(ctx, [*given, *named], 2 * limit)
        reply = await ctx.ask(render_in_full(ctx, self.full_write_prompt, tools=tools, order=order))
        return make_tool(module_in(reply, name), library, name, about, whole_docstring=True)

    async def rewrite(self, ctx: LearnerContext, library: Library, tool: Asset, order: str, *given: Asset) -> Asset:
        """`tool` with new code, written as `order` says. It keeps its tests and examples, which are not run."""
        return revised(tool, await self.write(ctx, library, order, tool.name, tool.description, tool, *given))

    async def with_tests(self, ctx: LearnerContext, tool: Asset, aim: str = "") -> Asset:
        """The tool, with new tests of `aim` before those that it had.

        The short form does not show the failed attempt: a small model copies its wrong results into the tests.
        """
        limit = prompt_limit(ctx)
        files = ctx.brief_task.files if ctx.brief_task else Folder()
        readable = files.without(path for path in files if files.entries[path].size > self.fixture_bytes)
        if use_short_form(ctx, self.tests_prompt):
            previews = describe_files(Task("fixtures", "", readable))
            code, aim = clip(tool.code, limit), clip(aim, limit // 2)
            prompt = render(self.tests_prompt, code=code, name=tool.name, aim=aim, count=self.tests, files=previews)
            tests, fixtures = read_tests(await ctx.ask(prompt, enough=CODE_BLOCK), tool)
            tests = tests[: self.tests]
        else:
            prompt = render_in_full(
                ctx,
                self.full_tests_prompt,
                tools=_called_tools(ctx, ctx.library, tool),
                code=fence(tool.code, "python"),
                name=tool.name,
                aim=aim,
                count=unless_default(self, "tests", FULL_TESTS),
                files=clip(", ".join(readable), limit // 20),
            )
            tests, fixtures = read_tests(await ctx.ask(prompt), tool)
        from_task = named_files(readable, "\n".join([tool.code, *tests]), self.fixture_bytes)
        return with_new_tests(tool, tests, from_task | fixtures)

    async def obeying(self, ctx: LearnerContext, library: Library, tool: Asset, rule: Rule, aim: str = "") -> Asset:
        """The tool, if it keeps to `rule`. In the full form, the model has `repairs` tries to make it do so."""
        for _ in range(0 if use_short_form(ctx, self.repair_prompt) else self.repairs):
            try:
                rule(tool)
            except Mistake as broken:
                reply = await self._ask_for_repair(ctx, library, Version(tool, ()), aim, refusal=str(broken))
                tool = self._repaired(ctx, library, tool, reply)
            else:
                return tool
        rule(tool)
        return tool

    async def repair(
        self, ctx: LearnerContext, library: Library, tool: Asset, rule: Rule | None = None, aim: str = ""
    ) -> Repaired:
        """Runs the tool's tests, and hands the failures back to the model, up to `repairs` times.

        A test is never changed to suit the tool. But if the tool solves `ctx.brief_task`, repairs must go on solving
        it, and a test that none of them can pass as well may be overruled. A repair that changes nothing, or for which
        `rule` raises `Mistake`, ends the short form. In the full form the model is told so, and tries again.
        """
        old = library[tool.name] if is_tool(library, tool.name) else None
        versions = [await tried(ctx, library, tool, kept=old.tests if old else ())]
        errors: list[str] = []
        disputed: set[str] = set()
        usage: str | None = None
        example: Example | None = None
        refusal = ""
        while failures := versions[-1].failures:
            tool = versions[-1].tool
            if ctx.brief_task and not example and any(failure.is_disagreement for failure in failures):
                usage = await self._usage(ctx, tool, ctx.brief_task) if usage is None else usage
                example = await graded_example(ctx, library, tool, ctx.brief_task, usage, self._example_chars(ctx))
            if len(errors) == self.repairs or (example and all(each.code in disputed for each in failures)):
                break
            errors.append(failures[0].summary)
            reply = await self._ask_for_repair(ctx, library, versions[-1], aim, refusal, example)
            disputed |= _disputed(reply, failures)
            try:
                repaired = self._repaired(ctx, library, tool, reply)
                if ToolCode(repaired).behaviour == ToolCode(tool).behaviour:
                    raise Mistake("it changes nothing")
                if rule:
                    rule(repaired)
            except Mistake as mistake:
                if use_short_form(ctx, self.repair_prompt):
                    break
                refusal = str(mistake)
                continue
            refusal = ""
            versions.append(await tried(ctx, library, with_example(repaired, example) if example else repaired))

        tool, problem = versions[-1].tool, failures[0].summary if failures else None
        if problem and example and (right := await overruled(ctx, library, versions, example, old, disputed)):
            tool, problem = right, None
        if errors:
            debugging = [*tool.data.get("debugging", []), *errors]
            tool = evolve(tool, data=tool.data | {"debugging": debugging[-self.kept_errors :]})
        return Repaired(tool, tuple(errors), len(errors), problem)

    async def _ask_for_repair(
        self,
        ctx: LearnerContext,
        library: Library,
        version: Version,
        aim: str,
        refusal: str = "",
        example: Example | None = None,
    ) -> Reply:
        tool, failures, limit = version.tool, version.failures, prompt_limit(ctx)
        if use_short_form(ctx, self.repair_prompt):
            code = clip(tool.code, 2 * limit)
            prompt = render(self.repair_prompt, code=code, problem=failures[0].summary, name=tool.name)
            return await ctx.ask(prompt, enough=MODULE_BLOCK)
        fixtures = {path: data for each in failures for path, data in fixtures_of(tool, each.code).items()}
        prompt = render_in_full(
            ctx,
            self.full_repair_prompt,
            tools=_called_tools(ctx, library, tool),
            code=fence(tool.code, "python"),
            name=tool.name,
            aim=aim,
            failures=clip_all([_describe_failure(each) for each in failures], limit // 2),
            files=describe_files(Task("fixtures", "", fixtures), limit // 40),
            refusal=refusal,
            example=fence(example.code, "python") if example else "",
        )
        return await ctx.ask(prompt)

    def _repaired(self, ctx: LearnerContext, library: Library, tool: Asset, reply: Reply) -> Asset:
        is_full = not use_short_form(ctx, self.write_prompt)
        code = module_in(reply, tool.name)
        return revised(tool, make_tool(code, library, tool.name, tool.description, whole_docstring=is_full))

    async def test_and_repair(
        self, ctx: LearnerContext, library: Library, tool: Asset, aim: str = "", rule: Rule | None = None
    ) -> Asset:
        """The tool with new tests of `aim`, repaired until it passes them. Raises `Mistake` if it never does.

        `rule` is given the tool and each repair, and raises `Mistake` for one that is not allowed.
        """
        if rule:
            tool = await self.obeying(ctx, library, tool, rule, aim)
        tested = await self.with_tests(ctx, tool, aim)
        return (await self.repair(ctx, library, tested, rule, aim)).working()

    async def with_example(self, ctx: LearnerContext, library: Library, tool: Asset, task: Task) -> Asset:
        """The tool, with an example of a call that solves the training task `task`, if the model can write one.

        Small models seldom call a tool that they have only read about, but they imitate an example.
        """
        usage = await self._usage(ctx, tool, task)
        example = await graded_example(ctx, library, tool, task, usage, self._example_chars(ctx))
        return evolve(tool, examples=(example,)) if example else tool

    async def _usage(self, ctx: LearnerContext, tool: Asset, task: Task) -> str:
        """Code that is meant to solve `task` with the tool, or nothing. The model is not told the answer."""
        chars = prompt_limit(ctx)
        if use_short_form(ctx, self.usage_prompt):
            code, shown = clip(tool.code, chars), clip(describe_task(task), chars)
            prompt = render(self.usage_prompt, code=code, task=shown, name=tool.name)
        else:
            code, shown = fence(tool.code, "python"), fence(clip(describe_task(task, chars // 40), chars))
            prompt = render_in_full(ctx, self.full_usage_prompt, code=code, task=shown, name=tool.name)
        try:
            return await ask_code(ctx, prompt)
        except Mistake:
            return ""

    def _example_chars(self, ctx: LearnerContext) -> int:
        if use_short_form(ctx, self.usage_prompt):
            return self.example_chars
        return unless_default(self, "example_chars", max(self.example_chars, agent_room(ctx) // 10))

    async def overrule(self, ctx: LearnerContext, library: Library, asset: Asset, new: Asset, old: Asset) -> Asset:
        """`asset` without the tests that expect other results than it gives in `library`, where the tool `new` has
        taken the place of `old`. They go only if `new` solves `ctx.brief_task`, and `old` does not.
        """
        ctx = ctx.fork(library=library)
        failures = [(await run_test(ctx, asset, test))[0] for test in asset.tests]
        disagreeing = [failure.code for failure in failures if failure and failure.is_disagreement]
        if not disagreeing or ctx.brief_task is None:
            return asset
        examples = [example for example in new.examples if example.code and example not in old.examples]
        if new.name != old.name or not examples:
            examples = [*(await self.with_example(ctx, library, evolve(new, examples=()), ctx.brief_task)).examples]
        if examples and await gets_it_wrong(ctx, library, old, new.name, examples[0]):
            return without_tests(asset, disagreeing)
        return asset

    async def with_passing_tests(self, ctx: LearnerContext, library: Library, tool: Asset) -> Asset:
        """The tool with a record of what it does now: its own tests or examples, or else new tests that it passes."""
        if tool.tests or any(example.code for example in tool.examples):
            return tool
        version = await tried(ctx, library, await self.with_tests(ctx, tool), kept=())
        failed = {failure.code for failure in version.failures}
        if failed.issuperset(version.tool.tests):
            raise Mistake(f"{tool.name} has no tests, and passed none of those written for it")
        return with_only_tests(version.tool, [test for test in version.tool.tests if test not in failed])

    async def migrate_callers(
        self, ctx: LearnerContext, library: Library, old: Asset, successors: Sequence[Asset], change: str
    ) -> list[Edit]:
        """Edits that move every asset that uses `old` to its `successors`. `change` tells the model what is new."""
        return await Migration(old, successors, change, self.migrate_prompt, self.full_migrate_prompt).edits(
            ctx, library
        )

    async def migrate(
        self, ctx: LearnerContext, library: Library, caller: Asset, old: Asset, successors: Sequence[Asset], change: str
    ) -> Asset:
        """`caller`, with its code, examples and text moved from `old` to its `successors`."""
        migration = Migration(old, successors, change, self.migrate_prompt, self.full_migrate_prompt)
        return await migration.of(ctx, library, caller)


def _called_tools(ctx: LearnerContext, library: Library, tool: Asset) -> list[str]:
    return describe_tools(ctx, [library[name] for name in tool.uses if name in library], prompt_limit(ctx) // 3)


def _describe_failure(failure: Failure) -> str:
    what = "An example that the judge passed, and that must go on working" if failure.is_example else "A test"
    return f"{what}:\n{fence(failure.code, 'python')}\nIt ended with:\n{fence(failure.error)}"


def _disputed(reply: Reply, failures: Sequence[Failure]) -> set[str]:
    """The failing tests that the reply calls wrong, by their numbers in the prompt."""
    listed = " ".join(re.findall(r"(?im)^\W*wrong tests?\W*:([\W\d]*(?:and[\W\d]*)?)$", reply.text))
    numbers = set(map(int, re.findall(r"\d+", listed)))
    return {failure.code for number, failure in enumerate(failures, 1) if number in numbers}
