"""A tool as an asset: a module with a function of its name, whose signature and schemas are read from the code."""

import ast
import json
import re
from contextlib import suppress
from inspect import Parameter, Signature
from typing import Any

from attrs import evolve, frozen

from evosmith import Asset, Library, Mistake, nearest
from evosmith_kit.programs import calls_to, statements, without_docstrings

MODULE = "module"  # The kind of an asset that holds a user's whole file. Only that file's tools call it.

_JSON_TYPES = {
    **dict.fromkeys(["list", "tuple", "set", "sequence"], "array"),
    **dict.fromkeys(["dict", "mapping"], "object"),
    **{"str": "string", "int": "integer", "float": "number", "bool": "boolean"},
}


def summary_of(documentation: str) -> str:
    """Its first paragraph, on one line."""
    return " ".join(documentation.split("\n\n")[0].split())[:300]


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
        for node in reversed(statements(self.tool.code)):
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


def input_schema(function: ast.FunctionDef) -> dict[str, Any]:
    named = [p for p in _signature(function).parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    return {
        "type": "object",
        "properties": {parameter.name: _schema(parameter.annotation) for parameter in named},
        "required": [parameter.name for parameter in named if parameter.default is Parameter.empty],
    }


def output_schema(function: ast.FunctionDef) -> dict[str, Any]:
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
