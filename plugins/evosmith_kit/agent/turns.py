"""Acting in a world, one action a turn."""

import ast
import json
from collections import Counter
from collections.abc import Sequence
from inspect import getdoc
from pathlib import Path

from attrs import define, evolve, field, frozen, validators

from evosmith import AgentContext, Asset, Config, ConfigError, Dataset, Message, Mistake, Outage, Task, Workspace
from evosmith_kit.agent.briefing import opening_messages
from evosmith_kit.dialogue.fitting import clip, prompt_limit, size
from evosmith_kit.dialogue.objects import find_object
from evosmith_kit.dialogue.replies import reply_text
from evosmith_kit.dialogue.templates import render, template, use_short_form
from evosmith_kit.environments import Environment
from evosmith_kit.worlds.actions import ACT, OBSERVE, VALID_ACTIONS, Interface, as_code
from evosmith_kit.worlds.episodes import RESULT_CHARS, interface_of
from evosmith_kit.worlds.guide import Guide

DONE = "done"
MOST_REPEATS = 2
MOST_IN_SCHEMA = 500  # Providers limit an enum.
MOST_SHORTLISTED = 6
SHORTLIST_CHANCE = 0.9
FEW_CHOICES = 8
LONG_RESULT = 160  # Characters.
LISTING_CHARS = 2_000_000  # A list of valid actions that the sandbox had cut could not be read.


@frozen
class Turns:
    """Asks for one action at a time, as JSON, and holds it to the valid actions where the world lists those.

    The episode ends when the list is empty or, with no list, when the model says so. It gives up after `max_steps`
    turns, or after `patience` replies in a row that name no valid action. A memory of episodes may narrow the
    choice, or make it.
    """

    max_steps: int = field(default=50, validator=validators.ge(1))
    patience: int = field(default=3, validator=validators.ge(1))
    prompt: Path = template(__file__, "turns")
    feedback: Path = template(__file__, "turn")

    def check(self, config: Config, dataset: Dataset) -> None:
        if sum(isinstance(toolkit, Environment) for toolkit in config.toolkits) != 1:
            raise ConfigError(
                'planner: "turns" needs one environment: toolkits = [{ use = "environment", file = "..." }].'
            )

    async def solve(self, ctx: AgentContext, task: Task) -> str:
        assets = await ctx.select(task.query)
        interface, guide = interface_of(ctx), Guide.of(ctx, task, writes_code=False)
        tools = [asset.name for asset in assets if asset.code and asset.text and asset.name.isidentifier()]
        limits = evolve(ctx.config.limits, output_chars=max(ctx.config.limits.output_chars, LISTING_CHARS))
        async with ctx.workspace(task, assets, limits=limits) as workspace:
            world = _World(interface, workspace, guide, tools)
            result = await world.observe()
            talk = _Talk(self._opening(ctx, task, interface, guide.opening(assets)), prompt_limit(ctx))
            for _ in range(self.max_steps):
                choices = await world.choices()
                if interface.lists_actions and not choices:
                    return result or DONE
                action = await self._choose(ctx, world, talk, talk.in_short(result), choices)
                if action.casefold() == DONE and not interface.lists_actions:
                    return result or DONE
                result = await world.take(action)
            if interface.lists_actions and not await world.choices():
                return result or DONE
        raise Mistake(f"the episode had not ended after {self.max_steps} turns")

    def _opening(self, ctx: AgentContext, task: Task, interface: Interface, assets: Sequence[Asset]) -> list[Message]:
        functions = interface.environment.functions(ctx, task)
        implied = {ACT: interface.takes_commands, OBSERVE: interface.can_be_observed, VALID_ACTIONS: True}
        methods = [
            f"{name}{signature}: {' '.join((getdoc(functions[name]) or '').split())}"
            for name, signature in interface.signatures.items()
            if not implied.get(name) or (name == ACT and not interface.lists_actions)  # Its text names the commands.
        ]
        instructions = render(
            self.prompt,
            lists_actions=interface.lists_actions,
            takes_commands=interface.takes_commands,
            methods=methods,
            done=DONE,
        )
        without_examples = [evolve(asset, examples=()) for asset in assets]  # Those are programs, or answers.
        return opening_messages(instructions, without_examples, task, prompt_limit(ctx) // 2)

    async def _choose(
        self, ctx: AgentContext, world: "_World", talk: "_Talk", result: str, choices: Sequence[str]
    ) -> str:
        guide, offered = world.guide, list(choices)
        if choices and guide.sure is not None:
            offered = _shortlist(guide.ranked(choices), guide.sure)
        if len(offered) == 1 and (len(choices) > 1 or not world.tools):
            talk.tell(render(self.feedback, result=result, similar="", choices=[], are_new=False))
            talk.record(offered[0])
            return offered[0]
        # A small model is slow to read, so it is told of each action of a long list only once.
        are_new = bool(talk.listed) and len(offered) > FEW_CHOICES and use_short_form(ctx)
        listed = [choice for choice in offered if not (are_new and choice in talk.listed)]
        talk.listed.update(offered)
        talk.tell(render(self.feedback, result=result, similar=guide.similar_steps(), choices=listed, are_new=are_new))
        for _ in range(self.patience):
            text = reply_text(await ctx.ask(talk.messages, schema=_schema(offered, world.tools)))
            try:
                action = world.valid(_action_in(text), choices)
            except Mistake as mistake:
                problem = str(mistake)
                talk.messages += [Message("assistant", clip(text, 300)), Message("user", problem)]
            else:
                talk.record(action)
                return action
        raise Mistake(f"{self.patience} replies in a row named no valid action: {problem}")


@define
class _World:
    """The world, through the sandbox, so that its calls are journalled and reach the judge like any others."""

    interface: Interface
    workspace: Workspace
    guide: Guide
    tools: list[str]
    _listed: tuple[str, ...] = ()
    _taken: Counter[tuple[tuple[str, ...], str, str]] = field(factory=Counter)

    async def observe(self) -> str:
        if not self.interface.can_be_observed:
            return ""
        opening = (await self._look(f"print({OBSERVE}())")).strip()
        self.guide.present = evolve(self.guide.present, opening=clip(opening, RESULT_CHARS))
        return opening

    async def choices(self) -> list[str]:
        """The valid actions, but for any that has twice had the same result from among these, unless that is all."""
        if not self.interface.lists_actions:
            return []
        printed = await self._look(f"print(repr({VALID_ACTIONS}()))")
        try:
            self._listed = self.interface.choices(ast.literal_eval(printed.strip()))
        except (TypeError, ValueError, SyntaxError):
            raise Outage(f"{VALID_ACTIONS}() must return a list of strings, and returned {printed:.80}") from None
        counts = self._taken.items()
        idle = {action for (listed, action, _), count in counts if listed == self._listed and count >= MOST_REPEATS}
        return [action for action in self._listed if action not in idle] or list(self._listed)

    def valid(self, action: str, choices: Sequence[str]) -> str:
        """The action as the world spells it. Raises `Mistake`, with words for the model, if it cannot be taken."""
        if not choices and action.casefold() == DONE:
            return action
        call = self.interface.call(action, self.tools)
        if not choices or call.name in self.tools:
            return action
        spelt = self.interface.action(call)
        matches = [choice for choice in choices if choice.casefold() == spelt.casefold()]
        if not matches:
            raise Mistake(f"{action!r:.80} is not valid now. Choose from: {clip('; '.join(choices), 2000)}")
        return spelt if spelt in matches else matches[0]

    async def take(self, action: str) -> str:
        seen = await self.workspace.run(f"print({as_code(self.interface.call(action, self.tools))})")
        self.guide.note(seen)
        result = (seen.error.splitlines()[-1] if seen.error else seen.output).strip()
        self._taken[self._listed, action, result] += 1
        return result

    async def _look(self, code: str) -> str:
        seen = await self.workspace.run(code)
        if seen.error:
            raise Outage(f"the environment failed: {seen.error.splitlines()[-1]}")
        return seen.output


@define
class _Talk:
    """The conversation only grows. When it is full, the older half of its turns goes at once.

    So the prefix cache is lost once in many turns. `listed` are the actions that the model has been told of.
    """

    opening: list[Message]
    limit: int
    messages: list[Message] = field(factory=list)
    listed: set[str] = field(factory=set)

    def in_short(self, result: str) -> str:
        """A long result that is still in the conversation is not read a second time."""
        if len(result) > LONG_RESULT and any(result in message.content for message in self.messages):
            return f"As before: {result[: LONG_RESULT // 4].rpartition(' ')[0]} ..."
        return clip(result, self.limit // 2)

    def tell(self, text: str) -> None:
        if not self.messages:  # Some chat templates refuse two messages of the user's in a row.
            *earlier, task = self.opening
            first = clip(text, self.limit)
            self.opening = [*earlier, evolve(task, content=f"{task.content}\n\n{first}".strip())]
            self.messages = list(self.opening)
            return
        self.messages.append(Message("user", clip(text, self.limit) or "Nothing was shown."))
        if size(self.messages) > self.limit:
            turns = self.messages[len(self.opening) :]
            while len(turns) > 2 and size(turns) > (self.limit - size(self.opening)) // 2:
                del turns[:2]
            self.messages = [*self.opening, *turns]
            self.listed.clear()

    def record(self, action: str) -> None:
        self.messages.append(Message("assistant", json.dumps({"action": action}, ensure_ascii=False)))


def _shortlist(chances: dict[str, float], sure: float) -> list[str]:
    """The likeliest action alone if it is sure, or else the few that hold most of the chance."""
    listed, total = [], 0.0
    for action, chance in chances.items():
        listed.append(action)
        total += chance
        is_enough = chance >= sure if len(listed) == 1 else total >= SHORTLIST_CHANCE
        if is_enough or len(listed) == MOST_SHORTLISTED:
            break
    return listed


def _schema(choices: Sequence[str], tools: Sequence[str]) -> dict[str, object]:
    action: dict[str, object] = {"type": "string"}
    if 0 < len(choices) <= MOST_IN_SCHEMA:
        action = {"type": "string", "enum": list(choices)}
        if tools:
            action = {"anyOf": [action, {"type": "string", "pattern": rf"^({'|'.join(tools)})\(.*\)$"}]}
    return {"type": "object", "properties": {"action": action}, "required": ["action"], "additionalProperties": False}


def _action_in(text: str) -> str:
    try:
        action = find_object(text, ["action"])["action"]
    except (ValueError, LookupError, TypeError, RecursionError):
        action = None
    if not isinstance(action, str) or not action.strip():
        raise Mistake('Reply in JSON, with the key "action" and one action as its value.')
    return action.strip()
