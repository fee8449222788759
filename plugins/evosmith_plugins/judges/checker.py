"""A user's own Python as the judge."""

import ast
import json
from pathlib import Path

from attrs import evolve, field, frozen

from evosmith import Attempt, Context, Task, Verdict, digest, nearest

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
    is the checker's fault, and leaves the attempt unscored.
    """

    file: Path = field()
    function: str = "check"

    def __attrs_post_init__(self) -> None:
        for name in set(self._parameters()) - set(ARGUMENTS):
            raise ValueError(f"{self.function}() in {self.file.name} takes {name!r}. {nearest(name, ARGUMENTS)}")

    async def judge(self, ctx: Context, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        known = {"answer": attempt.answer, "reference": reference, "task": task.prompt, "metadata": task.metadata}
        arguments = json.dumps({name: known[name] for name in self._parameters()})
        mark = digest(
            arguments, attempt.id
        )  # A checker may run the answer, which must not be able to give the verdict.
        async with ctx.workspace(evolve(task, files=task.files | attempt.files)) as workspace:
            seen = await workspace.run(self._source())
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

    def _source(self) -> str:
        return self.file.read_text(encoding="utf-8-sig")

    def _parameters(self) -> list[str]:
        try:
            functions = {
                node.name: node for node in ast.parse(self._source()).body if isinstance(node, ast.FunctionDef)
            }
        except (SyntaxError, OSError, UnicodeDecodeError) as error:
            raise ValueError(f"{self.file} is not Python: {error}") from None
        if self.function not in functions:
            raise ValueError(f"{self.file.name} defines no {self.function}(). {nearest(self.function, functions)}")
        signature = functions[self.function].args
        return [parameter.arg for parameter in signature.args + signature.kwonlyargs]
