"""Tasks that are conversations of several turns."""

import pytest
from attrs import frozen
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import Asset, Attempt, Dataset, Example, Message, Task
from evosmith.testing import Scripted
from evosmith_kit import describe_attempt, opening_messages
from evosmith_kit.dialogue.fitting import size
from evosmith_plugins.judges.rubric import Rubric
from support import config, everything_in, inside

SYSTEM = Message("system", "You work for Harbour Freight Lines.")


def conversation(number):
    turns = SYSTEM, Message("user", f"My parcel is number {number}."), Message("assistant", "It left on Monday.")
    return Task(f"t{number}", "Which number was it?", turns=turns)


TASK = conversation(7041)


def knows_all_of_it(request):
    return all(turn.content in everything_in(request) for turn in TASK.turns)


@pytest.mark.parametrize("planner", ["direct", "program", "react", "smith.workflow", "mem2evolve.team"])
def test_every_call_of_a_planner_sees_the_conversation_and_its_agent_sees_real_turns(planner):
    model = Scripted(lambda request: None if request.schema else "Final answer: 7041")
    evosmith.solve(TASK, model=model, set={"planner": planner, "sandbox": "monty"}, store=None)
    assert all(map(knows_all_of_it, model.requests))
    system, *turns, question = next(r.messages for r in model.requests if r.messages[0].role == "system")
    assert SYSTEM.content in system.content
    assert system.content != SYSTEM.content
    assert tuple(turns) == TASK.turns[1:]
    assert question.content.startswith(TASK.prompt)
    assert "7041" not in question.content


def test_an_agent_of_ones_own_is_given_the_transcript():
    planner = {"use": "function", "function": lambda task: task}
    tried = evosmith.solve(TASK, model=Scripted(), set={"planner": planner, "sandbox": "monty"}, store=None)
    assert tried.answer == (
        "System: You work for Harbour Freight Lines.\n\nUser: My parcel is number 7041.\n\n"
        "Assistant: It left on Monday.\n\nUser: Which number was it?"
    )


def test_an_example_does_not_pass_for_part_of_the_conversation():
    episode = Asset("episode", "a", examples=(Example("My parcel is number 12.", answer="12"),))
    system, *turns, _ = opening_messages("Solve it.", [episode], TASK, 1000)
    assert "number 12" in system.content
    assert tuple(turns) == TASK.turns[1:]


@given(st.integers(0, 9000), st.lists(st.integers(0, 4000), min_size=1, max_size=12))
def test_a_long_conversation_fits_keeps_its_end_and_says_what_is_left_out(system_chars, lengths):
    turns = [Message(role, f"{'x' * n} {role}") for n in lengths for role in ("user", "assistant")]
    task = Task("t", "And now?", turns=(Message("system", "s" * system_chars), *turns))
    system, *kept, question = messages = opening_messages("Solve it.", [], task, 2000)
    assert size(messages) <= 2010
    assert (system.content.count("Solve it."), question.content) == (1, "And now?")
    assert (kept[0].role, kept[-1].content[-9:]) == ("user", "assistant")
    assert ("left out" in system.content) == (len(kept) < len(turns))


def test_the_user_is_warned_of_a_conversation_that_does_not_fit(caplog):
    opening_messages("Solve it.", [], Task("t", "And now?", turns=TASK.turns[1:] * 200), 777)
    assert "longer than the 777 tokens" in caplog.text


def test_a_learner_and_a_model_judge_see_the_conversation():
    attempt, model = Attempt(TASK.key, "7041"), Scripted(default='{"observation": "Curt.", "met": false}')
    assert TASK.transcript in describe_attempt(TASK, attempt, 3000)
    inside(lambda ctx: Rubric(("It is polite.",)).judge(ctx, TASK, attempt, None), model=model)
    assert knows_all_of_it(model.requests[0])


@frozen
class Parcels:
    def load(self):
        splits = [tuple(conversation(n) for n in range(first, first + 4)) for first in (100, 200, 300)]
        return Dataset(*splits, {task.key: f"#{task.id[1:]}" for split in splits for task in split})


def test_a_conversation_is_learned_as_an_example_without_the_system_message_that_all_have():
    def script(request):
        number = request.messages[-3].content[-4:-1]
        shown = "User: My parcel is number 10" in request.messages[0].content
        assert everything_in(request).count(SYSTEM.content) == 1
        return f"Final answer: #{number}" if shown else f"Final answer: parcel {number}"

    settings = config(tasks=Parcels(), planner="react", model=Scripted(script), learners=["demonstrations"])
    scores = evosmith.run(settings).test
    assert (scores.before, scores.after) == (0, 1)
