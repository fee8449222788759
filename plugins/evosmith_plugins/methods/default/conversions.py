"""Mends a program that has the right quantity in the wrong form: unrounded, or as a fraction for a percentage."""

import ast
from math import isfinite

from evosmith_kit import parse_python

_SCALES = {"{}": 1.0, "({}) * 100": 100.0, "({}) / 100": 0.01}


def converted(reference: str, decimals: int | None, code: str, answer: str) -> str | None:
    """`code`, which ends by submitting `answer`, changed to submit `reference`. None if no conversion does that.

    Where the references are rounded, it rounds even an answer that needs none, since other tasks' answers will.
    """
    tree = parse_python(code)
    try:
        given, wanted = float(answer), float(reference)
    except ValueError:
        return None
    match tree:
        case ast.Module(body=[*_, ast.Expr(value=ast.Call(args=[submitted]) as call)]) if isfinite(given) and wanted:
            for scale, factor in _SCALES.items():
                if round(given * factor, 9 if decimals is None else decimals) != wanted:
                    continue
                source = scale.format(ast.unparse(submitted))
                if decimals is not None and not (factor == 1 and "round(" in code):
                    source = f"round({source}, {decimals})"
                elif factor == 1:
                    return None
                call.args = [ast.parse(source, mode="eval").body]
                return ast.unparse(tree)
    return None
