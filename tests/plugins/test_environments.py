"""Each attempt acts on a world of its own, and the state that it leaves is scored."""

import random
from pathlib import Path

import pytest

import evosmith
from evosmith import ConfigError
from evosmith.testing import Scripted
from support import Doubling, ask_sql, everything_in, fenced

SHOP = Path(__file__).parents[2] / "docs/examples/shop/shop.toml"
CHOOSE = "colour, kind = task.split()[3:5]\nfit = [i for i in search(kind) if i['colour'] == colour]\n"


def steps(*codes):
    return Scripted(lambda request: fenced(codes[min(len(request.messages) // 2, len(codes)) - 1]))


@pytest.mark.parametrize("planner", ["react", "best_of"])
@pytest.mark.parametrize(("pick", "score"), [("min", 1), ("max", 0.5)])
def test_the_end_state_is_scored_not_the_answer(pick, score, planner):
    model = steps(CHOOSE, f"buy({pick}(fit, key=lambda i: i['price'])['id'])\nfinal_answer('I did it')")
    summary = evosmith.run(SHOP, preset="baseline", model=model, set={"sandbox": "monty", "planner": planner})
    shown = everything_in(model.requests[0])
    assert (summary.test.after, "buy(id: int) -> str: Buys" in shown, "score" in shown) == (score, True, False)


class Counter:
    closed = 0

    def __init__(self, task):
        self._count = 0

    def add(self):
        """Counts."""
        self._count += 1
        return self._count

    def score(self):
        return self._count == 3

    def close(self):
        Counter.closed += 1


def counting(model, world=Counter, **keys):
    toolkits = [{"use": "environment", "world": world}]
    base = {"preset": "baseline", "tasks": Doubling(0, 0, 1), "sandbox": "monty", "grader": "end_state"}
    return base | {"model": model, "toolkits": toolkits} | keys


def test_an_attempt_with_no_answer_is_still_scored():
    assert evosmith.run(counting(steps("x = [add(), add(), add()]", "pass"))).test.after == 1


@pytest.mark.parametrize("calls", [1, 2, 3])
def test_a_resumed_attempt_finds_the_world_as_it_left_it_also_after_a_time_out(calls):
    model = steps("add()", "add()\nwhile True: pass", "print('again')", "final_answer(add())")
    config = counting(model, limits={"seconds": 0.3}, budget={"calls": calls})
    assert evosmith.run(config).status == "stopped"
    resumed = evosmith.resume(set={"model": model, "toolkits": config["toolkits"], "budget.calls": 9})
    assert (resumed.test.after, ask_sql("SELECT answer FROM scores")[0]["answer"]) == (1, "3")


def test_a_world_that_is_not_seeded_leaves_the_attempt_unscored():
    class Dice(Counter):
        def add(self):
            return random.random()

    summary = evosmith.run(counting(steps("final_answer(add())"), Dice))
    assert (summary.status, "Seed the environment" in summary.remarks[0]) == ("stopped", True)


def test_a_world_that_cannot_be_made_is_refused_at_load():
    class Needy(Counter):
        def __init__(self, task):
            task.metadata["size"]

    with pytest.raises(ConfigError, match="could not be made for t300: KeyError"):
        evosmith.run(counting(steps("pass"), Needy))


def test_a_gymnasium_text_environment():
    Path("door.py").write_text(
        "import gymnasium\n"
        "class Door(gymnasium.Env):\n"
        "    observation_space = action_space = gymnasium.spaces.Text(99)\n"
        "    def reset(self, seed=None, options=None):\n"
        "        self.word = f\"{options['word']}{seed}\"\n"
        "        return f'Say {self.word}', {}\n"
        "    def step(self, action):\n"
        "        return 'Heard.', 10 * (action == self.word), True, False, {}\n"
        "gymnasium.register('Door-v0', Door)\n"
    )
    model = steps("print(act(observe().split()[1]))\nact('again')", "final_answer('done')")
    toolkits = [{"use": "gymnasium", "id": "Door-v0", "file": "door.py", "full_reward": 20}]
    tasks = {"rows": [{"question": "Open it.", "word": "please", "seed": "0"}], "split": {"test": 1}}
    assert evosmith.run(counting(model, toolkits=toolkits, tasks=tasks)).test.after == 0.5
    assert "The episode is over. Call final_answer" in everything_in(model.requests[-1])
