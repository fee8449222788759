"""Measuring the user's own skills, and revising them."""

import json
import re
import shutil
from pathlib import Path

import pytest
from attrs import frozen

import evosmith
from evosmith import Verdict
from evosmith.testing import Scripted
from logs import chat, write_lines
from support import Doubling, ask_sql, everything_in, final_library, number_in, refusals, write_tasks

DOCS = Path(__file__).parents[2] / "docs"
CHOOSY = '''
from attrs import frozen
from evosmith import hookimpl

@frozen
class Choosy:
    """Loads a skill only if its description speaks of doubling."""

    is_outside = True

    async def solve(self, ctx, task):
        skills = [asset for asset in ctx.library if asset.kind == "skill"]
        loaded = [skill for skill in skills if "doubl" in skill.description]
        ctx.offer(skill.name for skill in skills)
        ctx.show(loaded)
        number = int(task.prompt.split()[-1][:-1])
        return str(number * 2 if any("times two" in skill.text for skill in loaded) else number)

@hookimpl
def evosmith_planners():
    return {"choosy": Choosy}
'''
BUILT_IN = """
planner = "direct"
sandbox = "monty"
locked = ["sums"]
model = { use = "scripted", default = "Final answer: 1" }
"""


def skill(name, description, text):
    Path(f"skills/{name}").mkdir(parents=True, exist_ok=True)
    Path(f"skills/{name}/SKILL.md").write_text(f"---\nname: {name}\ndescription: {description}\n---\n{text}\n")


@pytest.fixture
def choosy():
    Path("choosy.py").write_text(CHOOSY)
    Path("run.toml").write_text('plugins = ["choosy.py"]\nplanner = "choosy"\nsandbox = "monty"')
    write_tasks([{"question": f"Double the number {n}.", "answer": 2 * n} for n in range(1, 9)])


def test_measure_scores_every_task_on_both_sides_and_names_a_skill_that_was_never_loaded(choosy, cli):
    skill("sums", "For doubling.", "It is times two.")
    skill("dates", "For dates.", "Use ISO.")
    command = ["measure", "run.toml", "--skills", "skills", "--tasks", "tasks.jsonl"]
    said = cli(*command).out
    assert "Your skills help: +100 points on the same 8 tasks" in said
    assert re.search(r"sums +8 of 8 +100% +-", said)
    assert "dates was never loaded" in said
    found = cli(*command, "--json").json()
    assert (found["without"]["score"]["mean"], found["with"]["score"]["mean"], found["with"]["usage"]) == (0, 1, None)
    assert [(each["name"], each["loaded"]) for each in found["skills"]] == [("dates", 0), ("sums", 8)]
    assert len(evosmith.list_runs()) == 2

    skill("sums", "For sums.", "It is times two.")
    assert "It is not clear that your skills help: 0 points" in cli(*command).out
    assert len(evosmith.list_runs()) == 3


def test_measure_gives_a_built_in_planners_cost_and_keeps_to_a_given_split(cli):
    skill("sums", "For sums.", "It is times two.")
    Path("run.toml").write_text(BUILT_IN + "[tasks]\nsplit = { train = 2, test = 6 }")
    write_tasks([{"question": f"Is it the number {n}?", "answer": 1} for n in range(1, 9)])
    command = ["measure", "run.toml", "--skills", "skills", "--tasks", "tasks.jsonl"]
    stopped = cli(*command, "--set", "budget.calls=2")
    assert (stopped.code, "There is no verdict" in stopped.out, "never loaded" in stopped.out) == (3, True, False)
    found = cli(*command, "--json").json()
    assert (found["gain"]["n"], found["skills"][0]["loaded"], found["agent_chooses"]) == (6, 6, False)
    assert found["with"]["usage"]["calls"] == found["without"]["usage"]["calls"] == 6
    assert found["with"]["usage"]["tokens"] > found["without"]["usage"]["tokens"]
    assert "`loaded` is what it was handed" in cli(*command).out


def test_with_no_skills_the_instructions_are_measured_and_a_copy_in_the_tasks_folder_is_pointed_out(choosy, cli):
    Path("AGENTS.md").write_text("Be brief.")
    attach = "tasks.attach=['AGENTS.md']"
    said = cli("measure", "run.toml", "--instructions", "AGENTS.md", "--tasks", "tasks.jsonl", "--set", attach)
    assert "It is not clear that your instructions help" in said.out
    assert "can read on both sides" in said.err


def test_measure_says_what_it_lacks(choosy, cli):
    assert "Pass --skills DIR" in cli("measure", "run.toml", "--tasks", "tasks.jsonl").err
    assert "Cannot read the config" in cli("measure", "other.toml").err
    skill("sums", "For doubling.", "It is times two.")
    rubric = "grader={ use = 'rubric', criteria = ['It is right.'] }"
    asked = cli("measure", "run.toml", "--skills", "skills", "--tasks", "tasks.jsonl", "--set", rubric)
    assert asked.code != 0
    assert "Pass --model NAME" in asked.out + asked.err


def revision(*edits, skills=()):
    return json.dumps({"analysis": "I compared them.", "edits": list(edits), "skills": list(skills)})


DESCRIBE = {
    "why": "In t100 it was not loaded.",
    "name": "sums",
    "old": "",
    "new": "For doubling.",
    "part": "description",
}
CORRECT = {"why": "In t100 it gave the wrong factor.", "name": "sums", "old": "three", "new": "two"}


def learn(*replies, **keys):
    queue = list(replies)
    teacher = Scripted(lambda _: queue.pop(0) if queue else revision(), prompts="full")
    keys = {"tasks": Doubling(2, 4, 2), "library": [{"use": "skills", "folder": "skills"}]} | keys
    return evosmith.run("run.toml", model=teacher, set=keys), [*map(everything_in, teacher.requests)]


def test_the_learner_sees_what_was_not_loaded_and_then_that_loading_it_was_not_enough(choosy):
    skill("sums", "For sums.", "It is times three.")
    summary, (first, second) = learn(revision(DESCRIBE), revision(DESCRIBE, CORRECT))
    assert re.search(r"not loaded, in these failed attempts: t10\d, t10\d", first)
    assert ("It is times three." in first, "playbook" in first) == (True, False)
    assert "The description of sums: For doubling.\nWhy not: better on 0" in second
    assert "The agent was shown: sums." in second.partition("with that revision")[2]
    assert (summary.test.before, summary.test.after) == (0, 1)
    (edit,) = json.loads(ask_sql("SELECT value FROM rounds")[0]["value"])["proposals"][-1]["bundle"]["edits"]
    assert edit["why"] == 'The description: In t100 it was not loaded.\nAt "two": In t100 it gave the wrong factor.'


def test_the_learner_may_add_a_skill_with_a_valid_name(choosy):
    skill("dates", "For dates.", "Use ISO.")
    new = {"why": "Nothing covers it.", "description": "For doubling.", "text": "It is times two."}
    summary, _ = learn(revision(skills=[new | {"name": "../up"}]), revision(skills=[new | {"name": "sums"}]))
    assert (summary.test.after, [asset.name for asset in final_library()]) == (1, ["dates", "sums"])
    assert "'../up' is not" in refusals()


def test_logs_alone_give_an_untested_patch_of_a_skill_that_they_never_loaded(cli):
    skill("sums", "For sums.", "It is times two.")
    log = write_lines("chats.jsonl", [chat("Double the number 7.", "7", score=0)])
    model = f"model={{ use = 'scripted', prompts = 'full', default = '{revision(DESCRIBE)}' }}"
    assert (
        "evosmith patch"
        in cli("run", "--logs", log, "--skills", "skills", "--set", model, "--set", "sandbox=monty").out
    )
    assert "read its text in 0 of the 1 attempts" in ask_sql("SELECT messages FROM calls")[0]["messages"]
    patch = cli("patch").out
    assert "had no tasks" in patch
    assert "-description: For sums.\n+description: For doubling.\n" in patch


@frozen
class OnFiles:
    needs_answer = references_are_answers = can_be_tried = False

    def judge(self, ctx, task, attempt, reference):
        return Verdict(attempt.answer == str(2 * number_in(task.prompt)))


def test_where_the_judge_ignores_answers_nothing_is_paid_for_but_the_revision_and_its_trial(choosy):
    skill("sums", "For sums.", "It is times two.")
    summary, prompts = learn(revision(DESCRIBE), grader=OnFiles(), tasks=Doubling(4, 4, 1))
    assert (summary.test.after, len(prompts), summary.rejected) == (1, 1, 0)
    assert not ask_sql("FROM results WHERE stage = 'learn'")


SOLUTION = b"""
order_total, old_tax = total, tax
def total(prices):
    import warnings
    warnings.warn("total goes away in 4.0: use order_total", DeprecationWarning)
    return order_total(prices)
def tax(cents, rate):
    if rate < 0:
        raise ShopError("bad-rate", "")
    return old_tax(cents, rate)
"""


@frozen
class Solves:
    """Solves two of the guide's tasks if it has skills, and otherwise changes nothing."""

    def solve(self, ctx, task):
        if ctx.library:
            ctx.record_files({"shop.py": task.files["shop.py"] + SOLUTION})


def test_the_guide_shows_its_examples_config_whose_checks_tell_right_from_wrong(bubblewrap):
    shutil.copytree(DOCS / "examples/house_rules", ".", dirs_exist_ok=True)
    assert Path("shop.toml").read_text() in (DOCS / "skills.md").read_text()
    assert evosmith.load_tasks("shop.toml").validation
    skipped = ["tax", "off", "fmt", "post", "share", "left", "low", "boxes", "people", "percent"]
    keys = {"planner": Solves(), "scheduler": "none", "tasks.skip": skipped, "tasks.split": {"test": 1.0}}
    variants = {"idle": {"library": []}, "solving": {}}
    (gain,) = evosmith.compare("shop.toml", model="none", set=keys | {"variants": variants}).comparisons
    assert (gain.n, gain.difference) == (2, 1)
