"""Whether `default` learns two TextWorldExpress games, against `baseline` and against chance.

    python tests/benchmarks/interactive.py FOLDER MODEL [test|dev|parts]

MODEL is an embedded model's name. The score is taken on the test fold, or on `dev` while tuning. Each training game
comes with its gold path as a demonstration. A run that is already in FOLDER is resumed. After that, `parts` tries each
way of using the memory that it learned, on a few games of the dev fold.
"""

import json
import sys
from pathlib import Path
from random import Random
from statistics import fmean

import gymnasium
from attrs import evolve
from bench import HERE, Given, heading, row
from text_games import GAMES, TextGame, simulator

import evosmith
from evosmith_kit import EpisodeMemory

STEP_LIMIT = 15
SIZES = {"train": 50, "validation": 4, "test": 20}  # For each game.
RANDOM_PLAYS = 20
WORLD = {
    "use": "gymnasium",
    "id": "TextGame-v0",
    "file": str(HERE / "text_games.py"),
    "arguments": {"max_episode_steps": STEP_LIMIT},
    "valid_actions": "validActions",
}


def rows(last_fold, sizes=SIZES):
    """Neighbouring seeds give nearly the same game, so they are drawn from all of a fold's."""
    found, game_player = [], TextGame()
    for game, parameters in GAMES.items():
        simulator().load(game, parameters)
        seeds = {
            "train": simulator().getValidSeedsTrain(),
            "dev": simulator().getValidSeedsDev(),
            "test": simulator().getValidSeedsTest(),
        }
        for each in seeds.values():
            Random(game).shuffle(each)
        for split, fold in {"train": "train", "validation": "dev", "test": last_fold}.items():
            for _ in range(sizes[split]):
                seed, has_gold = seeds[fold].pop(), split == "train"
                game_player.reset(seed, {"game": game, "fold": fold, "with_gold": has_gold})
                gold = list(game_player.player.getGoldActionSequence()) if has_gold else None
                columns = {"id": f"{game}-{seed}", "question": game_player.player.getTaskDescription(), "actions": gold}
                found.append(columns | {"game": game, "fold": fold, "seed": seed, "split": split})
    return sorted(found, key=lambda task: Random(task["id"]).random())


def random_scores(task):
    scores = []
    for play in range(RANDOM_PLAYS):
        with gymnasium.make("TextGame-v0", disable_env_checker=True, max_episode_steps=STEP_LIMIT) as world:
            random, is_over = Random(f"{task['id']} {play}"), False
            _, state = world.reset(seed=task["seed"], options=task)
            while not is_over:
                _, _, has_ended, is_cut, state = world.step(random.choice(sorted(state["validActions"])))
                is_over = has_ended or is_cut
        scores.append(max(state["score"], 0))
    return scores


def config(tasks, model):
    table = {"rows": tasks, "columns": {"reference": "actions"}}
    return {"tasks": table, "model": model, "toolkits": [WORLD], "grader": "end_state", "sandbox": "monty"}


def finished(store, settings):
    """The run in `store`, which is started or resumed."""
    summary = evosmith.resume(store=store) if store.exists() else evosmith.run(settings, store=store)
    assert summary.status == "done", summary.remarks
    return summary


def report(name, scores, calls=0.0):
    """`scores` has a list for each task, by its id."""
    by_game = [[s for task, each in scores.items() if task.startswith(game) for s in each] for game in GAMES]
    every = [score for each in by_game for score in each]
    cells = [f"{fmean(each):.1%} ({fmean(score == 1 for score in each):.0%})" for each in [*by_game, every]]
    row(name, *cells, f"{calls:.1f}")


def report_stage(name, store, stage):
    with evosmith.open_run(store=store) as run:
        ids = {task.key: task.id for task in run.dataset().test}
        results = run.sql("SELECT task, score, attempt FROM results WHERE stage = ?", [stage])
        calls = fmean(run.attempt(result["attempt"]).usage.calls for result in results)
    report(name, {ids[result["task"]]: [result["score"]] for result in results}, calls)


def parts(folder, model):
    with evosmith.open_run(store=folder / "default") as run:
        memory = EpisodeMemory.of(run.library())
    tasks = rows("dev", SIZES | {"train": 0, "test": 8})
    libraries = {
        "The memory chooses": [evolve(memory, sure=0.0).asset],
        "The model chooses where the memory is unsure": [evolve(memory, sure=0.5).asset],
        "The model chooses, with no memory": [],
        "The model chooses, and is shown episodes and steps": [evolve(memory, sure=None).asset],
    }
    heading("Agent", *GAMES, "Both", "Model calls a game")
    for name, assets in libraries.items():
        keys = {"preset": "baseline", "library": [Given(assets)], "concurrency": 8}
        evosmith.run(config(tasks, model) | keys, store=folder / "parts")
        report_stage(name, folder / "parts", "after")


def main(folder, name, fold="test"):
    folder, model = Path(folder), {"use": "local", "name": name, "precision": "int8", "cache_mb": 1500}
    if fold == "parts":
        parts(folder, model)
        return
    folder.mkdir(exist_ok=True)
    if not (saved := folder / "tasks.json").exists():
        saved.write_text(json.dumps(rows(fold)))
    tasks = json.loads(saved.read_text())
    summary = finished(folder / "default", config(tasks, model) | {"concurrency": 8})

    heading("Agent", *GAMES, "Both", "Model calls a game")
    report("Valid actions at random", {task["id"]: random_scores(task) for task in tasks if task["split"] == "test"})
    report_stage("`baseline`", folder / "default", "before")
    report_stage("`default`", folder / "default", "after")
    print(f"\nThe gain's 95% interval: {summary.test.interval}")
    with evosmith.open_run(store=folder / "default") as run:
        for proposal in run.history().proposals:
            print(f"{proposal.bundle.title}: {proposal.bundle.rationale} The gates: {proposal.reason}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
