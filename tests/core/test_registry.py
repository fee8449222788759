from pathlib import Path

import pytest

import evosmith
from evosmith import ConfigError, hookimpl
from support import Lenient, config

PLUGIN = """
from attrs import frozen
from evosmith import Verdict, hookimpl

@frozen
class Flat:
    score: float = 0.5

    def judge(self, ctx, task, attempt, reference):
        return Verdict(self.score)

@hookimpl
def evosmith_judges():
    return {"flat": Flat}
"""


def test_a_file_named_in_the_config_is_a_plugin():
    Path("mine.py").write_text(PLUGIN)
    summary = evosmith.run(config(plugins=["mine.py"], grader={"use": "flat", "score": 0.25}))
    assert summary.test.after == 0.25


class Rival:
    @hookimpl
    def evosmith_judges(self):
        return {"exact": Lenient}


def test_a_duplicate_name_is_an_error_that_names_both_plugins():
    with pytest.raises(ConfigError, match="offered by both judges and Rival"):
        evosmith.run(config(grader="exact"), plugins=[Rival()])


class Misspelt:
    @hookimpl
    def evosmith_judge(self):
        return {"mine": Lenient}


class Asynchronous:
    @hookimpl
    async def evosmith_judges(self):
        return {"mine": Lenient}


class Clumsy:
    @hookimpl
    def evosmith_event(self, event):
        raise RuntimeError("oops")


@pytest.mark.parametrize(("plugin", "why"), [(Misspelt, "Did you mean 'evosmith_judges'"), (Asynchronous, "is async")])
def test_a_broken_plugin_is_named_when_its_component_is_missed(plugin, why):
    with pytest.raises(ConfigError, match=why):
        evosmith.run(config(grader="mine"), plugins=[plugin()])


@pytest.mark.parametrize("plugin", [Rival, Misspelt, Asynchronous, Clumsy])
def test_a_plugin_never_changes_a_run_that_does_not_name_it(plugin):
    scores = evosmith.run(config(), plugins=[plugin()]).test
    assert (scores.before, scores.after) == (0, 1)
