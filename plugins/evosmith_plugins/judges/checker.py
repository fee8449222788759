"""A user's own Python as the judge."""

import ast
import json
from pathlib import Path

from attrs import evolve, field, frozen

from evosmith import Attempt, LearnerContext, Task, Verdict, digest, nearest

ARGUMENTS = ("answer", "reference", "task", "metadata")

_CALL = """\
import json as _json
try:
    _verdict = {function}(**_json.loads({arguments!r}))
except AssertionError as _failed:
    _verdict = (0, str(_failed))
final_answer({mark!r} + _json.dumps(_verdict))
"""


@frozen
class Checker:
    """Calls a function from `file` in a fresh sandbox that holds the attempt's final files.

    The function takes any of `answer`, `reference`, `task` (its text) and `metadata`. It returns a
    bool, a score in [0, 1], or a score and a critique. A failed `assert` scores 0. Any other error
    is the checker's fault, and leaves the attempt unscored. The file is read once, when the run starts.

    Set `references_are_answers` to false if a reference is something else, such as a list of rules.
    """

    file: Path
    function: str = "check"
    references_are_answers: bool = True
    _source: str = field(init=False, repr=False)
    _parameters: list[str] = field(init=False, repr=False, eq=False)

    @_source.default
    def _read(self) -> str:
        try:
            return self.file.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise ValueError(f"{self.file} is not Python: {error}") from None

    @_parameters.default
    def _find_parameters(self) -> list[str]:
        try:
            tree = ast.parse(self._source)
        except SyntaxError as error:
            raise ValueError(f"{self.file} is not Python: {error}") from None
        functions = {node.name: node.args for node in tree.body if isinstance(node, ast.FunctionDef)}
        if self.function not in functions:
            raise ValueError(f"{self.file.name} defines no {self.function}(). {nearest(self.function, functions)}")
        signature = functions[self.function]
        names = [parameter.arg for parameter in signature.args + signature.kwonlyargs]
        for name in names:
            if name not in ARGUMENTS:
                raise ValueError(f"{self.function}() in {self.file.name} takes {name!r}. {nearest(name, ARGUMENTS)}")
        return names

    async def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        known = {"answer": attempt.answer, "reference": reference, "task": task.prompt, "metadata": task.metadata}
        arguments = json.dumps({name: known[name] for name in self._parameters})
        # A checker may run the answer, which must not be able to give the verdict.
        mark = digest(arguments, attempt.id)
        async with ctx.workspace(evolve(task, files=task.files | attempt.files)) as workspace:
            seen = await workspace.run(self._source)
            if not seen.error:
                seen = await workspace.run(_CALL.format(function=self.function, arguments=arguments, mark=mark))
        if seen.answer is None:
            return Verdict.unscored(f"{self.file.name} failed: {seen.error or 'it exited'}")
        if not seen.answer.startswith(mark):
            return Verdict(0, "The answer ended the check before it gave a verdict.")
        said = seen.answer.removeprefix(mark)
        try:
            returned = json.loads(said)
            score, critique = returned if isinstance(returned, list) else (returned, "")
            return Verdict(score + 0, str(critique))
        except (TypeError, ValueError):
            return Verdict.unscored(f"{self.file.name} returned {said:.80}, not a score from 0 to 1")
