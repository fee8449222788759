"""Decides between a tool and a test that it fails. Only graded evidence can decide against the test."""

from collections.abc import Collection, Sequence

from attrs import evolve, frozen

from evosmith import Asset, Example, LearnerContext, Library, Task
from evosmith_kit.dialogue.conversation import example_prompt
from evosmith_kit.dialogue.fitting import clip
from evosmith_kit.learning.outages import score_with_retries
from evosmith_kit.programs import statements, states_its_answer, with_final_answer
from evosmith_kit.tooling.checks import Failure, run_example, run_test
from evosmith_kit.tooling.fixtures import with_only_tests
from evosmith_kit.tooling.source_text import rename_in_code, without
from evosmith_kit.tooling.written_tests import provides


@frozen
class Version:
    """A tool, with the tests and examples that it fails."""

    tool: Asset
    failures: tuple[Failure, ...]


async def tried(ctx: LearnerContext, library: Library, tool: Asset, kept: Collection[str] | None = None) -> Version:
    """Runs all of the tool's tests and examples.

    If `kept` is given, any other test that never calls the tool is left out, and listed in its data. Such a test is
    skipped, or is itself broken, and says nothing of the tool. A tool that has only those fails.
    """
    ctx = ctx.fork(library=library)
    failures, idle = [], {}
    for test in tool.tests or (tool.name,):
        failure, is_relevant = await run_test(ctx, tool, test)
        if not is_relevant and tool.tests and kept is not None and test not in kept:
            idle[test] = failure.error if failure else "It was skipped, or does not call the tool."
        elif failure:
            failures.append(failure)
    if idle and len(idle) == len(tool.tests):
        return Version(tool, tuple(Failure(test, f"No test reaches the tool. {why}") for test, why in idle.items()))
    if idle:
        tool = _noting(tool, "tests_left_out", [f"{test}\n{why}" for test, why in idle.items()])
        tool = with_only_tests(tool, [test for test in tool.tests if test not in idle])
    for example in tool.examples:
        if example.code and (failure := await run_example(ctx, tool, example)):
            failures.append(failure)
    return Version(tool, tuple(failures))


async def graded_example(
    ctx: LearnerContext, library: Library, tool: Asset, task: Task, usage: str, chars: int
) -> Example | None:
    """`usage` as an example, if it works out an answer to `task` with the tool, and the judge passes that."""
    copies = [node for node in statements(usage) if provides(node, tool.name, "final_answer")]
    for code in with_final_answer(without(usage, copies)):
        async with ctx.fork(library=library).workspace(task, [tool]) as workspace:
            seen = await workspace.run(code)
        if seen.answer is None or tool.name not in seen.called or states_its_answer(code):
            continue
        if (await score_with_retries(ctx, task, seen.answer)).passed:
            return Example(clip(example_prompt(ctx, task), chars), code.strip(), seen.answer)
    return None


async def gets_it_wrong(ctx: LearnerContext, library: Library, rival: Asset, name: str, example: Example) -> bool:
    """Whether `rival`, in the place of the tool `name`, fails the graded example."""
    example = evolve(example, code=rename_in_code(example.code, name, rival.name))
    return await run_example(ctx.fork(library=library), rival, example, ctx.brief_task) is not None


async def overruled(
    ctx: LearnerContext,
    library: Library,
    versions: Sequence[Version],
    example: Example,
    old: Asset | None,
    disputed: Collection[str],
) -> Asset | None:
    """The best of `versions` that gets the graded `example` right, without the tests that this shows to be wrong.

    A test is wrong if a version that passes it, or the `old` tool, gets the example wrong. A new test is also wrong if
    its author has `disputed` it. None if every version fails a test that stands.
    """
    ctx = ctx.fork(library=library)
    right, wrong = [], []
    for version in versions:
        if await run_example(ctx, version.tool, example, ctx.brief_task):
            wrong.append(version.tool)
        else:
            right.append(version)
    if old and await run_example(ctx, old, example, ctx.brief_task):
        wrong.append(old)

    async def is_wrong(failure: Failure, tool: Asset) -> bool:
        if failure.code not in tool.tests:
            return False
        if failure.code in disputed and not (old and failure.code in old.tests):
            return True
        rivals = [evolve(rival, files=tool.files) for rival in wrong if failure.is_disagreement]
        return any([(await run_test(ctx, rival, failure.code))[0] is None for rival in rivals])

    for version in sorted(right, key=lambda version: len(version.failures)):
        if all([await is_wrong(failure, version.tool) for failure in version.failures]):
            return with_example(without_tests(version.tool, [each.code for each in version.failures]), example)
    return None


def with_example(tool: Asset, example: Example) -> Asset:
    """An example that is there already stays in its place."""
    return tool if example in tool.examples else evolve(tool, examples=(example, *tool.examples))


def without_tests(asset: Asset, tests: Sequence[str]) -> Asset:
    """The asset without these tests, which its data lists as overruled."""
    return _noting(with_only_tests(asset, [test for test in asset.tests if test not in tests]), "overruled", tests)


def _noting(asset: Asset, key: str, notes: Sequence[str]) -> Asset:
    return evolve(asset, data=asset.data | {key: [*asset.data.get(key, ()), *notes]})
