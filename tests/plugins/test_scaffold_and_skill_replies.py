"""SkillSmith and ReCreate on model-written replies, which a frontier model gave to their prompts through a relay."""

import re
from pathlib import Path

from attrs import evolve, frozen

import evosmith
from evosmith import Bundle, Dataset, Task
from evosmith_kit import make_tool
from school import model, prompts
from support import everything_in, fenced, final_library, final_notes, proposals, refusals

STUDY, WEIGH, REFLECT = "You are given one attempt", "You decide the next version", "evolving its skills and tools"
LEDGER = b"id,region,amount,flag\n1,north,50,A\n2,north,20,R\n3,north,7,X\n4,south,9,A\n"


def reply(name):
    return (Path(__file__).parent / "model_written" / "scaffolds_and_skills" / f"{name}.txt").read_text()


def parcel(kg, rate, charge):
    return Task(f"{kg} kg", f"What do we charge for a parcel of {kg} kg, at {rate} euros per kg?"), charge


def ledger(name):
    return Task(name, "What is the revenue of the north region in ledger.csv?", {"ledger.csv": LEDGER}), 30


@frozen
class Rows:
    """The last is the test task."""

    rows: tuple

    def load(self):
        *train, test = (task for task, _ in self.rows)
        return Dataset(tuple(train), (), (test,), {task.key: str(answer) for task, answer in self.rows})


def copyist(request):
    """An agent that runs the first block of its process or workflow, and otherwise multiplies a parcel's figures."""
    if block := re.search(r"(?:Your process|Workflow):.*?(```python.*?```)", request.messages[0].content, re.DOTALL):
        return block[1]
    figures = re.findall(r"([\d.]+) (?:kg|euros)", request.messages[-1].content)
    return fenced(f"final_answer({' * '.join(figures) or 0})")


def run(preset, rows, *rules, **keys):
    learner = model(*rules, ("", "I pass."), prompts="full", context_tokens=100_000)
    config = {"preset": preset, "tasks": Rows(tuple(rows)), "sandbox": "unconfined", "memory": "keyword"}
    config |= {"model": model(("", copyist)), "models": {"learner": learner}, "scheduler": {"size": 4, "passes": 1}}
    return evosmith.run(config | keys), learner


@frozen
class TwoThenOne:
    def next(self, ctx):
        return {1: ctx.train[:2], 2: ctx.train[2:]}.get(ctx.round)


def test_recreate_learns_a_rule_and_then_mends_it_against_its_own_test():
    summary, _ = run(
        "recreate",
        [parcel(2.3, 4, 12), parcel(5, 3, 15), parcel(0.8, 3, 9.5), parcel(1.1, 4, 9.5)],
        (f"{STUDY}.*parcel of 0.8 kg", reply("recreate_study_minimum")),
        (f"{STUDY}.*parcel of 2.3 kg", reply("recreate_study_round_up")),
        (STUDY, reply("recreate_study_no_edit")),
        (WEIGH, '<keep proposal="1">It fits.</keep>'),
        scheduler=TwoThenOne(),
    )
    assert [proposal.accepted for proposal in proposals()] == [True, True]
    assert (summary.test.before, summary.test.after) == (0, 1)


@frozen
class Rivals:
    """Three tools that round up, from failures, and second among them one that does not, from a lucky success."""

    def learn(self, ctx, library, results, bundles):
        weights = ["math.ceil(kg)", "kg", "math.ceil(kg)", "math.ceil(kg)"]
        tools = [
            make_tool(f"import math\ndef charge(kg, rate):\n    return {each} * rate", library) for each in weights
        ]
        return [Bundle((library.put(evolve(tool, tests=("assert charge(5, 3) == 15",))),), "a tool") for tool in tools]


def test_recreate_merges_rival_tools_and_records_the_lucky_one():
    rows = [parcel(2.3, 4, 12), parcel(7.6, 2.5, 20)]
    run("recreate", rows, (WEIGH, reply("recreate_synthesis_of_rivals")), learners=[Rivals(), "recreate.synthesis"])
    assert refusals() == "synthesis dropped it: It fails p0, p2 and p3. Its success also fits the round-up rule."
    assert "math.ceil(kg) * rate" in final_library()["charge"].code
    assert "charge(kg, rate)" in final_library()["process"].text


def test_recreate_answers_a_request_for_evidence_and_tests_a_tool_on_a_file():
    _, learner = run(
        "recreate",
        [ledger("train"), ledger("test")],
        (STUDY, reply("recreate_asks_for_evidence")),
        ("Request 2, run", reply("recreate_study_ledger")),
        (WEIGH, '<keep proposal="1">It fits.</keep>'),
    )
    assert "4 Counter({'A': 2, 'R': 1, 'X': 1})" in everything_in(learner.requests[1])
    assert [asset.name for asset in final_library()] == ["ledger_revenue", "process", "role"]


SKILLS_ONLY = {"lineage": "latest", "gates": ["not_memorised", "skillsmith.integration"]}


def test_skillsmith_keeps_a_workflow_that_holds_code():
    rules = (REFLECT, reply("skillsmith_diagnosis")), ("Now write or revise", reply("skillsmith_skill"))
    summary, _ = run("skillsmith", map(ledger, "abc"), *rules, **SKILLS_ONLY)
    assert "unstated convention" in final_notes()["antipatterns"][0]["cause"]
    assert (summary.test.before, summary.test.after) == (0, 1)


def test_skillsmith_hands_an_order_to_the_mutator_and_is_told_if_it_fails():
    rows = [parcel(2.3, 4, 12), parcel(7.6, 2.5, 20), parcel(3.2, 6, 24), parcel(1.1, 9, 18)]
    _, learner = run("skillsmith", rows, (REFLECT, reply("skillsmith_operation")), **SKILLS_ONLY)
    assert "create: parcel_charge(task: str) -> str." in prompts(learner, "Plan the operation")[0]
    assert "create failed, and changed nothing" in prompts(learner, "Now write or revise")[0]
