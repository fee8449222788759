"""Candidates for a solver: the model's functions, put together and tested."""

from collections.abc import Sequence

from attrs import field, frozen

from evosmith import LearnerContext, Library, Task
from evosmith_kit import ToolCode, clip, extract_function, score_with_retries
from evosmith_plugins.methods.default.solver_tools import solver_tools
from evosmith_plugins.methods.default.wording import Wording


@frozen
class Candidate:
    """Functions to try in turn, and how they did.

    `right` holds answers and `failed` what went wrong, both by task key. `wrong` counts the failures
    that were wrong answers, as against errors.
    """

    wording: Wording
    functions: tuple[str, ...] = ()
    right: dict[str, str] = field(factory=dict)
    failed: dict[str, str] = field(factory=dict)
    wrong: int = 0

    @property
    def can_be_extended(self) -> bool:
        """It knows its limits, so another function can take over there. One right answer may be luck."""
        return not self.wrong and len(self.right) >= 2


def rank(candidate: Candidate) -> tuple[int, bool, int, int]:
    """Higher is better: the most tasks right, then the fewest wrong answers, then the shortest code."""
    return len(candidate.right), bool(candidate.functions), -candidate.wrong, -sum(map(len, candidate.functions))


async def try_functions(
    ctx: LearnerContext, wording: Wording, functions: tuple[str, ...], tasks: Sequence[Task]
) -> Candidate:
    """Runs the functions on each task, and has the judge score their answers."""
    tools = solver_tools("typed_candidate", "read_candidate", "A candidate.", wording, wording.names, functions)
    trying = ctx.fork(library=Library.of(tools))
    program = f"answer = {tools[-1].name}(task)\nif answer is not None:\n    final_answer(answer)"
    right: dict[str, str] = {}
    failed: dict[str, str] = {}
    wrong = 0
    for task in tasks:
        async with trying.workspace(task, tools) as workspace:
            run = await workspace.run(program)
        if run.answer is None:
            failed[task.key] = f"raises {clip(run.error.splitlines()[-1], 300)}" if run.error else "returns None"
        else:
            verdict = await score_with_retries(ctx, task, run.answer)
            if verdict.passed:
                right[task.key] = run.answer
            elif verdict.score is not None:
                critique = "" if ctx.reference(task) else f": {clip(verdict.critique, 300)}"
                failed[task.key] = f"returns {clip(run.answer, 300)!r}{critique}"
                wrong += 1
        if run.ended:  # It hangs, and would cost the whole time limit on every task.
            return Candidate(wording, functions, {}, failed, len(tasks))
    return Candidate(wording, functions, right, failed, wrong)


def solver_function(reply: str) -> str:
    """The definitions in a model's code, with its main function named `solve`."""
    # Models copy their examples, answers and all, into docstrings.
    return ToolCode(extract_function(reply, "solve")).behaviour
