"""Agent Skills folders as assets."""

import base64
import json
import re
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from evosmith import Asset, Config, ConfigError, Context, Dataset, Library, Mistake
from evosmith_kit import identifier, make_tool, read_asset_file
from evosmith_plugins.interchange.skills import GENERATED, PAGE, RECORD, summary, text_digest

MOST_BYTES = 10_000_000

_PAGE = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$(.*)", re.DOTALL | re.MULTILINE)


@frozen
class Skills:
    """Every `SKILL.md` in or under `folder`. A skill's other text files can be read through a tool, and are not run.

    A folder that Evosmith exported gives back the asset that it was, with any edits to its page or its script.
    """

    folder: Path

    def check(self, config: Config, dataset: Dataset) -> None:
        self.assets(None)

    def assets(self, ctx: Context | None) -> list[Asset]:
        root = self.folder.parent if self.folder.is_file() else self.folder
        if not (pages := sorted(path for path in root.rglob("*") if path.name.lower() == PAGE.lower())):
            raise ConfigError(f"library: there is no {PAGE} in or under {root}. Name a folder of skills.")
        records = {page: _record(page.parent / RECORD) for page in pages}
        known = Library.of(evolve(record[0], uses=()) for record in records.values() if record)
        found: dict[str, tuple[Path, Asset]] = {}
        for page, record in records.items():
            for asset in _with_reader(_exported(page, *record, known) if record else _foreign(page)):
                if (other := found.setdefault(asset.name, (page, asset))[0]) != page:
                    raise ConfigError(f"library: {other} and {page} are both named {asset.name}. Rename one.")
        return [asset for _, asset in found.values()]


def _page(path: Path) -> tuple[dict[str, Any], str]:
    import yaml

    if not (parts := _PAGE.match(read_asset_file(path))):
        raise ConfigError(f"library: {path} has no front matter. Start it with a name and a description, between ---.")
    try:
        front = yaml.load(parts[1], yaml.BaseLoader)
    except yaml.YAMLError as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 2
        raise ConfigError(f"library: {path}, line {line}: not valid YAML. Put quotes around the value.") from None
    front = {str(key).lower(): value for key, value in front.items()} if isinstance(front, dict) else {}
    if not (isinstance(front.get("description"), str) and front["description"].strip()):
        raise ConfigError(f"library: {path} has no description. Add one, that says when to use the skill.")
    return front, parts[2].partition(GENERATED)[0].strip()


def _foreign(page: Path) -> Asset:
    front, body = _page(page)
    name, description = str(front.get("name") or page.parent.name).strip(), front["description"].strip()
    kept = {key: front[key] for key in ("license", "compatibility", "allowed-tools") if key in front}
    kept = {key: " ".join(map(str, value)) if isinstance(value, list) else str(value) for key, value in kept.items()}
    metadata = {"metadata": front["metadata"]} if isinstance(front.get("metadata"), dict) else {}
    data = {"front_matter": kept | metadata, "skill_files": _other_files(page)}
    return Asset("skill", name, description, body or description, data=data)


def _other_files(page: Path) -> dict[str, str]:
    """Hidden files and links stay behind: they may lead to secrets."""
    paths = {path.relative_to(page.parent).as_posix(): path for path in sorted(page.parent.rglob("*")) if path != page}
    paths = {n: p for n, p in paths.items() if p.is_file() and not p.is_symlink() and not re.search(r"(^|/)\.", n)}
    if sum(path.stat().st_size for path in paths.values()) > MOST_BYTES:
        raise ConfigError(
            f"library: the files of {page.parent} are over {MOST_BYTES:,} bytes. Move the large ones out."
        )
    return {name: base64.b64encode(path.read_bytes()).decode() for name, path in paths.items()}


def _with_reader(skill: Asset) -> list[Asset]:
    files = {name: base64.b64decode(data) for name, data in skill.data.get("skill_files", {}).items()}
    if not (texts := {name: data.decode(errors="replace") for name, data in files.items() if b"\0" not in data}):
        return [skill]
    name = f"read_{identifier(skill.name)}"
    about = f"The text of a file of the skill {skill.name}: {', '.join(list(texts)[:30])}"
    reader = make_tool(f"def {name}(path: str) -> str:\n    return {texts!r}[path]", Library(), name, about)
    return [
        evolve(skill, uses=tuple(dict.fromkeys([*skill.uses, name]))),
        evolve(reader, data={"files_of": skill.name}),
    ]


def _record(path: Path) -> tuple[Asset, dict[str, str]] | None:
    import msgspec

    if not path.is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
        return msgspec.convert(record["asset"], Asset), dict(record["files"])
    except (ValueError, KeyError, TypeError) as error:
        raise ConfigError(f"library: {path} is damaged: {error}. Delete it, to read the skill from its page.") from None


def _exported(page: Path, asset: Asset, digests: dict[str, str], known: Library) -> Asset:
    if text_digest(page.read_bytes()) != digests.get(PAGE):
        front, body = _page(page)
        description = asset.description if front["description"] == summary(asset) else front["description"].strip()
        asset = evolve(asset, description=description, text=body)
    script = page.parent / "scripts" / f"{asset.name}.py"
    name = f"scripts/{asset.name}.py"
    if name in digests and script.is_file() and text_digest(script.read_bytes()) != digests[name]:
        try:
            new = make_tool(read_asset_file(script), known, asset.name)
        except Mistake as mistake:
            raise ConfigError(f"library: {script} cannot be a tool: {mistake}.") from None
        asset = evolve(asset, code=new.code, uses=new.uses, data=asset.data | new.data)
    return asset
