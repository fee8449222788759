"""Candidates for a solver: the model's functions, put together and tested."""

import ast
from collections.abc import Sequence
from textwrap import indent

from attrs import field, frozen

from evosmith import Asset, LearnerContext, Task
from evosmith_kit import ToolCode, clip, extract_function, rename_tool, score_with_retries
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
    program = assemble("candidate", "", wording, functions)
    program += "\nanswer = candidate(task)\nif answer is not None:\n    final_answer(answer)"
    right: dict[str, str] = {}
    failed: dict[str, str] = {}
    wrong = 0
    for task in tasks:
        async with ctx.workspace(task) as workspace:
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


def assemble(name: str, about: str, wording: Wording, functions: Sequence[str]) -> str:
    """A function of a task's text, which picks out the varying parts and hands them to `functions`.

    They are nested in it, to keep their names to themselves. Each is tried in turn, until one
    neither raises an error nor returns None.
    """
    inner = ["solve" if len(functions) == 1 else f"solve_{n}" for n in range(1, len(functions) + 1)]
    lines = [f"def {name}(task):", f"    {about!r}"]
    for code, own in zip(functions, inner, strict=True):
        function = rename_tool(Asset("tool", "solve", code=code), own)
        lines.append(indent(function.code, "    "))
    arguments = "task"
    if wording != Wording():
        lines += ["    import re", f"    parts = re.fullmatch({wording.pattern!r}, task, re.DOTALL)"]
        if wording.types == ("str",):
            arguments = "parts[1] if parts else task"
        else:
            lines += [
                "    if not parts:",
                f"        raise ValueError({f'{name} takes only tasks worded as: {wording}'!r})",
            ]
            casts = enumerate(wording.types, 1)
            arguments = ", ".join(f"parts[{n}]" if kind == "str" else f"{kind}(parts[{n}])" for n, kind in casts)
    for function_name in inner[:-1]:
        lines += [
            "    try:",
            f"        if (answer := {function_name}({arguments})) is not None:",
            "            return answer",
            "    except Exception:",
            "        pass",
        ]
    lines.append(f"    return {inner[-1]}({arguments})")
    return ast.unparse(ast.parse("\n".join(lines)))
