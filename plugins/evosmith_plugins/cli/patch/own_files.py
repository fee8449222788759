"""The user's skills and instructions, as they are on the disk now."""

from pathlib import Path

from attrs import define, field

from evosmith import Archive, Asset, ConfigError
from evosmith_plugins.cli.arguments import own_sources
from evosmith_plugins.interchange.skills import PAGE
from evosmith_plugins.sources.instructions import Instructions
from evosmith_plugins.sources.skills import Skills


@define
class OwnFiles:
    """`paths` has the page or the file of each of `assets`. `problems` say why a source can no longer be read."""

    assets: dict[str, Asset] = field(factory=dict)
    paths: dict[str, Path] = field(factory=dict)
    folders: list[Path] = field(factory=list)
    instructions: list[str] = field(factory=list)  # The names of the assets that are whole files, and not skills.
    problems: list[str] = field(factory=list)

    @classmethod
    def of(cls, run: Archive) -> "OwnFiles":
        sources = own_sources(run)
        if not sources:
            raise ConfigError(
                f"The run {run.name} started from no skills or instructions of yours, so there is no file to patch. "
                "To take out what it learned, use `evosmith export --as skills -o DIR`."
            )
        own = cls()
        for source in sources:
            name = source["folder" if source["use"] == "skills" else "file"]
            if not (path := run.find_file(name)):
                own.problems.append(f"{name} is no longer there.")
                continue
            try:
                own._read(source, path)
            except ConfigError as error:
                own.problems.append(str(error).removeprefix("library: "))
        if not own.assets:
            raise ConfigError(f"{own.problems[0]} Put it back, or read what was learned with `evosmith diff`.")
        return own

    def _read(self, source: dict[str, object], path: Path) -> None:
        if source["use"] == "skills":
            found = Skills(path, bool(source.get("always_shown", True))).pages()
            self.folders.append(path.parent if path.is_file() else path)
        else:
            found = [(asset, path) for asset in Instructions(path).assets(None)]
            self.instructions.append(path.name)
        for asset, page in found:
            self.assets[asset.name], self.paths[asset.name] = asset, page

    def home_for_skills(self) -> Path:
        """The folder for new skills: the user's first, or else one beside their instructions."""
        if not self.folders:
            instructions = next(iter(self.paths.values()))
            return instructions.parent / (".claude" if instructions.name == "CLAUDE.md" else ".agents") / "skills"
        folder = self.folders[0].resolve()
        is_one_skill = any(path.parent.resolve() == folder for path in self.paths.values() if path.name == PAGE)
        return folder.parent if is_one_skill else folder
