"""Any command as the agent: what it is given, what is kept from it, and what the run learns of its work."""

import json
import os
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from core.test_remote import Looped
from evosmith import Asset, File, Folder, Limits
from evosmith.testing import Scripted, improvise
from evosmith_kit import as_given
from evosmith_plugins.planners.outside.account import Account
from evosmith_plugins.planners.outside.mounts import mounts
from evosmith_plugins.planners.outside.task_folder import TaskFolder
from evosmith_plugins.tasks.logs.conversation import Spent
from support import Doubling, Given, ask_sql, config, everything_in, podman_image, write_tasks

UNITS = as_given(Asset("skill", "units", "For lengths", "Always answer in metres.\nRound to one place."))
DATES = as_given(Asset("skill", "dates", "For dates", "The year always comes first."))
RULES = Asset("playbook", "playbook", text="Be brief.", pinned=True)
USAGE = {"prompt_tokens": 90, "completion_tokens": 10, "cost": 0.25}


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def shell(script, **options):
    return {"use": "command", "command": ["sh", "-c", script], **options}


def saying(*messages):
    """A script that prints a log."""
    return "".join(f"echo '{json.dumps(message)}'\n" for message in messages)


def reply(text, **more):
    return {"role": "assistant", "content": text, "usage": USAGE, **more}


def objects_in(keys):
    return {key: keys[key] for key in ("model", "learners")}


def attempt_in_repository(planner, library=(), sources=()):
    Path("repo").mkdir(exist_ok=True)
    write({"repo/code.py": ""})
    tasks = {"files": [write_tasks([{"q": "Go.", "answer": "SECRET"}])], "attach": ["repo/."], "split": {"test": 1.0}}
    evosmith.run(config(planner=planner, tasks=tasks, scheduler="none", library=[Given(library), *sources]))
    with evosmith.open_run() as run:
        return run.attempt(run.sql("FROM scores WHERE stage = 'after'")[0]["attempt"])


def test_skills_and_instructions_are_in_its_working_folder_and_are_not_its_edits():
    write({"repo/AGENTS.md": "Use tabs.", "repo/.agents/skills/old/SKILL.md": "", "repo/a/.claude/skills/b/c": ""})
    script = "find . -type f -path '*skills*'; cat AGENTS.md; echo More. >> AGENTS.md; touch .agents/skills/units/x new"
    planner = shell(script, skills_folder=".agents/skills", instructions_file="AGENTS.md")
    attempt = attempt_in_repository(planner, (UNITS, RULES))
    assert attempt.answer == "./.agents/skills/units/SKILL.md\nUse tabs.\n\nBe brief."
    assert (sorted(attempt.files.entries), attempt.files["AGENTS.md"]) == (["AGENTS.md", "new"], b"Use tabs.More.\n")


def test_the_tasks_own_skills_can_be_kept_beside_the_librarys():
    write({"repo/.claude/skills/old/SKILL.md": "Old.\n", "repo/.claude/skills/units/SKILL.md": "Feet.\n"})
    planner = shell("cat .claude/skills/*/* ~/skills/*/*", skills_folder="~/skills", keep_task_skills=True)
    answer = attempt_in_repository(planner, (UNITS,)).answer
    assert ("Old." in answer, "Feet." in answer, "metres" in answer) == (True, False, True)


def test_the_librarys_instructions_take_the_place_of_the_file_that_they_came_from():
    write({"repo/AGENTS.md": "Use tabs.\n", "repo/CLAUDE.md": "Be kind.\n"})
    planner = shell("cat *.md ~/rules", instructions_file="~/rules")
    attempt = attempt_in_repository(planner, sources=[{"use": "instructions", "file": "repo/AGENTS.md"}])
    assert (attempt.answer, attempt.files) == ("Be kind.\nUse tabs.", Folder())


@given(
    st.dictionaries(st.sampled_from(["AGENTS.md", ".a/keep", ".a/skills/s/old", "b"]), st.binary(max_size=9)),
    st.sampled_from(["AGENTS.md", ".a/rules.md", "CLAUDE.md"]),
    st.text(max_size=9),
    st.booleans(),
)
def test_what_is_added_to_a_folder_is_never_a_change(files, instructions_file, text, has_link):
    if has_link:
        files = files | {"CLAUDE.md": File("link", target="AGENTS.md")}
    with TemporaryDirectory() as temporary:
        folder = TaskFolder(Path(temporary, "files"), Folder(files))
        folder.add_skills(".a/skills", {"s/SKILL.md": b"x", "t/scripts/run": b"y"})
        folder.add_instructions(instructions_file, text)
        assert folder.changes(Limits()).entries == {}


@pytest.mark.parametrize("confine", ["bubblewrap", "podman"])
def test_a_confined_agent_has_the_network_and_its_login_and_no_sight_of_the_run(
    confine, bubblewrap, server, monkeypatch
):
    if confine == "podman":
        podman_image()
        monkeypatch.setattr(Path, "home", lambda: Path("home").absolute())  # Podman itself needs the real one.
    else:
        monkeypatch.setenv("HOME", str(Path("home").absolute()))
    server.answer = lambda request: (200, {}, b"reached")
    write({"home/.agent/login.json": '{"token": "old-token-old-token-old-token"}', "home/diary": "", "data/x": ""})
    monkeypatch.setenv("MINE", "1")
    monkeypatch.setenv("ITS", "2")
    paths = [str(Path(name).absolute()) for name in ("tasks.jsonl", "repo", ".evosmith", "home/diary", "data/x")]
    agent = f"""
import os, pathlib, urllib.request
login = pathlib.Path.home() / ".agent/login.json"
print([os.path.basename(path) for path in {paths} if os.path.exists(path)], os.getenv("MINE"), os.getenv("ITS"))
print(urllib.request.urlopen("{server.url}").read().decode(), login.read_text())
login.write_text('{{"token": "renewed"}}')
open("made", "w")
"""
    write({"agent.py": agent})
    planner = {"use": "command", "command": [sys.executable, "agent.py"], "in_folder": True, "confine": confine}
    planner |= {"logins": ["~/.agent/login.json"], "pass_env": ["ITS"], "visible": ["data"]}
    attempt = attempt_in_repository(planner)
    assert attempt.answer == """['x'] None 2\nreached {"token": "[key]"}""", attempt
    assert (list(attempt.files), Path("home/.agent/login.json").read_text()) == (["made"], '{"token": "renewed"}')


def test_a_project_inside_a_shown_folder_is_covered_but_for_its_programs():
    write({"opt/project/tasks.csv": "", "opt/project/.venv/bin/tool": "", "opt/project/.venv/lib/x": ""})
    opt = Path("opt").resolve()
    made = mounts("sh", [opt], {opt / "project"}, f"{opt}/project/.venv/bin:{opt}/project")
    inside = [(str(mount.path.relative_to(opt)), mount.is_shown) for mount in made if mount.path.is_relative_to(opt)]
    assert inside == [(".", True), ("project", False), ("project/.venv/bin", True), ("project/.venv/lib", True)]


def test_a_log_that_is_a_link_out_of_the_attempt_is_not_read():
    write({"other.jsonl": json.dumps(reply("SECRET"))})
    attempt = attempt_in_repository(shell(f"ln -s {Path('other.jsonl').absolute()} {{log}}", log="~/log.jsonl"))
    assert (attempt.answer, "its log has no reply" in attempt.fault) == (None, True)


def test_only_a_skill_whose_page_reached_the_model_was_loaded():
    call = {"id": "1", "function": {"name": "sh", "arguments": "ls */SKILL.md; cat u*/*"}}
    result = {"role": "tool", "tool_call_id": "1", "content": f"dates/SKILL.md: For dates {UNITS.text.split('.')[0]}."}
    script = saying(reply("", tool_calls=[call]), result, reply("Done."))
    attempt = attempt_in_repository(shell(script, log="stdout", instructions_file="~/rules"), (UNITS, DATES, RULES))
    assert (attempt.offered, attempt.shown) == (("dates", "units"), ("playbook", "units"))
    assert ([step.kind for step in attempt.steps], attempt.answer) == (["model", "code", "model"], "Done.")


@given(st.lists(st.tuples(st.integers(0, 99), st.integers(0, 99)), min_size=1, max_size=5), st.integers(1, 99))
def test_the_calls_add_up_to_the_total_that_the_agent_reports(calls, unseen):
    account = Account(print, Counter())
    for number, tokens in enumerate(calls):
        account.call(number, "tool", {})
        account.charge(number, Spent(*tokens))
        account.result(number, "")
        account.charge(number, Spent(*tokens))
    sent, received = (sum(tokens) + unseen for tokens in zip(*calls, strict=True))
    account.charge_in_all(Spent(sent, received, usd=2))
    usage = sum((step.usage for step in account.steps(lambda spent: spent.usd)), evosmith.Usage())
    assert usage == evosmith.Usage(len(calls), sent, received, pytest.approx(2))


@pytest.mark.parametrize("executor", [lambda: "local", Looped], ids=["local", "remote"])
def test_its_cost_is_held_to_the_budget_and_is_counted_once(executor):
    planner = shell(f"echo >> {Path('starts').absolute()}\n{saying(reply('600'))}", log="stdout")
    keys = config(planner=planner, tasks=Doubling(0, 0, 5), scheduler="none", budget={"usd": 0.7})
    stopped = evosmith.run(keys | {"executor": executor()})
    assert (stopped.status, stopped.usage.usd, len(Path("starts").read_text())) == ("stopped", 0.75, 3)
    done = evosmith.resume(set=objects_in(keys) | {"executor": executor(), "budget.usd": 9})
    assert (done.test.after, done.usage, len(Path("starts").read_text())) == (0.2, evosmith.Usage(5, 450, 50, 1.25), 5)


def test_an_outage_is_paid_for_and_is_tried_again():
    script = saying(reply("600")) + f"[ -e {Path('up').absolute()} ] || exit 7"
    keys = config(planner=shell(script, log="stdout"), tasks=Doubling(0, 0, 1), scheduler="none")
    assert evosmith.run(keys).usage.usd == 0.25
    assert ask_sql("SELECT DISTINCT score FROM scores") == [{"score": None}]
    Path("up").touch()
    done = evosmith.resume(set=objects_in(keys))
    assert (done.test.after, done.usage.usd) == (1, 0.5)


def test_variants_that_share_an_attempt_each_count_its_cost(cli):
    keys = config(planner=shell(saying(reply("600")), log="stdout"), tasks=Doubling(0, 0, 2), scheduler="none")
    compared = evosmith.compare(keys | {"variants": {"a": {}, "b": {"limits.seconds": 9}}})
    assert ([each.costs.solving.usd for each in compared.variants], compared.usage.usd) == ([0.5, 0.5], 0.5)
    assert cli("report", "-o", "report.html").code == 0
    assert "Call to the agent model" in cli("show", "1", "--task", "t300").out


def test_giving_up_on_half_of_the_tasks_halves_the_score():
    script = "read task; n=${task##* }; n=${n%.}; echo $((2 * n)); exit $((n % 2))"
    assert evosmith.run(config(planner=shell(script), tasks=Doubling(0, 0, 4), scheduler="none")).test.after == 0.5


@pytest.mark.parametrize("prompts", ["short", "full"])
def test_learners_read_what_it_writes_to_standard_error(prompts):
    requests = []
    model = Scripted(lambda request: requests.append(everything_in(request)) or improvise(request), prompts=prompts)
    planner = shell("echo I tripled it >&2; echo 0")
    evosmith.run(config(planner=planner, model=model, learners=["lessons", "playbook"], tasks=Doubling(2, 1, 1)))
    assert any("I tripled it" in request for request in requests)


def test_doctor_says_what_is_missing(cli, monkeypatch):
    write({"bin/claude": ""})
    Path("bin/claude").chmod(0o755)
    tasks = write_tasks([{"question": f"Task {n}", "answer": n} for n in range(10)])
    for name in [name for name in os.environ if name.startswith(("ANTHROPIC", "CLAUDE"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", str(Path("bin").absolute()))
    monkeypatch.setenv("HOME", str(Path("home").absolute()))

    def findings(planner):
        found = evosmith.check_up(config(planner=planner, tasks={"files": [tasks]}))
        return " ".join([*found.problems, *found.remarks])

    assert "npm install -g @openai/codex" in findings("codex")
    found = findings("claude_code")
    assert all(text in found for text in ("not confined", "apt install bubblewrap", "ANTHROPIC_API_KEY"))
    assert "podman is not installed" in findings({"use": "claude_code", "confine": "podman"})
    assert "UNSET is not set" in findings({"use": "claude_code", "api_key_env": "UNSET"})


@pytest.mark.parametrize(
    ("planner", "message"),
    [
        (shell("true", skills_folder="../skills"), "inside the task's folder"),
        (shell("true", logins=["/etc/passwd"]), "written as ~/PATH"),
        (shell("true", confine="bubblewrap"), "Set in_folder"),
        (shell("true", in_folder=True, visible=["."]), "may hold answers"),
        ({"use": "codex", "model": "unheard-of"}, "planner.price"),
        ({"use": "codex", "api_base": "localhost"}, "planner.api_base"),
        ({"use": "mini_swe_agent"}, "planner.model"),
    ],
)
def test_bad_options_are_refused(planner, message):
    assert message in " ".join(evosmith.check_up(config(planner=planner, budget={"usd": 1})).problems)
