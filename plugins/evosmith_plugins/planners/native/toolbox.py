"""What the model is offered on one task, and the Python that each of its calls stands for."""

import json
import keyword
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from inspect import Parameter, signature
from typing import Any, Self

from attrs import frozen

from evosmith import AgentContext, Asset, Mistake, Task, ToolCall, ToolSpec, nearest, traits
from evosmith_kit import ToolCode, clip, prompt_limit
from evosmith_kit.dialogue.fitting import size
from evosmith_kit.tooling.tools import input_schema
from evosmith_plugins.planners.native.built_in import ANSWER, BASH, FILE_TOOLS, PYTHON, BuiltIn
from evosmith_plugins.sources.signatures import TypedFunction

FINAL_ANSWER = ANSWER.name
MOST_TOOLS = 128  # OpenAI's limit.

_NAME = re.compile(r"[a-zA-Z_][a-zA-Z0-9_]{0,63}")  # Valid in Python, and for every provider.
_TYPES = {"string": str, "integer": int}


@frozen
class Toolbox:
    """`functions` are those of the toolkits and the library that are offered. Code can call these, and any others."""

    built_in: dict[str, BuiltIn]
    functions: dict[str, ToolSpec]

    @classmethod
    def of(cls, ctx: AgentContext, task: Task, assets: Sequence[Asset]) -> Self:
        """The functions may take a third of the prompt. One that has the name of a file tool or `bash` replaces it."""
        shell = [BASH] if traits(ctx.config.sandbox).has_shell else []
        built_in = {tool.spec.name: tool for tool in (PYTHON, *shell, *FILE_TOOLS)}
        functions: dict[str, ToolSpec] = {}
        room = prompt_limit(ctx) // 3
        for spec in (*_toolkit_specs(ctx, task), *_library_specs(assets)):
            tokens = size([], [spec])
            has_room = tokens <= room and len(built_in) + len(functions) + 1 < MOST_TOOLS
            if has_room and _has_valid_names(spec) and spec.name not in (PYTHON.spec.name, FINAL_ANSWER):
                functions[spec.name] = spec
                built_in.pop(spec.name, None)
                room -= tokens
        return cls(built_in, functions)

    @property
    def specs(self) -> tuple[ToolSpec, ...]:
        """Those that are the same on every task come first, for prefix caches."""
        return (*(tool.spec for tool in self.built_in.values()), ANSWER, *self.functions.values())

    def code_for(self, call: ToolCall) -> str:
        """Raises `Mistake`, with words for the model, if the call is of no tool or does not fit its tool."""
        if tool := self.built_in.get(call.name):
            return tool.code(**_checked(_arguments(call), tool.spec))
        if call.name not in self.functions:
            names = [spec.name for spec in self.specs]
            raise Mistake(f"There is no tool named {call.name!r:.80}. {nearest(call.name, names)}")
        # Python itself refuses arguments that do not fit, and that error is then a step that learners see.
        arguments = [_as_keyword(name, value) for name, value in _arguments(call).items()]
        return f"print({call.name}({', '.join(arguments)}))"

    def is_shell(self, call: ToolCall) -> bool:
        return self.built_in.get(call.name) is BASH

    def answer_in(self, call: ToolCall) -> str:
        """A number, a list or an object is taken too, as JSON."""
        arguments = _arguments(call)
        if not isinstance(arguments.get("answer"), str | None):
            arguments["answer"] = json.dumps(arguments["answer"], ensure_ascii=False)
        return str(_checked(arguments, ANSWER)["answer"])


def _toolkit_specs(ctx: AgentContext, task: Task) -> Iterator[ToolSpec]:
    for name, function in ctx.functions(task).items():
        if not name.startswith("_") and _takes_names(list(signature(function).parameters.values())):
            typed = TypedFunction.of(function)
            yield ToolSpec(name, typed.about or name, _portable(typed.schema))


def _library_specs(assets: Sequence[Asset]) -> Iterator[ToolSpec]:
    for asset in assets:
        if not (asset.code and asset.text):
            continue
        with suppress(Mistake):  # Its code defines no function of its name.
            code = ToolCode(asset)
            schema = asset.data.get("input_schema") or input_schema(code.function)
            passes_anything_on = [parameter.name for parameter in code.parameters] == ["args", "kwargs"]
            if _takes_names(code.parameters) or (passes_anything_on and schema.get("properties")):
                yield ToolSpec(asset.name, asset.text, _portable(schema))


def _takes_names(parameters: Sequence[Parameter]) -> bool:
    """Whether every argument can be given by name, which is all that a tool call can do."""
    return not any(parameter.kind in (Parameter.POSITIONAL_ONLY, Parameter.VAR_POSITIONAL) for parameter in parameters)


def _has_valid_names(spec: ToolSpec) -> bool:
    return all(_NAME.fullmatch(name) for name in (spec.name, *spec.parameters["properties"]))


def _portable(schema: dict[str, Any]) -> dict[str, Any]:
    """Providers refuse alternatives at the top of a schema. A tool's text still tells of them."""
    kept = {key: schema[key] for key in ("properties", "required", "$defs", "definitions") if schema.get(key)}
    return {"type": "object", "properties": {}, **kept}


def _arguments(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments, strict=False)  # Models leave the line breaks in code unescaped.
    except (ValueError, RecursionError) as error:
        raise Mistake(f"Its arguments are not JSON ({error}). You sent: {clip(call.arguments, 300)}") from None
    if not isinstance(arguments, dict):
        raise Mistake(f"Its arguments must be a JSON object. You sent: {clip(call.arguments, 300)}")
    return arguments


def _checked(arguments: dict[str, Any], spec: ToolSpec) -> dict[str, Any]:
    """The arguments of a built-in tool. Some models send null for one that they mean to leave out."""
    properties = spec.parameters["properties"]
    given = {name: value for name, value in arguments.items() if value is not None}
    for name, value in given.items():
        if name not in properties:
            raise Mistake(f"{spec.name} has no parameter {name!r:.80}. {nearest(name, properties)}")
        if type(value) is not _TYPES[properties[name]["type"]]:
            raise Mistake(f"{name} must be of the type {properties[name]['type']}, and is {json.dumps(value):.80}.")
    if missing := [name for name in spec.parameters["required"] if name not in given]:
        raise Mistake(f"{spec.name} needs {' and '.join(missing)}.")
    return given


def _as_keyword(name: str, value: object) -> str:
    if _NAME.fullmatch(name) and not keyword.iskeyword(name):
        return f"{name}={value!r}"
    return f"**{{{name!r}: {value!r}}}"
