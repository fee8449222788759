"""A finished run's agent gets a new question in the form in which it was measured."""

from pathlib import Path

import pytest

import evosmith
from evosmith import ConfigError
from evosmith.testing import Scripted
from evosmith_plugins.tasks.columns import Columns
from evosmith_plugins.tasks.files import Files
from support import write_tasks

WORDS = ["fig", "plum", "pear"]
SYSTEM = {"role": "system", "content": "Be brief."}


def rows(make):
    return tuple(make(word) | {"answer": "A"} for word in WORDS)


# Each is a loader's options, and how a word makes a row.
ONE_INPUT = {
    "template": ({"template": "Spell {{ word | upper }} backwards."}, lambda w: {"Word": w}),
    "fixed column": ({"template": "In {{ language }}: {{ word }}"}, lambda w: {"language": "Dutch", "word": w}),
    "instruction": ({}, lambda w: {"instruction": "Put this in Dutch.", "input": w}),
    "fixed question": ({}, lambda w: {"context": w, "question": "Is it sweet?"}),
    "fixed choices": ({}, lambda w: {"question": w, "choices": ["fruit", "nut"]}),
    "both": ({"template": "{{ default_prompt }} Hurry."}, lambda w: {"question": w, "A": "fruit", "B": "nut"}),
    "system turn": ({}, lambda w: {"messages": [SYSTEM, {"role": "user", "content": w}]}),
    "named column": (
        {"columns": Columns(prompt="frage", reference="answer")},
        lambda w: {"frage": w, "prefix": "Sag:"},
    ),
    "shown reply": ({"template": "Is {{ response }} polite?"}, lambda w: {"response": w}),
}
SEVERAL_INPUTS = {
    "template": (
        {"template": "{{ a }} or {{ b }}?", "columns": Columns(reference="answer")},
        lambda w: {"a": w, "b": w * 2},
    ),
    "passage": ({}, lambda w: {"context": f"A {w} fell.", "question": f"Did a {w} fall?"}),
    "choices": ({}, lambda w: {"question": f"{w}?", "A": w, "B": "nut"}),
    "wrapped": ({}, lambda w: {"inputs": {"question": f"{w}?", "context": w}}),
}


def as_measured(options, make):
    """The loader, the run's tasks, and the task that the word `lime` would have been among them."""
    *examples, lime = Files(rows=(*rows(make), make("lime") | {"answer": "A"}), **options).load().listed
    return Files(**options), examples, (lime.turns, lime.prompt)


@pytest.mark.parametrize("case", ONE_INPUT)
def test_the_bare_input_the_columns_and_the_whole_prompt_all_give_the_measured_prompt(case):
    options, make = ONE_INPUT[case]
    loader, examples, measured = as_measured(options, make)
    tasks = [loader.task_for(question, examples) for question in ("lime", make("lime"), measured[1])]
    assert [(task.turns, task.prompt) for task in tasks] == [measured] * 3


@pytest.mark.parametrize("case", SEVERAL_INPUTS)
def test_several_columns_give_the_measured_prompt(case):
    options, make = SEVERAL_INPUTS[case]
    loader, examples, measured = as_measured(options, make)
    assert loader.task_for(make("lime"), examples).prompt == measured[1]


def test_bare_text_for_a_template_of_several_columns_is_passed_on_with_their_names(caplog):
    loader, examples, _ = as_measured(*SEVERAL_INPUTS["template"])
    assert loader.task_for("lime", examples).prompt == "lime"
    assert "made from a, b" in caplog.text
    with pytest.raises(ConfigError, match="no column 'b'"):
        loader.task_for({"a": "lime"}, examples)


def test_a_stored_run_keeps_its_template_without_its_files_and_shows_its_first_prompt(cli):
    name = write_tasks([{"word": word, "shelf": "top", "answer": word[::-1]} for word in WORDS])
    Path("run.toml").write_text(f"""
        preset = "baseline"
        planner = "direct"
        sandbox = "monty"
        model = {{ use = "scripted", rules = [{{ when = 'Spell (\\w+) backwards', reply = 'Got \\1' }}] }}
        tasks = {{ files = ["{name}"], template = "Spell {{{{ word }}}} backwards." }}
        """)
    for shown in (cli("tasks", "run.toml").out, cli("doctor", "run.toml").out, cli("run", "run.toml").err):
        assert " backwards.\nThe model does not see these columns: shelf, answer (the reference)." in shown
    Path(name).unlink()
    assert cli("solve", "lime").out == cli("solve", "--column", "word=lime").out == "Got lime\n"
    model = Scripted(default="emil")
    assert evosmith.solve({"word": "lime"}, model=model).answer == "emil"
    assert "Spell lime backwards." in model.requests[0].messages[-1].content
