"""A playbook's rules, and the small changes by which they grow. They are never rewritten whole."""

from collections.abc import Sequence

from attrs import frozen

from evosmith import Asset, Library, Mistake

NAME = "learned-playbook"
HEADING = "Rules that were learned from earlier tasks. Follow them wherever they apply."


@frozen
class Change:
    """`rule` replaces the rules numbered in `replaces`. With none it is added, and if it is empty they retire."""

    why: str
    replaces: tuple[int, ...]
    rule: str


def rules_in(library: Library) -> list[str]:
    """They are read from the text, so that a person's edits to an exported playbook count."""
    lines = library[NAME].text.splitlines() if NAME in library else []
    return [line.removeprefix("- ").strip() for line in lines if line.strip() and line != HEADING]


def changed(rules: Sequence[str], changes: Sequence[Change]) -> list[str]:
    """Rules are numbered from 1. A revised or merged rule stands where the first that it replaces stood."""
    places = [[rule] for rule in rules]
    replaced = {number for change in changes for number in change.replaces}
    for number in sorted(replaced):
        if not 1 <= number <= len(rules):
            raise Mistake(f"there is no rule {number} to replace: the playbook has {len(rules)}")
        places[number - 1] = []
    for change in changes:
        rule = " ".join(change.rule.split())
        if change.replaces:
            places[min(change.replaces) - 1].append(rule)
        else:
            places.append([rule])
    return list(dict.fromkeys(rule for place in places for rule in place if rule))


def playbook_of(rules: Sequence[str]) -> Asset:
    text = "\n".join([HEADING, *(f"- {rule}" for rule in rules)])
    return Asset("playbook", NAME, "Rules for these tasks, learned from graded cases", text, pinned=True)
