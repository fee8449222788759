from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import ConfigError
from evosmith.testing import Scripted
from support import Doubling, config, inside, pupil, write_tasks


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"concurency": 2}, "concurency: unknown key. Did you mean 'concurrency'"),
        ({"planner": "recat"}, "planner: there is no planner named 'recat'. Did you mean 'react'"),
        ({"planner": {"use": "react", "max_step": 2}}, "planner.max_step: unknown key. Did you mean 'max_steps'"),
        ({"planner": {"use": "react", "max_steps": 2.9}}, "planner.max_steps: expected a whole number"),
        ({"planner": {"use": "react", "max_steps": True}}, "planner.max_steps: expected a whole number"),
        ({"planner": {"use": "react", "max_steps": 0}}, "planner: 'max_steps' must be >= 1"),
        ({"planner": {"use": "react", "prompt": "absent.jinja"}}, "planner.prompt: there is no file"),
        ({"scheduler": {"use": "minibatches", "failures_only": "false"}}, "expected true or false"),
        ({"gates": "helps"}, r"gates: expected a list, such as \['helps'\]"),
        ({"gates": [{"step": 2}]}, r"gates\[0\]: say which gate"),
        ({"preset": "defualt"}, "Did you mean 'default'"),
        ({"grader": {"use": "regex", "pattern": "("}}, "grader: pattern is not a regular expression"),
        ({"grader": "python"}, "grader.file: this key is required"),
        ({"models": {"lerner": "scripted"}}, "models.lerner: no component .* Did you mean 'learner'"),
        ({"seeds": [1, 1]}, "repeats a seed"),
        ({"budget": {"usd": -1}}, "budget: 'usd' must be > 0"),
        ({"scheduler": None}, "learners need one"),
        ({"tasks": Doubling(train=0)}, "the train split is empty"),
        ({"tasks": Doubling(test=0)}, "the test split is empty"),
        ({"tasks": Doubling(validation=0), "gates": ["helps"]}, "the validation split is empty"),
        ({"planner": object()}, "is not a planner: it lacks solve"),
    ],
)
def test_a_bad_config_is_refused_with_its_place_before_anything_is_spent(keys, message):
    model = Scripted(pupil)
    with pytest.raises(ConfigError, match=message):
        evosmith.run(config(model=model) | keys)
    assert model.requests == []
    assert evosmith.list_runs() == []


def test_a_split_may_be_empty_if_the_method_does_not_need_it():
    assert evosmith.run(config(tasks=Doubling(0, 0, 2), scheduler="none")).test.n == 2


def resolved(given, overrides):
    evosmith.run({"model": "scripted", "sandbox": "monty", "tasks": Doubling(1, 1, 1)} | given, set=overrides)
    with evosmith.open_run() as archive:
        return archive.fact("config")


def test_the_file_overrides_the_preset_and_set_overrides_the_file():
    given = {"scheduler": {"size": 5, "passes": 9}}
    found = resolved(given, {"scheduler.passes": 1, "learners.solvers.samples": 2, "planner.max_steps": 3})
    from_preset = {"use": "minibatches", "failures_only": True, "first_size": 8, "patience": 1}
    assert found["scheduler"] == from_preset | {"size": 5, "passes": 1}
    assert found["learners"][0]["samples"] == 2
    assert found["planner"]["max_steps"] == 3


def test_naming_another_component_drops_the_options_of_the_old_one():
    assert "max_steps" not in resolved({"planner": {"max_steps": 3}}, {"planner": "direct"})["planner"]


def test_a_run_records_the_digest_of_each_prompt():
    Path("mine.jinja").write_text("Be brief.")
    first = resolved({"planner": {"prompt": "mine.jinja"}}, {})["planner"]["prompt"]
    Path("mine.jinja").write_text("Be very brief.")
    assert resolved({"planner": {"prompt": "mine.jinja"}}, {})["planner"]["prompt"]["digest"] != first["digest"]


def test_a_prompt_that_uses_an_unknown_variable_is_refused():
    Path("mine.jinja").write_text("{{ sandbx }}")
    with pytest.raises(ConfigError, match="uses sandbx.*It can use: sandbox"):
        resolved({"planner": {"prompt": "mine.jinja"}}, {})


def test_paths_start_from_the_config_file():
    Path("study").mkdir()
    write_tasks([{"question": "One?", "answer": 1}], "study/tasks.jsonl")
    Path("study/run.toml").write_text('[tasks]\nfiles = ["tasks.jsonl"]')
    assert [task.prompt for task in evosmith.load_tasks("study/run.toml").listed] == ["One?"]


def test_roles_with_equal_settings_share_one_model():
    spec = {"use": "scripted", "default": "a"}
    models = {"learner": spec, "judge": {"use": "scripted", "default": "b"}}
    agent, learner, judge = inside(
        lambda ctx: [*map(ctx.model, ("agent", "learner", "judge"))], model=spec, models=models
    )
    assert agent is learner
    assert judge.default == "b"


@pytest.mark.parametrize(
    ("text", "value"),
    [("a=3", 3), ("a=react", "react"), ('a=["x"]', ["x"]), ("a=http://h:1/v1?b=c", "http://h:1/v1?b=c")],
)
def test_an_assignment_is_toml_or_else_a_string(text, value):
    assert evosmith.parse_assignment(text) == ("a", value)


WORDS = st.sampled_from(
    ["use", "react", "planner", "model", "tasks", "files", "split", "gates", "seeds", "plugins", ""]
)
VALUES = st.recursive(
    WORDS | st.integers(-1, 2) | st.booleans() | st.floats(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)


@given(
    st.dictionaries(WORDS, VALUES, max_size=2),
    st.dictionaries(st.lists(WORDS, min_size=1, max_size=3).map(".".join), VALUES, max_size=1),
)
def test_nonsense_is_always_a_config_error(given, overrides):
    with pytest.raises(ConfigError):
        evosmith.load_tasks(given, set=overrides)
