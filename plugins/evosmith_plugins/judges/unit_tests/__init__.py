"""Code, judged by running tests."""

import ast
import logging
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from attrs import evolve, frozen

from evosmith import Attempt, Config, ConfigError, Dataset, LearnerContext, Reply, Task, Verdict, digest, nearest
from evosmith_kit import find_code, parse_python
from evosmith_plugins.judges.base import NO_REFERENCE, AgainstReference
from evosmith_plugins.judges.suggesting import column_of_tests
from evosmith_plugins.judges.unit_tests.suite import NoTests, Suite, read_suite

log = logging.getLogger("evosmith")

_RUNNER = Path(__file__).with_name("runner.py")
_MAIN_GUARD = ("__name__ == '__main__'", "'__main__' == __name__")


@frozen
class UnitTests(AgainstReference):
    """The answer is Python, and must pass every test in the reference.

    The reference is a script or a list of asserts, pytest or unittest functions and classes, or a `check(candidate)`
    for the function named in the task's `entry_point` column. It runs after the answer and the task's `test_setup`,
    in a fresh sandbox with the attempt's final files. `before` names a column whose code the answer continues,
    such as a function's heading. A prompt that is only the start of the `entry_point` function needs no `before`.
    """

    references_are_answers = False

    before: str | None = None

    def depends_on(self) -> list[object]:
        return [_RUNNER]

    def check(self, config: Config, dataset: Dataset) -> None:
        super().check(config, dataset)
        own_modules: set[str] = set()
        for task in self.tasks(config, dataset):
            try:
                own_modules.update(_own_modules(_suite(task, dataset.references[task.key]), task))
            except NoTests as problem:
                column = column_of_tests([task])
                hint = f' The tests seem to be elsewhere: set tasks.columns.reference = "{column}".' if column else ""
                raise ConfigError(f"tests: the reference of {task.id} {problem}.{hint}") from None
            if self.before and self.before not in task.metadata:
                choices = nearest(self.before, task.metadata)
                raise ConfigError(f"tests: {task.id} has no column {self.before!r} in its metadata. {choices}")
        if own_modules:
            log.info(
                "tests: the references import %s, which is neither installed nor attached. "
                "The answer is taken as that module, unless the agent writes such a file.",
                min(own_modules),
            )

    async def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        if reference is None:
            return NO_REFERENCE
        try:
            suite = _suite(task, reference)
        except NoTests as problem:
            return Verdict.unscored(f"the reference {problem}")
        left = evolve(task, files=task.files | attempt.files)
        verdict = await _run(ctx, left, suite, self._program(task, attempt.answer or ""))
        # Tests that name nothing for the answer to define may hold a solution of their own.
        is_doubtful = verdict.passed and attempt.answer and not suite.free_names
        if is_doubtful and (await _run(ctx, task, suite, self._program(task, ""))).passed:
            return Verdict.unscored("the tests pass with no answer at all")
        return verdict

    def _program(self, task: Task, answer: str) -> str:
        start = str(task.metadata.get(self.before, "")) if self.before else _heading(task)
        if "```" in answer and not parse_python(answer):
            answer = find_code(Reply(answer)) or ""
        return _as_module(f"{start.rstrip()}\n{answer}" if start else answer)


async def _run(ctx: LearnerContext, task: Task, suite: Suite, program: str) -> Verdict:
    written = {f"{module}.py": program.encode(errors="replace") for module in _own_modules(suite, task)}
    # Only tests that run to their end can say this, so code that exits early does not pass.
    end = digest(program, suite.code)
    async with ctx.workspace(evolve(task, files=task.files | written)) as workspace:
        if (preparation := _preparation(suite, task)) and (error := (await workspace.run(preparation)).error):
            return Verdict.unscored(
                f"the tests cannot run in this sandbox ({error.splitlines()[-1].partition('. ')[0]}). They need one "
                'with all of Python and their packages, such as sandbox = { use = "bubblewrap", packages = ["NAME"] }'
            )
        if error := (await workspace.run(program)).error:
            return Verdict(0, f"The code does not run: {error.splitlines()[-1]}")
        seen = await workspace.run("\n".join([suite.code, _start(suite), f"final_answer({end!r})"]))
    if seen.answer == end:
        return Verdict(1)
    return Verdict(0, f"A test fails: {_cause(seen.error)}")


def _heading(task: Task) -> str:
    """The prompt, if it is Python that ends with the function to write, as yet with only a docstring."""
    tree = parse_python(task.prompt)
    match tree.body if tree else []:
        case [*_, ast.FunctionDef(name=name, body=[*_, ast.Expr(ast.Constant(str()))])]:
            return task.prompt if name == task.metadata.get("entry_point") else ""
    return ""


def _suite(task: Task, reference: str) -> Suite:
    entry_point, setup = task.metadata.get("entry_point"), task.metadata.get("test_setup")
    return read_suite(reference, str(entry_point or ""), task.files, str(setup or ""))


def _preparation(suite: Suite, task: Task) -> str:
    """Code that loads what the tests need. It runs before the answer, so its errors are the sandbox's."""
    lines = []
    if suite.runner != "calls":
        lines.append(f"import unittest\n_runner = {{}}\nexec({_RUNNER.read_text(encoding='utf-8')!r}, _runner)")
    if suite.runner == "stand-in":
        lines.append("_runner['stand_in_for_pytest']()")
    if suite.runner == "pytest":
        lines.append("import pytest")
    lines += [f"import {module}" for module in suite.modules if _is_library(module) and not _is_file(module, task)]
    if not all(map(_is_library, suite.modules)):
        lines.append("import importlib")  # A sandbox without it cannot import a file.
    return "\n".join(lines)


def _start(suite: Suite) -> str:
    if not suite.tests:
        return ""
    if suite.runner == "pytest":
        return f"_runner['run_with_pytest']({list(suite.defined)!r})"
    return f"_runner['run'](globals(), {list(suite.tests)!r})"


def _is_library(module: str) -> bool:
    if module in sys.stdlib_module_names or module == "pytest":
        return True
    spec = find_spec(module)
    return spec is not None and "-packages" in f"{spec.origin} {spec.submodule_search_locations}"


def _is_file(module: str, task: Task) -> bool:
    return any(name == f"{module}.py" or name.startswith(f"{module}/") for name in task.files)


def _own_modules(suite: Suite, task: Task) -> list[str]:
    """The modules that can only be the answer, as in `from solution import double`."""
    return [module for module in suite.modules if not _is_library(module) and not _is_file(module, task)]


def _as_module(program: str) -> str:
    """`program` without its `if __name__ == "__main__":` block, which an import would not run either."""
    tree, lines = parse_python(program), program.split("\n")
    for node in tree.body if tree else ():
        if isinstance(node, ast.If) and ast.unparse(node.test) in _MAIN_GUARD:
            lines[node.lineno - 1] = re.sub(r"(['\"])__main__\1", "None", lines[node.lineno - 1], count=1)
    return "\n".join(lines)


def _cause(error: str | None) -> str:
    """The kind of error. Its message could show what a test expects, so only that of a missing name is kept."""
    if missing := re.search(r"(?m)^(?:NameError|ImportError|ModuleNotFoundError): [^.(\n]*", error or ""):
        return missing[0].strip()
    if kind := re.search(r"(?m)^([A-Za-z_][\w.]*)(?::|$)", error or ""):
        return kind[1]
    return "it ended early"
