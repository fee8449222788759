"""Whether assets work: their tests and examples, run in the sandbox, and their calls, read from the code."""

import ast
import re
from collections.abc import Iterable, Sequence

from attrs import frozen

from evosmith import Asset, Bundle, Edit, Example, LearnerContext, Library, Mistake, Task, digest
from evosmith_kit.dialogue.conversation import example_prompt
from evosmith_kit.dialogue.fitting import clip
from evosmith_kit.programs import calls_to, free_names, parse_python, statements
from evosmith_kit.tooling.fixtures import fixtures_of
from evosmith_kit.tooling.running_tests import program_of
from evosmith_kit.tooling.scopes import globals_bound
from evosmith_kit.tooling.tools import ToolCode, is_tool

_ASSERTION = re.compile(r"^AssertionError\b", re.MULTILINE)


@frozen
class Failure:
    """The code of a test or an example, and the error that it ended in."""

    code: str
    error: str
    is_example: bool = False

    @property
    def is_disagreement(self) -> bool:
        """Whether the tool ran, and a test expected something else."""
        return not self.is_example and _ASSERTION.search(self.error) is not None

    @property
    def summary(self) -> str:
        """For a small model, or as the reason for a rejection."""
        assertion = _ASSERTION.search(self.error)
        return f"{clip(self.code, 600)}\n{clip(self.error[assertion.start() if assertion else 0 :], 600)}".strip()


async def check_edits(ctx: LearnerContext, library: Library, edits: Sequence[Edit]) -> Library:
    """The library after `edits`. Raises `Mistake` if anything that they change, or that calls it, is broken."""
    after = library.apply(Bundle(tuple(edits), ""))
    changed = [edit.asset for edit in edits if edit.asset]
    for asset in changed:
        if problem := _invalid_call(library, after, asset) or await first_failure(ctx, after, asset):
            raise Mistake(f"{asset.name} does not work: {problem}")
    if problem := await first_broken_call(ctx, library, after, edits):
        raise Mistake(problem)
    return after


async def first_broken_call(ctx: LearnerContext, library: Library, after: Library, edits: Sequence[Edit]) -> str | None:
    """The first call that `edits` break on the way from `library` to `after`: one of their own, or a caller's."""
    for edit in edits:
        if edit.asset and (problem := _invalid_call(library, after, edit.asset)):
            return f"{edit.name} does not work: {problem}"
    for caller in dependents(after, [edit.name for edit in edits]):
        if problem := _invalid_call(library, after, caller) or await first_failure(ctx, after, caller):
            return f"it breaks its caller {caller.name}: {problem}"
    return None


def dependents(library: Library, names: Iterable[str]) -> list[Asset]:
    """The other assets that use any of `names`, directly or through others."""
    reached = set(names)
    found: list[Asset] = []
    while more := [asset for asset in library if asset.name not in reached and reached.intersection(asset.uses)]:
        found += more
        reached.update(asset.name for asset in more)
    return found


def _invalid_call(before: Library, after: Library, asset: Asset) -> str | None:
    """A call in the asset's code or examples that no longer fits the tool that it names."""
    sources = [asset.code, *(example.code for example in asset.examples)]
    for tree in filter(None, map(parse_python, sources)):
        for name in sorted(free_names(tree)):
            if is_tool(before, name) and name not in after:
                return f"it calls {name}, which would be gone"
            if name not in (*asset.uses, asset.name) or not is_tool(after, name):
                continue
            for call in calls_to(name, tree):
                if not _binds(call, after[name]):
                    return f"{ast.unparse(call):.80} does not fit {ToolCode(after[name]).heading}"
    return None


def _binds(call: ast.Call, tool: Asset) -> bool:
    if any(isinstance(arg, ast.Starred) for arg in call.args) or any(word.arg is None for word in call.keywords):
        return True  # Only running it can tell.
    try:
        ToolCode(tool).signature.bind(*call.args, **{str(word.arg): word for word in call.keywords})
    except TypeError:
        return False
    return True


async def first_failure(ctx: LearnerContext, library: Library, asset: Asset) -> str | None:
    """Runs the asset's tests and examples in the sandbox, and describes the first that fails. None if all pass.

    `library` holds the tools that the asset uses.
    """
    ctx = ctx.fork(library=library)
    tests = asset.tests
    if asset.code and not tests:
        tests = (asset.name if asset.name in globals_bound(*statements(asset.code)) else "",)  # It must at least load.
    for test in tests:
        failure, _ = await run_test(ctx, asset, test)
        if failure:
            return failure.summary
    for example in asset.examples:
        if example.code and (failure := await run_example(ctx, asset, example)):
            return failure.summary
    return None


async def run_test(ctx: LearnerContext, asset: Asset, test: str) -> tuple[Failure | None, bool]:
    """How the test fails, if it does, and whether that says anything of the tool: it was called, or did not load."""
    # Only a test that runs to its end can submit this, so a tool that exits early does not pass.
    sentinel = digest(asset.code, test)
    async with ctx.workspace(Task("test", "", fixtures_of(asset, test)), [asset]) as workspace:
        seen = await workspace.run(f"{program_of(test)}\nfinal_answer({sentinel!r})")
    error = seen.error or "The test ended early."
    is_relevant = asset.name in seen.called or seen.ended or "could not be defined" in error
    return None if seen.answer == sentinel else Failure(test, error), is_relevant


def _tasks_of(ctx: LearnerContext, example: Example) -> list[Task]:
    """The tasks that it may have come from, the likeliest first. Tasks with files may share their prompt."""
    start, end = example.prompt[:80], example.prompt[-80:]
    prompts = [(task, example_prompt(ctx, task)) for task in ctx.train]
    alike = [task for task, prompt in prompts if prompt.startswith(start) and prompt.endswith(end)]
    same = [task for task, prompt in prompts if prompt == example.prompt]
    tasks = sorted(same or alike, key=lambda task: task != ctx.brief_task)
    return tasks or [Task("example", example.prompt)]


async def run_example(ctx: LearnerContext, asset: Asset, example: Example, own: Task | None = None) -> Failure | None:
    """An example holds no files, and may hold only the ends of a long prompt. So it is run on its `own` task."""
    for task in [own] if own else _tasks_of(ctx, example):
        async with ctx.workspace(task, [asset]) as workspace:
            observation = await workspace.run(example.code)
        if not observation.error and example.answer in ("", observation.answer):
            return None
    outcome = observation.error or f"It answers {observation.answer!r}, not {example.answer!r}."
    return Failure(example.code, outcome, is_example=True)
