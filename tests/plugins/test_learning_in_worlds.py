"""`default` learns from episodes in a world. The models are scripted, so these show control flow, and no more."""

import json
import re
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import ConfigError, HostCall, Mistake
from evosmith.testing import Scripted, tool_call
from evosmith_kit import Episode, EpisodeMemory
from evosmith_kit.worlds.episodes import Move
from evosmith_plugins.methods.default.sequences import Played, recurring
from support import Given, everything_in, fenced, final_library, proposals, refusals

SHOP = Path(__file__).parents[2] / "docs/examples/shop/shop.toml"
THINGS = ["amber", "brass", "coral", "denim", "ebony", "flint", "glass", "hemp", "ivory", "jade", "kelp", "lace"]
ONE_TURN = {"use": "turns", "max_steps": 1}


class Depot:
    """A note names the thing to ship. It must be fetched, and then wrapped."""

    def __init__(self, task):
        self._wanted, self._done = task.metadata["thing"], []

    def observe(self):
        return "You are in a depot. There is a note."

    def act(self, action: str) -> str:
        """Takes: read note, fetch THING, wrap THING, ship THING."""
        verb, _, thing = action.partition(" ")
        if verb == "ship" and f"wrap {thing}" not in self._done:
            raise Mistake(f"The {thing} is not wrapped.")
        self._done.append(action)
        return f"It says: send the {self._wanted}." if action == "read note" else f"You {action}."

    def score(self):
        return [action for action in self._done if action.startswith("ship")] == [f"ship {self._wanted}"]


class ListingDepot(Depot):
    def valid_actions(self):
        if any(action.startswith("ship") for action in self._done):
            return []
        following = {"fetch": "wrap", "wrap": "ship"}
        steps = [action.split() for action in self._done]
        unlocked = [f"{following[verb]} {thing}" for verb, thing in steps if verb in following]
        return ["read note", "admire view", *(f"fetch {thing}" for thing in THINGS), *unlocked]


def solution(thing):
    return ["read note", f"fetch {thing}", f"wrap {thing}", f"ship {thing}"]


def depot(model, world=ListingDepot, demonstrate=solution, **keys):
    splits = ["train"] * 6 + ["validation"] * 4 + ["test"] * 2
    rows = [
        {"question": "Do as the note says.", "thing": thing, "split": split, "actions": demonstrate(thing)}
        for thing, split in zip(THINGS, splits, strict=True)
    ]
    return {
        "tasks": {"rows": rows, "columns": {"reference": "actions"}},
        "toolkits": [{"use": "environment", "world": world}],
        "model": model,
        "grader": "end_state",
        "sandbox": "monty",
        "memory": "keyword",
        "planner": {"use": "react", "max_turns": 4},
        "scheduler": {"use": "minibatches", "size": 6},
    } | keys


def first_choice(request):
    allowed = request.schema["properties"]["action"]
    return json.dumps({"action": allowed.get("anyOf", [allowed])[0]["enum"][0]})


def acting(*actions):
    return Scripted(lambda request: json.dumps({"action": actions[len(request.messages) // 2 - 1]}))


def only_grows(requests):
    """Whether the requests of one attempt each start with all of the one before."""
    return len(requests) > 1 and all(b.messages[: len(a.messages)] == a.messages for a, b in pairwise(requests))


def one_test(config, **keys):
    rows = config["tasks"]["rows"][-1:]
    return config | {"preset": "baseline", "scheduler": "none", "tasks": config["tasks"] | {"rows": rows}} | keys


def memory_of(*things, **options):
    def episode(thing):
        results = [f"It says: send the {thing}.", *(f"You {action}." for action in solution(thing)[1:])]
        return Episode(thing, "Do as the note says.", "", tuple(map(Move, solution(thing), results)), 1)

    return [Given((EpisodeMemory(tuple(map(episode, things)), **options).asset,))]


# One action a turn.


def test_a_small_model_is_held_to_the_valid_actions_and_told_of_each_once():
    model = acting(*solution("lace"))
    assert evosmith.run(one_test(depot(model))).test.after == 1
    last = model.requests[-1]
    assert "ship lace" in last.schema["properties"]["action"]["enum"]
    assert (everything_in(last).count("fetch amber"), only_grows(model.requests)) == (1, True)


def test_an_action_that_changes_nothing_is_not_offered_a_third_time():
    model = Scripted(first_choice)
    evosmith.run(one_test(depot(model)))
    offers = ["admire view" in request.schema["properties"]["action"]["enum"] for request in model.requests]
    assert offers[:3] == [True, True, False]


def test_a_server_that_ignores_the_schema_is_asked_again_and_then_the_attempt_ends():
    model = Scripted(default='{"action": "dance"}')
    assert evosmith.run(one_test(depot(model))).test.after == 0
    assert (len(model.requests), "'dance' is not valid now" in model.requests[-1].messages[-1].content) == (3, True)


def test_a_long_result_is_not_read_twice():
    class Wordy(Depot):
        def act(self, action):
            return "The view is very wide. " * 10

    model = acting("look", "look", "done")
    evosmith.run(one_test(depot(model, Wordy), planner="turns"))
    assert model.requests[-1].messages[-1].content == "As before: The view is very wide. The view is very ..."


def test_a_long_episode_fits_the_context_and_seldom_loses_its_prefix():
    class Endless(Depot):
        def act(self, action):
            self._done.append(action)
            return f"Step {len(self._done)} of a long road."

    model = Scripted(default='{"action": "walk"}', context_tokens=1000)
    evosmith.run(one_test(depot(model, Endless), planner={"use": "turns", "max_steps": 40}))
    breaks = sum(not only_grows(pair) for pair in pairwise(model.requests))
    assert (len(model.requests), 1 <= breaks <= 5) == (40, True)
    assert max(len(everything_in(request)) for request in model.requests) < 3 * 750


def test_turns_calls_the_methods_of_a_world_that_has_no_list():
    model = acting("search('lamp')", "open(path)", "buy(id=0)", "done")
    keys = {"sandbox": "monty", "planner": "turns", "tasks.split": {"train": 4, "validation": 4, "test": 1}}
    evosmith.run(SHOP, preset="baseline", model=model, set=keys)
    told = [request.messages[-1].content for request in model.requests]
    assert ("'price'" in told[1], "is not a call" in told[2], told[3]) == (True, True, "Bought.")


def test_a_list_that_is_not_of_strings_leaves_the_attempt_unscored():
    class Odd(Depot):
        def valid_actions(self):
            return {"read note": 1}

    summary = evosmith.run(one_test(depot(Scripted(first_choice), Odd)))
    assert "must return a list of strings" in summary.remarks[0]


def test_a_gymnasium_world_lists_its_actions_under_a_key_of_its_info():
    Path("gate.py").write_text(
        "import gymnasium\n"
        "class Gate(gymnasium.Env):\n"
        "    observation_space = action_space = gymnasium.spaces.Text(99)\n"
        "    def reset(self, seed=None, options=None):\n"
        "        return 'A gate.', {'moves': ['wait', 'open gate']}\n"
        "    def step(self, action):\n"
        "        return 'Fine.', action == 'open gate', True, False, {}\n"
        "gymnasium.register('Gate-v0', Gate)\n"
    )
    world = {"use": "gymnasium", "id": "Gate-v0", "file": "gate.py", "valid_actions": "moves"}
    assert evosmith.run(one_test(depot(Scripted(first_choice)), toolkits=[world])).test.after == 1
    with pytest.raises(ConfigError, match="Did you mean 'moves'"):
        evosmith.run(one_test(depot(Scripted(first_choice)), toolkits=[world | {"valid_actions": "move"}]))


# The memory of episodes.


def test_demonstrations_teach_a_model_that_never_succeeds_and_the_memory_is_explained_and_exported(cli):
    model = Scripted(first_choice)
    summary = evosmith.run(depot(model))
    assert (summary.test.before, summary.test.after) == (0, 1)  # No demonstration ships the test tasks' things.
    (asset,) = final_library()
    assert "no model call" in asset.description
    kept = [episode.moves[-1].action for episode in EpisodeMemory.from_asset(asset).episodes]
    assert sorted(kept) == [f"ship {thing}" for thing in THINGS[:6]]
    assert cli("export", "--as", "skills", "-o", "out").code == 0
    assert "> ship amber" in Path("out/learned-episodes/references/evosmith-episodes.md").read_text()
    assert "> ship amber" in cli("diff").out


def test_the_model_chooses_where_the_memory_is_unsure_if_it_does_better_and_a_stopped_run_resumes():
    class Riddle(Depot):
        """No word of what is seen is in the right action, and each task has other choices."""

        def observe(self):
            return f"Backwards: {self._wanted[::-1]}"

        def valid_actions(self):
            return [] if self._done else [f"send {self._wanted}", f"send a{self._wanted}", f"send z{self._wanted}"]

        def score(self):
            return self._done == [f"send {self._wanted}"]

    def reader(request):
        seen = request.messages[-1].content
        if "What worked" not in seen:
            return first_choice(request)
        if len(model.requests) == 8:
            raise evosmith.Stopped("Stopped by the test.")
        return json.dumps({"action": "send " + re.search(r"Backwards: (\w+)", seen)[1][::-1]})

    model = Scripted(reader)
    config = depot(model, Riddle, lambda thing: [f"send {thing}"])
    assert evosmith.run(config).status == "stopped"
    resumed = evosmith.resume(set={key: config[key] for key in ("model", "toolkits")})
    assert (resumed.test.after, EpisodeMemory.of(final_library()).sure) == (1, 0.5)


def test_a_demonstration_that_does_not_replay_is_reported_once_and_left_out(caplog):
    broken = {"amber": ["ship amber"], "brass": solution("coral"), "coral": [1, 2]}
    config = depot(Scripted(first_choice), demonstrate=lambda thing: broken.get(thing, solution(thing)))
    evosmith.run(config | {"scheduler": {"use": "minibatches", "size": 3}, "gates": [], "planner": ONE_TURN})
    said = refusals()
    assert said.count("action 1, 'ship amber', was refused: The amber is not wrapped") == 1
    assert ("it scores 0%" in said, "must be a string" in said) == (True, True)
    assert caplog.text.count("does not replay") == 3
    assert len(EpisodeMemory.of(final_library()).episodes) == 3


def test_no_task_is_shown_its_own_demonstration_or_one_of_a_held_out_task():
    def reader(request):
        return fenced("print(act('read note'))" if len(request.messages) == 2 else "final_answer(1)")

    model = Scripted(reader, prompts="full")
    evosmith.run(depot(model, learners=[{"use": "walkthroughs", "whole": 9}], gates=[], scheduler="minibatches"))
    library = final_library()
    model.requests.clear()
    evosmith.run(depot(model, learners=[], gates=[], library=[Given(tuple(library))]))
    seen = {}
    for request in model.requests:
        if own := re.search(r"Output:\nIt says: send the (\w+)", request.messages[-1].content):
            seen[own[1]] = set(re.findall(r"ship ([a-z]+)", everything_in(request)))
    assert len(seen) == 8
    assert all(shipped == set(THINGS[:6]) - {thing} for thing, shipped in seen.items())


def test_a_task_is_not_ranked_by_its_own_episode():
    task, choices = evosmith.Task("own", "Go."), ("say secret", "say nothing")
    own = Episode(task.key, "Go.", "", (Move("say secret", "", choices),), 1)
    memory = EpisodeMemory((own, Episode("other", "Go.", "", (Move("wait", "", ("wait", "run")),), 1)), sure=0.5)
    assert "secret" not in str(memory.weights_for(task))
    assert "secret" in str(memory.weights_for(evosmith.Task("another", "Go.")))


@pytest.mark.parametrize("planner", ["react", "native"])
def test_a_strong_model_is_shown_the_steps_that_suit_its_state_at_the_end_of_the_conversation(planner):
    def script(request):
        action = [*solution("lace"), None][sum(message.role == "assistant" for message in request.messages)]
        if request.tools:
            return [tool_call("act", action=action) if action else tool_call("final_answer", answer="done")]
        return fenced(f"print(act({action!r}))" if action else "final_answer('done')")

    model = Scripted(script, prompts="full")
    config = one_test(depot(model), planner=planner, library=memory_of("amber", "brass", whole=0, steps=1))
    assert (evosmith.run(config).test.after, only_grows(model.requests)) == (1, True)
    hint = "After act('read note') (It says: send the amber.): act('fetch amber'); act('wrap amber')"
    assert hint in model.requests[1].messages[-1].content
    assert everything_in(model.requests[-1]).count("What worked") == 1


def test_with_no_demonstration_the_agents_own_successes_are_kept_without_their_refused_actions():
    def script(request):
        thing = re.search(r"send the (\w+)", request.messages[3].content)[1] if len(request.messages) > 2 else ""
        actions = ["read note", f"ship {thing}", *solution(thing)[1:], "done"]
        gives_up = thing not in THINGS[:3] and "succeeded on other tasks" not in everything_in(request)
        return json.dumps({"action": "done" if thing and gives_up else actions[len(request.messages) // 2 - 1]})

    config = depot(Scripted(script), Depot, lambda thing: None, planner="turns", learners=["walkthroughs"])
    summary = evosmith.run(config)
    kept = [[move.action for move in each.moves] for each in EpisodeMemory.of(final_library()).episodes]
    assert (summary.test.before, summary.test.after, sorted(kept)) == (0, 1, [solution(each) for each in THINGS[:3]])


def test_an_agent_with_no_success_is_told_of_demonstrations(caplog):
    config = depot(Scripted(first_choice))
    evosmith.run(config | {"tasks": {"rows": config["tasks"]["rows"]}, "planner": ONE_TURN})
    assert "--set tasks.columns.reference=actions" in caplog.text
    assert "no attempt has succeeded yet" in refusals()


# Refusals.


def test_a_refusal_that_recurs_is_shown_with_what_worked_instead():
    def script(request):
        if len(request.messages) == 2:
            return json.dumps({"action": "read note"})
        thing = re.search(r"send the (\w+)", request.messages[3].content)[1]
        actions = [f"ship {thing}", "done"]
        if thing == "amber":
            actions = [f"ship {thing}", f"wrap {thing}", f"ship {thing}", "done"]
        if "What worked next: wrap amber; ship amber" in request.messages[0].content:
            actions = [f"wrap {thing}", f"ship {thing}", "done"]
        return json.dumps({"action": actions[len(request.messages) // 2 - 2]})

    summary = evosmith.run(depot(Scripted(script), Depot, planner="turns", learners=["refusals"]))
    (lesson,) = final_library()
    assert (summary.test.after, lesson.text.count("was refused: The amber is not wrapped.")) == (1, 1)
    assert len(lesson.text.splitlines()) == 2


# Routines.


def test_a_recurring_sequence_becomes_a_tool_whose_parameter_is_known_before_it_starts():
    def script(request):
        tool = re.search(r"(\w+)\(fetch_what: str\)", request.messages[0].content)
        if len(request.messages) == 2:
            return json.dumps({"action": "read note"})
        thing = re.search(r"send the (\w+)", request.messages[3].content)[1]
        return json.dumps({"action": f"{tool[1]}({thing!r})" if tool else "admire view"})

    summary = evosmith.run(depot(Scripted(script), learners=["routines"]))
    (tool,) = final_library()
    assert (summary.test.after, tool.name, "read note" in tool.code) == (1, "fetch_wrap_ship", False)


def test_a_strong_models_routine_must_succeed_in_the_world_and_it_is_told_if_not():
    def writer(request):
        wrapping = "act('wrap ' + thing)" if len(request.messages) > 1 else "pass"
        code = f"def deliver():\n    'Does all.'\n    thing = act('read note').split()[-1][:-1]\n    {wrapping}\n"
        uses = "".join(f'<use episode="{n}">\ndeliver()\n</use>\n' for n in (1, 2, 3))
        code += "    act('ship ' + thing)"
        return f"<tool>\n{fenced(code)}\n</tool>\n{uses}"

    def agent(request):
        return fenced("deliver()\nfinal_answer(1)" if "deliver()" in everything_in(request) else "final_answer(1)")

    learner = Scripted(writer, prompts="full")
    config = depot(Scripted(agent, prompts="full"), learners=["routines"], models={"learner": learner})
    assert evosmith.run(config).test.after == 1
    assert "is not wrapped" in learner.requests[1].messages[-1].content
    assert [proposal.accepted for proposal in proposals()] == [True]


_WORDS = st.lists(st.sampled_from(["a", "in", "it's", '"', "\\", "{x}", "é", "7"]), max_size=3)


@given(st.lists(st.tuples(_WORDS, _WORDS, st.sampled_from([1, 2.5, "x", None, [1]])), min_size=3, max_size=5))
def test_a_routine_makes_exactly_the_calls_that_it_stands_for(drawn):
    played = []
    for first, second, value in drawn:
        calls = [HostCall("act", [" ".join(["take", *first])], {}), HostCall("act", [" ".join(["put", *second])], {})]
        calls.append(HostCall("pay", [value], {"note": value}))
        played.append(Played(Episode("", "", moves=(Move("", ""),) * 3), tuple(calls)))
    found = recurring(played, 3)
    assert found
    for sequence in found:
        for use in sequence.uses:
            made = []
            world = {
                name: lambda *args, _name=name, _made=made, **kwargs: _made.append(HostCall(_name, list(args), kwargs))
                for name in ("act", "pay")
            }
            name, code = sequence.function(())
            exec(code, world)
            world[name](*use.values)
            assert tuple(made) == played[use.number].calls[use.start : use.start + len(sequence.kinds)]
