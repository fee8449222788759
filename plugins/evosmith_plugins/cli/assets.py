"""Assets as text for people to read."""

import difflib

from evosmith import Asset, digest
from evosmith_kit.worlds.memory import episodes_in

MOST_EXAMPLES = 30


def as_text(asset: Asset | None) -> list[str]:
    """The lines of all that an asset can show a model, and of when it is shown."""
    if asset is None:
        return []
    parts = [f"# {asset.kind}: {asset.description}" if asset.description else f"# {asset.kind}"]
    if asset.pinned:
        parts.append("# Shown on every task")
    elif asset.cue and asset.cue != asset.description:
        parts.append(f"# Retrieved for tasks like: {asset.cue}")
    parts += [asset.text, asset.code]
    examples = sorted(asset.examples, key=lambda example: not example.code)
    parts += [f"# Example: {example.prompt}\n{example.code or example.answer}" for example in examples[:MOST_EXAMPLES]]
    if len(examples) > MOST_EXAMPLES:
        parts.append(f"# And {len(examples) - MOST_EXAMPLES:,} more examples, which `evosmith export` writes out.")
    episodes = episodes_in(asset)
    parts += [f"# Episode\n{episode}" for episode in episodes[:MOST_EXAMPLES]]
    if len(episodes) > MOST_EXAMPLES:
        parts.append(f"# And {len(episodes) - MOST_EXAMPLES:,} more episodes, which `evosmith export` writes out.")
    for path, data in asset.files.items():
        content = f"({len(data):,} bytes, {digest(data)[:8]})" if b"\0" in data else data.decode(errors="replace")
        parts.append(f"# File: {path}\n{content}")
    return "\n\n".join(filter(None, parts)).splitlines()


def gist(asset: Asset) -> str:
    """What an asset says or does. Names are often only ids, and the description of advice only says when it applies."""
    if asset.code:
        return f"{asset.name}: {asset.description}" if asset.description else asset.name
    examples = [f"A worked example of: {example.prompt}" for example in asset.examples]
    return next(filter(None, [asset.text, asset.description, *examples]), asset.name)


def diff(name: str, old: Asset | None, new: Asset | None) -> list[str]:
    lines = list(difflib.unified_diff(as_text(old), as_text(new), f"before/{name}", f"after/{name}", lineterm=""))
    return lines or [f"{name}: its text is the same. Only its tests, dependencies or bookkeeping changed."]
