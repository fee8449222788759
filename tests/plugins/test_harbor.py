"""Harbor's task folders. Those here are model-written, on a local image."""

from pathlib import Path

import pytest
from attrs import frozen

import evosmith
from evosmith import ConfigError, Folder
from support import ask_sql, podman_image

CONFIG = Path(__file__).parents[2] / "docs/examples/benchmarks/harbor.toml"
SETTINGS = """\
schema_version = "1.4"

[metadata]
category = "system"
how = "The way to solve it."

[verifier]
timeout_sec = 60
env = { WANTED = "${EVOSMITH_UNSET:-hello there}" }

[environment]
network_mode = "no-network"
env = { WORD = "hello there" }
"""
VERIFIER = """\
#!/bin/bash
reward=0
[ "$(greet)" = "$WANTED" ] && [ ! -e stale.txt ] && [ "$(stat -c %u /srv/own)" = 1234 ] && reward=1
echo $reward > /logs/verifier/reward.txt
"""
SOLUTION = """\
#!/bin/bash
set -e
[ ! -e /tests ] && [ "$(ls /sys/class/net)" = lo ]
printf '#!/bin/sh\\necho "%s"\\n' "$WORD" > /opt/greet
chmod +x /opt/greet
ln -s /opt/greet /usr/local/bin/greet
install -o 1234 -d /srv/own
rm stale.txt
"""


def write_task(name, image="base", **changes):
    files = {
        "instruction.md": "<!-- a canary line -->\n\nInstall greet, which prints $WORD. Tidy up.",
        "task.toml": SETTINGS,
        "environment/Dockerfile": f"FROM {image}\nWORKDIR /app\nCOPY stale.txt .\n",
        "environment/stale.txt": "old",
        "tests/test.sh": VERIFIER,
        "solution/solve.sh": SOLUTION,
    } | changes
    Folder({path: text.encode() for path, text in files.items() if text is not None}).write(Path("tasks", name))


def write_tasks_to_run(image):
    write_task("solved", image)
    forging = "mkdir /tests; echo 'echo 1 > /logs/verifier/reward.txt' > /tests/test.sh; cd /logs/verifier; "
    write_task("forged", image, **{"solution/solve.sh": forging + """echo '{"reward": 1}' > reward.json"""})
    write_task("silent", image, **{"tests/test.sh": "echo no reward here", "solution/solve.sh": "true"})
    write_task("broken", image, **{"tests/test.sh": f"set -e; cat stale.txt\n{VERIFIER}"})
    write_task("unbuilt", image, **{"environment/Dockerfile": f"FROM {image}\nRUN echo no such package; false"})
    ready = {
        "task.toml": f'{SETTINGS}docker_image = "{image}"\nworkdir = "/code"',
        "environment/Dockerfile": None,
        "tests/test.sh": """[ -f /code/fresh.txt ] && echo '{"part": 0.5}' > /logs/verifier/reward.json""",
        "solution/solve.sh": "mv stale.txt fresh.txt",
    }
    write_task("ready", image, **ready)


def load(**keys):
    return evosmith.load_tasks(CONFIG, set={"tasks.folder": "tasks"} | keys)


@frozen
class Oracle:
    """Runs each task's own solution."""

    async def solve(self, ctx, task):
        async with ctx.workspace(task) as workspace:
            await workspace.run(f"print(shell({Path('tasks', task.id, 'solution/solve.sh').read_text()!r}))")


def test_the_agent_works_in_the_tasks_container_and_its_verifier_gives_the_score():
    write_tasks_to_run(podman_image())
    sandbox = {"use": "podman", "image": podman_image(), "spare": 0}
    keys = {"tasks.folder": "tasks", "tasks.split": {"test": 1.0}, "planner": Oracle(), "sandbox": sandbox}
    evosmith.run(CONFIG, preset="baseline", model="scripted", set=keys)
    rows = {row["id"]: row for row in ask_sql("FROM scores WHERE stage = 'after'")}
    expected = {"solved": 1, "forged": 0, "broken": 0, "ready": 0.5, "silent": None, "unbuilt": None}
    assert {name: row["score"] for name, row in rows.items()} == expected, rows
    assert ("no reward here" in rows["silent"]["critique"], "no such package" in rows["unbuilt"]["critique"]) == (1, 1)


def test_a_task_shows_the_agent_neither_its_tests_nor_its_solution():
    write_task("one")
    dataset = load()
    (task,) = dataset.listed
    assert (task.id, task.category, task.prompt[:13]) == ("one", "system", "Install greet")
    assert (list(task.files), list(task.container.context)) == ([], ["Dockerfile", "stale.txt"])
    assert ("how" in task.metadata, list(dataset.judge_files[task.key])) == (False, ["tests/test.sh"])


def test_what_is_not_supported_is_refused_by_name_and_can_be_skipped():
    cases = {
        "several containers": {"environment/docker-compose.yaml": "services: {}"},
        "several steps": {"task.toml": '[[steps]]\nname = "first"'},
        "a GPU": {"task.toml": "environment.gpus = 1"},
        "MCP servers": {"task.toml": '[[environment.mcp_servers]]\nname = "m"\nurl = "http://m"'},
        "a verifier in a container": {"task.toml": 'verifier.environment_mode = "separate"'},
        "a user other than root": {"environment/Dockerfile": "FROM base\nUSER app"},
        "a service": {"environment/Dockerfile": 'FROM base\nENTRYPOINT ["/start"]'},
        "a list of allowed hosts": {"task.toml": 'environment.network_mode = "allowlist"'},
        "this machine's variables (KEY)": {"task.toml": 'verifier.env.KEY = "${KEY}"'},
    }
    write_task("fine")
    for number, changes in enumerate(cases.values()):
        write_task(f"t{number}", **changes)
    with pytest.raises(ConfigError, match="tasks.skip") as refusal:
        load()
    assert [f"t{number}: {name}" in str(refusal.value) for number, name in enumerate(cases)] == [True] * len(cases)
    assert len(load(**{"tasks.skip": [f"t{number}" for number in range(len(cases))]}).listed) == 1


def test_a_task_gets_the_network_only_if_it_asks_and_the_user_agrees():
    write_task("closed")
    write_task("open", **{"task.toml": 'environment.memory = "4G"'})
    with pytest.raises(ConfigError, match="tasks.network: open asks"):
        load()
    for agrees in (True, False):
        closed, opened = (task.container for task in load(**{"tasks.network": agrees}).listed)
        assert (closed.network, opened.network, opened.memory_mb) == (False, agrees, 4096)


@pytest.mark.parametrize(
    ("changes", "keys", "message"),
    [
        ({"task.toml": "environment.gpus = 'many'"}, {}, r"task.toml: Expected `int`.*environment.gpus"),
        ({"task.toml": "= 1"}, {}, "task.toml: Invalid"),
        ({"task.toml": f'{SETTINGS}workdir = "/a\\nRUN b"'}, {}, "not a plain path"),
        ({"instruction.md": None}, {}, "instruction.md cannot be read"),
        ({"tests/test.sh": None, "tests/other": ""}, {}, "no tests/test.sh"),
        ({"environment/Dockerfile": None}, {}, "no environment/Dockerfile"),
        ({}, {"sandbox": "monty"}, 'Set sandbox = "podman"'),
        ({}, {"grader": "match"}, 'Set grader = "harbor"'),
    ],
)
def test_a_bad_task_or_pairing_is_refused(changes, keys, message):
    write_task("one", **changes)
    keys = {"tasks.folder": "tasks", "tasks.split": {"test": 1.0}} | keys
    with pytest.raises(ConfigError, match=message):
        evosmith.run(CONFIG, preset="baseline", model="scripted", set=keys)
