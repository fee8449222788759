"""The playbook: what a strong learner is shown, and what becomes of its changes."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import Asset, Mistake
from evosmith.testing import Scripted
from evosmith_plugins.methods.default.rules import Change, changed, playbook_of
from support import Doubling, Given, Teach, everything_in, final_library, proposals, pupil


def revision(*rules, replaces=(), edits=(), remove=()):
    changes = [{"why": "The cases show it.", "replaces": list(replaces), "rule": rule} for rule in rules]
    return json.dumps({"analysis": "I compared them.", "rules": changes, "edits": list(edits), "remove": list(remove)})


def learn(*replies, **keys):
    queue = list(replies)
    teacher = Scripted(lambda _: queue.pop(0) if queue else revision(), prompts="full")
    config = {"tasks": Doubling(12, 4, 4), "planner": "direct", "sandbox": "monty", "learners": ["playbook"]}
    return evosmith.run(config | {"models": {"learner": teacher}} | keys, model=Scripted(pupil)), teacher


def test_the_learner_sees_every_training_task_and_its_rules_are_shown_on_every_task():
    summary, teacher = learn(revision("It is times two."))
    assert (summary.test.before, summary.test.after) == (0, 1)
    (request,) = teacher.requests
    assert all(f"Double the number {n}." in everything_in(request) for n in range(100, 112))
    assert "Double the number 200." not in everything_in(request)
    assert final_library().pinned[0].text.endswith("\n- It is times two.")


def test_a_rejected_revision_feeds_the_next_which_revises_the_wrong_rule():
    start = Given((playbook_of(["Add one.", "Give a bare number."]),))
    summary, teacher = learn(revision("Add two."), revision("It is times two.", replaces=[1]), library=[start])
    assert summary.test.after == 1
    assert "- Add two.\nWhy not: better on 0 and worse on 0" in everything_in(teacher.requests[1])
    assert final_library().pinned[0].text.endswith("\n- It is times two.\n- Give a bare number.")


@pytest.mark.parametrize(("locked", "score"), [([], 1), (["AGENTS.md"], 0)])
def test_the_users_instructions_are_revised_in_the_library_unless_locked_and_never_on_disk(locked, score):
    Path("AGENTS.md").write_text("Be brief. Doubling is times three.")
    edit = {"why": "It is wrong.", "name": "AGENTS.md", "old": "times three", "new": "times two"}
    library = [{"use": "instructions", "file": "AGENTS.md"}]
    assert learn(revision(edits=[edit]), library=library, locked=locked)[0].test.after == score
    assert Path("AGENTS.md").read_text() == "Be brief. Doubling is times three."


def test_what_an_earlier_learner_gained_shuts_out_nothing_and_can_be_removed():
    tool = Asset("tool", "guess", text="guess(): A guess.", code="def guess():\n    return 1", pinned=True)

    class Earlier(Teach):
        async def learn(self, ctx, library, results, bundles):
            drafts = super().learn(ctx, library, results, bundles) if ctx.round == 1 else []
            return [draft for draft in drafts if (await ctx.review(draft)).accepted]

    summary, _ = learn(
        revision("It is times two.", remove=["guess"]), learners=[Earlier((tool,)), "playbook"], gates=[]
    )
    assert (summary.test.after, [asset.kind for asset in final_library()]) == (1, ["playbook"])


def test_a_playbook_past_its_limit_is_refused_with_the_reason():
    learn(revision("One.", "Two."), learners=[{"use": "playbook", "max_rules": 1}])
    assert any("would have 2 rules" in proposal.reason for proposal in proposals())


def test_rules_are_merged_where_the_first_stood_and_retired():
    changes = [Change("", (3, 1), "a and c"), Change("", (2,), ""), Change("", (), "e")]
    assert changed(["a", "b", "c", "d"], changes) == ["a and c", "d", "e"]
    with pytest.raises(Mistake, match="no rule 2"):
        changed(["a"], [Change("", (2,), "b")])


@given(st.lists(st.builds(Change, st.just(""), st.lists(st.integers(1, 4)).map(tuple), st.text("xy \n", max_size=3))))
def test_a_rule_that_no_change_names_stays_in_its_order(changes):
    named = {number for change in changes for number in change.replaces}
    kept = [rule for rule in changed(list("abcd"), changes) if rule in "abcd"]
    assert kept == [rule for number, rule in enumerate("abcd", 1) if number not in named]
