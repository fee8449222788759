"""Tools that pass their arguments on to a function that lives elsewhere: in a loaded file, or on the host."""

import ast
import builtins
import copy

from evosmith_kit.tooling.modules import is_immutable

_ANY_ARGUMENTS = "*args, **kwargs"


def forwarded(parameters: ast.arguments) -> tuple[str, list[str], list[str]]:
    """A forwarding function's parameter list, the positional arguments that it passes on, and the named ones.

    All three are source text, and a named argument is either a parameter's name or `**name`. The parameters are those
    given, without the hints that only their own file can evaluate. If a default is of that sort, they are any at all.
    """
    if not all(map(is_immutable, [*parameters.defaults, *filter(None, parameters.kw_defaults)])):
        return _ANY_ARGUMENTS, ["*args"], ["**kwargs"]
    parameters = copy.deepcopy(parameters)
    for node in ast.walk(parameters):
        if isinstance(node, ast.arg) and node.annotation and not _needs_only_builtins(node.annotation):
            node.annotation = None
    positional = [parameter.arg for parameter in parameters.posonlyargs]
    named = [parameter.arg for parameter in parameters.kwonlyargs]
    either = [parameter.arg for parameter in parameters.args]
    if parameters.vararg:
        positional += [*either, f"*{parameters.vararg.arg}"]
    else:
        named = either + named
    if parameters.kwarg:
        named.append(f"**{parameters.kwarg.arg}")
    return ast.unparse(parameters), positional, named


def _needs_only_builtins(annotation: ast.expr) -> bool:
    return all(hasattr(builtins, node.id) for node in ast.walk(annotation) if isinstance(node, ast.Name))


def tool_text(name: str, parameters: str, documentation: str) -> str:
    """A tool as a model is shown it. Every line but the first is indented, so that tools stand apart in a list."""
    lines = [line for line in documentation.splitlines() if line.strip()]
    return f"{name}({parameters}): " + "\n    ".join(lines)
