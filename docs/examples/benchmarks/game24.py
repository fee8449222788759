import re


def check(answer, metadata):
    expression = answer.partition("=")[0].strip()
    assert re.fullmatch(r"[\d +*/()-]+", expression), "The answer is not a plain expression."
    assert not re.search(r"\*\*|//", expression), "Only + - * / are allowed."
    assert sorted(re.findall(r"\d+", expression)) == sorted(metadata["Puzzles"].split()), "Use each number once."
    try:
        return abs(eval(expression) - 24) < 1e-9
    except (SyntaxError, TypeError, ZeroDivisionError):
        return 0, "The expression has no value."
