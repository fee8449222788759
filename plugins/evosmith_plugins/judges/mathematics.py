"""Mathematical equivalence, by Math-Verify. A model's formula can take any time to simplify, so it has a process."""

import asyncio
import json
import re
import sys
from contextlib import suppress

from attrs import define, field, validators

from evosmith import Attempt, LearnerContext, Outage, Task, Verdict
from evosmith_plugins.extras import require_extra
from evosmith_plugins.judges.base import NO_REFERENCE, WRONG, AgainstReference
from evosmith_plugins.judges.statements import last_statement

_WORD = "[A-Za-z]{4,}"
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

    Of several answers, the last counts. One that cannot be compared within `seconds` is wrong.
    """

    seconds: float = field(default=20.0, validator=validators.gt(0))
    _worker: asyncio.subprocess.Process | None = field(default=None, init=False, repr=False)
    _turn: asyncio.Lock = field(factory=asyncio.Lock, init=False, repr=False)

    @staticmethod
    def require() -> None:
        require_extra("math", ("math_verify",), "The math judge")

    async def judge(self, ctx: LearnerContext, task: Task, attempt: Attempt, reference: str | None) -> Verdict:
        if reference is None:
            return NO_REFERENCE
        answer = (attempt.answer or "").strip()
        if answer == reference:
            return Verdict(1)
        answer = last_statement(answer)
        if re.fullmatch(_WORD, answer) and re.fullmatch(_WORD, reference):  # As products, anagrams would be equal.
            return Verdict(1) if answer.casefold() == reference.casefold() else WRONG
        if not answer:
            return WRONG
        async with self._turn:
            try:
                equal = await self._verify(_as_latex(reference), _as_latex(answer))
            except BaseException as error:
                await self.close()  # Its next line would answer this question, not the next one.
                if isinstance(error, TimeoutError):
                    return Verdict(0, "The answer is too involved to compare.")
                raise
        return Verdict(1) if equal else WRONG

    async def close(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with suppress(ProcessLookupError):
                worker.kill()
            await worker.communicate()

    async def _verify(self, reference: str, answer: str) -> bool:
        worker = self._worker or await self._start_worker()
        assert worker.stdin
        assert worker.stdout
        worker.stdin.write(json.dumps([reference, answer]).encode() + b"\n")
        if not (line := await asyncio.wait_for(worker.stdout.readline(), self.seconds)):
            raise Outage("Math-Verify's process ended")
        return line.strip() == b"true"

    async def _start_worker(self) -> asyncio.subprocess.Process:
        pipe = asyncio.subprocess.PIPE
        self._worker = await asyncio.create_subprocess_exec(
            sys.executable, "-P", "-c", _WORKER, stdin=pipe, stdout=pipe, stderr=asyncio.subprocess.DEVNULL
        )
        assert self._worker.stdout
        await self._worker.stdout.readline()  # Its imports do not count against `seconds`.
        return self._worker


def _as_latex(text: str) -> str:
    """Python's powers and small floats, which Math-Verify would misread."""
    text = re.sub(r"\A(-?[\d.]+)e\+?(-?)0*(\d+)\Z", r"\1 \\times 10^{\2\3}", text)
    return text.replace("**", "^")
