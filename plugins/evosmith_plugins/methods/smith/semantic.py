"""Semantic memory: the demonstrations and tools that the agent is given at the start."""

import re
from pathlib import Path

from attrs import evolve, frozen

from evosmith import Asset, Config, ConfigError, Dataset, Example, LearnerContext, Reply
from evosmith_kit import find_code, free_names, parse_python, read_asset_file, tools_in_sources


@frozen
class Semantic:
    """Reads `folder`, by default a few general examples that come with Evosmith.

    Each public function in a `.py` file is a tool. Each `.md` file is a demonstration: its text is a task,
    and its Python block solves it. One with no code is advice.
    """

    folder: Path = Path(__file__).parent / "given"

    def check(self, config: Config, dataset: Dataset) -> None:
        self._read()

    def assets(self, ctx: LearnerContext) -> list[Asset]:
        return self._read()

    def _read(self) -> list[Asset]:
        paths = [
            path
            for path in sorted(self.folder.rglob("*"))
            if path.is_file() and not any(part.startswith(".") for part in path.relative_to(self.folder).parts)
        ]
        scripts = [path for path in paths if path.suffix.lower() == ".py"]
        pages = [path for path in paths if path.suffix.lower() == ".md"]
        if not (scripts or pages):
            raise ConfigError(f"library: {self.folder} is not a folder with .md demonstrations or .py tools in it.")
        tools = tools_in_sources({str(path): read_asset_file(path) for path in scripts})
        names = [path.relative_to(self.folder).with_suffix("").as_posix() for path in pages]
        return tools + [_demonstration(name, path, tools) for name, path in zip(names, pages, strict=True)]


def _demonstration(name: str, path: Path, tools: list[Asset]) -> Asset:
    text = read_asset_file(path)
    prose = re.split(r"^\s*(?:```|~~~)", text, maxsplit=1, flags=re.MULTILINE)[0]
    if heading := re.match(r"\s*#+ +(.*)", prose):
        title = heading[1].strip()
        task = prose[heading.end() :].strip() or title
    else:
        task = prose.strip()
        title = task[:200]
    if not task:
        raise ConfigError(f"library: {path} has no text. Write the task above the code that solves it.")
    asset = Asset("demonstration", f"demonstration-{name}", title, cue=prose.strip())
    if not (code := find_code(Reply(text[len(prose) :]))):
        return evolve(asset, text=" ".join(text.lstrip("# \n").split()))
    if not (tree := parse_python(code)):
        raise ConfigError(f"library: the code in {path} is not valid Python. Fix it, or move the file.")
    uses = tuple(tool.name for tool in tools if tool.name in free_names(tree))
    return evolve(asset, examples=(Example(task, code),), uses=uses)
