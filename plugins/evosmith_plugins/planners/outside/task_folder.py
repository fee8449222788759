"""The agent's copy of a task's folder: what is taken out, what is put in, and which changes are the agent's own."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from attrs import define, field

from evosmith import Asset, File, Folder, Limits, Mistake, digest
from evosmith_plugins.cli.folders import write_files

SKILL_FOLDERS = (".claude/skills", ".agents/skills", ".codex/skills")
INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md")


def skills_in(files: Folder, folders: Sequence[str]) -> list[str]:
    """The paths of the skills that lie in one of `folders`, at any depth. A link in a folder's place counts as one."""
    found = []
    for name, file in files.entries.items():
        for folder in folders:
            above, is_inside, below = f"/{name}".partition(f"/{folder}/")
            if is_inside:
                found.append(f"{above}/{folder}/{below.partition('/')[0]}".removeprefix("/"))
            elif file.kind == "link" and f"/{name}".endswith(f"/{folder}"):
                found.append(name)
    return list(dict.fromkeys(found))


def originals_of(assets: Sequence[Asset], files: Folder, names: Sequence[str]) -> list[str]:
    """Those of the `names` whose file holds the text that one of the `assets` began as."""
    originals = [asset.data.get("original_digest") for asset in assets]
    texts = {name: files[name].decode("utf-8-sig", "replace") for name in names if name in files}
    return [name for name, text in texts.items() if digest(text.strip().splitlines()) in originals]


@define
class TaskFolder:
    """`root` holds `files`, and whatever is added. No addition counts as the agent's work."""

    root: Path
    files: Folder
    _ours: list[str] = field(factory=list)
    _appended: dict[str, tuple[bytes, bytes]] = field(factory=dict)  # The task's own text, and what follows it.

    def __attrs_post_init__(self) -> None:
        self.root.mkdir()
        self.files.write(self.root)

    def add_skills(self, folder: str, files: Mapping[str, bytes]) -> None:
        if files:
            write_files(self.root, {f"{folder}/{name}": data for name, data in files.items()}, force=True)
        for skill in {name.partition("/")[0] for name in files}:
            self.ignore(f"{folder}/{skill}")

    def add_instructions(self, name: str, text: str) -> None:
        """They follow what the task's own file says."""
        if text:
            path = self.root / name
            own = path.read_bytes() if path.is_file() else b""
            added = (f"\n\n{text}\n" if own else f"{text}\n").encode(errors="replace")
            write_files(self.root, {name: own + added}, force=True)
            self._appended[self._real(name)] = own, added

    def ignore(self, name: str) -> None:
        self._ours.append(self._real(name))

    def changes(self, limits: Limits) -> Folder:
        """Raises `Mistake` for edits that a sandbox could not have held."""
        if self.root.is_symlink() or not self.root.is_dir():
            return Folder(dict.fromkeys(self.files.entries, File("deleted")))
        try:
            paths = (Path(below, name) for below, _, names in os.walk(self.root) for name in names)
            if sum(path.lstat().st_size for path in paths) > self.files.size + limits.disk_mb * 2**20:
                raise Mistake(f"it added over {limits.disk_mb} MB to its folder (limits.disk_mb)")
            return self._agents_own(self.files.changes_in(self.root))
        except (PermissionError, FileNotFoundError) as error:
            raise Mistake(f"{error.filename} cannot be read") from None

    def _agents_own(self, changes: Folder) -> Folder:
        entries = dict(changes.without(self._ours).entries)
        for name, (own, added) in self._appended.items():
            if name in changes:
                left = changes[name].replace(added, b"", 1)
                entries[name] = File.of(left, entries[name].mode)
                if left == own:
                    del entries[name]
        for name in [*self._ours, *self._appended]:
            for parent in map(str, Path(name).parents):  # The folders that were made to hold it.
                is_folder = parent in entries and entries[parent].kind == "folder"
                if is_folder and not any(other.startswith(f"{parent}/") for other in entries):
                    del entries[parent]
        return Folder(entries)

    def _real(self, name: str) -> str:
        """A repository's `CLAUDE.md` is often a link to its `AGENTS.md`."""
        return (self.root / name).resolve().relative_to(self.root.resolve()).as_posix()
