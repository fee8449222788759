"""Semantic memory: the demonstrations and tools that the agent is given at the start."""

import ast
import re
from pathlib import Path

from attrs import evolve, frozen

from evosmith import Asset, Config, ConfigError, Context, Dataset, Example, Library, Mistake, Reply
from evosmith_plugins.dialogue import code_in
from evosmith_plugins.programs import definitions, free_names, parse
from evosmith_plugins.tooling.tools import make_tool

MOST_BYTES = 1_000_000


@frozen
class Semantic:
    """Reads `folder`, by default a few general examples that come with Evosmith.

    Each public function in a `.py` file is a tool. Each `.md` file is a demonstration: its text is a task,
    and its Python block solves it. One with no code is advice.
    """

    folder: Path = Path(__file__).parent / "given"

    def check(self, config: Config, dataset: Dataset) -> None:
        self._read()

    def assets(self, ctx: Context) -> list[Asset]:
        return self._read()

    def _read(self) -> list[Asset]:
        paths = [
            path
            for path in sorted(self.folder.rglob("*"))
            if path.is_file() and not any(part.startswith(".") for part in path.relative_to(self.folder).parts)
        ]
        scripts, pages = ([path for path in paths if path.suffix.lower() == suffix] for suffix in (".py", ".md"))
        if not scripts + pages:
            raise ConfigError(f"library: {self.folder} is not a folder with .md demonstrations or .py tools in it.")
        tools = _tools(scripts)
        names = [path.relative_to(self.folder).with_suffix("").as_posix() for path in pages]
        return tools + [_demonstration(name, path, tools) for name, path in zip(names, pages, strict=True)]


def _tools(paths: list[Path]) -> list[Asset]:
    functions: dict[str, tuple[Path, ast.Module]] = {}
    for path in paths:
        try:
            tree = definitions(ast.parse(_text(path)))
        except (SyntaxError, ValueError) as error:
            raise ConfigError(f"library: {path} is not valid Python: {error}. Fix it, or move it.") from None
        if not (public := [node.name for node in tree.body if _is_public(node) and isinstance(node, ast.FunctionDef)]):
            raise ConfigError(f"library: {path} defines no public function, so it holds no tool. Add one, or move it.")
        for name in public:
            if name in functions:
                raise ConfigError(f"library: {functions[name][0]} and {path} both define {name}. Rename one.")
            functions[name] = path, tree
    known = Library.of(Asset("tool", name, code="pass") for name in functions)
    tools = []
    for name, (path, tree) in functions.items():
        own = [node for node in tree.body if not _is_public(node) or getattr(node, "name", "") == name]
        try:
            tools.append(make_tool(ast.unparse(ast.Module(own, [])), known, name))
        except Mistake as mistake:
            raise ConfigError(f"library: {name} in {path} cannot be a tool: {mistake}.") from None
    return tools


def _is_public(node: ast.stmt) -> bool:
    return isinstance(node, ast.FunctionDef) and not node.name.startswith("_")


def _demonstration(name: str, path: Path, tools: list[Asset]) -> Asset:
    text = _text(path)
    prose = re.split(r"^\s*(?:```|~~~)", text, maxsplit=1, flags=re.MULTILINE)[0]
    title = re.match(r"\s*#+ +(.*)", prose)
    task = prose[title.end() if title else 0 :].strip() or (title[1].strip() if title else "")
    if not task:
        raise ConfigError(f"library: {path} has no text. Write the task above the code that solves it.")
    asset = Asset(
        "demonstration", f"demonstration-{name}", title[1].strip() if title else task[:200], cue=prose.strip()
    )
    if not (code := code_in(Reply(text[len(prose) :]))):
        return evolve(asset, text=" ".join(text.lstrip("# \n").split()))
    if not (tree := parse(code)):
        raise ConfigError(f"library: the code in {path} is not valid Python. Fix it, or move the file.")
    uses = tuple(tool.name for tool in tools if tool.name in free_names(tree))
    return evolve(asset, examples=(Example(task, code),), uses=uses)


def _text(path: Path) -> str:
    if path.stat().st_size > MOST_BYTES:
        raise ConfigError(f"library: {path} is over {MOST_BYTES:,} bytes, and would fit no prompt. Shorten it.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"library: {path} is not UTF-8 text. Save it as UTF-8.") from None
