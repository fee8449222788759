"""A solver as tools: a function with typed parameters, and a shortcut that reads them from a task's fixed wording."""

import ast
from collections.abc import Sequence
from keyword import iskeyword

from attrs import evolve

from evosmith import Asset, Library
from evosmith_kit import extract_function, make_tool
from evosmith_plugins.methods.default.wording import Wording


def typed_code(name: str, about: str, wording: Wording, parameters: Sequence[str], functions: Sequence[str]) -> str:
    """The model's modules, and a function that tries theirs in turn, until one neither raises nor returns None."""
    inner = ["_solve" if len(functions) == 1 else f"_solve_{n}" for n in range(1, len(functions) + 1)]
    modules = [extract_function(code, own).code for code, own in zip(functions, inner, strict=True)]
    typed = ", ".join(f"{parameter}: {kind}" for parameter, kind in zip(parameters, wording.types, strict=True))
    arguments = ", ".join(parameters)
    lines = [f"def {name}({typed}):", f"    {about!r}"]
    for own in inner[:-1]:
        lines += [
            "    try:",
            f"        if (_answer := {own}({arguments})) is not None:",
            "            return _answer",
            "    except Exception:",
            "        pass",
        ]
    lines.append(f"    return {inner[-1]}({arguments})")
    return "\n\n\n".join([*modules, _tidy(lines)])


def shortcut_code(name: str, about: str, tool: str, wording: Wording) -> str:
    """A function of a task's text, which picks out the varying parts and hands them to `tool`."""
    lines = ["import re", f"def {name}(task: str):", f"    {about!r}"]
    lines.append(f"    parts = re.fullmatch({wording.pattern!r}, task, re.DOTALL)")
    if wording.types == ("str",):
        return _tidy([*lines, f"    return {tool}(parts[1] if parts else task)"])
    refusal = f"{name} takes only tasks worded as: {wording}"
    casts = [f"parts[{n}]" if kind == "str" else f"{kind}(parts[{n}])" for n, kind in enumerate(wording.types, 1)]
    lines += ["    if not parts:", f"        raise ValueError({refusal!r})", f"    return {tool}({', '.join(casts)})"]
    return _tidy(lines)


def solver_tools(
    name: str, shortcut: str, about: str, wording: Wording, parameters: Sequence[str], functions: Sequence[str]
) -> list[Asset]:
    """The typed tool and, if the tasks have a fixed wording, its shortcut. The last is the one that takes a task."""
    tool = make_tool(typed_code(name, about, wording, parameters, functions), Library(), name)
    if wording == Wording():
        return [tool]
    reads = f"{about.rstrip('.')}, given the task's text."
    reader = make_tool(shortcut_code(shortcut, reads, name, wording), Library.of([tool]), shortcut)
    if wording.types != ("str",):  # It is of no use on any other wording.
        reader = evolve(reader, data=reader.data | {"fixed_wording": list(wording.fixed)})
    return [tool, reader]


def usable_names(wished: Sequence[str], wording: Wording) -> list[str]:
    """The model's names for the parameters if they will do, and else plain ones."""
    are_valid = all(name.isidentifier() and name[0].isalpha() and not iskeyword(name) for name in wished)
    return list(wished) if are_valid and len(wished) == len(set(wished)) == len(wording.types) else wording.names


def _tidy(lines: Sequence[str]) -> str:
    return ast.unparse(ast.parse("\n".join(lines)))
