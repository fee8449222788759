import json
import re


def check(answer, reference):
    given = dict(re.findall(r"@(\w+)\[(.*?)\]", answer))
    wrong = [name for name, value in dict(json.loads(reference)).items() if not same(given.get(name, ""), value)]
    assert not wrong, f"Wrong or missing: {', '.join(wrong)}."
    return True


def same(given, expected):
    try:
        return given == expected or abs(float(given) - float(expected)) < 1e-6
    except ValueError:
        return False
