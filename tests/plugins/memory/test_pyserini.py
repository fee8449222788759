import json
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

import evosmith
from evosmith import Asset, ConfigError, Stopped
from evosmith.testing import Scripted
from evosmith_plugins.memory.lucene.index import Bm25Index, ImpactIndex
from evosmith_plugins.memory.lucene.java import java_home, start_java
from support import config, inside, library_of, need, write_tasks


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment, timeout=300)


def test_bm25_matches_stems_and_the_words_of_a_snake_case_name(java):
    library = library_of(Asset("tool", "convert_currency"), Asset("tool", "forecast", "The weather"))
    (hit,) = inside(lambda ctx: ctx.fork(library=library).search("Converting the currencies"), memory="pyserini")
    assert (hit.asset.name, hit.similarity) == ("convert_currency", 1)


def test_the_last_word_of_a_very_long_query_counts(java):
    start_java()
    query = " ".join(f"x{n}y" for n in range(5000))
    assert [place for place, _ in Bm25Index(["sun", "rain"]).search(f"{query} rain", 2)] == [1]


def test_an_impact_score_is_the_dot_product(java):
    start_java()
    index = ImpactIndex([{"1": 3, "2": 200}, {}, {"2": 1, "7": 9}, {"8": 300}])
    assert index.search({"2": 5, "7": 120}, 4) == [(2, 5 * 1 + 120 * 9), (0, 5 * 200)]


def test_an_index_that_cannot_be_written_stops_the_run_with_the_fix(java, monkeypatch, tmp_path):
    start_java()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    with pytest.raises(Stopped, match="cannot be written.*TMPDIR"):
        Bm25Index(["rain"])


def test_a_run_prints_only_its_result_leaves_no_files_and_can_be_interrupted(java, tmp_path):
    write_tasks([{"question": f"Will it rain on day {n}?", "answer": "no"} for n in range(5)])
    Path("start.py").write_text(
        "from attrs import frozen\n"
        "from evosmith import Asset, hookimpl\n"
        "@frozen\n"
        "class Umbrella:\n"
        "    def assets(self, ctx):\n"
        "        return [Asset('lesson', 'umbrella', text='It is dry.', cue='rain')]\n"
        "@hookimpl\n"
        "def evosmith_sources():\n"
        "    return {'umbrella': Umbrella}\n"
    )
    Path("run.toml").write_text(
        'plugins = ["start.py"]\nlibrary = ["umbrella"]\npreset = "baseline"\nmodel = "scripted"\n'
        'planner = "direct"\nsandbox = "monty"\nmemory = "pyserini"\ntasks.files = ["tasks.jsonl"]\n'
    )
    (temporary := tmp_path / "temporary").mkdir()
    done = python(
        "import signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"  # A background job starts with it ignored.
        "from evosmith.api.cli import main\n"
        "assert main(['run', 'run.toml', '--json']) == 0 and 'torch' not in sys.modules\n"
        "try:\n"
        "    signal.raise_signal(signal.SIGINT)\n"
        "except KeyboardInterrupt:\n"
        "    sys.exit(42)\n",
        TMPDIR=str(temporary),
    )
    assert done.returncode == 42, done.stderr
    assert json.loads(done.stdout)["status"] == "done"
    assert list(temporary.iterdir()) == []
    with evosmith.open_run() as archive:
        assert archive.sql("SELECT 1 FROM effects WHERE request LIKE '%It is dry.%'")


def test_offering_the_memory_loads_neither_java_nor_torch():
    done = python(
        "import evosmith, sys\n"
        "assert 'pyserini' in [offered.name for offered in evosmith.Registry()]\n"
        "print([name for name in ('jnius', 'pyserini', 'torch') if name in sys.modules])"
    )
    assert done.stdout == "[]\n", done.stderr


def fake_java(home, script):
    program = home / "bin" / "java"
    program.parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\n{script} >&2\n")
    program.chmod(0o755)


def reporting(version):
    return f"printf '    java.home = /the/home\\n    java.specification.version = {version}\\n'"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "has no bin/java"),
        (reporting("17"), "is Java 17"),
        (reporting("1.8"), "is Java 8"),
        ("echo no runtime", r"does not run \(no runtime\)"),
    ],
)
def test_a_java_that_will_not_do_is_refused_before_any_model_call(tmp_path, monkeypatch, script, cause):
    need(find_spec("pyserini"), "the pyserini extra is not installed")
    if script:
        fake_java(tmp_path, script)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    model = Scripted()
    with pytest.raises(ConfigError, match=f"(?s)needs Java 21 or later, but .*{cause}.*JAVA_HOME.*openjdk=21"):
        evosmith.run(config(model=model, memory={"use": "fusion", "memories": ["keyword", "pyserini"]}))
    assert model.requests == []


def test_java_is_looked_for_on_the_path(tmp_path, monkeypatch):
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    with pytest.raises(ConfigError, match="there is no java on the PATH"):
        java_home()
    fake_java(tmp_path, reporting("21"))
    assert java_home() == "/the/home"


@pytest.mark.parametrize(("module", "extra"), [("pyserini", "pyserini"), ("sentence_transformers", "local")])
def test_a_missing_extra_is_refused_with_the_command_that_installs_it(java, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ConfigError, match=rf"pip install .*\[{extra}\]"):
        evosmith.run(config(memory={"use": "pyserini", "encoder": "any"}))


def test_an_encoder_that_is_not_splade_is_refused(java, tiny_model):
    with pytest.raises(ConfigError, match="is not a SPLADE model"):
        evosmith.run(config(memory={"use": "pyserini", "encoder": tiny_model(0, "BertModel")}))
