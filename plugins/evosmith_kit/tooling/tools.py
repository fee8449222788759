"""A tool as an asset: one self-contained function, with what it calls and its schemas read from its code."""

import ast
import json
import re
from collections.abc import Container
from contextlib import suppress
from inspect import Parameter, Signature
from typing import Any

from attrs import evolve, frozen

from evosmith import Asset, Library, Mistake, nearest
from evosmith_kit.programs import (
    calls_to,
    definitions,
    entry_point,
    free_names,
    identifier,
    parse_python,
    rename,
    with_local_imports,
    without_docstrings,
)

MODULE = "module"  # The kind of an asset that holds a user's whole file. Only that file's tools call it.

_JSON_TYPES = {
    **dict.fromkeys(["list", "tuple", "set", "sequence"], "array"),
    **dict.fromkeys(["dict", "mapping"], "object"),
    **{"str": "string", "int": "integer", "float": "number", "bool": "boolean"},
}


def make_tool(code: str, library: Library, name: str | None = None, about: str = "") -> Asset:
    """The tool in a model's code. It takes `name`, or else a free name near the one that the model chose.

    Its helpers are nested in it, because all tools share one namespace. A mere copy of one of the
    library's tools is left out. Every name that this gives is also valid in MCP.
    """
    tree = parse_python(code)
    if tree is None:
        raise Mistake("unreadable: the code is not valid Python")
    copies = [node for node in tree.body if isinstance(node, ast.FunctionDef) and _is_copy(node, library, name)]
    tree.body = [node for node in definitions(tree).body if node not in copies]
    main = _function_named(tree, name) or entry_point(tree)
    if main is None and copies:
        raise Mistake(f"unchanged: {copies[0].name} already is this tool")
    if main is None:
        raise Mistake("unreadable: the code defines no function")
    rename(tree, main.name, name or identifier(main.name, library))
    about = summary_of(ast.get_docstring(main) or " ".join(about.split()) or main.name.replace("_", " "))
    tree = _nested(with_local_imports(tree), main)
    return Asset(
        "tool",
        main.name,
        about,
        f"{main.name}({ast.unparse(main.args)}): {about}",
        ast.unparse(tree),
        uses=tuple(sorted(used for used in free_names(tree) if is_tool(library, used))),
        data={"input_schema": input_schema(main), "output_schema": _output_schema(main)},
    )


def summary_of(documentation: str) -> str:
    """Its first paragraph, on one line."""
    return " ".join(documentation.split("\n\n")[0].split())[:300]


def extract_function(code: str, name: str | None = None, taken: Container[str] = ()) -> Asset:
    """A bare tool from a model's code: its main function and what that needs, without the demonstration.

    It takes `name`, or else a name that is not `taken`. Unlike `make_tool`, it leaves helpers beside the function.
    """
    tree = parse_python(code)
    if tree is None:
        raise Mistake("unreadable: the code is not valid Python")
    main = _function_named(tree, name) or entry_point(tree)
    if main is None:
        raise Mistake("unreadable: the code defines no function")
    rename(tree, main.name, name or identifier(main.name, taken))
    return Asset("tool", main.name, code=ast.unparse(with_local_imports(definitions(tree))))


def _function_named(tree: ast.Module, name: str | None) -> ast.FunctionDef | None:
    return next((node for node in tree.body if isinstance(node, ast.FunctionDef) and node.name == name), None)


def revised(old: Asset, new: Asset) -> Asset:
    """`new`'s code, with the tests, examples and cue that `old` had earned."""
    return evolve(
        old, description=new.description, text=new.text, code=new.code, uses=new.uses, data=old.data | new.data
    )


def is_tool(library: Library, name: str) -> bool:
    return name in library and bool(library[name].code)


def tools_in(library: Library) -> dict[str, Asset]:
    """The assets that have code that an agent can call, by name."""
    return {asset.name: asset for asset in library if asset.code and asset.kind != MODULE}


def tool_named(library: Library, name: str) -> Asset:
    """The tool `name`. Raises `Mistake`, with the nearest names, if the library has none."""
    if not is_tool(library, name) or library[name].kind == MODULE:
        raise Mistake(f"there is no tool named {name!r}. {nearest(name, tools_in(library))}")
    return library[name]


def mentions(text: str, name: str) -> bool:
    """Whether `name` stands in `text` as a whole word."""
    return re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", text) is not None


@frozen
class ToolCode:
    """What a tool's source says, read without running it. Raises `Mistake` if it defines no function of its name."""

    tool: Asset

    @property
    def function(self) -> ast.FunctionDef:
        """The function's syntax tree."""
        for node in (parse_python(self.tool.code) or ast.Module([], [])).body:
            if isinstance(node, ast.FunctionDef) and node.name == self.tool.name:
                return node
        raise Mistake(f"the code of {self.tool.name} does not define a function of that name")

    @property
    def behaviour(self) -> str:
        """The code without its docstrings, comments and layout, which cannot change a result."""
        return without_docstrings(ast.parse(self.tool.code))

    @property
    def signature(self) -> Signature:
        """Its defaults and annotations are source text."""
        return _signature(self.function)

    @property
    def parameters(self) -> list[Parameter]:
        """What a call has to fit, without the type hints."""
        return [parameter.replace(annotation=Parameter.empty) for parameter in self.signature.parameters.values()]

    @property
    def heading(self) -> str:
        """The signature as text, such as `area(r: float) -> float`."""
        function = self.function
        returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
        return f"{function.name}({ast.unparse(function.args)}){returns}"

    def calls_to(self, name: str) -> list[ast.Call]:
        """The places where it calls the function `name`."""
        return calls_to(name, ast.parse(self.tool.code))


def _signature(function: ast.FunctionDef) -> Signature:
    """Defaults and annotations are source text: nothing is evaluated."""
    args = function.args
    positional = [*args.posonlyargs, *args.args]
    defaults: dict[ast.arg, ast.expr | None] = dict(zip(reversed(positional), reversed(args.defaults), strict=False))
    defaults.update(zip(args.kwonlyargs, args.kw_defaults, strict=True))
    groups = [
        (Parameter.POSITIONAL_ONLY, args.posonlyargs),
        (Parameter.POSITIONAL_OR_KEYWORD, args.args),
        (Parameter.VAR_POSITIONAL, [args.vararg] if args.vararg else []),
        (Parameter.KEYWORD_ONLY, args.kwonlyargs),
        (Parameter.VAR_KEYWORD, [args.kwarg] if args.kwarg else []),
    ]

    def source(node: ast.expr | None) -> object:
        return ast.unparse(node) if node else Parameter.empty

    try:
        parameters = [
            Parameter(arg.arg, kind, default=source(defaults.get(arg)), annotation=source(arg.annotation))
            for kind, group in groups
            for arg in group
        ]
        return Signature(parameters, return_annotation=source(function.returns))
    except ValueError as error:
        raise Mistake(f"unreadable: {error}") from None


def _is_copy(node: ast.FunctionDef, library: Library, own: str | None) -> bool:
    if node.name == own or not is_tool(library, node.name):
        return False
    return without_docstrings(ast.parse(ast.unparse(node))) == ToolCode(library[node.name]).behaviour


def _nested(tree: ast.Module, main: ast.FunctionDef) -> ast.Module:
    """Moves helpers and constants into `main`. Imports stay outside, and so does what its own first line needs."""
    in_heading: set[str] = set()
    for part in (main.args, main.returns, *main.decorator_list):
        if part:
            in_heading |= _read(part)
    inside, outside = [], []
    for node in tree.body:
        if node is main:
            continue
        if isinstance(node, ast.Import | ast.ImportFrom) or _defined(node) & in_heading:
            outside.append(node)
        else:
            inside.append(node)
    start = 0 if ast.get_docstring(main) is None else 1
    main.body[start:start] = inside
    return ast.Module([*outside, main], [])


def _read(node: ast.AST) -> set[str]:
    return {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}


def _defined(node: ast.stmt) -> set[str]:
    return {node.name} if isinstance(node, ast.FunctionDef | ast.ClassDef) else _read(node) - free_names(node)


def input_schema(function: ast.FunctionDef) -> dict[str, Any]:
    named = [p for p in _signature(function).parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return {
        "type": "object",
        "properties": {parameter.name: _schema(parameter.annotation) for parameter in named},
        "required": [parameter.name for parameter in named if parameter.default is Parameter.empty],
    }


def _output_schema(function: ast.FunctionDef) -> dict[str, Any]:
    """MCP wants an object, so the value stands under `result`."""
    result = _schema(_signature(function).return_annotation)
    return {"type": "object", "properties": {"result": result}, "required": ["result"]}


def _schema(annotation: object) -> dict[str, Any]:
    """Any value fits an annotation that is missing, or that JSON has no one type for."""
    plain = re.fullmatch(r"(?:typing\.)?(\w+)(\[.*\])?", annotation) if isinstance(annotation, str) else None
    if not plain:
        return {}
    if plain[1] == "Literal":
        with suppress(ValueError, SyntaxError, TypeError):
            return {"enum": json.loads(json.dumps(ast.literal_eval(plain[2])))}
    if plain[1].lower() in _JSON_TYPES:
        return {"type": _JSON_TYPES[plain[1].lower()]}
    return {}
