"""An episode as the world saw it. It is found by taking the actions again in a new world."""

import json
from collections.abc import Sequence
from typing import Any

from attrs import frozen

from evosmith import AgentContext, Attempt, ConfigError, EvosmithError, HostCall, Mistake, Task, settle
from evosmith_kit.dialogue.fitting import clip
from evosmith_kit.environments import close, verdict_on
from evosmith_kit.worlds.actions import Interface, as_code

RESULT_CHARS = 2000


@frozen
class Move:
    """An action and what came of it. `choices` were the valid actions before it, if the world lists those.

    The world has refused an action if it raised an error, or had not listed it.
    """

    action: str
    result: str
    choices: tuple[str, ...] = ()
    is_refused: bool = False


@frozen
class Episode:
    """The moves that were made on one task, by its key. `opening` is what the world's `observe()` showed at first."""

    task: str
    prompt: str
    opening: str = ""
    moves: tuple[Move, ...] = ()
    score: float = 0.0
    critique: str = ""

    @classmethod
    async def replay(cls, ctx: AgentContext, task: Task, actions: Attempt | Sequence[str]) -> "Episode":
        """Takes these actions, or those of an attempt, in a new world of the run's environment. It calls no model.

        Raises `Mistake` if the world cannot be observed or scored, and `Outage` if it cannot be made.
        """
        interface = interface_of(ctx)
        taken = interface.actions(actions.host_calls) if isinstance(actions, Attempt) else list(actions)

        async def play(_: object) -> list[Episode]:
            return [await _play(interface, task, taken)]

        request = [ctx.identity(interface.environment), task.key, taken]
        return (await ctx.cached("episode", [request], cls, play))[0]

    def calls(self, ctx: AgentContext) -> list[HostCall]:
        """Its moves as calls of the world's methods, with every argument that can be by position."""
        interface = interface_of(ctx)
        return [interface.call(move.action) for move in self.moves]

    def describe(self, chars: int, as_calls_in: AgentContext | None = None) -> str:
        """The task and each move, with results cut to `chars`. With a context, actions are written as code."""
        lines = [f"Task: {clip(self.prompt, 2 * chars)}", clip(self.opening, 2 * chars)]
        actions = [as_code(call) for call in self.calls(as_calls_in)] if as_calls_in else []
        for index, move in enumerate(self.moves):
            lines += [f"> {actions[index] if actions else move.action}", clip(move.result, chars)]
        return "\n".join(filter(None, lines))


def interface_of(ctx: AgentContext) -> Interface:
    if interface := Interface.of(ctx):
        return interface
    raise ConfigError('toolkits: this needs one environment: toolkits = [{ use = "environment", file = "..." }].')


async def _play(interface: Interface, task: Task, actions: Sequence[str]) -> Episode:
    world, prompt = interface.environment.open(task), clip(task.query, RESULT_CHARS)
    try:
        opening = _as_text(await settle(world.observe())) if interface.can_be_observed else ""
        moves = [await _move(interface, world, action) for action in actions]
        verdict = await verdict_on(world)
    except Exception as error:
        if isinstance(error, EvosmithError) and not isinstance(error, Mistake):
            raise
        raise Mistake(f"the environment failed: {type(error).__name__}: {error}") from None
    finally:
        close(world)
    return Episode(task.key, prompt, opening, tuple(moves), verdict.score or 0.0, verdict.critique)


async def _move(interface: Interface, world: Any, action: str) -> Move:
    choices = interface.choices(await settle(world.valid_actions())) if interface.lists_actions else ()
    action = interface.normalised(action)
    try:
        call = interface.call(action)
        result = await settle(getattr(world, call.name)(*call.args, **call.kwargs))
    except Mistake as mistake:
        return Move(action, clip(str(mistake), RESULT_CHARS), choices, is_refused=True)
    except EvosmithError:
        raise
    except Exception as error:
        return Move(action, clip(f"{type(error).__name__}: {error}", RESULT_CHARS), choices, is_refused=True)
    return Move(action, _as_text(result), choices, is_refused=interface.lists_actions and action not in choices)


def _as_text(result: object) -> str:
    """As the agent would see it printed, once it has crossed into the sandbox."""
    return clip(str(json.loads(json.dumps(result, default=repr))).strip(), RESULT_CHARS)
