"""The reflector reads one attempt. It marks the rules that bore on it, and draws a new one from a failure."""

import json
from collections.abc import Sequence

from attrs import frozen

from evosmith import Asset, LearnerContext, Mistake, Result

MOST_CHARS = 1500


@frozen
class Reflection:
    credited: str | None
    rule: str


async def reflect(ctx: LearnerContext, result: Result, rules: Sequence[Asset]) -> Reflection:
    passed, asked = result.verdict.passed, {}
    code = [f"Its code:\n{step.input[:MOST_CHARS]}" for step in result.attempt.runs[-1:]]
    lines = [f"Task: {result.task.prompt[:MOST_CHARS]}", *code, f"Its answer: {result.attempt.answer!s:.300}"]
    lines.append(
        "That is right." if passed else f"That is wrong. The right answer: {ctx.reference(result.task)!s:.300}"
    )
    if rules:
        lines += ["", "It had these rules:", *(f"{n}. {rule.text}" for n, rule in enumerate(rules, 1))]
        lines.append(f'As "number", give the rule that {"helped" if passed else "misled"} it most, or 0 for none.')
        asked["number"] = {"type": "integer", "enum": list(range(len(rules) + 1))}
    if not passed:
        lines.append('As "rule", say in one short order what its code should do on any task of this kind.')
        asked["rule"] = {"type": "string"}
    if not asked:
        return Reflection(None, "")
    schema = {"type": "object", "properties": asked, "required": list(asked), "additionalProperties": False}
    reply = await ctx.ask("\n".join([*lines, "Reply in JSON."]), schema=schema)
    try:
        said = json.loads(reply.text[reply.text.index("{") : reply.text.rindex("}") + 1])
        names = [None, *(rule.name for rule in rules)]
        return Reflection(
            names[abs(int(said.get("number", 0))) if rules else 0], "" if passed else " ".join(said["rule"].split())
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Mistake("unreadable: the reflection was not the JSON asked for") from None
