"""Runs a test command in a fresh sandbox."""

import json
import re

from attrs import evolve, frozen

from evosmith import Folder, LearnerContext, Mistake, Task
from evosmith_kit import clip

OUTPUT_CHARS = 3000

# `report` prints whatever else the judge wants to know, once the command has ended.
_STEP = """\
import json
printed = shell({command!r})
print(printed)
final_answer(json.dumps([printed[-30:], shell({report!r})[:2000] if {report!r} else ""]))
"""


@frozen
class Ran:
    """What a command did. With no `exit_code` it was stopped, and `output` says why."""

    exit_code: int | None
    output: str
    report: str = ""

    @property
    def excerpt(self) -> str:
        return clip(self.output.strip(), OUTPUT_CHARS)


async def run_command(
    ctx: LearnerContext, task: Task, files: Folder, command: str, seconds: float | None, report: str = ""
) -> Ran:
    """Raises `Mistake`, which leaves the attempt unscored, if the sandbox has no shell."""
    limits = ctx.config.limits
    limits = evolve(
        limits,
        seconds=seconds or limits.seconds,
        disk_mb=limits.disk_mb + files.size // 2**20,  # An agent that fills its disk must still be scored.
        output_chars=max(limits.output_chars, 16_000),
    )
    async with ctx.workspace(evolve(task, files=files), limits=limits) as workspace:
        seen = await workspace.run(_STEP.format(command=command, report=report))
    if seen.error and seen.error.endswith("name 'shell' is not defined"):
        raise Mistake('this sandbox has no shell. Set sandbox = "bubblewrap" or "podman".')
    if seen.error and seen.error.startswith("TimeoutError"):
        return Ran(None, f"It ran for more than {limits.seconds:g} seconds.")
    if seen.answer is None or seen.error:
        return Ran(None, f"{seen.output}\n{seen.error}")
    ending, reported = json.loads(seen.answer)
    failure = re.search(r"\[exit code (-?\d+)\]\Z", ending)
    return Ran(int(failure[1]) if failure else 0, seen.output, reported)
