"""The opening of an agent's conversation: instructions, what it has learned, and the task."""

import inspect
from collections.abc import Callable, Sequence

from attrs import evolve

from evosmith import AgentContext, Asset, Example, Message, Task, traits
from evosmith_kit.dialogue.conversation import dialogue, fit_conversation, system_texts
from evosmith_kit.dialogue.fitting import IMAGE_TOKENS, MOST_FILES, describe_task, size
from evosmith_kit.documents import images_of
from evosmith_kit.examples.recalled import Recalled, is_recalled
from evosmith_kit.given_assets import as_instructions, describe_folders, is_given


def as_code(example: Example) -> str:
    code = example.code or f"final_answer({example.answer!r})"
    return f"```python\n{code}\n```"


def opening_messages(
    instructions: str, assets: Sequence[Asset], task: Task, limit: int, show: Callable[[Example], str] = as_code
) -> list[Message]:
    """Stable parts come first, for prefix caches. `show` writes an example as the planner's own reply.

    A task's own system message joins the instructions, and its earlier turns stand before its prompt.
    Assets are dropped, last first, and then the oldest turns, until all of it fits in `limit` tokens.
    """
    sections = [*system_texts(task), *(asset.text for asset in assets if asset.pinned and not asset.code), instructions]
    if tools := [asset.text for asset in assets if asset.text and asset.code]:
        sections.append("These functions are already defined:\n" + "\n".join(tools))
    prose = [asset for asset in assets if asset.text and not (asset.code or asset.pinned or is_recalled(asset))]
    if skills := [as_instructions(asset) for asset in prose if is_given(asset)]:
        sections += ["You were given the following. Use what suits the task.", *skills]
    if advice := [f"- {asset.text}" for asset in prose if not is_given(asset)]:
        sections.append("From experience:\n" + "\n".join(advice))
    if folders := describe_folders(assets):
        sections.append(folders)
    sections += [asset.text for asset in assets if asset.text and is_recalled(asset)]
    # The most relevant example stands next to the task.
    examples = [example for asset in reversed(assets) for example in asset.examples]
    turns = dialogue(task)
    if turns:  # As turns, the examples would pass for a part of this conversation.
        sections += [f"An example from another conversation:\n{e.prompt}\nYour reply:\n{show(e)}" for e in examples]
    else:
        for example in examples:
            turns += [Message("user", example.prompt), Message("assistant", show(example))]
    recalled = Recalled.among(assets)
    asked = evolve(task, prompt=recalled.varying_part(task.prompt)) if recalled else task
    messages = [Message("system", "\n\n".join(sections)), *turns, _task_message(asked, limit)]
    if assets and size(messages) > limit:
        return opening_messages(instructions, assets[:-1], task, limit, show)
    if task.turns and size(messages) > limit:
        return fit_conversation(messages, limit)
    return messages


def _task_message(task: Task, limit: int) -> Message:
    """The task's images come before anything that was learned, but leave some room for text."""
    images = images_of(task)
    most = min(limit * 4 // 5 // IMAGE_TOKENS, MOST_FILES)
    text = describe_task(evolve(task, turns=()))
    if len(images) > most:
        text += f"\n\nThere is no room to show the images from {list(images)[most]} on."
    return Message("user", text, tuple(images.values())[:most])


def describe_sandbox(ctx: AgentContext, task: Task) -> str:
    """Which Python the agent is writing for, and what the toolkits add to it."""
    lines = [
        f"{name}{inspect.signature(function)}: {' '.join((inspect.getdoc(function) or '').split())}"
        for name, function in ctx.functions(task).items()
        if not name.startswith("_")
    ]
    sandbox, is_folder = ctx.config.sandbox, any("/" in name for name in task.files)
    is_unsaid = traits(sandbox).has_shell and "shell(" not in sandbox.description
    if is_folder and is_unsaid and traits(ctx.model()).prompts == "full":
        lines.append("shell(command, seconds=None): Runs a shell command, and returns its output.")
    if not lines:
        return ctx.config.sandbox.description
    return "\n".join([ctx.config.sandbox.description, "You can also call:", *lines])
