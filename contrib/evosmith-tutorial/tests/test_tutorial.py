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


def apprentice(request):
    """Solves a task only by calling `double`, which it first writes with a bug."""
    asked = request.messages[-1].content
    if request.schema:
        fields = {"operation": "create", "function_name": "double"}
        return json.dumps({key: fields.get(key, "Double a number") for key in request.schema["properties"]})
    if "tests of double" in asked:
        code = "assert double(3) == 6"
    elif "fails a test" in asked:
        code = "def double(n):\n    return n * 2"
    elif "Write a Python function" in asked:
        code = "def double(n):\n    return n + 2"
    else:
        code = "final_answer(double(int(task.split()[-1])))"
    return f"```python\n{code}\n```"


def test_the_learner_makes_tests_and_repairs_a_tool_through_the_configured_mutators(tmp_path):
    config = {
        "preset": "default",
        "learners": ["tutorial.tool_after_failure"],
        "mutators": ["create"],
        "sandbox": "monty",
        "tasks": {"split": {"train": 1, "validation": 2}},
    }
    tasks = [(f"Double a number: {n}", 2 * n) for n in range(10, 15)]
    summary = evosmith.run(config, tasks=tasks, model=Scripted(apprentice), store=tmp_path)
    assert (summary.test.before, summary.test.after) == (0, 1)
    with evosmith.open_run(store=tmp_path) as run:
        (tool,) = run.library()
    assert (tool.tests, tool.code.splitlines()[-1].strip()) == (("assert double(3) == 6",), "return n * 2")
    assert "it gave 5" in tool.data["debugging"][0]
