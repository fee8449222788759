"""From a learned library to changes in the user's files."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from attrs import define, evolve, field, frozen

from evosmith import Asset, Library
from evosmith_plugins.cli.export.exporters import engine_names
from evosmith_plugins.cli.output import listed
from evosmith_plugins.cli.patch.diffs import merged
from evosmith_plugins.cli.patch.own_files import OwnFiles
from evosmith_plugins.cli.patch.pages import rewritten, with_body, with_description, with_text
from evosmith_plugins.interchange.skills import PAGE, RECORD, Executable, skill_files, slugs
from evosmith_plugins.sources.front_matter import parse_page

# What a page that its user wrote has no place for.
_BEYOND_A_PAGE = ("kind", "code", "examples", "cue", "tests", "uses", "pinned")
_READ_IT = "Read it with `evosmith diff`."


@frozen
class FileChange:
    """None is a file that is not there. `assets` name the learned changes that it holds."""

    path: Path
    old: bytes | None
    new: bytes | None
    assets: tuple[str, ...]


@define
class Changes:
    """The `files` that would make the user's own give the `learned` library, and `notes` on all that they must know.

    `given` has the digest of each asset that the sources gave when the run began. `measured` goes into new skills.
    """

    own: OwnFiles
    start: Library
    learned: Library
    given: Mapping[str, str]
    measured: str
    locked: frozenset[str] = frozenset()
    files: list[FileChange] = field(factory=list, init=False)
    notes: list[str] = field(factory=list, init=False)
    _guests: dict[str, list[str]] = field(factory=dict, init=False)  # By file, the rules that were moved into it.

    def __attrs_post_init__(self) -> None:
        self.notes += self.own.problems
        wanted = self._with_rules_in_instructions()
        for name in sorted({*self.given, *wanted}):
            target, now = wanted.get(name), self.own.assets.get(name)
            some = target or now or self.start.get(name)
            if some is None or "files_of" in some.data:  # A skill's reader is made afresh from its files.
                continue
            if target and target.digest == self.given.get(name):
                if now and now.digest != target.digest:
                    self.notes.append(f"{self._shown(name)} has changed since the run, which measured it as it was.")
            elif now:
                self._change(now, target)
            elif name in self.given:
                self.notes.append(
                    f"Left out: learning {'changed' if target else 'removed'} the {some.kind} {name}, which is not "
                    f"among your skills and instructions now. {_READ_IT}"
                )
            else:
                self._add(some)

    def _with_rules_in_instructions(self) -> dict[str, Asset]:
        """Advice that was shown on every task belongs in the file that the agent reads on every task."""
        wanted = {asset.name: asset for asset in self.learned}
        host = next((name for name in self.own.instructions if name in wanted and name not in self.locked), None)
        if host is None:
            return wanted
        for asset in self.learned.pinned:
            if asset.name in self.given or asset.name in self.own.assets or not _is_only_text(asset):
                continue
            text, earlier = wanted[host].text, self.start.get(asset.name)
            if asset.text not in text:
                # The patch of the run that this one carries on from may have put it there.
                if earlier and earlier.text and earlier.text in text:
                    text = text.replace(earlier.text, asset.text)
                else:
                    text += f"\n\n{asset.text}"
                wanted[host] = evolve(wanted[host], text=text)
                self._guests.setdefault(host, []).append(asset.name)
            del wanted[asset.name]
        return wanted

    def _change(self, now: Asset, target: Asset | None) -> None:
        name, where = now.name, self._shown(now.name)
        if target and _content(now) == _content(target):
            self.notes.append(f"{where} already has what was learned.")
        elif now.digest == self.given.get(name):
            self._replace(now, target)
        elif target and name in self.start and (both := _merged(self.start[name], now, target)):
            if _content(both) == _content(now):
                self.notes.append(f"{where} has changed since the run, and already has what was learned.")
                return
            self.notes.append(
                f"{where} has changed since the run. The patch keeps your changes and adds the learned ones, "
                "but the score was measured without yours."
            )
            self._replace(now, both)
        else:
            self.notes.append(
                f"Left out: {where} has changed since the run, in a way that clashes with what was learned. {_READ_IT}"
            )

    def _replace(self, now: Asset, target: Asset | None) -> None:
        name, page = now.name, self.own.paths[now.name]
        if target is None:
            records = [RECORD] if (page.parent / RECORD).is_file() else []
            for path in [page, *(page.parent / file for file in [*now.files, *records])]:
                self._write(name, path, None)
            return
        beyond = [key for key in _BEYOND_A_PAGE if getattr(now, key) != getattr(target, key)]
        if name in self.own.instructions:
            self._write(name, page, rewritten(page.read_bytes(), partial(with_text, text=target.text)))
        elif (beyond or target.code) and (page.parent / RECORD).is_file():
            self._export(target, page.parent)
            return
        else:
            self._write(name, page, rewritten(page.read_bytes(), partial(_revised_page, page, now, target)))
            for file in sorted({*now.files, *target.files}):
                if now.files.get(file) != target.files.get(file):
                    self._write(name, page.parent / file, target.files.get(file))
        if beyond:
            self.notes.append(f"Left out: {self._shown(name)} has no place for its new {listed(beyond)}. {_READ_IT}")

    def _add(self, asset: Asset) -> None:
        home = self.own.home_for_skills()
        new = [each.name for each in self.learned if each.name not in self.own.assets]
        slug = slugs(new)[asset.name]
        if os.path.lexists(home / slug):
            self.notes.append(
                f"Left out: the {asset.kind} {asset.name}, as {_from_here(home / slug)} is there already."
            )
            return
        if asset.kind == "skill" and slug == asset.name and _is_only_text(asset) and not (asset.pinned or asset.cue):
            page = with_description(f"---\nname: {slug}\ndescription: New\n---\n\n", asset.description or slug)
            self._write(asset.name, home / slug / PAGE, with_body(page, asset.text).encode(errors="replace"))
        else:
            self._export(asset, home / slug)
        if asset.pinned:
            self.notes.append(
                f"The {asset.kind} {asset.name} was shown on every task. In {_from_here(home / slug)} it is a skill, "
                "which your agent loads only if it chooses to. To have it read every time, move it to your AGENTS.md."
            )
        if not any(home.resolve().is_relative_to(folder.resolve()) for folder in self.own.folders):
            note = f"New skills are in {_from_here(home)}. Give that folder to your agent, and to the next run."
            if note not in self.notes:
                self.notes.append(note)

    def _export(self, asset: Asset, folder: Path) -> None:
        if needs := engine_names(self.learned, asset):
            self.notes.append(f"The script of {asset.name} uses {needs[0]}, and so runs only in Evosmith.")
        for path, data in skill_files(self.learned, [asset], self.measured).items():
            self._write(asset.name, folder / path.partition("/")[2], data)

    def _write(self, name: str, path: Path, new: bytes | None) -> None:
        path = path.resolve()  # Neither program follows a link.
        old = path.read_bytes() if path.is_file() else None
        if old == new or any(change.path == path for change in self.files):
            return
        if not (old or new) or b"\0" in (old or b"") + (new or b""):
            self.notes.append(
                f"Left out: the change to {_from_here(path)}, as a patch holds no binary or empty file. "
                "`evosmith export --as skills` writes out all that was learned."
            )
            return
        if isinstance(new, Executable) and old is None:
            self.notes.append(f"The patch cannot make {_from_here(path)} executable. Do that with chmod +x.")
        self.files.append(FileChange(path, old, new, (name, *self._guests.get(name, ()))))

    def _shown(self, name: str) -> str:
        return _from_here(self.own.paths[name])


def _from_here(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _is_only_text(asset: Asset) -> bool:
    return bool(asset.text) and not (asset.code or asset.examples or asset.files or asset.uses)


def _content(asset: Asset) -> Asset:
    """What an asset says, without a source's or a learner's bookkeeping."""
    return evolve(asset, text=asset.text.strip(), description=asset.description.strip(), data={})


def _merged(base: Asset, now: Asset, target: Asset) -> Asset | None:
    """`target`, with what the user has changed in `base` since. None if the two clash."""
    text = merged(base.text, now.text, target.text)
    description = merged(base.description, now.description, target.description)
    learned = {name for name in {*base.files, *target.files} if base.files.get(name) != target.files.get(name)}
    if text is None or description is None or now.code not in (base.code, target.code):
        return None
    if any(now.files.get(name) not in (base.files.get(name), target.files.get(name)) for name in learned):
        return None
    files = {name: data for name, data in now.files.items() if name not in learned}
    files |= {name: data for name, data in target.files.items() if name in learned}
    uses = now.uses if target.uses == base.uses else target.uses
    return evolve(target, text=text, description=description, files=files, uses=uses)


def _revised_page(path: Path, now: Asset, target: Asset, page: str) -> str:
    if target.description.strip() not in ("", now.description):
        page = with_description(page, target.description.strip())
    read = parse_page(page, path)
    return page if (read.body or read.description) == target.text.strip() else with_body(page, target.text)
