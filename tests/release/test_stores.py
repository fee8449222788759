"""What a release stored opens whole, and is not paid for again. Each project is unpacked in a new folder."""

import asyncio
import json
import shutil
import sys
from pathlib import Path

import pytest

import evosmith
from release.surface import losses

RELEASES = sorted((Path(__file__).parent / "releases").iterdir())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def then(request):
    """Unpacks the release's project in the working folder, and gives what the release read from its stores."""
    shutil.unpack_archive(request.param / "project.tar.xz", ".")
    return json.loads(Path("expected.json").read_text())


def calls_made():
    log = Path("calls.log")
    return len(log.read_text().splitlines()) if log.exists() else 0


def tools_in(then):
    """The last of them takes the task's text. Beside them is the user's skill, `units`."""
    return [name for name in then["finished"]["assets"] if name != "units"]


def differences(then, now):
    """Values may have gained fields since the release, and remarks may be worded better."""
    then = {key: value for key, value in then.items() if key != "remarks"}
    return list(losses({"the result": then}, {"the result": json.loads(json.dumps(now))}))


def figures(comparison):
    """A comparison's results, without its prose."""
    variants = [{key: variant[key] for key in ("name", "runs", "n", "score")} for variant in comparison["variants"]]
    gaps = [{key: gap[key] for key in ("difference", "interval", "verdict")} for gap in comparison["comparisons"]]
    return {"status": comparison["status"], "usage": comparison["usage"], "variants": variants, "gaps": gaps}


@pytest.mark.parametrize("store", ["finished", "stopped"])
def test_a_run_opens_whole(then, store, cli):
    with evosmith.open_run(store=store) as run:
        assert differences(then[store]["summary"], evosmith.summarise(run).as_json()) == []
        assert {table: len(run.sql(f"FROM {table}")) for table in then[store]["rows"]} == then[store]["rows"]
        assert [asset.name for asset in run.library()] == then[store]["assets"]
        # These are digests, which a new field of a value must not change.
        assert run.library().id == then[store]["library"]
        assert {task.key for task in run.dataset().listed} == {row["key"] for row in run.sql("FROM tasks")}
        assert all(run.attempt(row["key"]).id == row["key"] for row in run.sql("FROM attempts"))
    assert [cli(command, "--store", store).code for command in ("runs", "show", "diff", "report")] == [0, 0, 0, 0]


def test_a_finished_run_resumes_with_no_call(then):
    summary = evosmith.resume(store="finished").as_json()
    assert calls_made() == 0
    assert differences(then["finished"]["summary"] | {"seconds": summary["seconds"]}, summary) == []


def test_a_finished_run_can_be_explained(then, cli):
    explained = cli("explain", "--store", "finished", "--json")
    assert explained.code == 0, explained.err
    gains = {asset["asset"]: asset["gain"] for asset in explained.json()["assets"]}
    assert gains == dict.fromkeys(tools_in(then), 1) | {"units": 0}


def test_a_finished_run_can_be_exported_and_asked(then, cli):
    assert [
        cli("export", "--store", "finished", "--as", form, "-o", f"as-{form}").code for form in ("skills", "python")
    ] == [0, 0]
    exported = sorted(page.parent.name for page in Path("as-skills").glob("*/SKILL.md"))
    assert exported == [name.replace("_", "-") for name in then["finished"]["assets"]]
    assert calls_made() == 0
    assert evosmith.solve("Double the number 21.", store="finished").answer == "42"


def test_a_finished_run_can_be_served(then):
    from mcp import Client, StdioServerParameters, stdio_client

    async def call():
        server = StdioServerParameters(command=sys.executable, args=["-m", "evosmith", "serve", "--store", "finished"])
        async with Client(stdio_client(server, sys.__stderr__)) as client:
            return await client.call_tool(tools_in(then)[-1], {"task": "Double the number 21."})

    assert asyncio.run(call()).structured_content == {"result": 42}


@pytest.mark.parametrize("then", RELEASES[:1], indirect=True)
def test_a_stopped_run_says_what_has_changed(then, cli):
    assert "changed since the run began" in " ".join(cli("resume", "--store", "stopped").err.split())


def test_a_stopped_run_goes_on_from_its_closed_rounds(then, cli):
    with evosmith.open_run(store="stopped") as run:
        closed = run.history().rounds
    resumed = cli("resume", "--store", "stopped")
    assert resumed.code == 0, resumed.err

    unbroken = then["finished"]["summary"]
    with evosmith.open_run(store="stopped") as run:
        summary = evosmith.summarise(run)
        assert run.history().rounds[: len(closed)] == closed
        assert run.library().id == then["finished"]["library"]
    assert (summary.status, summary.rounds, summary.test.after) == (
        "done",
        unbroken["rounds"],
        unbroken["test"]["after"],
    )
    assert calls_made() == unbroken["usage"]["calls"] - then["stopped"]["summary"]["usage"]["calls"]


def test_a_comparison_opens_reports_and_resumes_with_no_call(then, cli):
    expected = figures(then["comparison"])
    assert differences(expected, figures(evosmith.to_data(evosmith.open_comparison(store="comparison")))) == []
    assert cli("report", "--store", "comparison", "-o", "report.html").code == 0
    assert "learning" in Path("report.html").read_text()
    assert differences(expected, figures(evosmith.to_data(evosmith.resume_comparison(store="comparison")))) == []
    assert calls_made() == 0
