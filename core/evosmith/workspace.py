"""A sandbox session as components use it: journalled, with the task and the tools in place."""

import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Self

from attrs import evolve

from evosmith.concurrency import settle
from evosmith.library import Asset
from evosmith.protocols import HostFunctions, Session
from evosmith.serialise import digest
from evosmith.trace import Trace
from evosmith.values import Observation, Step

if TYPE_CHECKING:
    from evosmith.context import Context

_PRELUDE = """\
task = {prompt!r}
_seen = set()

def final_answer(answer):
    _host_answer(str(answer))
    raise SystemExit

def _watch(name, function):
    def watched(*args, **kwargs):
        if name not in _seen:
            _seen.add(name)
            _host_called(name)
        return function(*args, **kwargs)
    return watched
"""
_OWN_FRAME = re.compile(r"^line \d+, in watched: return function\(.*\n", re.MULTILINE)


class Workspace:
    """Runs code with `task`, `final_answer` and the given tools defined.

    No interpreter starts while the journal has the answers. At the first step that is new, one is
    started and brought up to date by running the earlier steps again.
    """

    def __init__(
        self, ctx: "Context", trace: Trace, prompt: str, files: Mapping[str, bytes], functions: HostFunctions
    ) -> None:
        self._ctx, self._trace = ctx, trace
        self._files = dict(files)
        self._functions = {**functions, "_host_answer": self._answered, "_host_called": self._called}
        self._setup = [_PRELUDE.format(prompt=prompt)]
        self._tools: set[str] = set()
        self._behind = list(self._setup)  # Code that the interpreter has yet to catch up on.
        self._opening_files = dict(files)
        setting = [ctx.identity(part) for part in (ctx.config.sandbox, *ctx.config.toolkits)]
        self._state = digest(setting, ctx.config.limits, prompt, self._files, list(functions))
        self._session: Session | None = None
        self._answer: str | None = None
        self._calls: list[str] = []
        self._undefined = ""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._close()

    def define(self, assets: Iterable[Asset]) -> None:
        """Makes the code of `assets`, and of all that they use, available to later steps."""
        for asset in self._ctx.library.with_dependencies(assets):
            if asset.code:
                watch = f"\n{asset.name} = _watch({asset.name!r}, {asset.name})" if asset.name.isidentifier() else ""
                self._tools.add(asset.name)
                self._setup.append(asset.code + watch)
                self._behind.append(asset.code + watch)
                self._state = digest(self._state, asset.name, asset.code)

    async def run(self, code: str) -> Observation:
        trace = self._trace.branch()
        self._behind.append(code)
        request = {"after": self._state, "code": code}
        seen = await self._ctx.effect("code", request, Observation, self._catch_up)
        self._state = digest(request)
        self._files |= seen.files
        if seen.ended:  # The next step gets a new interpreter: the tools and files, but no variables.
            await self._close()
            self._behind, self._opening_files = list(self._setup), dict(self._files)
        trace.step = Step("code", code, seen.output, seen.error)
        trace.called, trace.files = list(seen.called), seen.files
        return seen

    async def _catch_up(self) -> Observation:
        config = self._ctx.config
        if self._session is None:
            self._session = await settle(config.sandbox.open(self._opening_files, config.limits, self._functions))
        *earlier, code = self._behind
        self._behind = []
        for step in earlier:
            if (seen := await settle(self._session.run(step))).ended:
                return seen
            if seen.error and step in self._setup:
                self._undefined += f"A tool could not be defined:\n{seen.error}\n"
        self._answer = None
        seen = await settle(self._session.run(code))
        error = seen.error and self._undefined * ("NameError" in seen.error) + _OWN_FRAME.sub("", seen.error)
        return evolve(seen, error=error, answer=self._answer, called=tuple(self._calls))

    async def _close(self) -> None:
        session, self._session, self._undefined = self._session, None, ""
        if session:
            await settle(session.close())

    def _answered(self, answer: object) -> None:
        self._answer = str(answer)[: self._ctx.config.limits.output_chars]

    def _called(self, name: str) -> None:
        if name in self._tools and name not in self._calls:
            self._calls.append(name)
