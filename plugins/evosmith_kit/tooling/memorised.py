"""Finds assets that only remember the answers to training tasks."""

import re
from collections.abc import Sequence

from evosmith import Asset, Context, Mistake
from evosmith_kit.programs import literals, states_its_answer


def check_not_memorised(ctx: Context, assets: Sequence[Asset]) -> None:
    solved = [(task.prompt, reference) for task in ctx.train if (reference := ctx.reference(task))]
    for asset in assets:
        if problem := memorised(asset, solved):
            raise Mistake(f"memorised: {asset.name} {problem}")


def memorised(asset: Asset, solved: list[tuple[str, str]]) -> str | None:
    """`solved` holds prompts with their answers."""
    if any(states_its_answer(example.code) for example in asset.examples):
        return "states its answer instead of working it out"
    # A piece that occurs in only one prompt can serve only to recognise that task.
    pieces = literals(asset.code)
    marks = [piece for piece in pieces if len(piece) >= 6 and sum(piece in prompt for prompt, _ in solved) == 1]
    listed = sum(answer in pieces and any(m in prompt and m != answer for m in marks) for prompt, answer in solved)
    if listed >= 2:
        return f"lists the answers to {listed} tasks"
    for prompt, answer in solved if not asset.code else ():
        given_away = len(answer) >= 4 and re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", asset.text)
        if given_away and not answer.isalpha() and sum(answer == other for _, other in solved) == 1:
            return f"gives away the answer to {prompt[:40]!r}"
    return None
