"""The reflector reads one attempt. It marks the rule that bore on it most, and draws a new one from a failure."""

from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from evosmith import Asset, LearnerContext, Result
from evosmith_kit import ask_for, describe_result, prompt_limit, render


@frozen
class Review:
    """What the model fills in."""

    number: int
    rule: str


@frozen
class Reflection:
    """The name of the rule that helped or misled, if any did, and the text of a new one."""

    credited: str | None = None
    rule: str = ""


async def reflect(ctx: LearnerContext, prompt: Path, result: Result, rules: Sequence[Asset]) -> Reflection:
    passed = result.verdict.passed
    if passed and not rules:
        return Reflection()
    attempt = describe_result(result, prompt_limit(ctx), ctx.reference(result.task))
    question = render(prompt, attempt=attempt, rules=[rule.text for rule in rules], passed=passed)
    review = await ask_for(ctx, Review, question)
    credited = rules[review.number - 1].name if 1 <= review.number <= len(rules) else None
    return Reflection(credited, "" if passed else " ".join(review.rule.split()))
