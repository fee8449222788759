"""What the agent left, judged by running a command on it."""

import json
import re
import shlex
from typing import ClassVar

from attrs import field, frozen, validators

from evosmith import Attempt, Config, ConfigError, Dataset, File, Folder, LearnerContext, Task, Verdict, nearest, traits
from evosmith_plugins.judges.base import AgainstReference
from evosmith_plugins.judges.command.missing import missing
from evosmith_plugins.judges.command.protecting import PROTECTED, protected_names
from evosmith_plugins.judges.command.running import Ran, run_command

_COLUMN = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_NO_COMMAND = Verdict.unscored("the task has no reference, which would be its test command")


class _OnFiles(AgainstReference):
    """A judge that looks at the files, whatever the agent said."""

    needs_answer: ClassVar[bool] = False
    references_are_answers: ClassVar[bool] = False
    can_be_tried: ClassVar[bool] = False  # It is slow, and made-up answers leave no files.


@frozen
class ShellCommand(_OnFiles):
    """Runs `command` in a fresh sandbox, on what the agent left and the task's `judge_files`. Exit code 0 scores 1.

    `{{ column }}` in it stands for a task's column, or its `id`, quoted for the shell. With no `command`, each task's
    reference is its command. The agent's changes to `protected` files and folders are undone first.
    `seconds` is by default `limits.seconds`. A command that cannot run on the untouched task either is unscored.
    """

    command: str | None = None
    seconds: float | None = field(default=None, validator=validators.optional(validators.gt(0)))
    protected: tuple[str, ...] = PROTECTED

    def check(self, config: Config, dataset: Dataset) -> None:
        if not traits(config.sandbox).has_shell:
            raise ConfigError('sandbox: a test command needs a shell. Install bubblewrap, or set sandbox = "podman".')
        for task in self.tasks(config, dataset):
            if task.container:
                raise ConfigError(f'command: {task.id} has a container of its own. Set grader = "harbor".')
            if not self._command(task, dataset.references.get(task.key)):
                raise ConfigError(
                    f"command: {task.id} has no test command. Give one as its reference, "
                    'or one for all tasks: grader = { use = "command", command = "pytest" }.'
                )

    async def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        command, tests = self._command(task, reference), ctx.judge_files(task)
        if not command:
            return _NO_COMMAND
        undone = protected_names(task.files, attempt.files, tests, self.protected)
        changes = attempt.files.without(undone)
        ran = await run_command(ctx, task, task.files | changes | tests, command, self.seconds)
        if ran.exit_code == 0:
            return Verdict(1)
        seen_tests = protected_names(task.files, task.files, tests, self.protected)
        all_tests = Folder({name: task.files.entries[name] for name in seen_tests}) | tests
        lacking = missing(ran.output, task, all_tests)
        if lacking and changes.entries:
            untouched = await run_command(ctx, task, task.files | tests, command, self.seconds)
            lacking &= missing(untouched.output, task, all_tests)
        if lacking:
            return Verdict.unscored(f"the test command cannot run ({min(lacking)}):\n$ {command}\n{ran.excerpt}")
        named = [name for name in undone if attempt.files.entries[name].kind != "folder" and "__pycache__" not in name]
        remark = f" Changes to {', '.join(named):.300} do not count." if named else ""
        return Verdict(0, f"The tests fail.{remark}{_evidence(ctx, task, ran)}")

    def _command(self, task: Task, reference: str | None) -> str:
        columns = {"id": task.id, "category": task.category} | task.metadata

        def quoted(found: re.Match[str]) -> str:
            if found[1] not in columns:
                raise ConfigError(f"command: {task.id} has no column {found[1]!r}. {nearest(found[1], columns)}")
            value = columns[found[1]]
            return shlex.join(map(str, value if isinstance(value, list) else [value]))

        return (_COLUMN.sub(quoted, self.command) if self.command else reference or "").strip()


@frozen
class HarborVerifier(_OnFiles):
    """Runs a Harbor task's `tests/test.sh` in a fresh container, with the agent's changes. Its reward is the score.

    `reward` names the key to take from a `reward.json` that has several.
    """

    reward: str = "reward"

    def check(self, config: Config, dataset: Dataset) -> None:
        for task in self.tasks(config, dataset):
            if not task.container:
                raise ConfigError(f'harbor: {task.id} is not a Harbor task. Read them with tasks.use = "harbor".')

    async def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        if reference is None:
            return _NO_COMMAND
        ran = await self._verify(ctx, task, attempt.files, reference)
        if ran.exit_code is None:
            return Verdict(0, f"The verifier did not finish.{_evidence(ctx, task, ran)}")
        score = self._score(ran.report)
        if score:
            return Verdict(score, "" if score == 1 else f"The reward is {score:g}.{_evidence(ctx, task, ran)}")
        lacking = missing(ran.output, task, ctx.judge_files(task))
        if score is None or lacking:
            untouched = await self._verify(ctx, task, Folder(), reference) if attempt.files.entries else ran
            if score is None and self._score(untouched.report) is None:
                wrote = f"it wrote {ran.report!r:.200}" if ran.report.strip() else "it wrote none"
                return Verdict.unscored(f"the verifier gave no {self.reward} from 0 to 1: {wrote}.\n{ran.excerpt}")
            if lacking := lacking & missing(untouched.output, task, ctx.judge_files(task)):
                return Verdict.unscored(f"the verifier cannot run ({min(lacking)}):\n{ran.excerpt}")
        return Verdict(0, f"The verifier gives no reward.{_evidence(ctx, task, ran)}")

    async def _verify(self, ctx: LearnerContext, task: Task, changes: Folder, command: str) -> Ran:
        left = (task.files | changes).without(["tests", "logs/verifier"])
        files = left | {"logs/verifier": File("folder", 0o777)} | ctx.judge_files(task)
        # As in Harbor, reward.json comes first, and a script with no #! line is run by the shell.
        report = "cd /logs/verifier; cat reward.json 2>/dev/null || cat reward.txt 2>/dev/null || true"
        seconds = task.metadata.get("verifier_seconds")
        return await run_command(ctx, task, files, f"chmod +x /tests/test.sh; {command}", seconds, report)

    def _score(self, report: str) -> float | None:
        try:
            value = json.loads(report) if report.lstrip().startswith("{") else float(report)
        except ValueError:
            return None
        if isinstance(value, dict):
            value = next(iter(value.values())) if len(value) == 1 else value.get(self.reward)
        return float(value) if isinstance(value, int | float) and 0 <= value <= 1 else None


def _evidence(ctx: LearnerContext, task: Task, ran: Ran) -> str:
    """The output may show what the tests expect, which learners must not know of a validation task."""
    return "" if any(task.key == other.key for other in ctx.validation) else f"\n{ran.excerpt}"
