"""`init`, `doctor`, `plugins` and the schemas."""

import json
import shutil
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest

import evosmith
from evosmith import Registry, to_data
from evosmith.testing import Scripted, improvise
from schemas import schema_files
from support import config, proposals, write_tasks

ROOT = Path(__file__).parents[2]
KINDS = sorted(kind.name for kind in Registry().kinds.values())
SCHEMA = jsonschema.Draft7Validator(json.loads((ROOT / "schemas/config.json").read_text()))


def tasks(count=20):
    return write_tasks([{"question": f"Double the number {n}.", "answer": 2 * n} for n in range(count)], 'my "t".jsonl')


def test_init_writes_a_config_that_runs_and_never_over_another(cli):
    assert cli("init", tasks(), "-o", "study/a.toml", "--model", "scripted", "--set", "tasks.seed=3").code == 0
    SCHEMA.validate(tomllib.loads(Path("study/a.toml").read_text()))
    assert cli("run", "study/a.toml", "--preset", "baseline", "--json").json()["test"]["n"] == 8
    assert "--force" in cli("init", tasks(), "-o", "study/a.toml").err


def test_the_package_of_every_kind_passes_its_tests(cli):
    for kind in KINDS:
        assert cli("init", "--plugin", kind).code == 0
        # What pip would leave. One package is really built, below.
        Path(f"my_{kind}/src/my_{kind}-0.1.dist-info").mkdir()
        Path(f"my_{kind}/src/my_{kind}-0.1.dist-info/METADATA").write_text(f"Name: my_{kind}\nVersion: 0.1")
        Path(f"my_{kind}/src/my_{kind}-0.1.dist-info/entry_points.txt").write_text(f"[evosmith]\nm{kind} = my_{kind}")
    shutil.rmtree("my_judge/src/my_judge-0.1.dist-info")
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-build-isolation", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--target", "site", "./my_judge"], check=True)
    path = ":".join(["site", *(f"my_{kind}/src" for kind in KINDS)])
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], env={"PYTHONPATH": path}, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()


def test_doctor_names_every_problem_with_its_fix(cli, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    result = cli("doctor", "--tasks", "absent.csv", "--model", "anthropic/claude-sonnet-5-5", "--set", "planer=x")
    assert result.code == 2
    for fix in ("Check the path", "Set ANTHROPIC_API_KEY", "Did you mean 'planner'"):
        assert fix in result.out


def test_doctor_estimates_without_a_call_and_notices_a_silent_server(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        model = f"{{use='litellm', name='openai/m', api_base='http://127.0.0.1:{closed.getsockname()[1]}'}}"
        price = "model.price={input=1000.0, output=0.0}"
        keys = ("--set", f"model={model}", "--set", price, "--set", "sandbox=monty", "--set", "budget.usd=1")
        found = cli("doctor", "--tasks", tasks(100), "--preset", "baseline", *keys, "--json").json()
    assert ("Start the server" in found["problems"][0], found["estimate"]["calls"]) == (True, 40)
    assert found["estimate"]["usd"] == pytest.approx(found["estimate"]["input_tokens"] / 1000)
    assert ("over budget.usd" in found["notes"][-1], evosmith.list_runs()) == (True, [])


@pytest.mark.parametrize("preset", ["default", "smith", "skillsmith", "recreate", "mem2evolve"])
def test_the_estimate_is_near_a_whole_run_of_the_same_model(cli, preset):
    keys = {"sandbox": "monty", "memory": "keyword", "tasks.split": {"train": 12, "validation": 6, "test": 8}}
    sets = ["--set=sandbox=monty", "--set=memory=keyword", "--set=tasks.split={train=12,validation=6,test=8}"]
    found = cli("doctor", "--tasks", tasks(26), "--preset", preset, "--model", "scripted", *sets, "--json").json()
    spent = evosmith.run(tasks=tasks(26), preset=preset, model=Scripted(improvise), set=keys).usage
    assert 1 / 3 < found["estimate"]["calls"] / spent.calls < 3


def test_doctor_says_that_it_leaves_a_comparisons_variants_out(cli):
    Path("study.toml").write_text('matrix.preset = ["baseline", "default"]')
    keys = ("--tasks", tasks(26), "--preset=baseline", "--model=scripted", "--set=sandbox=monty")
    assert "without any variant's keys" in cli("doctor", "study.toml", *keys).out
    assert "variant" not in cli("doctor", *keys).out


def test_plugins_shows_options_and_what_cannot_run_here(cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "max_steps = 12" in cli("plugins", "react").out
    assert "name (required)" in cli("plugins", "model").out
    listed = {record["name"]: record["problem"] for record in cli("plugins", "sandbox", "--json").json()}
    assert ("apt install bubblewrap" in listed["bubblewrap"], listed["monty"], listed["auto"]) == (True, None, None)


def test_the_schemas_are_current():
    assert {path.name: path.read_text() for path in (ROOT / "schemas").iterdir()} == schema_files(), "run `make docs`"


def test_the_config_schema_takes_our_configs_and_finds_mistakes():
    for path in [*ROOT.glob("docs/**/*.toml"), *ROOT.glob("plugins/**/*.toml")]:
        SCHEMA.validate(tomllib.loads(path.read_text()))
    wrong = [{"planer": "x"}, {"planner": {"use": "react", "max_steps": "4"}}, {"tasks": {"file": "a"}}]
    assert not any(map(SCHEMA.is_valid, wrong))


def test_what_a_run_stores_fits_the_schemas():
    evosmith.run(config())
    with evosmith.open_run() as run:
        stored = {table: json.loads(run.sql(f"FROM {table}s")[0]["value"]) for table in ("task", "attempt")}
    bundle = json.loads(json.dumps(to_data(proposals()[0].bundle)))
    for name, value in (stored | {"bundle": bundle, "asset": bundle["edits"][0]["asset"]}).items():
        jsonschema.validate(value, json.loads((ROOT / f"schemas/{name}.json").read_text()))
