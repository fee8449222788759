"""Tools and text that a user gives."""

import ast
from collections.abc import Mapping
from pathlib import Path

from evosmith import Asset, ConfigError, Library, Mistake
from evosmith_kit.programs import definitions
from evosmith_kit.tooling.tools import make_tool

MOST_BYTES = 1_000_000


def tools_in_sources(sources: Mapping[str, str]) -> list[Asset]:
    """A tool for each public function. `sources` are by where they came from, and are parsed, not run."""
    functions: dict[str, tuple[str, ast.Module]] = {}
    for path, source in sources.items():
        try:
            tree = definitions(ast.parse(source, path))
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


def read_asset_file(path: Path) -> str:
    if path.stat().st_size > MOST_BYTES:
        raise ConfigError(f"library: {path} is over {MOST_BYTES:,} bytes, and would fit no prompt. Shorten it.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"library: {path} is not UTF-8 text. Save it as UTF-8.") from None
