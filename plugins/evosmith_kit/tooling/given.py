"""Tools and text that a user gives."""

import ast
import copy
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath

from attrs import evolve

from evosmith import Asset, ConfigError, Library, Mistake, digest
from evosmith_kit.programs import definitions, free_names, identifier
from evosmith_kit.tooling.forwarding import forwarded, tool_text
from evosmith_kit.tooling.modules import Function, as_imported, functions_stand_alone, loader_code, top_level
from evosmith_kit.tooling.tools import MODULE, input_schema, make_tool, summary_of

MOST_BYTES = 1_000_000


def tools_in_sources(sources: Mapping[str, str]) -> list[Asset]:
    """A tool for each public function. `sources` are by where they came from, and are parsed, not run.

    A file that has state or set-up code also gives an asset of the kind `module`, which its tools use.
    """
    trees = {path: _parse(path, source) for path, source in sources.items()}
    defined_in: dict[str, str] = {}
    for path, tree in trees.items():
        for name in _public_functions(tree):
            if name in defined_in:
                raise ConfigError(f"library: {defined_in[name]} and {path} both define {name}. Rename one.")
            defined_in[name] = path
    known = Library.of(Asset("tool", name, code="pass") for name in defined_in)
    assets: list[Asset] = []
    for path, tree in trees.items():
        try:
            assets += _standalone_tools(tree, known) or _module_and_tools(PurePath(path).stem, tree, known)
        except Mistake as mistake:
            raise ConfigError(f"library: a function in {path} cannot be a tool: {mistake}.") from None
    return assets


def _parse(path: str, source: str) -> ast.Module:
    try:
        tree = as_imported(ast.parse(source, path))
    except (SyntaxError, ValueError) as error:
        raise ConfigError(f"library: {path} is not valid Python: {error}. Fix it, or move it.") from None
    if not _public_functions(tree):
        raise ConfigError(f"library: {path} defines no public function, so it holds no tool. Add one, or move it.")
    return tree


def _public_functions(tree: ast.Module) -> dict[str, Function]:
    return {node.name: node for node in top_level(tree) if isinstance(node, Function) and not node.name.startswith("_")}


def _standalone_tools(tree: ast.Module, known: Library) -> list[Asset]:
    """Each function with its own copy of what it needs, which learners can read and edit. Empty if that cannot be."""
    if not functions_stand_alone(tree):
        return []
    functions = _public_functions(tree)
    tools = []
    for name, function in functions.items():
        own = [node for node in definitions(tree).body if node is function or node not in functions.values()]
        tools.append(_documented(make_tool(ast.unparse(ast.Module(own, [])), known, name), function, tree))
    try:
        known.with_dependencies(tools)
    except Mistake:  # They call each other in a cycle, which assets may not.
        return []
    return tools


def _module_and_tools(stem: str, tree: ast.Module, known: Library) -> Iterator[Asset]:
    functions = _public_functions(tree)
    classes = {name: [each.name for each in _classes_taken(function, tree)] for name, function in functions.items()}
    loader = f"_{identifier(f'module {stem}')}_{digest(sorted(functions))[:6]}"
    code = loader_code(loader, tree, [*functions, *sorted({each for names in classes.values() for each in names})])
    uses = tuple(sorted(name for name in free_names(ast.parse(code)) if name in known))
    yield Asset(MODULE, loader, f"The file that defines {', '.join(functions)}.", code=code, uses=uses)

    for name, function in functions.items():
        parameters, positional, named = forwarded(function.args)
        arguments = positional + [each if each.startswith("**") else f"{each}={each}" for each in named]
        call = f"{loader}({name!r})({', '.join(arguments)})"
        if isinstance(function, ast.AsyncFunctionDef):
            body = f"import asyncio as _asyncio\n    return _asyncio.run({call})"
        else:
            body = f"return {call}"
        # The agent needs the classes that a function takes, to make its arguments.
        lines = [f"{each} = {loader}({each!r})" for each in classes[name]]
        about = summary_of(ast.get_docstring(function) or name.replace("_", " "))
        lines.append(f"def {name}({parameters}):\n    {about!r}\n    {body}")
        yield _documented(Asset("tool", name, about, code="\n".join(lines), uses=(loader,)), function, tree)


def _documented(tool: Asset, function: Function, tree: ast.Module) -> Asset:
    """The tool, with all that its file tells a caller: the whole docstring, and the types of the parameters."""
    header = ast.FunctionDef(function.name, _without_aliases(function.args, tree), [], [], function.returns)
    summary, _, details = (ast.get_docstring(function) or tool.description).partition("\n\n")
    parts = [" ".join(summary.split()), details, *map(_outline, _classes_taken(function, tree))]
    text = tool_text(tool.name, ast.unparse(header.args), "\n".join(parts))
    return evolve(tool, text=text, data=tool.data | {"input_schema": input_schema(header)})


def _without_aliases(parameters: ast.arguments, tree: ast.Module) -> ast.arguments:
    """The parameters, with each of the file's type aliases and constants written out."""
    values: dict[str, ast.expr] = {}
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, ast.expr() as value):
                if isinstance(value, ast.Subscript | ast.BinOp | ast.Name | ast.Constant | ast.Tuple):
                    values[name] = _Substitute(values).visit(copy.deepcopy(value))
    written_out: ast.arguments = _Substitute(values).visit(copy.deepcopy(parameters))
    return written_out


class _Substitute(ast.NodeTransformer):
    def __init__(self, values: Mapping[str, ast.expr]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._values.get(node.id, node)


def _classes_taken(function: Function, tree: ast.Module) -> list[ast.ClassDef]:
    """The file's classes that the function's parameters name, and those that their fields name."""
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    found: list[ast.ClassDef] = []
    pending: list[ast.AST] = [_without_aliases(function.args, tree)]
    while pending:
        for node in ast.walk(pending.pop()):
            if isinstance(node, ast.Name) and node.id in classes:
                found.append(classes.pop(node.id))
                pending += [part for part in found[-1].body if not isinstance(part, Function)]
    return found


def _outline(definition: ast.ClassDef) -> str:
    """A class with its fields and constructor, but no method's body."""
    outline = copy.deepcopy(definition)
    outline.body = [node for node in outline.body if not isinstance(node, Function) or node.name == "__init__"]
    for node in outline.body:
        if isinstance(node, Function):
            node.body = [ast.Expr(ast.Constant(...))]
    return ast.unparse(outline)


def read_asset_file(path: Path) -> str:
    """The text of a file that a user gave. Raises `ConfigError` if it is too large, or not UTF-8."""
    if path.stat().st_size > MOST_BYTES:
        raise ConfigError(f"library: {path} is over {MOST_BYTES:,} bytes, and would fit no prompt. Shorten it.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ConfigError(f"library: {path} is not UTF-8 text. Save it as UTF-8.") from None
