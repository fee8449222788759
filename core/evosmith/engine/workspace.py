"""A sandbox session as components use it: journalled, with the task and the tools in place."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from attrs import evolve

from evosmith.engine.asset_loading import loader_code, steps_to_load
from evosmith.spec.bounds import MOST_HOST_CALL_CHARS, MOST_HOST_CALLS, MOST_LEVELS, too_deep
from evosmith.spec.concurrency import settle
from evosmith.spec.errors import Mistake
from evosmith.spec.library import Asset
from evosmith.spec.protocols import HostFunctions, Session
from evosmith.spec.serialise import digest
from evosmith.spec.values import HostCall, Limits, Observation, Step, Task

if TYPE_CHECKING:
    from evosmith.engine.agent_context import AgentContext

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
_OWN_FRAME = re.compile(r"^line \d+(, in (watched|_load_tool|_new_module):|: _module = _load_tool).*\n", re.MULTILINE)


class Diverged(BaseException):
    """Code that was run again did something else, as with a random number. It ends the attempt, like a cancellation."""


class Workspace:
    """Runs code with `task`, `final_answer` and the given tools defined.

    No interpreter starts while the journal has the answers. At the first step that is new, one is
    started and brought up to date by running the earlier steps again.
    """

    def __init__(self, ctx: "AgentContext", task: Task, functions: HostFunctions, limits: Limits) -> None:
        self._ctx, self._container, self._limits = ctx, task.container, limits
        self._files, prompt = task.files, task.prompt
        self._offered = functions
        self._functions: HostFunctions = {name: partial(self._call_host, name) for name in functions}
        self._own: HostFunctions = {"_host_answer": self._answered, "_host_called": self._called}
        self._setup = [_PRELUDE.format(prompt=prompt) + loader_code(functions)]
        self._defined: dict[str, Asset] = {}
        # Code that the interpreter has yet to catch up on, with what the journal says that it did.
        self._behind: list[tuple[str, Observation | None]] = [(code, None) for code in self._setup]
        self._opening_files = task.files
        setting = [ctx.identity(part) for part in (ctx.config.sandbox, *ctx.config.toolkits, *ctx.config.host_sources)]
        if code := ctx._engine.identities.code_behind(functions.values()):
            setting.append(code)
        if ctx._restarts:
            setting.append(f"restart {ctx._restarts}")
        if task.container:
            setting.append(digest(task.container))
        self._state = digest(setting, limits, prompt, self._files, list(functions))
        self._varying: set[str] = set()
        self._session: Session | None = None
        self._answer: str | None = None
        self._calls: list[str] = []
        self._undefined = ""
        self._host_calls: list[HostCall] = []  # Those of the step under way.
        self._host_chars = 0
        self._owed: list[HostCall] = []  # Those of journalled steps that will not be run again.

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._close()

    def define(self, assets: Iterable[Asset]) -> None:
        """Makes the code and files of `assets`, and of all that they use, available to later steps."""
        for asset in self._ctx.library.with_dependencies(assets):
            if asset.code:
                self._state = digest(self._state, asset.name, asset.code)
            if asset.files:
                self._state = digest(self._state, asset.digest)
            if self._defined.get(asset.name) != asset:  # To load a module again would lose its state.
                self._defined[asset.name] = asset
                steps = steps_to_load(asset)
                self._setup += steps
                self._behind += [(step, None) for step in steps]

    async def run(self, code: str, *, output_varies: bool = False) -> Observation:
        """Runs one step. Variables and files last to the next.

        If it prints something else when it is run again, the attempt starts anew, unless `output_varies`. That is for
        code that sets no variable, such as a command that prints how long it took.
        """
        if output_varies:
            self._varying.add(code)
        trace = self._ctx._trace.begin_step()
        is_replayed = True

        async def run_now() -> Observation:
            nonlocal is_replayed
            is_replayed = False
            return await self._catch_up() or await self._execute(code)

        request = {"after": self._state, "code": code}
        seen = await self._ctx.effect("code", request, Observation, run_now)
        if seen.diverged:
            raise Diverged
        self._state = digest(request)
        self._files |= seen.files
        if is_replayed:
            self._behind.append((code, seen))
        if seen.ended:  # The next step gets a new interpreter: the tools and files, but no variables.
            await self._close()
            self._owed += [call for _, recorded in self._behind if recorded for call in recorded.host_calls]
            self._behind, self._opening_files = [(step, None) for step in self._setup], self._files
        trace.step = Step("code", code, seen.output, seen.error)
        trace.called, trace.host_calls, trace.files = list(seen.called), list(seen.host_calls), seen.files
        return seen

    async def _catch_up(self) -> Observation | None:
        """Brings an interpreter up to date. Returns what went wrong, if that cannot be done."""
        if self._session is None:
            while self._owed:  # What is on the host outlives an interpreter, so it must catch up as well.
                call = self._owed.pop(0)
                self._forget_calls()
                with suppress(Exception):
                    await self._call_host(call.name, *call.args, **call.kwargs)
            self._session = await self._open()
        earlier, self._behind = self._behind, []
        for step, recorded in earlier:
            self._forget_calls()
            seen = await settle(self._session.run(step))
            if seen.ended:
                return seen
            if recorded is None and seen.error:
                self._undefined += f"A tool could not be defined:\n{_OWN_FRAME.sub('', seen.error)}\n"
            is_different = recorded and (seen.output, bool(seen.error)) != (recorded.output, bool(recorded.error))
            if is_different and step not in self._varying and self._ctx._may_restart:
                return Observation(diverged=True)
        return None

    async def _open(self) -> Session:
        sandbox: Any = self._ctx.config.sandbox
        start = partial(sandbox.open_in, self._container) if self._container else sandbox.open
        session: Session = await settle(start(self._opening_files, self._limits, {**self._functions, **self._own}))
        return session

    async def _execute(self, code: str) -> Observation:
        assert self._session
        self._forget_calls()
        seen = await settle(self._session.run(code))
        error = seen.error and _OWN_FRAME.sub("", seen.error)
        if error and "NameError" in error:
            error = self._undefined + error
        called, host_calls = tuple(self._calls), tuple(self._host_calls)
        return evolve(seen, error=error, answer=self._answer, called=called, host_calls=host_calls)

    async def _call_host(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        calls, place = self._host_calls, len(self._host_calls)
        if too_deep([*args, *kwargs.values()]):
            raise Mistake(f"{name}: its arguments nest more than {MOST_LEVELS} levels deep")
        arguments = json.dumps([args, kwargs], default=repr)
        self._host_chars += len(arguments)
        if place >= MOST_HOST_CALLS or self._host_chars > MOST_HOST_CALL_CHARS:  # Every call is kept.
            raise Mistake(f"{name}: this step has called the host too often, or with too much")
        calls.append(HostCall(name, *json.loads(arguments)))
        value = await settle(self._offered[name](*args, **kwargs))
        calls[place] = calls[place].returning(value)
        return value

    def _forget_calls(self) -> None:
        self._answer, self._host_calls, self._host_chars = None, [], 0

    async def _close(self) -> None:
        session, self._session, self._undefined = self._session, None, ""
        if session:
            await settle(session.close())

    def _answered(self, answer: object) -> None:
        if self._answer is None:  # A bare `except:` can catch the exit, and go on to give another.
            self._answer = str(answer)[: self._ctx.config.limits.output_chars]

    def _called(self, name: str) -> None:
        if name in self._defined and name not in self._calls:
            self._calls.append(name)
