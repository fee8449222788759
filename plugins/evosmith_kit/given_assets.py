"""Keeps the tools and skills that a user gave in reach on every task, whatever its wording."""

import logging
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from attrs import evolve

from evosmith import AgentContext, Asset, Library, traits
from evosmith_kit.dialogue.fitting import asset_tokens, count_tokens, prompt_limit
from evosmith_kit.programs import identifier
from evosmith_kit.tooling.tools import MODULE

log = logging.getLogger("evosmith")

CATALOGUE = "catalogue"  # The kind of the asset that lists what did not fit. It is never in a library.
MIN_SIMILARITY = 0.3
MOST_HITS = 50
MOST_LISTED_FILES = 30

_READER = """\
def {name}(name, page=1):
    texts, entries, size = {texts!r}, {entries!r}, {size}
    if name in texts:
        text = texts[name]
    else:
        words = name.lower().split()
        matches = [entry for entry in entries if all(word in entry.lower() for word in words)]
        text = "\\n".join(matches) or "Nothing has all of those words. Try fewer."
    more = f"\\n[There is more on page {{page + 1}}.]" if len(text) > page * size else ""
    return text[(page - 1) * size : page * size] + more
"""

_found: WeakKeyDictionary[Library, list[Asset]] = WeakKeyDictionary()


def as_given(asset: Asset) -> Asset:
    """For a source: the asset, marked as one that `with_given` shows on every task."""
    return evolve(asset, data=asset.data | {"given": True})


def is_given(asset: Asset) -> bool:
    return bool(asset.data.get("given"))


def as_instructions(asset: Asset) -> str:
    """The asset's text. A skill that is shown on every task comes with its description, which says when it applies."""
    if asset.code or asset.kind == CATALOGUE or not is_given(asset):
        return asset.text
    return f"{_entry(asset)}\n{asset.text}"


def describe_folders(assets: Sequence[Asset]) -> str:
    """For an agent that runs code: where the files of these skills are. Empty if they have none."""
    lines = []
    for asset in assets:
        paths = [path for path in asset.files if not (asset.tests and path.startswith("tests/"))]
        if paths and not asset.code:
            more = f", and {len(paths) - MOST_LISTED_FILES} more" if len(paths) > MOST_LISTED_FILES else ""
            lines.append(
                f"The files of {asset.name} are in {asset.folder}/: {', '.join(paths[:MOST_LISTED_FILES])}{more}"
            )
    if not lines:
        return ""
    how = "Read them with open(). Run a script as a subprocess or, if there are none, with exec(open(path).read())."
    return "\n".join([*lines, how])


def _given_in(library: Library) -> list[Asset]:
    if library not in _found:
        _found[library] = [asset for asset in library if is_given(asset) and not asset.pinned]
    return _found[library]


async def with_given(ctx: AgentContext, query: str, chosen: Sequence[Asset]) -> list[Asset]:
    """For a selector: the tools and skills that the user gave, followed by the rest of its own choice.

    They may take a third of the agent's prompt. Past that, those nearest to `query` and then the shortest are shown in
    full, and one more asset lists the others by name and description, with a function to read them.
    """
    is_first_use = ctx.library not in _found
    given = _given_in(ctx.library)
    if not given:
        return list(chosen)
    rest = [asset for asset in chosen if not is_given(asset) and asset.kind != CATALOGUE]
    room = prompt_limit(ctx, "agent") // 3
    needed = sum(_tokens(ctx, asset) for asset in given)
    # A user's own agent has a model of its own, whose context is not known here.
    if needed <= room or traits(ctx.config.planner).is_outside:
        return _distinct([*given, *rest, *_needed_by(ctx, given)])
    if is_first_use and ctx.library.parents == (Library().id,):  # The starting library, so this is said once.
        log.warning(
            "The tools and skills that you gave take about %s tokens, and the agent's prompt has room for %s. "
            "Those that do not fit on a task are listed by name and description%s. The largest is %s.",
            f"{needed:,}",
            f"{room:,}",
            ", and the agent can read them from there" if _runs_code(ctx) else " only, as this planner runs no code",
            max(given, key=asset_tokens).name,
        )
    ranked = await _ranked(ctx, query, given, chosen)
    whole, listed = _split(ctx, ranked, room)
    shown = {asset.name for asset in whole}
    others = [asset for asset in given if asset.name not in shown]
    return _distinct([_catalogue(ctx, listed, others), *whole, *rest, *_needed_by(ctx, whole)])


def _runs_code(ctx: AgentContext) -> bool:
    return traits(ctx.config.planner).runs_code


def _distinct(assets: Sequence[Asset]) -> list[Asset]:
    return list({asset.name: asset for asset in assets}.values())


def _needed_by(ctx: AgentContext, assets: Sequence[Asset]) -> list[Asset]:
    """The tools that skills name. A planner that runs no code gets whole files, to read."""
    needed = [ctx.library[name] for asset in assets if not asset.code for name in asset.uses]
    if not _runs_code(ctx):
        needed += [each for each in ctx.library.with_dependencies(assets) if each.kind == MODULE]
    return needed


def _tokens(ctx: AgentContext, asset: Asset) -> int:
    if asset.code and not _runs_code(ctx):
        return count_tokens(asset.code)
    if asset.code:
        return asset_tokens(asset)
    return asset_tokens(asset) + count_tokens(_entry(asset))


def _entry(asset: Asset) -> str:
    return f"{asset.name} ({asset.kind}): {' '.join(asset.description.split())}"


async def _ranked(ctx: AgentContext, query: str, given: list[Asset], chosen: Sequence[Asset]) -> list[Asset]:
    """Those that suit the task, best first, and then the others, shortest first."""
    hits = await ctx.search(query, sorted({asset.kind for asset in given}), MOST_HITS)
    near = [*chosen, *(hit.asset for hit in hits if hit.similarity >= MIN_SIMILARITY)]
    near = [asset for asset in near if is_given(asset) and asset.kind != CATALOGUE]
    return _distinct([*near, *sorted(given, key=asset_tokens)])


def _split(ctx: AgentContext, ranked: list[Asset], room: int) -> tuple[list[Asset], list[Asset]]:
    """Those to show in full, and those to list. The list has first claim on half of the room."""
    entries = {asset.name: count_tokens(_entry(asset)) for asset in ranked}
    room -= 100  # For the catalogue's own words.
    for_whole = room - min(sum(entries.values()), room // 2)
    whole, others = [], []
    for asset in ranked:
        cost = _tokens(ctx, asset)
        if cost <= for_whole:
            whole.append(asset)
            for_whole -= cost
            room -= cost
        else:
            others.append(asset)
    listed = []
    for asset in others:
        if entries[asset.name] <= room:
            listed.append(asset)
            room -= entries[asset.name]
    return whole, listed


def _catalogue(ctx: AgentContext, listed: list[Asset], others: list[Asset]) -> Asset:
    """It names `listed`, and defines all the tools among `others`. Its function gives the text of any of those."""
    name = identifier("read_about", ctx.library)
    lines = [f"    {_entry(asset)}" for asset in listed]
    if len(others) > len(listed):
        lines.append(f"    There is no room to list {len(others) - len(listed)} more.")
    if not _runs_code(ctx):
        heading = "There is no room to show these tools and skills in full:"
        return as_given(Asset(CATALOGUE, name, text="\n".join([heading, *lines])))
    about = (
        "Returns a page of the text about one of the further tools and skills below, and says if another page follows. "
        "Print every page before you use one. "
        "Given other words than a name, it lists all that have those words. The tools are already defined."
    )
    # A page must pass the sandbox's limit on output, and the planner's.
    size = min(ctx.config.limits.output_chars, prompt_limit(ctx, "agent") // 2) * 9 // 10
    texts = {asset.name: _full_text(ctx.library, asset) for asset in others}
    code = _READER.format(name=name, texts=texts, entries=list(map(_entry, others)), size=size)
    text = "\n".join([f"{name}(name: str, page: int=1): {about}", *lines])
    return Asset(CATALOGUE, name, about, text, code, uses=tuple(asset.name for asset in others))


def _full_text(library: Library, asset: Asset) -> str:
    if asset.code:
        return asset.text
    parts = [asset.text, describe_folders([asset]), *(library[name].text for name in asset.uses)]
    return "\n\n".join(filter(None, parts))
