import json

import pytest

import evosmith
from evosmith.testing import Scripted, conformance, improvise


@pytest.mark.parametrize("check", conformance("mutator"))
def test_the_mutator_conforms(check):
    check("tutorial.join")


@pytest.mark.parametrize("check", conformance("judge"))
def test_the_judge_conforms(check):
    check("tutorial.same_words")


class Letters:
    def assets(self, ctx):
        code, test = "def letters(word):\n    return list(word)", "assert letters('ab') == ['a', 'b']"
        return [evosmith.Asset("tool", "letters", "Spell a word", "letters(word)", code, tests=(test,))]


def script(request):
    if not request.schema:
        name = "letters_as_text" if "letters_as_text" in request.messages[0].content else "letters"
        return f"```python\nfinal_answer({name}(task.split()[-1]))\n```"
    choices = request.schema["properties"].get("operation", {}).get("enum", [])
    return json.dumps({"operation": "tutorial.join"}) if "tutorial.join" in choices else improvise(request)


def test_skillsmith_is_better_with_the_mutator(tmp_path):
    study = {
        "preset": "skillsmith",
        "library": [Letters()],
        "grader": "tutorial.same_words",
        "sandbox": "monty",
        "memory": "keyword",
        "tasks": {"split": {"train": 2, "validation": 2}},
        "variants": {"original": {}, "joining": {"mutators": ["create", "tutorial.join"]}},
    }
    tasks = [(f"Spell a word in letters: w{n}", " ".join(f"w{n}")) for n in range(14)]
    comparison = evosmith.compare(study, tasks=tasks, model=Scripted(script), store=tmp_path)
    assert [(gap.difference, gap.verdict) for gap in comparison.comparisons] == [(1, "better")]
