"""Makes a tool of a model's code. The tool is that module, and runs as it was written."""

import ast
import sys
from collections.abc import Container

from attrs import evolve

from evosmith import Asset, Library, Mistake
from evosmith_kit.programs import identifier, statements, without_docstrings
from evosmith_kit.tooling.authored import (
    compiled_tree,
    main_function,
    with_forgotten_imports,
    without_demonstration,
    without_drafts,
)
from evosmith_kit.tooling.documenting import documented
from evosmith_kit.tooling.scopes import globals_bound, globals_read, outside_names
from evosmith_kit.tooling.source_text import rename_in_code, without
from evosmith_kit.tooling.tools import ToolCode, input_schema, is_tool, output_schema, summary_of


def make_tool(
    code: str, library: Library, name: str | None = None, about: str = "", *, whole_docstring: bool = False
) -> Asset:
    """The tool in a model's code. It takes `name`, or else a free name near the one that the model chose.

    The module stays as written, but for its demonstration, a function that it defines again, and a mere copy of one
    of the library's tools. The agent is told the docstring's first paragraph or, with `whole_docstring`, all of it and
    the classes that the function takes. Every name that this gives is also valid in MCP.
    """
    tree = compiled_tree(code)
    copies = [node for node in tree.body if isinstance(node, ast.FunctionDef) and _is_copy(node, tree, library, name)]
    code = without(code, [*copies, *(node for node in tree.body if _imports_tools(node, library))])
    if copies and not main_function(ast.parse(code), name):
        raise Mistake(f"unchanged: {copies[0].name} already is this tool")
    bare = extract_function(code, name, library)
    tool = as_tool(bare.code, bare.name, library, about)
    if whole_docstring:
        return documented(tool, ToolCode(tool).function, ast.parse(tool.code))
    return tool


def extract_function(code: str, name: str | None = None, taken: Container[str] = ()) -> Asset:
    """A bare tool from a model's code: its module without the demonstration, and with any import that was forgotten.

    Its main function takes `name`, or else a name that is not `taken`. Unlike `make_tool`, it fills in no other field.
    """
    tree = compiled_tree(code)
    main = main_function(tree, name)
    if main is None:
        raise Mistake("unreadable: the code defines no function")
    code = without_drafts(without_demonstration(code, main.name))
    name = name or identifier(main.name, taken)
    return Asset("tool", name, code=with_forgotten_imports(rename_in_code(code, main.name, name)).strip())


def as_tool(code: str, name: str, library: Library, about: str = "") -> Asset:
    """The module `code`, unchanged, as the tool `name`."""
    function = ToolCode(Asset("tool", name, code=code)).function
    about = summary_of(ast.get_docstring(function) or " ".join(about.split()) or name.replace("_", " "))
    return Asset(
        "tool",
        name,
        about,
        f"{name}({ast.unparse(function.args)}): {about}",
        code,
        uses=tools_used(code, library),
        data={"input_schema": input_schema(function), "output_schema": output_schema(function)},
    )


def tools_used(code: str, library: Library) -> tuple[str, ...]:
    body = statements(code)
    return tuple(sorted(name for name in globals_read(*body) - globals_bound(*body) if is_tool(library, name)))


def rename_tool(tool: Asset, name: str) -> Asset:
    """The same tool under another name, in its code, tests, examples and text.

    Raises `Mistake` if its code has another use for that name.
    """
    return evolve(
        tool,
        name=name,
        text=tool.text.replace(tool.name, name, 1),
        code=rename_in_code(tool.code, tool.name, name),
        tests=tuple(rename_in_code(test, tool.name, name) for test in tool.tests),
        examples=tuple(evolve(each, code=rename_in_code(each.code, tool.name, name)) for each in tool.examples),
    )


def _is_copy(function: ast.FunctionDef, tree: ast.Module, library: Library, own: str | None) -> bool:
    """Whether the module repeats the whole of the library's tool, and shares none of that tool's variables."""
    if function.name == own or not is_tool(library, function.name):
        return False
    original = statements(ToolCode(library[function.name]).behaviour)
    texts = set(map(ast.unparse, original))
    body = statements(without_docstrings(ast.parse(ast.unparse(tree))))
    added = [node for node in body if ast.unparse(node) not in texts]
    variables = globals_bound(*(node for node in original if isinstance(node, ast.Assign | ast.AnnAssign)))
    return texts <= set(map(ast.unparse, body)) and not variables & outside_names(*added)


def _imports_tools(node: ast.stmt, library: Library) -> bool:
    """Whether it imports the library's tools from a module that does not exist. They are defined already."""
    if not isinstance(node, ast.ImportFrom):
        return False
    names = [alias.asname or alias.name for alias in node.names]
    is_made_up = node.module in ("tools", "__main__", *names) and node.module not in sys.stdlib_module_names
    return is_made_up and all(is_tool(library, name) for name in names)
