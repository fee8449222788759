"""What the agent knows, and the one way it changes: assets, libraries and bundles."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from attrs import field, frozen
from rpds import HashTrieMap, HashTrieSet

from evosmith.spec.errors import Mistake
from evosmith.spec.serialise import digest


@frozen
class Example:
    """A task with the code that solves it, or with only its answer."""

    prompt: str
    code: str = ""
    answer: str = ""


@frozen
class Asset:
    """One learned thing. `kind` is any word: the other fields say how it reaches a model.

    `text` joins the instructions, `examples` are shown as earlier turns, and `code` is a module that runs in
    the sandbox, and can call the tools in `uses`. Retrieval matches `cue`, the sort of task that
    the asset is for, or else the description. A `pinned` asset is shown on every task. Each of
    `tests` is code that raises an error if the asset's code is wrong. `data` is for the plugin that made it.
    `files` are its resources, by relative path. The agent finds them in its sandbox, under `folder`.
    If it has tests, the files under `tests/` are their fixtures, and only they get those.
    """

    kind: str
    name: str
    description: str = ""
    text: str = ""
    code: str = ""
    examples: tuple[Example, ...] = ()
    cue: str = ""
    tests: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    pinned: bool = False
    data: dict[str, Any] = field(factory=dict)
    files: dict[str, bytes] = field(factory=dict, repr=False)

    @cached_property
    def digest(self) -> str:
        return digest(self)

    @property
    def folder(self) -> str:
        """Where its files are, from the sandbox's working folder."""
        if re.fullmatch(r"\w[\w.-]{0,99}", self.name):
            return f".skills/{self.name}"
        return f".skills/{digest(self.name)}"

    @property
    def search_text(self) -> str:
        return self.cue or f"{self.name} {self.description or self.text}"


@frozen
class Edit:
    """Puts `asset` under `name`, or removes the name. `replaces` is the digest it expects there."""

    name: str
    asset: Asset | None
    replaces: str | None
    why: str = ""


@frozen
class Bundle:
    """Edits that apply all or not at all.

    `tasks` (keys) and `attempts` (ids) are what it was made from. `merges` is a second parent.
    """

    edits: tuple[Edit, ...]
    rationale: str
    tasks: tuple[str, ...] = ()
    attempts: tuple[str, ...] = ()
    merges: str | None = None

    @property
    def title(self) -> str:
        names = [f"{edit.asset.kind} {edit.name}" if edit.asset else f"removal of {edit.name}" for edit in self.edits]
        return ", ".join(names) or self.rationale


@frozen(eq=False)
class Library:
    """An immutable set of assets, with its parents. A child shares all that it did not change."""

    id: str = digest("the empty library")
    parents: tuple[str, ...] = ()
    _assets: "HashTrieMap[str, Asset]" = field(factory=HashTrieMap, repr=False)
    # These are kept up with each change, so that no change costs more in a larger library.
    _kinds: dict[str, int] = field(factory=dict, repr=False)
    _pinned: "HashTrieSet[str]" = field(factory=HashTrieSet, repr=False)
    _users: "HashTrieMap[str, HashTrieSet[str]]" = field(factory=HashTrieMap, repr=False)

    def __iter__(self) -> Iterator[Asset]:
        return (self._assets[name] for name in sorted(self._assets))

    def __len__(self) -> int:
        return len(self._assets)

    def __contains__(self, name: object) -> bool:
        return name in self._assets

    def __getitem__(self, name: str) -> Asset:
        return self._assets[name]

    @cached_property
    def kinds(self) -> tuple[str, ...]:
        return tuple(sorted(self._kinds))

    @cached_property
    def pinned(self) -> tuple[Asset, ...]:
        return tuple(sorted((self[name] for name in self._pinned), key=lambda a: (a.kind, a.name)))

    def get(self, name: str) -> Asset | None:
        return self._assets.get(name)

    @classmethod
    def of(cls, assets: Iterable[Asset]) -> "Library":
        """A library with no history. Of assets that share a name, the last counts."""
        empty = cls()
        edits = tuple({asset.name: empty.put(asset) for asset in assets}.values())
        return empty.apply(Bundle(edits, "")) if edits else empty

    def put(self, asset: Asset, why: str = "") -> Edit:
        """The edit that adds `asset`, or replaces the one of its name."""
        return Edit(asset.name, asset, self._digest_of(asset.name), why)

    def remove(self, name: str, why: str = "") -> Edit:
        """The edit that removes the asset `name`."""
        return Edit(name, None, self._digest_of(name), why)

    def apply(self, bundle: Bundle) -> "Library":
        """The child library. A bundle made for another applies if the names it edits are as it saw them.

        Raises:
            Mistake: The bundle is stale, changes nothing, breaks what an asset uses, or misplaces a file.
        """
        changed = False
        if len({edit.name for edit in bundle.edits}) < len(bundle.edits):
            raise Mistake("it edits one name twice")
        for edit in bundle.edits:
            before, after = self._digest_of(edit.name), edit.asset and edit.asset.digest
            if before not in (edit.replaces, after):
                raise Mistake(f"stale: {edit.name} has changed since this was proposed")
            changed |= before != after
            for path in edit.asset.files if edit.asset else ():
                if {"", ".", ".."} & set(path.split("/")) or "\\" in path or "\0" in path:
                    raise Mistake(f"{edit.name} has a file at {path!r}, which is no plain path inside its folder")
        if not changed:
            raise Mistake("unchanged: the library already is what this proposes")
        parents = (self.id, bundle.merges) if bundle.merges else (self.id,)
        changes = sorted((edit.name, edit.asset and edit.asset.digest) for edit in bundle.edits)
        child = self._changed(digest(parents, changes), parents, {edit.name: edit.asset for edit in bundle.edits})
        touched = [edit.asset for edit in bundle.edits if edit.asset]
        for removed in (edit.name for edit in bundle.edits if not edit.asset):
            touched += [child[user] for user in sorted(child._users.get(removed, ()))]
        child.with_dependencies(touched)  # This raises if one of them lacks what it uses.
        return child

    def with_dependencies(self, assets: Iterable[Asset]) -> list[Asset]:
        """`assets` and all that they use, each after what it uses."""
        found = {asset.name: asset for asset in assets}
        pending = list(found.values())
        while pending:
            user = pending.pop()
            for name in (name for name in user.uses if name not in found):
                if name not in self:
                    raise Mistake(f"{user.name} uses {name}, which would not be in the library")
                found[name] = self[name]
                pending.append(self[name])
        try:
            order = TopologicalSorter({name: asset.uses for name, asset in found.items()})
            return [found[name] for name in order.static_order()]
        except CycleError as error:
            raise Mistake(f"assets use each other in a cycle: {' -> '.join(error.args[1])}") from None

    def _changed(self, id: str, parents: tuple[str, ...], changes: Mapping[str, Asset | None]) -> "Library":
        assets, kinds, pinned, users = self._assets, Counter(self._kinds), self._pinned, self._users
        for name, new in changes.items():
            if old := assets.get(name):
                kinds[old.kind] -= 1
                assets, pinned = assets.discard(name), pinned.discard(name)
                for used in old.uses:
                    users = users.insert(used, users[used].discard(name))
            if new:
                kinds[new.kind] += 1
                assets = assets.insert(name, new)
                if new.pinned:
                    pinned = pinned.insert(name)
                for used in new.uses:
                    users = users.insert(used, users.get(used, HashTrieSet()).insert(name))
        return Library(id, parents, assets, +kinds, pinned, users)

    def _changes_from(self, base: "Library") -> dict[str, Asset | None]:
        if base.id == self.id:
            return {}
        changed = {name: new for name, new in self._assets.items() if (old := base.get(name)) is not new and old != new}
        return dict.fromkeys(name for name in base._assets if name not in self) | changed

    def _digest_of(self, name: str) -> str | None:
        return self[name].digest if name in self else None


@frozen
class Hit:
    """A search result. `similarity` is in [0, 1], and does not depend on the other assets."""

    asset: Asset
    similarity: float
