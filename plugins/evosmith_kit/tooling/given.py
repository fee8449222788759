"""Tools and text that a user gives."""

import ast
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath

from evosmith import Asset, ConfigError, Library, Mistake, digest
from evosmith_kit.programs import identifier
from evosmith_kit.tooling.authored import is_main_block, with_forgotten_imports
from evosmith_kit.tooling.documenting import documented
from evosmith_kit.tooling.forwarding import forwarded
from evosmith_kit.tooling.making import as_tool, tools_used
from evosmith_kit.tooling.modules import Function, functions_stand_alone, top_level
from evosmith_kit.tooling.source_text import without
from evosmith_kit.tooling.tools import MODULE, summary_of

MOST_BYTES = 1_000_000


def tools_in_sources(sources: Mapping[str, str]) -> list[Asset]:
    """A tool for each public function. `sources` are by where they came from, and are parsed, not run.

    A file whose functions share state or set-up code also gives an asset of the kind `module`, which its tools use.
    """
    modules = {path: _as_imported(path, source) for path, source in sources.items()}
    defined_in: dict[str, str] = {}
    for path, code in modules.items():
        for name in _public_functions(ast.parse(code)):
            if name in defined_in:
                raise ConfigError(f"library: {defined_in[name]} and {path} both define {name}. Rename one.")
            defined_in[name] = path
    known = Library.of(Asset("tool", name, code="pass") for name in defined_in)
    assets: list[Asset] = []
    for path, code in modules.items():
        try:
            assets += _separate_tools(code, known) or _module_and_tools(PurePath(path).stem, code, known)
        except Mistake as mistake:
            raise ConfigError(f"library: a function in {path} cannot be a tool: {mistake}.") from None
    return assets


def _as_imported(path: str, source: str) -> str:
    """The file without its `__main__` block. A function that was given as an object lacks its file's imports."""
    try:
        tree = ast.parse(source, path)
    except (SyntaxError, ValueError) as error:
        raise ConfigError(f"library: {path} is not valid Python: {error}. Fix it, or move it.") from None
    code = without(source, [node for node in tree.body if is_main_block(node)])
    if not _public_functions(ast.parse(code)):
        raise ConfigError(f"library: {path} defines no public function, so it holds no tool. Add one, or move it.")
    return with_forgotten_imports(code)


def _public_functions(tree: ast.Module) -> dict[str, Function]:
    return {node.name: node for node in top_level(tree) if isinstance(node, Function) and not node.name.startswith("_")}


def _separate_tools(code: str, known: Library) -> list[Asset]:
    """A module for each function, which learners can read and edit. Empty if the functions cannot be parted."""
    tree = ast.parse(code)
    functions = _public_functions(tree)
    if not all(isinstance(function, ast.FunctionDef) and function in tree.body for function in functions.values()):
        return []
    if len(functions) > 1 and not functions_stand_alone(tree):
        return []
    tools = []
    for name, function in functions.items():
        own = without(code, [other for other in functions.values() if other is not function])
        tools.append(documented(as_tool(own, name, known), function, tree))
    try:
        known.with_dependencies(tools)
    except Mistake:  # They call each other in a cycle, which assets may not.
        return []
    return tools


def _module_and_tools(stem: str, code: str, known: Library) -> Iterator[Asset]:
    """The file, with one more function that hands out the others, and a tool that calls each of those."""
    tree = ast.parse(code)
    functions = _public_functions(tree)
    finder = f"_{identifier(f'module {stem}')}_{digest(sorted(functions))[:6]}"
    listed = ", ".join(f"{name!r}: {name}" for name in functions)
    code = f"{code.rstrip()}\n\n\ndef {finder}(_wanted):\n    return {{{listed}}}[_wanted]"
    about = f"The file that defines {', '.join(functions)}."
    yield Asset(MODULE, finder, about, code=code, uses=tools_used(code, known))

    for name, function in functions.items():
        parameters, positional, named = forwarded(function.args)
        arguments = positional + [each if each.startswith("**") else f"{each}={each}" for each in named]
        call = f"{finder}({name!r})({', '.join(arguments)})"
        if isinstance(function, ast.AsyncFunctionDef):
            body = f"import asyncio as _asyncio\n    return _asyncio.run({call})"
        else:
            body = f"return {call}"
        about = summary_of(ast.get_docstring(function) or name.replace("_", " "))
        stub = f"def {name}({parameters}):\n    {about!r}\n    {body}"
        yield documented(Asset("tool", name, about, code=stub, uses=(finder,)), function, tree)


def read_asset_file(path: Path) -> str:
    """The text of a file that a user gave. Raises `ConfigError` if it is too large, or not UTF-8."""
    if path.stat().st_size > MOST_BYTES:
        raise ConfigError(f"library: {path} is over {MOST_BYTES:,} bytes, and would fit no prompt. Shorten it.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"library: {path} is not UTF-8 text. Save it as UTF-8.") from None
