"""An action is one line of text: a command for the world's `act`, or a call of one of its methods."""

import ast
import json
from collections.abc import Container, Sequence
from contextlib import suppress
from inspect import Signature, signature
from typing import Self

from attrs import frozen

from evosmith import AgentContext, HostCall, Mistake
from evosmith_kit.environments import Environment, methods_of
from evosmith_kit.programs import parse_python

ACT = "act"
OBSERVE = "observe"
VALID_ACTIONS = "valid_actions"


@frozen
class Interface:
    """What can be done in the worlds of one environment. `signatures` are those of its methods, without `self`."""

    environment: Environment
    signatures: dict[str, Signature]

    @classmethod
    def of(cls, ctx: AgentContext) -> Self | None:
        """None unless the run has exactly one environment."""
        found = [toolkit for toolkit in ctx.config.toolkits if isinstance(toolkit, Environment)]
        if len(found) != 1:
            return None
        signatures = {}
        for name, method in methods_of(found[0].world_class()).items():
            whole = signature(method)
            signatures[name] = whole.replace(parameters=list(whole.parameters.values())[1:])
        return cls(found[0], signatures)

    @property
    def takes_commands(self) -> bool:
        return self._takes(ACT, "a command")

    @property
    def can_be_observed(self) -> bool:
        return self._takes(OBSERVE)

    @property
    def lists_actions(self) -> bool:
        return self._takes(VALID_ACTIONS)

    def call(self, action: str, tools: Container[str] = ()) -> HostCall:
        """The call that an action stands for, which may also be of one of `tools`. Raises `Mistake` for none."""
        call = _literal_call(action)
        if call and (call.name in self.signatures or call.name in tools):
            return call
        if self.takes_commands:
            return HostCall(ACT, [action], {})
        raise Mistake(f"{action!r:.80} is not a call, with plain values, of one of: {', '.join(self.signatures)}.")

    def action(self, call: HostCall) -> str:
        """The one way to write a call, whether its arguments came by name or by position."""
        args, kwargs = call.args, call.kwargs
        with suppress(TypeError, KeyError):
            bound = self.signatures[call.name].bind(*args, **kwargs)
            args, kwargs = list(bound.args), bound.kwargs
        is_command = call.name == ACT and len(args) == 1 and isinstance(args[0], str) and not kwargs
        if is_command and self.takes_commands and self.call(args[0]) == HostCall(ACT, args, {}):
            return str(args[0])
        return as_code(HostCall(call.name, args, kwargs))

    def actions(self, calls: Sequence[HostCall]) -> list[str]:
        """The actions among an attempt's calls. To look at the world is not one, and nor is another toolkit's call."""
        looking = [name for name in (OBSERVE, VALID_ACTIONS) if self._takes(name)]
        return [self.action(call) for call in calls if call.name in self.signatures and call.name not in looking]

    def normalised(self, action: str) -> str:
        try:
            return self.action(self.call(action))
        except Mistake:
            return action

    def choices(self, listed: object) -> tuple[str, ...]:
        """What `valid_actions()` returned, as actions. Raises `TypeError` unless that is a list of strings."""
        if not isinstance(listed, list | tuple) or not all(isinstance(action, str) for action in listed):
            raise TypeError(f"{VALID_ACTIONS}() must return a list of strings, and returned {listed!r:.80}")
        return tuple(sorted(set(map(self.normalised, listed))))

    def _takes(self, name: str, *args: object) -> bool:
        try:
            self.signatures[name].bind(*args)
        except (KeyError, TypeError):
            return False
        return True


def as_code(call: HostCall) -> str:
    arguments = [*map(repr, call.args), *(f"{name}={value!r}" for name, value in call.kwargs.items())]
    return f"{call.name}({', '.join(arguments)})"


def _literal_call(text: str) -> HostCall | None:
    """The text is only parsed. Its arguments must be what a sandbox could send, which is JSON."""
    tree = parse_python(text.strip()) if text.rstrip().endswith(")") else None
    match tree:
        case ast.Module(body=[ast.Expr(value=ast.Call(func=ast.Name(id=name), args=args, keywords=keywords))]):
            with suppress(ValueError, TypeError, RecursionError):
                values = [ast.literal_eval(arg) for arg in args]
                named = {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
                if None not in named:
                    return HostCall(name, *json.loads(json.dumps([values, named], allow_nan=False)))
    return None
