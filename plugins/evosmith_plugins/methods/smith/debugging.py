"""What the developer-tester loop leaves behind: functions that run, and the errors that they were debugged through."""

import ast
import builtins
from collections.abc import Sequence
from difflib import unified_diff

from attrs import evolve, frozen

from evosmith import Asset, Attempt, Step
from evosmith_kit import clip, clip_all, free_names, parse_python


@frozen
class Debugged:
    """A function of the developer's, the `code` of the step in which it ran cleanly, and its `history` until then."""

    name: str
    code: str
    history: tuple[str, ...]


def debugged_functions(attempt: Attempt) -> list[Debugged]:
    """The functions that were written for reuse: public, documented, with parameters, and no mere helper of another."""
    found: dict[str, Debugged] = {}
    history: dict[str, list[str]] = {}
    runs = attempt.runs
    for index, run in enumerate(runs):
        functions = _functions(run.input)
        for function in functions:
            entries = history.setdefault(function.name, [])
            if run.error:
                entries.append(_entry(run, runs[index + 1 : index + 2]))
                continue
            is_helper = any(function.name in free_names(other) for other in functions if other is not function)
            if _is_for_reuse(function) and not is_helper:
                found[function.name] = Debugged(function.name, run.input, tuple(entries))
    return list(found.values())


def debugging_history(attempt: Attempt) -> list[str]:
    """Each error that the attempt's code raised, with the change that followed it."""
    runs = attempt.runs
    return list(dict.fromkeys(_entry(run, runs[index + 1 : index + 2]) for index, run in enumerate(runs) if run.error))


def missing_names(tool: Asset) -> set[str]:
    """What a tool reads and does not have, such as a variable of an earlier step."""
    return free_names(parse_python(tool.code) or ast.Pass()) - {*dir(builtins), *tool.uses}


def with_history(asset: Asset, chars: int, in_brief: bool) -> Asset:
    """A retrieved tool, with its debugging history in its text. `in_brief`, that is the last error's first line."""
    history: list[str] = asset.data.get("debugging", [])
    if not (asset.code and history):
        return asset
    shown = history[-1].partition("\n")[0] if in_brief else "\n".join(clip_all(history, chars))
    lines = clip(shown, chars).replace("\n", "\n      ")
    return evolve(asset, text=f"{asset.text}\n    Already fixed while it was debugged: {lines}")


def _functions(code: str) -> list[ast.FunctionDef]:
    tree = parse_python(code)
    return [node for node in tree.body if isinstance(node, ast.FunctionDef)] if tree else []


def _is_for_reuse(function: ast.FunctionDef) -> bool:
    return bool(ast.get_docstring(function) and ast.unparse(function.args)) and not function.name.startswith("_")


def _entry(failed: Step, following: Sequence[Step]) -> str:
    error = clip((failed.error or "").splitlines()[-1], 200)
    if not following:
        return error
    difference = list(unified_diff(failed.input.splitlines(), following[0].input.splitlines(), n=0, lineterm=""))
    changes = [line for line in difference[2:] if not line.startswith("@@")]
    return "\n".join([error, *changes]).strip()
