"""Lists what the installed Evosmith offers to programs, configs and scripts, and says what a later one has lost.

A surface is a flat table, from the name of a thing to what a caller can rely on in it. This file uses only the
public API, as it runs under a release too.
"""

import argparse
import dis
import inspect
import json
import tomllib
import typing
from collections.abc import Callable
from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path

import attrs
import jinja2.meta

import evosmith
import evosmith.testing

# The engine makes these and hands them over, so their constructors are no promise.
HANDED_OVER = (evosmith.Agent, evosmith.Archive, evosmith.Context, evosmith.Workspace)
OPERATORS = ("__add__", "__aenter__", "__call__", "__contains__", "__enter__", "__getitem__", "__iter__", "__len__")
PACKAGES = ("evosmith", "evosmith-playbook", "evosmith-tutorial")


def surface():
    registry = evosmith.Registry()
    found = {}
    for module in (evosmith, evosmith.testing):
        for name in module.__all__:
            found.update(_exported(f"{module.__name__}.{name}", getattr(module, name)))
    for package in PACKAGES:
        found.update({f"entry point {entry.group} {entry.name}": {} for entry in distribution(package).entry_points})
    for kind in registry.kinds.values():
        found[f"kind {kind.name}"] = {"hook": kind.hook.__name__}
        found.update(_protocol(f"kind {kind.name}", kind.protocol))
    found.update(_options("config ", evosmith.Config, registry))
    for offered in registry:
        name = f"{offered.kind} {offered.name}"
        found[name] = {}
        if offered.kind == "preset":
            found.update(_preset(f"{name}: ", _preset_table(offered.name, registry)))
        elif offered.kind == "command":
            found.update(_command(name, offered.value))
        else:
            found.update(_options(f"{name}: ", offered.value, registry))
    return json.loads(json.dumps(found))


def losses(then, now):
    """Each way in which the surface `now` breaks a program that was written against `then`."""
    for name, promised in then.items():
        if name not in now:
            yield f"{name} is gone"
            continue
        for aspect, old in promised.items():
            new = now[name].get(aspect, "nothing")
            if not _kept(aspect, old, new):
                yield f"{name}: its {aspect} was {old}, and is {new}"


def _kept(aspect, old, new):
    if aspect == "requires":
        return set(new) <= set(old)
    if aspect in ("choices", "bases"):
        return set(old) <= set(new)
    if aspect == "values":  # A command's argument may become optional.
        return old == new or (old, new) in ((None, "?"), ("+", "*"))
    if aspect == "variables":  # Those that a replaced prompt may use can be more than the built-in one does.
        return True
    if isinstance(old, dict) and isinstance(new, dict):  # A default that is an object may gain options.
        return all(key in new and _kept("default", value, new[key]) for key, value in old.items())
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return all(_kept("default", *pair) for pair in zip(old, new, strict=True))
    return old == new


def _exported(name, value):
    if inspect.isclass(value) and getattr(value, "_is_protocol", False):
        yield from _protocol(name, value)
    elif inspect.isclass(value):
        yield from _class(name, value)
    elif inspect.isfunction(value):
        yield from _function(name, value)
    else:
        yield name, {}


def _class(name, cls):
    yield name, {"bases": [base.__name__ for base in cls.__mro__[1:] if not base.__name__.startswith("_")]}
    if inspect.isfunction(cls.__init__) and cls not in HANDED_OVER:
        private = [field.alias for field in _fields(cls) if field.name.startswith("_")]
        yield from _function(f"{name}.__init__", cls.__init__, skipped=private)
    yield from ((f"{name}.{member}", {}) for member in _assigned_in(cls) if not member.startswith("_"))
    for member in dir(cls):
        value = getattr(cls, member, None)
        is_method = inspect.isfunction(value) or inspect.ismethod(value)
        if not member.startswith("_"):
            if is_method:
                yield from _function(f"{name}.{member}", value)
            else:
                yield f"{name}.{member}", {"value": value} if isinstance(value, int | str) else {}
        elif is_method and member in OPERATORS:
            yield f"{name}.{member}", {}


def _assigned_in(cls):
    """The attributes that its methods give to `self`."""
    for _, method in inspect.getmembers(cls, inspect.isfunction):
        for loaded, stored in pairwise(dis.get_instructions(method)):
            if stored.opname == "STORE_ATTR" and "self" in loaded.argrepr:
                yield stored.argval


def _protocol(name, protocol):
    """Others implement a protocol, so it may gain neither a member nor a parameter."""
    members = {member: value for member, value in vars(protocol).items() if not member.startswith("_")}
    yield name + " protocol", {"requires": sorted(members)}
    for member, value in members.items():
        is_method = inspect.isfunction(value)
        yield f"{name}.{member}", {"parameters": list(inspect.signature(value).parameters)} if is_method else {}


def _function(name, function, skipped=()):
    required = []
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name in ("self", *skipped):
            continue
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name}({parameter.kind.description})", {}
            continue
        promised = {}
        if parameter.kind != parameter.KEYWORD_ONLY:
            promised["position"] = position
        if parameter.kind != parameter.POSITIONAL_ONLY:
            promised["keyword"] = True
        if parameter.default is parameter.empty:
            required.append(parameter.name)
        else:
            promised["default"] = _plain(parameter.default)
        yield f"{name}({parameter.name})", promised
    yield name, {"async": inspect.iscoroutinefunction(function), "requires": required}


def option_fields(prefix, cls, registry):
    """Each option of a class by its dotted name, with those of the tables that it holds."""
    for field in _fields(cls):
        yield prefix + field.alias, field
        for inner in _types_in(_type_of(cls, field)):
            if not any(offered.value is inner for offered in registry):
                yield from option_fields(f"{prefix}{field.alias}.", inner, registry)


def _fields(cls):
    if not (inspect.isclass(cls) and attrs.has(cls)):
        return []
    return [field for field in attrs.fields(cls) if field.init]


def _options(prefix, cls, registry):
    names = {offered.value: offered.name for offered in registry}
    required = []
    for name, field in option_fields(prefix, cls, registry):
        promised = {}
        default = field.default
        if isinstance(default, attrs.Factory):
            default = "computed" if default.takes_self else default.factory()
        if default is not attrs.NOTHING:
            promised["default"] = _plain(default, names)
        elif "." not in name.removeprefix(prefix):
            required.append(field.alias)
        if choices := [choice for choice in _types_in(field.type) if isinstance(choice, str)]:
            promised["choices"] = choices
        if isinstance(default, Path) and default.suffix == ".jinja":
            promised["variables"] = _variables(default)
        yield name, promised
    yield f"{prefix}options", {"requires": required}


def _type_of(cls, field):
    if not isinstance(field.type, str):
        return field.type
    return eval(field.type, vars(inspect.getmodule(cls)))


def _types_in(annotation):
    """`tuple[A, ...] | None` holds A, and `Literal["a"]` holds "a"."""
    if typing.get_origin(annotation) is Callable:
        return
    for argument in typing.get_args(annotation):
        is_choice = typing.get_origin(annotation) is typing.Literal
        yield from [argument] if is_choice else _types_in(argument)
    if inspect.isclass(annotation):
        yield annotation


def _variables(prompt):
    environment = jinja2.Environment()
    source = environment.parse(prompt.read_text(encoding="utf-8"))
    environment.filters.update({node.name: str for node in source.find_all(jinja2.nodes.Filter)})
    return sorted(jinja2.meta.find_undeclared_variables(source))


def _plain(value, names=None):
    """A default as JSON. A file is its name, and a component its name and options."""
    if isinstance(value, Path):
        return value.name
    if isinstance(value, list | tuple):
        return [_plain(item, names) for item in value]
    if isinstance(value, dict):
        return {key: _plain(item, names) for key, item in value.items()}
    if isinstance(value, str | int | float | None):
        return value
    if attrs.has(type(value)):
        options = {field.alias: _plain(getattr(value, field.name), names) for field in _fields(type(value))}
        return {"use": names[type(value)], **options} if names and type(value) in names else options
    return "an object"


def _command(name, command):
    parser = argparse.ArgumentParser(add_help=False)
    command().configure(parser)
    required, position = [], 0
    for action in parser._actions:
        promised = {"values": action.nargs, "action": type(action).__name__, "default": _plain(action.default)}
        if action.choices:
            promised["choices"] = list(action.choices)
        names = action.option_strings
        if not names:
            position += 1
            names = [f"argument {position}"]
        if action.required and action.nargs not in ("?", "*"):
            required.append(names[-1])
        yield from ((f"{name} {flag}", promised) for flag in names)
    yield name, {"requires": required}


def _preset_table(name, registry):
    table = tomllib.loads(registry.find("preset", name, "preset").value.read_text(encoding="utf-8"))
    parent = table.pop("preset", None)
    return _preset_table(parent, registry) | table if parent else table


def _preset(prefix, table):
    """What a dotted key can go through: the component in each slot, and the items of each list."""
    for key, value in table.items():
        if key == "ablations":
            yield from ((f"{prefix}ablation {name}", {}) for name in value)
        elif isinstance(value, list):
            for item in value:
                name = item.get("use") if isinstance(item, dict) else item
                if isinstance(name, str):
                    yield f"{prefix}{key}.{name}", {}
                    yield from _preset(f"{prefix}{key}.{name}.", item if isinstance(item, dict) else {})
        elif isinstance(value, dict):
            if "use" in value:
                yield prefix + key, {"use": value["use"]}
            yield from _preset(f"{prefix}{key}.", value)
        elif isinstance(value, str) and key != "use":
            yield prefix + key, {"use": value}
