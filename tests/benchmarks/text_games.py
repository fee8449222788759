"""Two TextWorldExpress games as a Gymnasium environment. It needs `pip install textworld-express`, and Java."""

import json
from functools import cache

import gymnasium

GAMES = {
    "twc": "numLocations=1,numItemsToPutAway=2,includeDoors=0",
    "cookingworld": "numLocations=1,numIngredients=1,numDistractorItems=2,includeDoors=0",
}


@cache
def simulator():
    from textworld_express import TextWorldExpressEnv

    return TextWorldExpressEnv()


@cache
def idle_players(game):
    """The simulator's own class starts a JVM for each game that is open, so this goes to the one JVM directly."""
    return []


class TextGame(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Text(10_000)
    player = None

    def reset(self, seed=None, options=None):
        self.close()
        self.game, self.score = options["game"], 0.0
        if idle_players(self.game):
            self.player = idle_players(self.game).pop()
        else:
            self.player = simulator()._gateway.jvm.textworldexpress.runtime.PythonInterface()
            self.player.load(self.game, GAMES[self.game])
        state = json.loads(self.player.generateNewGameJSON(seed, options["fold"], options.get("with_gold", False)))
        return state["observation"].strip(), state

    def step(self, action):
        state = json.loads(self.player.stepJSON(action))
        reward, self.score = state["score"] - self.score, state["score"]
        is_over = state["tasksuccess"] or state["taskfailure"] or self.score >= 1
        return state["observation"].strip(), reward, is_over, False, state

    def close(self):
        if self.player:
            idle_players(self.game).append(self.player)
            self.player = None


if "TextGame-v0" not in gymnasium.registry:
    gymnasium.register("TextGame-v0", TextGame)
