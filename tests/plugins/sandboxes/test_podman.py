"""What is particular to Podman: images, and cleaning up."""

import asyncio
import json
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import psutil
import pytest

import evosmith
from evosmith import ConfigError
from support import config, fenced, podman_image, write_tasks

pytestmark = pytest.mark.parametrize("sandbox", ["podman"], indirect=True)


def containers(pid):
    listed = subprocess.check_output(["podman", "ps", "--all", "--filter", "label=evosmith.driver", "--format", "json"])
    return [found for found in json.loads(listed) if found["Labels"]["evosmith.driver"].startswith(f"{pid}/")]


def start_run(code):
    reply = json.dumps(fenced(code))
    Path("run.toml").write_text(
        f'preset = "baseline"\nlimits.seconds = 300\nmodel = {{ use = "scripted", default = {reply} }}\n'
        f'sandbox = {{ use = "podman", image = "{podman_image()}", spare = 1 }}\ntasks.split = {{ test = 2 }}'
    )
    tasks = write_tasks([{"question": f"Task {n}", "answer": "ok"} for n in range(2)])
    command = [sys.executable, "-m", "evosmith", "run", "run.toml", "--tasks", tasks, "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def busy(process):
    while sum(found["State"] == "running" for found in containers(process.pid)) < 3:
        assert process.poll() is None
        time.sleep(0.2)
    return process


def test_results_depend_on_the_images_id_and_not_just_its_tag(started):
    async def depends_on():
        async with started() as sandbox:
            return sandbox.depends_on()

    image_id = subprocess.check_output(["podman", "inspect", "--format", "{{.Id}}", podman_image()], text=True)
    assert asyncio.run(depends_on()) == image_id.strip()


def test_the_hosts_proxy_settings_stay_outside(run, monkeypatch):
    monkeypatch.setenv("ftp_proxy", "http://me:hunter2@127.0.0.1:9")
    assert "hunter2" not in run("shell('env')")[0].output


def test_a_start_removes_the_containers_of_a_killed_run_and_no_others(sandbox):
    endless = "import time\ntime.sleep(200)"
    with busy(start_run(endless)) as living:
        try:
            with busy(start_run(endless)) as killed:
                children = psutil.Process(killed.pid).children()
                killed.kill()
            assert not psutil.wait_procs(children, 120)[1], "its private service must end with it"
            with start_run("final_answer('ok')") as finished:
                assert json.load(finished.stdout)["test"]["after"] == 1
            assert [len(containers(process.pid)) for process in (killed, finished, living)] == [0, 0, 3]
        finally:
            living.terminate()
    assert containers(living.pid) == []


def test_packages_are_built_into_an_image(run, server):
    with zipfile.ZipFile("wheel.zip", "w") as wheel:
        wheel.writestr("greeting.py", "WORD = 'hello'")
        wheel.writestr("greeting-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: greeting\nVersion: 1")
        wheel.writestr("greeting-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
        wheel.writestr("greeting-1.dist-info/RECORD", "")
    data = Path("wheel.zip").read_bytes()
    server.answer = lambda request: (200, {}, data) if "greeting-1" in request.path else (404, {}, b"")
    options = {"packages": (f"greeting @ {server.url}/greeting-1-py3-none-any.whl",)}
    assert [run("import greeting\ngreeting.WORD", options=options)[0].output for _ in range(2)] == ["'hello'\n"] * 2
    assert len(server.requests) == 1
    with pytest.raises(ConfigError, match="(?s)pip could not install.*404"):
        run("1", options={"packages": (f"absent @ {server.url}/absent-1-py3-none-any.whl",)})


def test_an_image_or_a_service_that_is_missing_is_refused_with_the_fix(sandbox, server):
    server.answer = lambda _: (404, {}, b"")
    with pytest.raises(ConfigError, match="podman pull"):
        evosmith.run(config(sandbox=sandbox | {"image": f"{server.url.removeprefix('http://')}/absent"}))
    with pytest.raises(ConfigError, match="sandbox.socket"):
        evosmith.run(config(sandbox=sandbox | {"socket": str(Path("absent.sock").absolute())}))
