"""The loop: ask, run the calls, show their results."""

import re
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve, field, frozen, validators

from evosmith import (
    AgentContext,
    Asset,
    Config,
    ConfigError,
    Dataset,
    Example,
    Message,
    Mistake,
    Observation,
    Reply,
    Task,
    Workspace,
    traits,
)
from evosmith_kit import describe_sandbox, opening_messages, prompt_limit, render, stated_answer, template
from evosmith_kit.dialogue.fitting import size
from evosmith_kit.dialogue.replies import reply_text
from evosmith_kit.examples.recalled import Recalled
from evosmith_kit.worlds.guide import Guide
from evosmith_plugins.planners.native.conversation import Conversation
from evosmith_plugins.planners.native.toolbox import FINAL_ANSWER, Toolbox

MOST_OVERFLOWS = 6

# How open models write a call, which their server should have turned into `tool_calls`.
_UNPARSED_CALL = re.compile(r"^(<tool_call>|\[TOOL_CALLS\]|<function=|<\|python_tag\|>)", re.MULTILINE)
_EMPTY = "Your reply was empty, or its tool call could not be read. Call a tool."
_CUT_OFF = "Your reply was cut off at the limit on its length. Do less in one reply."


@frozen
class _Outcome:
    """What came of one call. `text` is for the model. A call that `is_invalid` was not run."""

    text: str
    answer: str | None = None
    has_failed: bool = False
    is_invalid: bool = False


@frozen
class Native:
    """Offers Python, a shell, file editing, the toolkits' functions and the library's tools as the model's own tools.

    The answer is what the model passes to `final_answer`, or a reply with no call. It gives up after `max_steps`
    replies, or after `patience` replies in a row that have no valid call, or repeat the last one to the same effect.
    When the conversation fills the context, the model writes notes, and goes on from those and its latest steps.
    """

    max_steps: int = field(default=100, validator=validators.ge(1))
    patience: int = field(default=3, validator=validators.ge(1))
    prompt: Path = template(__file__, "native")
    notes_prompt: Path = template(__file__, "notes")
    recap_prompt: Path = template(__file__, "recap")

    def check(self, config: Config, dataset: Dataset) -> None:
        key = "models.agent" if "agent" in config.models else "model"
        if not traits(config.models.get("agent", config.model)).calls_tools:
            raise ConfigError(
                f'{key}: it cannot call tools, and the planner "native" works through them. Set planner = "react", '
                f"which works with any model. If this one can after all, set {key}.calls_tools = true for a served "
                "model, or give a model class of your own the attribute calls_tools = True."
            )

    async def solve(self, ctx: AgentContext, task: Task) -> str:
        assets = await ctx.select(task.query)
        toolbox = Toolbox.of(ctx, task, assets)
        guide = Guide.of(ctx, task)
        opening = self._opening(ctx, task, guide.opening(assets), toolbox)
        conversation = Conversation(opening, toolbox.specs, prompt_limit(ctx))
        async with ctx.workspace(task, assets) as workspace:
            answer = await self._act(ctx, workspace, toolbox, conversation, guide)
        recalled = Recalled.among(assets)
        return recalled.held(answer) if recalled else answer

    def _opening(self, ctx: AgentContext, task: Task, assets: Sequence[Asset], toolbox: Toolbox) -> list[Message]:
        instructions = render(self.prompt, sandbox=describe_sandbox(ctx, task), functions=toolbox.functions)
        # A tool that is offered has its text in its description.
        shown = [
            evolve(asset, text="") if asset.code and asset.name in toolbox.functions else asset for asset in assets
        ]
        limit = prompt_limit(ctx) * 2 // 3 - size([], toolbox.specs)
        system, *turns, question = opening_messages(instructions, shown, task, max(limit, 0), _as_solution)
        if task.turns or not turns:
            return [system, *turns, question]
        # As earlier turns, the examples would teach the model to write code where it should call a tool.
        examples = [f"Task: {turn.content}" if turn.role == "user" else turn.content for turn in turns]
        parts = ["Earlier tasks, and their solutions:", *examples, f"Your task:\n{question.content}"]
        return [system, evolve(question, content="\n\n".join(parts))]

    async def _act(
        self, ctx: AgentContext, workspace: Workspace, toolbox: Toolbox, conversation: Conversation, guide: Guide
    ) -> str:
        last_step: object = None
        stalled = 0
        for _ in range(self.max_steps):
            reply = await self._next_reply(ctx, conversation)
            if reply.finish == "stop" and not reply.tool_calls and reply.text.strip():
                return _answer_in(reply.text.strip())
            outcomes = await _run_calls(workspace, toolbox, reply, guide)
            if outcomes and outcomes[-1].answer is not None:
                return outcomes[-1].answer
            results = [outcome.text for outcome in outcomes]
            if results:
                results[-1] += guide.news()
            conversation.add(reply, results)
            if not outcomes:
                conversation.tell(_CUT_OFF if reply.finish == "length" else _EMPTY)
            step = [(call.name, call.arguments) for call in reply.tool_calls], outcomes
            is_stalled = step == last_step or all(outcome.is_invalid for outcome in outcomes)
            stalled, last_step = stalled + 1 if is_stalled else 0, step
            if stalled >= self.patience:
                raise Mistake(f"the agent gave no answer: {_why_stalled(reply, outcomes)}")
        raise Mistake(f"the agent gave no answer in {self.max_steps} replies (planner.max_steps)")

    async def _next_reply(self, ctx: AgentContext, conversation: Conversation) -> Reply:
        for _ in range(MOST_OVERFLOWS):
            if conversation.is_full:
                await conversation.compact(ctx, self.notes_prompt, self.recap_prompt)
            reply = await ctx.ask(conversation.messages, tools=conversation.tools)
            if reply.finish != "overflow":
                break
            conversation.lower_limit()
        if reply.finish in ("overflow", "refused"):
            reply_text(reply)  # This raises the `Mistake` that says so.
        return reply


async def _run_calls(workspace: Workspace, toolbox: Toolbox, reply: Reply, guide: Guide) -> list[_Outcome]:
    """One after the other, as they share the workspace, and up to the first that gives an answer."""
    outcomes: list[_Outcome] = []
    for call in reply.tool_calls:
        try:
            if reply.finish == "length" and call is reply.tool_calls[-1]:
                raise Mistake(_CUT_OFF)
            if call.name != FINAL_ANSWER:
                seen = await workspace.run(toolbox.code_for(call), output_varies=toolbox.is_shell(call))
                guide.note(seen)
                outcome = _outcome(seen)
            elif any(earlier.has_failed for earlier in outcomes):
                raise Mistake("An earlier call of this reply failed. Read its error before you answer.")
            else:
                outcome = _Outcome("", toolbox.answer_in(call))
        except Mistake as mistake:
            outcome = _Outcome(f"This call was not run. {mistake}", has_failed=True, is_invalid=True)
        outcomes.append(outcome)
        if outcome.answer is not None:
            break
    return outcomes


def _outcome(seen: Observation) -> _Outcome:
    parts = [seen.output.rstrip()]
    if seen.error:
        parts.append(f"Error:\n{seen.error}")
    text = "\n".join(part for part in parts if part) or "It printed nothing."
    return _Outcome(text, seen.answer, has_failed=bool(seen.error))


def _answer_in(text: str) -> str:
    if _UNPARSED_CALL.search(text):
        raise Mistake(
            "the model wrote a tool call as text, so its server does not parse them. Turn that on, as with vLLM's "
            '--enable-auto-tool-choice and --tool-call-parser, or set planner = "react"'
        )
    return stated_answer(text) or text


def _why_stalled(reply: Reply, outcomes: Sequence[_Outcome]) -> str:
    if reply.finish == "length":
        return "its replies reached their length limit. Raise model.max_tokens if this is common"
    if not outcomes:
        return "its replies were empty"
    if outcomes[-1].is_invalid:
        return f"its calls were invalid. {outcomes[-1].text}"
    return "it repeated a step, to the same effect"


def _as_solution(example: Example) -> str:
    if example.code:
        return f"Solved by this code, in the python tool:\n```python\n{example.code}\n```"
    return f"Answer: {example.answer}"
