"""Each route of the `default` method, and its gate, changing an outcome."""

import csv
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import Asset, Bundle, Dataset, Example, Reply, Task
from evosmith.testing import Scripted
from evosmith_plugins.cli.running import DEMO
from evosmith_plugins.gates.helps import evidence
from evosmith_plugins.methods.default.families import families
from evosmith_plugins.methods.default.wording import wordings
from support import (
    Doubling,
    Given,
    Teach,
    ask_sql,
    everything_in,
    fenced,
    final_library,
    inside,
    number_in,
    proposals,
    public_data,
    write_tasks,
)

LABEL = json.dumps({"function_name": "Double It", "docstring": "Doubles.", "parameters": ["number"]})


def imitator(request):
    """Follows the last example if there is one, and otherwise guesses."""
    shown = [message.content for message in request.messages if message.role == "assistant"]
    if not shown:
        return fenced("final_answer(0)")
    return shown[-1].replace(str(number_in(request.messages[-3].content)), str(number_in(request.messages[-1].content)))


def learn(teacher, agent=imitator, learners=None, **keys):
    models = {"model": Scripted(agent), "models": {"learner": Scripted(teacher)}}
    chosen = {"learners": learners} if learners else {}
    return evosmith.run({"tasks": Doubling(), "sandbox": "monty"} | models | chosen | keys)


def writes(*functions):
    """A teacher that gives these functions at random, and a name when it is asked for one."""
    return lambda request: LABEL if request.schema else fenced(functions[request.seed % len(functions)])


def test_a_solver_is_tested_named_and_called_in_one_line():
    summary = learn(writes("def solve(n):\n    return n + 100", "def twice(n):\n    return 2 * n\nprint(twice(oops))"))
    assert (summary.test.before, summary.test.after) == (0, 1)
    tool, shortcut = final_library()
    assert (tool.text, shortcut.uses) == ("double_it(number: int): Doubles.", ("double_it",))
    assert shortcut.examples[0].code == "final_answer(double_it_for(task))"


def test_in_another_wording_the_agent_gets_the_typed_tool_and_not_the_shortcut():
    learn(writes("def solve(n):\n    return 2 * n"))

    def agent(request):
        assert "double_it(number: int)" in everything_in(request)
        assert "double_it_for" not in everything_in(request)
        return fenced("final_answer(double_it(number=21))")

    rows = [{"question": "Double it for me, please: the number is 21.", "answer": "42", "split": "test"}]
    keys = {"preset": "baseline", "library": [Given(tuple(final_library()))], "sandbox": "monty"}
    assert evosmith.run(keys, tasks=rows, model=Scripted(agent)).test.after == 1


def test_a_strong_model_pays_for_one_sample():
    teacher = Scripted(writes("def solve(n):\n    return math.floor(2 * n)"))
    assert learn(None, models={"learner": teacher}).test.after == 1
    assert len(teacher.requests) == 2


def test_functions_that_know_their_limits_are_chained():
    even, odd = (f"def solve(n):\n    assert n % 2 == {rest}\n    return 2 * n" for rest in (0, 1))
    assert learn(writes(even, odd)).test.after == 1


def test_a_function_that_only_passes_its_own_tasks_is_not_kept():
    summary = learn(writes("def solve(n):\n    return 2 * n if n < 200 else 0"), learners=["solvers"])
    assert summary.learned == ()
    assert proposals()[0].reason == "better on 0 and worse on 0 of 4 other tasks"


def test_a_function_that_always_gives_the_most_common_answer_is_not_proposed():
    tasks = write_tasks([{"q": f"Is {n} a multiple of 4?", "a": "no" if n % 4 else "yes"} for n in range(30)])
    learn(
        writes("def solve(n):\n    return 'no'"), learners=[{"use": "solvers", "samples": 1}], tasks={"files": [tasks]}
    )
    assert "as a constant would" in proposals()[0].reason


def test_a_function_that_hangs_costs_one_time_limit():
    keys = {"learners": [{"use": "solvers", "samples": 1, "tries": 1}], "limits": {"seconds": 0.3}}
    assert learn(writes("def solve(n):\n    while True:\n        pass"), **keys).status == "done"
    assert "passed 0 of 4" in proposals()[0].reason


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (Reply("<think>First I", "length"), "truncated"),
        ("<think>Hm.</think>", "only thinking"),
        ("I cannot.", "unreadable"),
    ],
)
def test_when_every_proposal_is_unusable_the_run_ends_and_says_why(reply, why):
    summary = learn(lambda _: reply, learners=["solvers", "lessons"])
    assert (summary.status, summary.learned) == ("done", ())
    assert all(why in proposal.reason for proposal in proposals())
    assert why in summary.remarks[0]


def test_a_repair_that_holds_only_thinking_leaves_the_stored_tool_as_it_was():
    asked = []

    def teacher(request):
        asked.append(request)
        return writes("def solve(n):\n    return 2 * n if n != 103 else 0")(request) if len(asked) <= 2 else "<think>Hm"

    learn(teacher, learners=[{"use": "solvers", "samples": 1}])
    first, second = proposals()
    assert (first.accepted, second.accepted) == (True, False)
    assert list(final_library()) == [edit.asset for edit in first.bundle.edits]


class TwoKinds:
    def load(self):
        forms = {"Double the number {}.": 2, "What's thrice {}?": 3}
        splits = [
            [(Task("", form.format(n)), n * by) for form, by in forms.items() for n in range(h, h + 4)]
            for h in (10, 20, 30)
        ]
        references = {task.key: str(answer) for split in splits for task, answer in split}
        return Dataset(*(tuple(task for task, _ in split) for split in splits), references)


def test_each_kind_of_task_gets_its_own_tool_without_labels():
    def teacher(request):
        return writes(f"def solve(n):\n    return n * {3 if 'thrice' in everything_in(request) else 2}")(request)

    assert learn(teacher, tasks=TwoKinds()).test.after == 1
    assert [asset.name for asset in final_library()] == ["double_it", "double_it_2", "double_it_for", "double_it_for_2"]


def test_an_episode_is_made_from_a_lucky_resample_even_if_it_misreported():
    def agent(request):
        if "Output" in request.messages[-1].content:
            return "I did it!"
        if request.temperature and len(request.messages) == 2:
            return fenced(f"x = {number_in(request.messages[-1].content)} * 2\nprint(f'It is {{x}}')")
        return imitator(request)

    assert learn(None, agent, ["episodes"]).test.after == 1
    assert re.fullmatch(r"x = 10\d \* 2\nfinal_answer\(x\)", next(iter(final_library())).examples[0].code)


def test_a_program_that_states_its_answer_never_becomes_an_episode():
    def agent(request):
        return fenced(f"num = {200 if '100' in request.messages[-1].content else -33}\nfinal_answer(num)")

    assert learn(None, agent, ["episodes"]).learned == ()
    assert proposals()[0].reason.startswith("1 of 7 attempts answered right, but none left a program")


def test_where_every_attempt_is_wrong_there_is_no_episode_and_the_reason_says_so():
    learn(None, lambda _: fenced("final_answer(len(task))"), [{"use": "episodes", "resamples": 0}])
    assert proposals()[0].reason == "no attempt worked out a right answer"


def test_a_demonstration_teaches_a_convention():
    def agent(request):
        return str(number_in(request.messages[-1].content) * (2 if len(request.messages) > 2 else 1))

    assert learn(None, agent, ["demonstrations"]).test.after == 1


def test_a_failure_becomes_a_lesson():
    def agent(request):
        return str(number_in(request.messages[-1].content) * (2 if "Multiply" in everything_in(request) else 1))

    def teacher(request):
        assert "The right answer: 20" in everything_in(request)
        return json.dumps({"mistake": "It copied.", "advice": "Multiply by two."})

    assert learn(teacher, agent, ["lessons"]).test.after == 1


class Ledgers:
    """Tasks with files, whose questions differ but whose reading of the file does not."""

    def load(self):
        def task(n):
            return Task(
                f"t{n}", f"In ledger {n}, what is the {'max' if n % 2 else 'sum'}?", {"l.txt": f"a;{n}\nb;1".encode()}
            )

        splits = [tuple(map(task, range(h, h + 4))) for h in (10, 20, 30)]
        return Dataset(*splits, {task(n).key: str(n if n % 2 else n + 1) for n in range(40)})


def test_work_that_recurs_in_long_solutions_becomes_a_helper_that_saves_tokens():
    reading = "".join(f"step{n} = 'a long and careful preparation for reading the ledger'\n" for n in range(8))
    reading += "amounts = [int(line.split(';')[1]) for line in open('l.txt').read().splitlines()]\n"

    def operation(text):
        return re.search("max|sum", text)[0]

    def agent(request):
        wanted = operation(request.messages[-1 if "read_ledger" in everything_in(request) else 1].content)
        if "read_ledger" in everything_in(request):
            return fenced(f"final_answer({wanted}(read_ledger('l.txt')))")
        return fenced(
            f"{reading}print({wanted}(amounts))"
            if len(request.messages) == 2
            else f"final_answer({number_in(request.messages[-1].content)})"
        )

    def teacher(request):
        if len(request.messages) == 1:
            return fenced(
                "def read_ledger(path):\n    'The amounts.'\n"
                "    return [int(x.split(';')[1]) for x in open(path).read().splitlines()]"
            )
        return fenced(f"final_answer({operation(request.messages[0].content)}(read_ledger('l.txt')))")

    summary = learn(teacher, agent, ["helpers"], tasks=Ledgers())
    assert (summary.test.before, summary.test.after) == (1, 1)
    assert final_library()["read_ledger"].text == "read_ledger(path): The amounts."
    assert "fewer tokens written" in proposals()[0].reason


def decision(asset, gate, **keys):
    async def review(ctx):
        return await ctx.review(Bundle((ctx.library.put(asset),), "", tuple(task.key for task in ctx.train)))

    return inside(review, gates=[gate], planner="direct", **keys).decisions[0]


@pytest.mark.parametrize(
    "asset",
    [
        Asset(
            "tool", "a", code="def a(t):\n    return {'Double the number 100.': 200, 'Double the number 101.': 202}[t]"
        ),
        Asset("episode", "a", examples=(Example("Double -33", "num = -66\nfinal_answer(str(num))"),)),
    ],
)
def test_what_is_memorised_is_rejected(asset):
    assert decision(asset, "not_memorised", tasks=Doubling()).reason.startswith("memorised")


def test_examples_with_answers_are_kept_for_a_reason_that_admits_them():
    found = decision(Asset("demonstration", "a", examples=(Example("Double 100", answer="200"),)), "not_memorised")
    assert found.accepted
    assert "its examples show their own answers" in found.reason


def test_the_gate_rejects_what_does_harm():
    def agent(request):
        return "0" if "times two" in everything_in(request) else str(2 * number_in(request.messages[-1].content))

    found = decision(Teach().assets[0], "helps", model=Scripted(agent))
    assert (found.accepted, found.reason) == (False, "better on 0 and worse on 4 of 4 other tasks")


def test_the_gate_stops_once_the_outcome_is_clear():
    found = decision(Teach().assets[0], "helps", tasks=Doubling(1, 50, 1))
    assert (found.accepted, found.reason) == (True, "better on 4 and worse on 0 of 4 other tasks")


def test_the_gate_spends_nothing_on_what_would_never_be_shown():
    assert "no task but its own" in decision(Asset("lesson", "a", text="x", cue="geese migrate south"), "helps").reason


@pytest.mark.parametrize(
    ("won", "lost", "kept"), [(1, 0, True), (2, 1, False), (3, 1, True), (6, 4, False), (0, 0, False)]
)
def test_more_losses_need_a_wider_margin(won, lost, kept):
    assert (evidence([1] * won + [-1] * lost + [0]) >= 1) is kept


@pytest.mark.parametrize(
    ("prompts", "expected"),
    [
        (["Is 7 odd?", "Is 12 odd?", "Is 9 odd?"], [("Is <n> odd?", "7")]),
        (["Pay 'Al' $1.50 now.", "Pay 'Bo B' $2 now.", "Pay 'Cy' $0.5 now."], [("Pay '<text> now.", '"Al\' $1.50"')]),
        (["Move x by -1", "Move yy by 2", "Move z by 30"], [("Move <a> by <b>", "'x', -1")]),
        (["Log: a 007", "Log: b 010", "Log: c 200"], [("Log: <text>", "'a 007'"), ("Log: <a> <b>", "'a', '007'")]),
        (["(1) =", "(2 2) =", "(3) ="], [("<text> =", "'(1)'")]),
        (["Same", "Same", "Same"], [("<text>", "'Same'")]),
    ],
)
def test_the_shared_wording_is_found(prompts, expected):
    assert [(str(way), way.arguments(prompts[0])) for way in wordings(prompts)] == expected


def test_tasks_in_free_prose_have_no_form_and_cost_one_sample():
    prompts = [
        "A farmer sold the 3 hens that he had raised, and how many are left of his flock of 9?",
        "Snow fell on the hill for 2 days, and how many inches lay there if 5 came on each of those?",
        "Her class read the 4 plays twice over during spring, and how many readings of them did that make?",
    ]
    assert list(map(str, wordings(prompts))) == ["<text>"]
    rows = [{"question": prompt, "answer": 6, "split": "train"} for prompt in prompts]
    rows += [{"question": split, "answer": 1, "split": split} for split in ("validation", "test")]
    learn(writes("def solve(text):\n    return 0"), learners=["solvers"], tasks={"use": "files", "rows": rows})
    assert "free wording" in proposals()[0].reason
    assert ask_sql("SELECT count(*) AS n FROM calls WHERE role = 'learner'") == [{"n": 1}]


PROMPTS = st.lists(
    st.lists(st.sampled_from(["a", "b", "7", " ", " ", "\n", "?", "(", "\\", "'"])).map("".join), min_size=1
)


@given(PROMPTS, st.sampled_from(["", "Do it: "]), st.sampled_from(["", " now."]))
def test_every_prompt_fits_its_wording(middles, start, end):
    prompts = [start + middle + end for middle in middles]
    for way in wordings(prompts):
        assert all(len(eval(f"[{way.arguments(prompt)}]")) == len(way.types) for prompt in prompts)


@given(PROMPTS)
def test_every_task_is_in_exactly_one_family(prompts):
    tasks = [Task(str(n), prompt) for n, prompt in enumerate(prompts)]
    assert sorted(int(task.id) for family in families(tasks) for task in family.tasks) == list(range(len(tasks)))


@pytest.mark.parametrize(
    ("harms", "every_time", "kept"), [(False, True, True), (True, True, False), (False, False, False)]
)
def test_the_fix_for_a_rare_failure_is_kept_if_it_mends_its_source_every_time_and_harms_nothing(
    harms, every_time, kept
):
    def agent(request):
        number, is_told = number_in(request.messages[-1].content), "times two" in everything_in(request)
        is_mended = is_told and (every_time or not request.temperature)
        fails = (number == 100 and not is_mended) or (number == 203 and is_told and harms)
        return "0" if fails else str(2 * number)

    found = decision(Teach().assets[0], "helps", model=Scripted(agent))
    assert found.accepted is kept
    assert harms or "it mends 1 of the 1 failures that it was made from" in found.reason


def test_prose_behind_a_fixed_instruction_is_one_family_apart_from_tasks_that_fill_in_data():
    tasks = evosmith.load_tasks(DEMO).train
    found = [(family.kind, {task.category for task in family.tasks}) for family in families(tasks)]
    assert found == [("worded", {"logs"}), ("worded", {"orders"}), ("prose", {"inbox"})]


@pytest.mark.parametrize("start", [0, 5, 9])
def test_messages_that_look_alike_by_chance_are_no_family(start):
    with public_data("banking77", "train.csv").open(newline="") as file:
        tasks = [Task("", row["text"]) for row in csv.DictReader(file)][start::13]
    assert [family.kind for family in families(tasks)] == ["prose"]
