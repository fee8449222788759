"""A host function's signature and type hints: what a model is told of them, and how JSON arguments come to fit them."""

import dataclasses
import inspect
import json
import re
import typing
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from enum import Enum
from functools import partial
from inspect import Parameter, Signature
from typing import TYPE_CHECKING, Any, Self

from attrs import frozen

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_JSON_CLASSES = (str, int, float, bool, list, dict, type(None), object, Any)
_MODULE_PREFIX = re.compile(r"""('[^']*'|"[^"]*")|(?<![\w.])(?:[A-Za-z_]\w*\.|<locals>\.)+(?=[A-Za-z_])""")


@frozen
class TypedFunction:
    """A function, with a validator for each parameter whose type hint pydantic understands."""

    function: Callable[..., Any]
    _signature: Signature
    _adapters: "dict[str, TypeAdapter[Any]]"

    @classmethod
    def of(cls, function: Callable[..., Any]) -> Self:
        from pydantic import TypeAdapter

        signature = inspect.signature(function)
        with suppress(Exception):  # A hint in quotes may name something that exists only for type checkers.
            signature = inspect.signature(function, eval_str=True)
        adapters: dict[str, TypeAdapter[Any]] = {}
        for name, parameter in signature.parameters.items():
            if parameter.annotation is not Parameter.empty and not isinstance(parameter.annotation, str):
                with suppress(Exception):  # A class that JSON cannot describe.
                    adapter = TypeAdapter(parameter.annotation)
                    adapter.json_schema()
                    adapters[name] = adapter
        return cls(function, signature, adapters)

    @property
    def about(self) -> str:
        return inspect.getdoc(self.function.func if isinstance(self.function, partial) else self.function) or ""

    @property
    def shown(self) -> str:
        """The parameters as text for a model, without the names of modules."""
        text = str(self._signature.replace(return_annotation=Signature.empty))[1:-1]
        text = re.sub(r" at 0x[0-9a-f]+>", ">", text)  # An address would make the prompt differ from run to run.
        return _MODULE_PREFIX.sub(lambda match: match[1] or "", text)

    @property
    def parameters(self) -> str:
        """The parameters as code for a sandbox. If JSON cannot carry one's default there, they are any at all."""
        plain = []
        for parameter in self._signature.parameters.values():
            default = parameter.default
            if default is not Parameter.empty and not _is_json_scalar(default):
                return "*args, **kwargs"
            hint = parameter.annotation if parameter.annotation in _JSON_CLASSES[:6] else Parameter.empty
            plain.append(parameter.replace(annotation=hint))
        return str(Signature(plain))[1:-1]

    @property
    def schema(self) -> dict[str, Any]:
        """The JSON Schema of the named arguments."""
        from pydantic import TypeAdapter

        schemas, definitions = TypeAdapter.json_schemas(
            [(name, "validation", adapter) for name, adapter in self._adapters.items()]
        )
        named = [p for p in self._signature.parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        return {
            "type": "object",
            "properties": {p.name: schemas.get((p.name, "validation"), {}) for p in named},
            "required": [p.name for p in named if p.default is Parameter.empty],
            **definitions,
        }

    def call(self, positional: Sequence[Any], named: Mapping[str, Any]) -> Any:
        """Calls the function. An argument whose hint names a class, such as an enum or a model, is made into one."""
        bound = self._signature.bind(*positional, **named)
        for name, value in bound.arguments.items():
            parameter = self._signature.parameters[name]
            if name not in self._adapters or value is None or not _names_a_class(parameter.annotation):
                continue
            convert = self._adapters[name].validate_python
            if parameter.kind is Parameter.VAR_POSITIONAL:
                bound.arguments[name] = tuple(map(convert, value))
            elif parameter.kind is Parameter.VAR_KEYWORD:
                bound.arguments[name] = {key: convert(item) for key, item in value.items()}
            else:
                bound.arguments[name] = convert(value)
        return self.function(*bound.args, **bound.kwargs)


def as_json(value: Any) -> str:
    """A function's result as JSON. What has no other form there is given as its text."""
    return json.dumps(value, default=_plain)


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers.
        return value.tolist()
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Set):
        return sorted(value, key=repr)
    if isinstance(value, Iterator):
        return list(value)
    return str(value)


def _is_json_scalar(value: object) -> bool:
    if type(value) is float:
        return repr(value) not in ("inf", "-inf", "nan")
    return type(value) in (str, int, bool, type(None))


def _names_a_class(hint: Any) -> bool:
    """Whether a type hint asks for something other than what JSON gives."""
    origin = typing.get_origin(hint)
    if origin is None:
        return isinstance(hint, type) and hint not in _JSON_CLASSES
    return origin in (set, frozenset, tuple) or any(map(_names_a_class, typing.get_args(hint)))
