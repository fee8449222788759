"""Mathematical equivalence, by Math-Verify. A model's formula can take any time to simplify, so it has a process."""

import asyncio
import json
import sys
from contextlib import suppress

from attrs import define, field, validators

from evosmith import Attempt, Context, Outage, Task, Verdict
from evosmith_plugins.extras import require_extra
from evosmith_plugins.judges.reference import NO_REFERENCE, AgainstReference

_WORKER = r"""
import json, sys
from math_verify import LatexExtractionConfig, parse, verify

def read(text):
    marked = "\\boxed" in text or text.replace("\\$", "").count("$") > 1
    return parse(text if marked else "\\boxed{" + text + "}", [LatexExtractionConfig()])

print("ready", flush=True)
for line in sys.stdin:
    print(json.dumps(verify(*map(read, json.loads(line)))), flush=True)
"""


@define
class Math(AgainstReference):
    """The answer equals the reference as mathematics: `0.5`, `1/2` and `\\frac{1}{2}` agree.

    One that cannot be compared within `seconds` is wrong.
    """

    seconds: float = field(default=20.0, validator=validators.gt(0))
    _worker: asyncio.subprocess.Process | None = field(default=None, init=False, repr=False)
    _turn: asyncio.Lock = field(factory=asyncio.Lock, init=False, repr=False)

    @staticmethod
    def require() -> None:
        require_extra("math", ("math_verify",), "The math judge")

    async def judge(self, ctx: Context, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        if reference is None:
            return NO_REFERENCE
        answer = (attempt.answer or "").strip().replace("**", "^")
        async with self._turn:
            try:
                equal = answer == reference or await self._verify(reference, answer)
            except BaseException as error:
                await self.close()  # Its next line would answer this question, not the next one.
                if isinstance(error, TimeoutError):
                    return Verdict(0, "The answer is too involved to compare.")
                raise
        return Verdict(1) if equal else Verdict(0, "The answer is not the expected one.")

    async def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with suppress(ProcessLookupError):
                worker.kill()
            await worker.communicate()

    async def _verify(self, reference: str, answer: str) -> bool:
        pipe, fresh = asyncio.subprocess.PIPE, self._worker is None
        self._worker = worker = self._worker or await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-c", _WORKER, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL
        )
        assert worker.stdin
        assert worker.stdout
        if fresh:
            await worker.stdout.readline()
        worker.stdin.write(json.dumps([reference, answer]).encode() + b"\n")
        if not (line := await asyncio.wait_for(worker.stdout.readline(), self.seconds)):
            raise Outage("Math-Verify's process ended")
        return line.strip() == b"true"
