"""Finds assets that only remember the answers to training tasks."""

import re
from collections.abc import Sequence

from evosmith import Asset, LearnerContext, Mistake
from evosmith_kit.programs import literals, states_its_answer

Solved = Sequence[tuple[str, str]]
"""Prompts, each with its answer."""


def check_not_memorised(ctx: LearnerContext, assets: Sequence[Asset]) -> None:
    """Raises `Mistake` for code that looks training answers up, an example whose code just states its answer,
    and advice that gives an answer away. An example with no code may show its answer: that is its purpose.
    """
    solved = [(task.query, reference) for task in ctx.train if (reference := ctx.reference(task))]
    for asset in assets:
        if any(states_its_answer(example.code) for example in asset.examples):
            raise Mistake(f"memorised: {asset.name} states its answer instead of working it out")
        if asset.code:
            if (count := _answers_listed(asset.code, solved)) >= 2:
                raise Mistake(f"memorised: {asset.name} lists the answers to {count} tasks")
        elif (prompt := _task_given_away(asset.text, solved)) is not None:
            raise Mistake(f"memorised: {asset.name} gives away the answer to {prompt[:40]!r}")


def _answers_listed(code: str, solved: Solved) -> int:
    """How many tasks the code both recognises and holds the answer to."""
    constants = literals(code)
    # A constant that occurs in only one prompt can serve only to recognise that task.
    keys = [text for text in constants if len(text) >= 6 and sum(text in prompt for prompt, _ in solved) == 1]
    return sum(
        answer in constants and any(key in prompt and key != answer for key in keys) for prompt, answer in solved
    )


def _task_given_away(text: str, solved: Solved) -> str | None:
    """The prompt of a task whose answer is in `text`. A short, shared or one-word answer may be there by chance."""
    answers = [answer for _, answer in solved]
    for prompt, answer in solved:
        if len(answer) < 4 or answer.isalpha():
            continue
        if re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", text) and answers.count(answer) == 1:
            return prompt
    return None
