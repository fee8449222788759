"""Agent Skills folders as assets."""

import json
import logging
import os
import stat
from collections.abc import Iterator
from pathlib import Path

from attrs import evolve, field, frozen

from evosmith import Asset, Config, ConfigError, Dataset, LearnerContext, Library, Mistake
from evosmith_kit import as_given, identifier, make_tool, read_asset_file
from evosmith_plugins.interchange.modules import without_added_imports
from evosmith_plugins.interchange.skills import EXAMPLES, PAGE, RECORD, exported_path, script_of, summary, text_digest
from evosmith_plugins.sources.front_matter import read_page

log = logging.getLogger("evosmith")

MOST_BYTES = 10_000_000
_NO_PART_OF_A_SKILL = {".git", ".DS_Store", "__pycache__"}


@frozen
class Skills:
    """Every `SKILL.md` in or under `folder`. A skill's other files are in the agent's sandbox, to read or run.

    A folder that Evosmith exported gives back the asset that it was, with any edits to its page or its script.
    Without `always_shown`, a skill is shown only if it is retrieved.
    """

    folder: Path
    always_shown: bool = True
    _assets: list[Asset] = field(factory=list, init=False, repr=False, eq=False)

    def check(self, config: Config, dataset: Dataset) -> None:
        if not self._assets:
            self._read([])

    def start(self) -> None:
        warnings: list[str] = []
        self._assets[:] = [asset for asset, _ in self._read(warnings)]
        for warning in warnings:
            log.warning("%s", warning)

    def depends_on(self) -> list[str]:
        """What was read, which includes what links lead to."""
        return [asset.digest for asset in self._assets]

    def assets(self, ctx: LearnerContext | None) -> list[Asset]:
        return list(self._assets) or [asset for asset, _ in self._read([])]

    def pages(self) -> list[tuple[Asset, Path]]:
        """Each asset as the folder has it now, with the page that it comes from."""
        return self._read([])

    def _read(self, warnings: list[str]) -> list[tuple[Asset, Path]]:
        root = self.folder.parent if self.folder.is_file() else self.folder
        pages = sorted(_pages_under(root, warnings))
        if not pages:
            raise ConfigError(f"library: there is no {PAGE} in or under {root}. Name a folder of skills.")
        problems: list[ConfigError] = []
        records = {}
        for page in pages:
            try:
                records[page] = _read_record(page.parent / RECORD)
            except ConfigError as error:
                problems.append(error)
        known = Library.of(evolve(record.asset, uses=()) for record in records.values() if record)
        assets: dict[str, Asset] = {}
        page_of: dict[str, Path] = {}
        for page, record in records.items():
            try:
                skill = _exported(page, record, known, warnings) if record else self._foreign(page, warnings)
                if skill.name in page_of:
                    raise ConfigError(
                        f"library: {page_of[skill.name]} and {page} are both named {skill.name}. Rename one."
                    )
            except ConfigError as error:
                problems.append(error)
            except OSError as error:
                problems.append(ConfigError(f"library: {error.filename} cannot be read: {error.strerror}."))
            else:
                for asset in _with_file_reader(skill, assets):
                    assets[asset.name], page_of[asset.name] = asset, page
        if not assets:
            raise problems[0]
        warnings += [f"A skill is skipped: {str(problem).removeprefix('library: ')}" for problem in problems]
        return [(asset, page_of[name]) for name, asset in assets.items()]

    def _foreign(self, path: Path, warnings: list[str]) -> Asset:
        """A skill that Evosmith did not write."""
        page = read_page(path)
        files, executable = _other_files(path, warnings)
        data = {"front_matter_yaml": page.front_matter, "executable_files": executable}
        name = page.name or path.absolute().parent.name
        skill = Asset("skill", name, page.description, page.body or page.description, data=data, files=files)
        return as_given(skill) if self.always_shown else skill


def _pages_under(root: Path, warnings: list[str]) -> Iterator[Path]:
    """Links are followed, as installers link skills into place. A folder that several lead to is read once."""
    seen = {root.resolve()}
    for folder, folders, files in os.walk(root, followlinks=True):
        for name in sorted(folders):
            real = Path(folder, name).resolve()
            if real in seen or name in _NO_PART_OF_A_SKILL or root.resolve().is_relative_to(real):
                folders.remove(name)
            seen.add(real)
        folders.sort()
        for name in files:
            path = Path(folder, name)
            if not path.exists():
                warnings.append(f"{path} is a link that leads nowhere, and is skipped.")
            elif path.name.lower() == PAGE.lower():
                yield path


def _other_files(page: Path, warnings: list[str]) -> tuple[dict[str, bytes], list[str]]:
    """A skill's files, and which are executable. Hidden ones and links out of the skill may lead to secrets."""
    homes = [page.parent.resolve(), page.resolve().parent]
    paths, left_out = {}, []
    for path in sorted(page.parent.rglob("*")):
        relative = path.relative_to(page.parent)
        name = relative.as_posix()
        is_real_folder = path.is_dir() and not path.is_symlink()
        if path == page or name == RECORD or is_real_folder or _NO_PART_OF_A_SKILL & set(relative.parts):
            continue
        if path.is_file() and any(_is_visible_in(home, path) for home in homes) and "/." not in f"/{name}":
            paths[name] = path
        else:
            left_out.append(name)
    if left_out:
        warnings.append(
            f"Hidden files, and links to folders or out of a skill, are not read. In {page.parent}: "
            f"{', '.join(left_out[:5])}{', ...' if len(left_out) > 5 else ''}"
        )
    if sum(path.stat().st_size for path in paths.values()) > MOST_BYTES:
        raise ConfigError(
            f"library: the files of {page.parent} are over {MOST_BYTES:,} bytes. Move the large ones out."
        )
    executable = [name for name, path in paths.items() if path.stat().st_mode & stat.S_IXUSR]
    return {name: path.read_bytes() for name, path in paths.items()}, executable


def _is_visible_in(folder: Path, path: Path) -> bool:
    real = path.resolve()
    return real.is_relative_to(folder) and not any(part.startswith(".") for part in real.relative_to(folder).parts)


def _with_file_reader(skill: Asset, others: dict[str, Asset]) -> list[Asset]:
    """A user's skill and, if it has other text files, a tool that gives their text to an agent outside the sandbox."""
    files = skill.files if "executable_files" in skill.data else {}
    texts = {name: data.decode(errors="replace") for name, data in files.items() if b"\0" not in data}
    if not texts:
        return [skill]
    name = f"read_{identifier(skill.name)}"
    while name in others:
        name += "_"
    about = f"The text of a file of the skill {skill.name}: {', '.join(list(texts)[:30])}"
    reader = make_tool(f"def {name}(path: str) -> str:\n    return {texts!r}[path]", Library(), name, about)
    return [
        evolve(skill, uses=tuple(dict.fromkeys([*skill.uses, name]))),
        evolve(reader, data={"files_of": skill.name}),
    ]


@frozen
class _Record:
    """What an export leaves beside a page: the whole asset, and a digest of each file that was written from it."""

    asset: Asset
    digests: dict[str, str]

    def is_edited(self, folder: Path, name: str) -> bool:
        path = folder / name
        return name in self.digests and path.is_file() and text_digest(path.read_bytes()) != self.digests[name]


def _read_record(path: Path) -> _Record | None:
    import msgspec

    if not path.is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
        return _Record(msgspec.convert(record["asset"], Asset), dict(record["files"]))
    except (ValueError, KeyError, TypeError) as error:
        raise ConfigError(f"library: {path} is damaged: {error}. Delete it, to read the skill from its page.") from None


def _exported(path: Path, record: _Record, known: Library, warnings: list[str]) -> Asset:
    """The recorded asset, with the edits that were made to its files since."""
    asset = record.asset
    if text_digest(path.read_bytes()) != record.digests.get(PAGE):
        page = read_page(path)
        description = asset.description if page.description == summary(asset) else page.description
        data = asset.data | {"front_matter_yaml": page.front_matter}
        asset = evolve(asset, description=description, text=page.body, data=data)
    script = script_of(asset)
    has_script = script in record.digests
    if has_script:
        places = {name: path.parent / exported_path(asset, name, has_script) for name in asset.files}
        home = path.parent.resolve()
        read = {
            name: each.read_bytes() for name, each in places.items() if each.is_file() and _is_visible_in(home, each)
        }
        asset = evolve(asset, files=asset.files | read)
    else:
        asset = _with_files_beside(asset, path, warnings)
    if record.is_edited(path.parent, script):
        try:
            new = make_tool(without_added_imports(read_asset_file(path.parent / script)), known, asset.name)
        except Mistake as mistake:
            raise ConfigError(f"library: {path.parent / script} cannot be a tool: {mistake}.") from None
        asset = evolve(asset, code=new.code, uses=new.uses, data=asset.data | new.data)
    for name in record.digests:
        if name not in (PAGE, script) and record.is_edited(path.parent, name):
            warnings.append(
                f"The edit to {path.parent / name} is not read, as it is a copy. Edit that tool's own folder."
            )
    return asset


def _with_files_beside(asset: Asset, page: Path, warnings: list[str]) -> Asset:
    """The asset with the files that are in its folder now. Its hidden ones, which are not read, stay as recorded."""
    found, executable = _other_files(page, warnings)
    found.pop(EXAMPLES, None)  # It is a copy of the recorded examples.
    kept = {name: data for name, data in asset.files.items() if name in found or name == PAGE or "/." in f"/{name}"}
    data = {key: value for key, value in asset.data.items() if key != "skill_files"}
    if "executable_files" in data or "skill_files" in asset.data:
        data["executable_files"] = executable
    return evolve(asset, files=kept | found, data=data)
