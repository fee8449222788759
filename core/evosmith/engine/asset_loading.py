"""The code that puts an asset into a sandbox: its files in its folder, and its module under a name of its own."""

import ast
import keyword
import warnings
from base64 import b64encode
from collections.abc import Iterable
from functools import lru_cache

from evosmith.spec.library import Asset

# This runs in every sandbox, so it keeps to what monty has.
_LOADER = """\
_for_tools = dict(locals())
_loaded_tools = {}

def _new_module(name, path, source):
    try:
        import linecache, os, sys, types
    except ImportError:
        return {"__name__": "_tool_" + name, "__file__": path}, source
    module = sys.modules["_tool_" + name] = types.ModuleType("_tool_" + name)
    module.__file__ = os.path.abspath(path)
    label = "<tool " + name + ">"
    linecache.cache[label] = (len(source), None, source.splitlines(True), label)
    return vars(module), compile(source, label, "exec", dont_inherit=True)

def _load_tool(name, path, source, uses):
    module, program = _new_module(name, path, source)
    module.update({key: value for key, value in _for_tools.items() if not key.startswith("__")})
    module.update({used: _loaded_tools[used] for used in uses if used in _loaded_tools})
    exec(program, module)
    _loaded_tools[name] = _watch(name, module[name])
    return module

def _place_file(path, encoded):
    import base64, os, pathlib
    data = base64.b64decode(encoded)
    pathlib.Path(path).parent.mkdir(parents=True, exist_ok=True)
    pathlib.Path(path).write_bytes(data)
    if data.startswith(b"#!") and hasattr(os, "chmod"):
        os.chmod(path, 0o755)
"""

_IF_FREE = """\
try:
    {name}
except NameError:
    {name} = _module.get({name!r})"""


def loader_code(host_functions: Iterable[str]) -> str:
    """Defines what `steps_to_load` calls. All that is defined before it, and `host_functions`, every tool can use."""
    lines = [f"_for_tools[{name!r}] = {name}" for name in host_functions if _is_name(name)]
    return "\n".join([_LOADER, *lines])


def placed_files(asset: Asset) -> dict[str, bytes]:
    """The asset's files by their paths in the sandbox. Its tests' fixtures are not for the agent."""
    files = asset.files.items()
    return {f"{asset.folder}/{path}": data for path, data in files if not (asset.tests and path.startswith("tests/"))}


def steps_to_load(asset: Asset) -> list[str]:
    """The steps of code after which the agent has the asset's files and its tool."""
    placing = [f"_place_file({path!r}, {b64encode(data).decode()!r})" for path, data in placed_files(asset).items()]
    steps = ["\n".join(placing)] if placing else []
    if asset.code:
        steps.append(_definition(asset.name, asset.code, asset.uses, f"{asset.folder}/{asset.name}.py"))
    return steps


@lru_cache(maxsize=1024)
def _definition(name: str, code: str, uses: tuple[str, ...], path: str) -> str:
    """The agent gets the tool. It also gets the module's public functions, classes and constants if their names are
    free, as it may need one to make an argument. Code that does not define its asset's name is shared as it is.
    """
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return code  # The sandbox says what is wrong.
    definitions, variables = _top_level_names(tree)
    if name not in definitions and name not in variables:
        return f"{code}\n_for_tools.update(locals())"
    constants = [each for each in variables if each[0].isupper()]
    public = [each for each in dict.fromkeys(definitions + constants) if each != name and not each.startswith("_")]
    lines = [
        f"_source = {code!r}",
        f"_module = _load_tool({name!r}, {path!r}, _source, {list(uses)!r})",
        f"{name} = _loaded_tools[{name!r}]",
    ]
    return "\n".join([*lines, *(_IF_FREE.format(name=each) for each in public)])


def _top_level_names(tree: ast.AST) -> tuple[list[str], list[str]]:
    """The functions and classes that a module defines, and its variables."""
    definitions: list[str] = []
    variables: list[str] = []
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            definitions.append(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            variables.append(node.id)
        elif not isinstance(node, ast.expr):
            inner_definitions, inner_variables = _top_level_names(node)
            definitions += inner_definitions
            variables += inner_variables
    return definitions, variables


def _is_name(text: str) -> bool:
    return text.isidentifier() and not keyword.iskeyword(text)
