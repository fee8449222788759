import json
from pathlib import Path

import pytest

import evosmith
from evosmith import ConfigError
from evosmith.testing import Scripted, improvise
from logs import CLAUDE_SESSION, chat, claude, claude_tool, write_lines
from support import (
    Doubling,
    Idle,
    Probe,
    Teach,
    ask_sql,
    config,
    everything_in,
    final_library,
    proposals,
    pupil,
    write_tasks,
)

RULE = {"analysis": "", "rules": [{"why": "The person said so.", "replaces": [], "rule": "Use pnpm."}]}
COMPARISON = f"""
planner = "direct"
sandbox = "monty"
logs.files = ["chats.jsonl"]
tasks = {{ files = ["tasks.jsonl"], split = {{ test = 4 }} }}
variants.plain.preset = "baseline"
variants.taught = {{ learners = ["playbook"], gates = [] }}

[model]
use = "scripted"
prompts = "full"
rules = [{{ when = "You keep the playbook", reply = '{json.dumps(RULE)}' }}]
default = "0"
"""


def reader(request):
    """Reads outcomes, and writes one rule."""
    text = everything_in(request)
    if "Say how it went" in text:
        return json.dumps({"reason": "It says so.", "outcome": "wrong" if "then wrote: No" in text else "unclear"})
    return json.dumps(RULE) if "You keep the playbook" in text else improvise(request)


def test_logs_alone_teach_with_no_rollout_no_score_and_no_key(cli, monkeypatch):
    keys = ["sk-" + "made0up" * 4, "sw0rdfish9", "only in the environment"]
    monkeypatch.setenv("SHOP_TOKEN", keys[2])
    leaks = claude_tool("Bash", {"command": f"login {keys[1]}"}, f"DB_PASSWORD={keys[1]}\n{keys[2]}")
    opening = [claude("user", f"Deploy with {keys[0]}"), *leaks, claude("user", f"No, not {keys[1]}")]
    log = write_lines("private/session.jsonl", [*opening, *CLAUDE_SESSION])
    model = Scripted(reader, prompts="full")
    summary = evosmith.run({"sandbox": "monty"}, logs="private", model=model)

    assert (summary.status, summary.test.after) == ("done", None)
    assert "Use pnpm." in final_library()["learned-playbook"].text
    assert not ask_sql("FROM calls WHERE role = 'agent'")
    assert "No, we use pnpm here." in everything_in(model.requests[-1])
    assert proposals()[-1].reason.startswith("untested")
    assert "untested, and no score is claimed" in summary.remarks[0]
    assert "no outcome, which no learner saw: 1" in summary.remarks[1]

    log.unlink()
    assert "untested" in cli("export", "--as", "skills", "-o", "skills").out
    assert cli("report", "-o", "report.html").code == 0
    assert "%" not in cli("show").out
    tables = [ask_sql(f"FROM {table}") for table in ("facts", "tasks", "attempts", "effects", "results", "rounds")]
    written = [path.read_text() for path in [Path("report.html"), *Path("skills").rglob("*.md")]]
    everything = repr([tables, written, model.requests])
    assert "Deploy with [key]" in everything
    assert not any(key in everything for key in keys)
    assert not ask_sql("FROM facts WHERE key = 'copies' AND value != '{}'")


def test_with_tasks_the_gates_decide_and_a_log_of_a_held_out_task_is_not_learned_from():
    log = write_lines("chats.jsonl", [chat(f"Quick: double the  number {n}.", "1", score=0) for n in (7, 200, 300)])
    useless = evosmith.Asset("lesson", "useless", text="Be nice.", cue="Double the number 1.")
    probe = Probe(lambda ctx, results: [result.task.prompt for result in results])
    learners = [probe, Teach((useless, *Teach().assets))]
    summary = evosmith.run(config(tasks=Doubling(train=0), learners=learners, gates=["helps"]), logs=log)
    assert probe.returned == [["Quick: double the  number 7."]]
    assert [asset["name"] for asset in summary.learned] == ["rule"]
    assert (summary.test.before, summary.test.after, summary.remarks) == (0, 1, ())


def test_a_stopped_run_resumes_without_its_logs_and_the_scheduler_sees_only_its_own_rounds():
    class Once:
        def next(self, ctx):
            return ctx.train if ctx.round == 1 else ()

    def unreliable(request):
        if not is_up:
            raise evosmith.Outage("down")
        return reader(request) if request.schema else pupil(request)

    log, is_up = write_lines("session.jsonl", CLAUDE_SESSION), False
    objects = {"model": Scripted(unreliable), "scheduler": Once(), "learners": [Teach()]}
    assert evosmith.run(config(**objects), logs=log).status == "stopped"
    log.unlink()
    is_up = True
    assert evosmith.resume(set=objects).test.after == 1
    stages = ask_sql("SELECT DISTINCT round, stage FROM results WHERE round > 0 ORDER BY round")
    assert [row["stage"] for row in stages] == ["logs", "train"]


@pytest.mark.parametrize("prompts", ["short", "full"])
@pytest.mark.parametrize("preset", ["default", "smith", "skillsmith", "recreate", "mem2evolve"])
def test_every_method_works_on_logs(preset, prompts):
    records = [*CLAUDE_SESSION, chat("Half of 8?", "3", score=0, reference="4"), chat("Half of 6?", "3", score=1)]
    model = Scripted(reader, prompts=prompts)
    keys = {"preset": preset, "memory": "keyword", "sandbox": "monty"}
    summary = evosmith.run(keys, logs=write_lines("log.jsonl", records), model=model)
    assert summary.status == "done"
    asked = [everything_in(request) for request in model.requests]
    assert any("Half of" in text or "dayjs" in text for text in asked if "Say how it went" not in text), (
        "no learner read a logged attempt"
    )
    assert not ask_sql("FROM effects WHERE split_part(place, '/', 2) = 'attempt'")
    assert all(proposal.reason.startswith("untested") for proposal in proposals() if proposal.library)


def test_the_logs_command_shows_what_would_be_sent_and_bad_pairings_are_refused(cli):
    log = write_lines("session.jsonl", CLAUDE_SESSION)
    assert "asks the judge model once: 2" in cli("logs", log).out
    assert cli("logs", log, "--json").json()[0]["request"] == "Add dayjs."
    assert "Logs: 2 attempts" in cli("doctor", "--logs", log, "--model", "scripted", "--set", "sandbox=monty").out
    with pytest.raises(ConfigError, match="no learner"):
        evosmith.run({"preset": "baseline", "planner": Idle()}, logs=log, model="scripted")
    with pytest.raises(ConfigError, match="no attempt has a right answer"):
        evosmith.load_tasks(logs=log, set={"logs.as_tasks": True})


def test_a_comparison_gives_each_variant_the_logs_and_is_reused_and_resumed_with_them():
    write_lines("chats.jsonl", [chat("Quick: double the number 7.", "1", score=0)])
    write_tasks([{"question": f"Double the number {n}.", "answer": 1} for n in range(100, 104)])
    Path("compare.toml").write_text(COMPARISON)
    stopped = evosmith.compare("compare.toml", set={"budget.calls": 1})
    assert stopped.status == "stopped"
    resumed = evosmith.resume_comparison(set={"budget.calls": 100})
    assert [(variant.n, variant.library_size) for variant in resumed.variants] == [(4, 0), (4, 1)]
    assert evosmith.compare("compare.toml").name == resumed.name

    write_lines("chats.jsonl", [chat("Quick: double the number 7.", "14", score=1)])
    assert [variant.library_size for variant in evosmith.compare("compare.toml").variants] == [0, 0]
