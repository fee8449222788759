"""Every built-in component passes its kind's suite, and the suites catch what they are for."""

import random
import shutil
import sys
from pathlib import Path

import pytest
from attrs import frozen

import evosmith
from evosmith import Registry, Verdict
from evosmith.testing import conformance
from support import config, need, write_tasks

OFFERED = [
    offered
    for offered in Registry()
    if offered.kind not in ("preset", "sandbox")  # Those have a file of their own, as has the cluster.
    and offered.plugin != "cluster"
    and offered.name not in ("claude_code", "codex", "mini_swe_agent")  # Settings of `command`, run only offline.
    and offered.is_built_in
    and (offered.kind, offered.name) != ("model", "none")  # It is there to refuse.
]
WORLD = "class Environment:\n def __init__(self, task): pass\n def go(self): 'Goes.'\n def score(self): return 0"
HARBOR = b'[environment]\ndocker_image = "none"\nnetwork_mode = "no-network"'
SERVER = "from mcp.server import MCPServer\nMCPServer('none').run()"


def setting(name, server):
    """The options that a component cannot do without, and the keys of the run around it."""
    Path("mine.py").write_text("def check(answer):\n    return answer == '2'\ndef solve(task):\n    return '2'")
    Path("world.py").write_text(WORLD)
    Path("SKILL.md").write_text("---\nname: a\ndescription: b\n---\n")
    turns = [{"role": "user", "content": "Q"}, {"role": "assistant", "content": "1"}]
    write_tasks([{"messages": turns, "score": 1}], "chats.jsonl")
    harbor = {"instruction.md": b"Q", "task.toml": HARBOR, "tests/test.sh": b"true"}
    evosmith.Folder(harbor).write(Path("harbor"))
    chat = {"choices": [{"message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"}]}
    vectors = [{"index": n, "embedding": [1.0, n]} for n in range(3)]
    usage = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
    found = [{"title": "T", "link": "https://example.org", "snippet": "S"}]
    server.answer = lambda request: (200, {}, chat | {"data": vectors, "usage": usage, "organic": found})
    world = {"use": "environment", "file": "world.py"}
    options = {
        "model/litellm": {"name": "openai/m", "api_base": server.url},
        "model/openai": {"name": "m", "api_base": server.url},
        "model/local": {"name": "HuggingFaceTB/SmolLM2-135M-Instruct"},
        "embedder/litellm": {"name": "openai/m", "api_base": server.url},
        "searcher/serper": {"api_base": server.url, "api_key_env": "PATH"},
        "judge/python": {"file": "mine.py"},
        "judge/rubric": {"criteria": ["It is right."]},
        "loader/files": {"files": [write_tasks([{"question": "Q", "answer": 1}])]},
        "loader/harbor": {"folder": "harbor", "split": {"test": 1.0}},
        "loader/logs": {"files": ["chats.jsonl"]},
        "source/instructions": {"file": "SKILL.md"},
        "planner/function": {"file": "mine.py"},
        "planner/command": {"command": ["cat"]},
        "source/python": {"files": ["mine.py"]},
        "source/host": {"files": ["mine.py"]},
        "source/skills": {"folder": "."},
        "source/mcp": {"command": [sys.executable, "-c", SERVER]},
        "toolkit/environment": world,
        "toolkit/gymnasium": {"id": "CartPole-v1"},
        "toolkit/web": {"searcher": "none"},
    }.get(name, {})
    if name == "source/run":
        options = {"run": evosmith.run(config()).run}
    if name in ("judge/command", "judge/harbor"):
        need(shutil.which("bwrap"), "install bubblewrap")
        return options, {"sandbox": "bubblewrap"}
    return options, {"toolkits": [world]} if name in ("judge/end_state", "planner/turns") else {"mutators": ["create"]}


@pytest.mark.parametrize("offered", OFFERED, ids=lambda offered: f"{offered.kind}/{offered.name}")
def test_a_built_in_component_conforms(offered, server):
    options, keys = setting(f"{offered.kind}/{offered.name}", server)
    try:
        getattr(offered.value, "require", lambda: None)()
    except evosmith.ConfigError as error:
        need(False, str(error))
    first, *others = conformance(offered.kind)
    assert offered.value.__doc__
    for check in others or [first]:
        check({"use": offered.name, **options}, **keys)


@frozen
class Faulty:
    def next(self, ctx):
        return [ctx.train[random.randrange(3)] for _ in range(30)]

    def judge(self, ctx, task, attempt, reference):
        return Verdict(0, f"It is {reference}.")

    def solve(self, ctx, task):
        return "2"

    def learn(self, ctx, library, results, bundles):
        return []


@pytest.mark.parametrize(
    ("kind", "message"),
    [("scheduler", "ctx.rng"), ("judge", "critique"), ("planner", "showed no asset"), ("learner", "earlier bundle")],
)
def test_a_suite_finds_the_usual_faults(kind, message):
    with pytest.raises(AssertionError, match=message):
        conformance(kind)[-1](Faulty())
