"""Small edits to the skills and instructions that the user gave, and new skills beside them."""

import re
from collections.abc import Sequence
from typing import Literal

from attrs import evolve, frozen

from evosmith import Asset, LearnerContext, Library, Mistake, Result
from evosmith_kit import PendingEdits, agent_room, as_given, clip
from evosmith_plugins.methods.default.rules import NAME

MOST_DESCRIPTION_CHARS = 1024  # The limit of the Agent Skills format.


@frozen
class TextEdit:
    why: str
    name: str
    old: str
    new: str
    part: Literal["text", "description"] = "text"


@frozen
class NewSkill:
    why: str
    name: str
    description: str
    text: str


def is_editable(ctx: LearnerContext, asset: Asset) -> bool:
    return bool(asset.text) and not asset.code and asset.name != NAME and not ctx.config.locks(asset.name)


def own_texts(ctx: LearnerContext, results: Sequence[Result]) -> list[Asset]:
    """The user's instructions, then their skills: first those that the agent read most in `results`."""
    found = [
        asset
        for asset in ctx.library
        if asset.kind in ("instructions", "skill")
        and not asset.code
        and (asset.data.get("given") or (asset.name in ctx.history.start and asset.name not in ctx.carried))
    ]
    return sorted(found, key=lambda asset: (not asset.pinned, -sum(asset.name in r.attempt.shown for r in results)))


def use_of(skill: Asset, results: Sequence[Result]) -> str:
    """For the learner: whether the skill's text reached the agent. A failure without it is no fault of that text."""
    read = [result for result in results if skill.name in result.attempt.shown]
    said = f"The agent read its text in {len(read)} of the {len(results)} attempts below"
    said += f", and failed {sum(not result.verdict.passed for result in read)} of those." if read else "."
    unread = [result for result in results if skill.name in result.attempt.offered and result not in read]
    if missed := [result.task.id for result in unread if not result.verdict.passed]:
        said += f" It was offered, and not loaded, in these failed attempts: {clip(', '.join(missed), 400)}."
    return said


def edit_texts(ctx: LearnerContext, pending: PendingEdits, edits: Sequence[TextEdit]) -> None:
    """An asset's reasons are kept a line for each edit, which its owner reads beside the patch."""
    reasons: dict[str, list[str]] = {}
    for edit in edits:
        asset = pending.head.get(edit.name)
        if asset is None or not is_editable(ctx, asset):
            raise Mistake(f"{edit.name!r} is not a text that may be edited")
        edited = _with_description(asset, edit) if edit.part == "description" else _with_passage(asset, edit)
        first, room = ctx.history.start.get(asset.name), agent_room(ctx) // 2
        if (growth := len(edited.text) - len(first.text if first else "")) > room:
            raise Mistake(f"{asset.name} would have grown by {growth:,} characters, and there is room for {room:,}")
        if edited != asset:
            reasons.setdefault(asset.name, []).append(f"{_pointer(edit)}: {' '.join(edit.why.split())}")
            pending.add([pending.head.put(edited, "\n".join(reasons[asset.name]))])


def add_skills(pending: PendingEdits, skills: Sequence[NewSkill]) -> None:
    """They are offered on every task, as they will be once they are in the user's folder."""
    for skill in skills:
        _check_name(pending.head, skill.name)
        if not skill.text.strip():
            raise Mistake(f"the skill {skill.name} has no text")
        asset = Asset("skill", skill.name, _checked(skill.name, skill.description), _plain(skill.text).strip())
        pending.add([pending.head.put(as_given(asset), " ".join(skill.why.split()))])


def _check_name(library: Library, name: str) -> None:
    if name in library:
        raise Mistake(f"there already is something named {name!r}")
    if len(name) > 64 or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise Mistake(f"a skill's name is up to 64 small letters, digits and hyphens, and {name!r} is not")


def _with_passage(asset: Asset, edit: TextEdit) -> Asset:
    if edit.old:
        text = _replaced(asset.text, edit)
    else:
        is_next_item = all(re.match(r"\s*([-*]|\d+\.) ", line) for line in (asset.text.split("\n")[-1], edit.new))
        text = asset.text + ("\n" if is_next_item else "\n\n") + _plain(edit.new).strip("\n")
    if not text.strip():
        raise Mistake(f"{asset.name} would be empty")
    return evolve(asset, text=text.strip())


def _with_description(asset: Asset, edit: TextEdit) -> Asset:
    if asset.pinned:
        raise Mistake(f"{asset.name} is shown on every task, so its description decides nothing")
    description = _replaced(asset.description, edit) if edit.old else _plain(edit.new)
    return evolve(asset, description=_checked(asset.name, description))


def _replaced(text: str, edit: TextEdit) -> str:
    if (times := text.count(edit.old)) != 1:
        raise Mistake(f"the {edit.part} of {edit.name} has the passage {clip(edit.old, 80)!r} {times} times, not once")
    return text.replace(edit.old, _plain(edit.new))


def _checked(name: str, description: str) -> str:
    description = description.strip()
    if not 0 < len(description) <= MOST_DESCRIPTION_CHARS:
        raise Mistake(
            f"the description of {name} has {len(description):,} characters, "
            f"and 1 to {MOST_DESCRIPTION_CHARS:,} are allowed"
        )
    return description


def _plain(text: str) -> str:
    """With the line endings that a file has once it is read."""
    return re.sub(r"\r\n?", "\n", text)


def _pointer(edit: TextEdit) -> str:
    """A few words by which to find the edit."""
    if edit.part == "description":
        return "The description"
    lines = [line for line in edit.new.splitlines() if line.strip() and line not in edit.old.splitlines()]
    words = " ".join(lines or [edit.old]).split()
    return f'{"At" if lines else "Removed"} "{" ".join(words[:8])}{" ..." if words[8:] else ""}"'
