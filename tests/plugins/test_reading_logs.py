import gzip
import json
import string
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import ConfigError
from evosmith_plugins.tasks.logs import Logs
from evosmith_plugins.tasks.logs.conversation import shortened
from evosmith_plugins.tasks.logs.files import MOST_RECORD_BYTES, zipfile, zstd
from evosmith_plugins.tasks.logs.keys import without_keys
from logs import CLAUDE_SESSION, CODEX_SESSION, TRAJECTORY, chat, claude, claude_tool, inspect_sample, write_lines
from support import public_data


def read(*paths, **options):
    return Logs(tuple(map(Path, paths)), **options).load()


def calls(result):
    return [(step.input, step.output, step.error) for step in result.attempt.runs]


def test_a_claude_code_session_is_an_attempt_for_each_request_with_what_the_person_said_of_it():
    dataset = read(write_lines("session.jsonl", CLAUDE_SESSION))
    first, second = dataset.logged
    assert (first.task.prompt, first.attempt.answer) == ("Add dayjs.", "Added with npm.")
    assert calls(first)[1] == ('Bash(command="npm install dayjs")', "", "npm warn: two lock files")
    assert first.attempt.shown == ("packages",)
    assert (first.verdict.score, first.verdict.critique) == (None, "The person then wrote: No, we use pnpm here.")
    assert [turn.content for turn in second.task.turns] == ["Add dayjs.", "Added with npm."]
    assert second.verdict.critique.splitlines() == [
        "The person refused a tool call, and wrote: Just the lock",
        "The person interrupted the agent.",
    ]
    assert dataset.notes[1] == "Left out of the logs: events of sub-agents (1)."
    assert not any(text in repr(dataset.logged) for text in ("the program", "Private"))


def test_a_refusal_may_have_a_curly_apostrophe():
    refusal = claude_tool(
        "Bash", {"command": "rm x"}, "The user doesn\u2019t want to. Then the user said: Keep x", True
    )
    (logged,) = read(write_lines("session.jsonl", [claude("user", "Tidy up."), *refusal])).logged
    assert logged.verdict.critique == "The person refused a tool call, and wrote: Keep x"


@pytest.mark.parametrize(
    ("name", "pack"), [("r.jsonl", bytes), ("r.jsonl.zst", zstd.compress), ("r.json.gz", gzip.compress)]
)
def test_a_codex_rollout_is_read_once_though_it_says_things_twice(name, pack):
    Path(name).write_bytes(pack(write_lines("plain", CODEX_SESSION).read_bytes()))
    dataset = read(name)
    first, second = dataset.logged
    assert (first.task.prompt, second.task.prompt, second.attempt.answer) == (
        "Run the tests.",
        "Use make test.",
        "All pass.",
    )
    assert calls(first) == [
        ('shell(cmd="cat skills/ci/SKILL.md")', "# CI", None),
        ("exec(pytest)", "", "Exit code: 2\nNo module named app"),
    ]
    assert (len(first.attempt.steps), first.attempt.shown, len(dataset.notes)) == (3, ("ci",), 1)


def test_only_what_is_named_is_read():
    trajectory = write_lines("job/trial/agent/trajectory.json", [TRAJECTORY])
    write_lines("job/trial/verifier/reward.txt", [0])
    write_lines("job/.hidden.jsonl", [chat("Hidden?", "Yes.")])
    Path("job/link.jsonl").symlink_to(write_lines("other/chat.jsonl", [chat("Elsewhere?", "Yes.")]).absolute())
    Path("job/linked").symlink_to(Path("other").absolute())
    dataset = read("job")
    (result,) = dataset.logged
    assert (result.task.prompt, result.attempt.answer, result.verdict.score) == ("Count the rows.", "8", 0)
    assert calls(result) == [('bash(command="wc -l a.csv")', "8 a.csv", None)]
    assert "links (2)" in dataset.notes[1]
    assert read(trajectory).logged[0].verdict.score is None


def test_an_inspect_log_in_zstandard_gives_scores_and_tasks():
    with zipfile.ZipFile("run.eval", "w", zipfile.ZIP_ZSTANDARD) as archive:
        for n in range(5):
            sample = inspect_sample(f"Half of {2 * n}?", "0", [str(n), f"{n}.0"], "I" if n else "C")
            archive.writestr(f"samples/{n}_epoch_1.json", json.dumps(sample))
        archive.writestr("samples/5_epoch_1.json", json.dumps(sample | {"error": {"message": "overloaded"}}))
    dataset = read("run.eval", as_tasks=True)
    assert [(each.attempt.answer, each.verdict.score) for each in dataset.logged] == [("0", 1)] + [("0", 0)] * 4
    assert {task.prompt: dataset.references[task.key] for task in dataset.listed}["Half of 8?"] == "4"
    assert "error of the harness (1)" in dataset.notes[1]
    sealed = evosmith.load_tasks(logs="run.eval", set={"logs.as_tasks": True})
    assert {each.task.prompt for each in sealed.logged} == {task.prompt for task in sealed.train}
    assert (len(sealed.train), len(sealed.validation), len(sealed.test)) == (2, 1, 2)


def test_the_public_samples_are_read():
    dataset = read(public_data("traces"))
    found = {each.task.id: each for each in dataset.logged}
    assert (found["inspect-1"].verdict.score, dataset.references[found["inspect-1"].task.key]) == (1, "2")
    assert "Created /app/hello.txt" in found["atif-openhands-1"].attempt.answer
    assert len(found["atif-terminus_2-1"].attempt.runs) == 3


def test_chats_have_outcomes_corrections_and_tool_calls():
    call = {"id": "c", "function": {"name": "rate", "arguments": '{"zone": "B"}'}}
    with_tool = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Price for B?"},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "4"},
        {"role": "assistant", "content": "4"},
    ]
    records = [
        {"messages": with_tool, "score": False, "correction": "It is 5 now.", "expected": 5},
        {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}], "score": "up"},
        chat("Stars?", "Many.", score=4),
        chat("Stars?", "Many.", score=4),
    ]
    dataset = read(write_lines("chats.jsonl", records))
    first = dataset.logged[0]
    assert [each.verdict.score for each in dataset.logged] == [0, 1, None]
    assert (first.verdict.critique, dataset.references[first.task.key]) == ("A person's correction: It is 5 now.", "5")
    assert (calls(first), first.task.turns[0].content) == ([('rate(zone="B")', "4", None)], "Be brief.")
    Path("array.jsonl").write_text(json.dumps(records, indent=2), encoding="utf-8-sig")
    assert read("array.jsonl").notes == dataset.notes
    assert "scores that are not from 0 to 1 (2); repeated attempts (1)" in dataset.notes[1]


def test_a_bad_line_costs_only_itself_and_is_counted():
    lines = write_lines("session.jsonl", CLAUDE_SESSION).read_bytes().splitlines(keepends=True)
    whole = read("session.jsonl")
    bad = [
        b'{"type": "user", "mess\n',
        b"\xff\xfe\x00\n",
        b'{"type": "hologram"}\n',
        b'{"type": "user", "message": {}}\n',
    ]
    huge = b"x" * (MOST_RECORD_BYTES + 5) + b"\n"
    Path("session.jsonl").write_bytes(b"".join([*lines[:6], *bad, huge, *lines[6:], b'{"type": "assis']))
    damaged = read("session.jsonl")
    assert damaged.logged == whole.logged
    for counted in ("not JSON in UTF-8 (3)", "of type hologram (1)", "malformed events (1)", "over 32 MB (1)"):
        assert counted in damaged.notes[1]
    with pytest.raises(ConfigError, match=r"no request with a reply is in tasks.jsonl.*unknown events \(1\).*--tasks"):
        read(write_lines("tasks.jsonl", [{"question": "Why?", "answer": "So."}]))


FIELDS = "type message content role payload item messages steps source tool_calls name text input output score".split()  # noqa: SIM905
WORDS = "user assistant tool agent event_msg response_item user_message function_call tool_use tool_result".split()  # noqa: SIM905
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS), inner, max_size=4),
    max_leaves=8,
)


@given(st.sampled_from([*CLAUDE_SESSION, *CODEX_SESSION, TRAJECTORY, chat("A?", "B.")]), st.sampled_from(FIELDS), JSON)
def test_no_event_spoils_the_records_around_it(event, key, value):
    inner = {name: part | {key: value} for name, part in event.items() if isinstance(part, dict)}
    records = [*CLAUDE_SESSION[:5], event | {key: value}, event | inner, chat("Still here?", "Yes.")]
    assert "Still here?" in [each.task.prompt for each in read(write_lines("odd.jsonl", records)).logged]


def test_memory_does_not_grow_with_the_log_and_the_latest_attempts_are_kept():
    output = "a line of output\n" * 6000
    with Path("long.jsonl").open("w") as file:
        for n in range(4):
            events = [claude("user", f"Request {n}"), *claude_tool("Bash", {"command": "cat log"}, output) * 60]
            file.writelines(json.dumps(event) + "\n" for event in events)
    tracemalloc.start()
    dataset = read("long.jsonl", max_attempts=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < Path("long.jsonl").stat().st_size / 10
    (result,) = dataset.logged
    assert (result.task.prompt, result.attempt.steps[10].output) == ("Request 3", "[10 steps are left out.]")
    assert "beyond logs.max_attempts (3)" in dataset.notes[1]


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("use {} for it", "sk-ant-" + "made0up" * 4),
        ("remote: {}", "ghp_" + "Madeup" * 6),
        ("id {}", "AKIA" + "MADEUP00" * 2),
        ("-----BEGIN RSA " + "PRIVATE KEY-----\n{}\n", "bWFkZSB1cA"),
        ("postgres://app:{}@db/main", "swordfish"),
        ("curl -H 'Authorization: Bearer {}' x", "madeupvalue"),
        ("export DB_PASSWORD={}", "swordfish"),
        ('{{\\"api_key\\": \\"{}\\"}}', "madeupvalue"),
        ("db:\n  password: {}\n", "swordfish"),
        ("aws_secret_access_key = {}", "made/up+0value"),
        ("the password is {}.", "sw0rdfish"),
        ("mysql -u root -p{} shop", "swordfish"),
        ("it printed {}", "aB3dE5fG7h" * 4),
    ],
)
def test_keys_are_taken_out(text, key):
    cleaned = without_keys(text.format(key))
    assert key not in cleaned
    assert "[key]" in cleaned


def test_ordinary_code_stays():
    code = (
        "token = next_token(stream)\nmax_tokens=4096\npassword: str\nsorted(rows, key=len)\nexport API_KEY=$OTHER\n"
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8\nclass AbstractSingletonProxyFactoryBeanV2Test\n"
        'sort_key = "created_at"\npip install scikit-learn task-runner-for-python3\nThe token is expired.'
    )
    assert without_keys(code) == code


@given(st.integers(0, 300), st.integers(0, 300), st.text(string.ascii_letters, min_size=20, max_size=40))
def test_a_cut_leaves_no_part_of_a_key(before, after, letters):
    key = f"sk-0{letters}"
    cleaned = without_keys(shortened(f"{'. ' * before} {key} {'. ' * after}", 200))
    assert letters[:6] not in cleaned.replace("characters cut", "")
    assert letters[-6:] not in cleaned.replace("characters cut", "")
