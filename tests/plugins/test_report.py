"""The report, in a real browser with no network."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import evosmith
from evosmith import Asset, Dataset, Task
from evosmith.testing import Scripted
from school import school
from support import Doubling, Probe, Teach, config, need

ATTACK = "</script><script>window.attacked = 1</script><img src=x onerror='window.attacked = 1'>$x^$"


@pytest.fixture
def browse(cli):
    need(shutil.which("chromium"), "Chromium is not installed")

    def write():
        result = cli("report", "--json")
        assert result.code == 0, result.err
        return Path(result.json()["file"]).absolute().as_uri()

    def visit():
        url = write()
        playwright = sync_playwright().start()
        started.append(playwright)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_context(offline=True).new_page()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: problems.extend([request.url] * (request.url != url)))
        page.goto(url)
        return page

    started, problems = [], []
    yield visit
    for playwright in started:
        playwright.stop()
    assert problems == []


def test_a_comparison_opens_with_its_conclusion_and_holds_every_section(browse):
    variants = {name: {"preset": name} for name in ("baseline", "smith", "skillsmith", "mem2evolve")}
    evosmith.compare(school(tasks=Doubling(4, 2, 12), variants=variants))
    page = browse()
    expect(page.locator("h1")).to_have_text("smith, skillsmith and mem2evolve are better than baseline, with seed 0.")
    captions = " ".join(page.locator("figcaption").all_inner_texts())
    for topic in ("Paired", "against cost", "Each round", "curriculum", "retrievals", "ecology", "passed their tests"):
        assert topic in captions
    assert page.locator("figure svg").count() == 7

    page.locator("#grid tbody tr").first.locator("button").nth(2).click()
    expect(page.locator("dialog")).to_contain_text("final_answer(double(300))")
    page.keyboard.press("Escape")
    page.fill("#filter", "number 307")
    expect(page.locator("#grid tbody tr")).to_have_count(1)

    page.select_option("#run", "skillsmith")
    for summary in page.locator("#library summary").all():
        summary.click()
    for text in (
        "assert double(2) == 4",
        "+    return number * 2",
        "skillsmith.regression: better on 2",
        '"epsilon": 1',
    ):
        expect(page.locator("#library")).to_contain_text(text)
    with page.expect_download() as download:
        page.locator(".save").first.click()
    assert Path(download.value.path()).read_text().startswith("<svg")


def test_what_models_and_users_wrote_stays_text(browse):
    class Hostile:
        def load(self):
            tasks = [Task(f"{ATTACK}{n}", f"{ATTACK} {n}", category=f"{ATTACK}{n % 2}") for n in range(6)]
            return Dataset(tuple(tasks[:2]), (), tuple(tasks[2:]), {task.key: ATTACK for task in tasks})

    learners = [Teach((Asset(ATTACK, ATTACK, ATTACK, ATTACK, tests=(ATTACK,)),)), "skillsmith.ecology"]
    variants = {
        "plain": {"learners": []},
        ATTACK: {"learners": learners, "scheduler": {"use": "minibatches", "size": 1}},
    }
    evosmith.compare(config(tasks=Hostile(), model=Scripted(default=ATTACK), variants=variants))
    page = browse()
    for summary in page.locator("summary").all():
        summary.click()
    page.locator("#grid button").first.click()
    expect(page.locator("dialog")).to_contain_text(ATTACK)
    expect(page.locator("#library")).to_contain_text(ATTACK)
    assert (page.locator("script").count(), page.locator("img").count(), page.evaluate("window.attacked")) == (
        2,
        0,
        None,
    )
    assert "could not be drawn" not in page.inner_text("main")


def test_a_long_grid_is_drawn_a_page_at_a_time(browse):
    evosmith.run(config(tasks=Doubling(2, 0, 130)))
    page = browse()
    expect(page.locator("h1")).to_contain_text("from 0% to 100%. Learning helped")
    expect(page.locator("#grid tbody tr")).to_have_count(100)
    page.click("#more")
    expect(page.locator("#grid tbody tr")).to_have_count(130)


def test_a_comparison_can_be_reported_while_it_is_running(cli):
    def report(ctx, results):
        return subprocess.run([sys.executable, "-m", "evosmith", "report"], capture_output=True, text=True)

    probe = Probe(report)
    evosmith.compare(config(variants={"a": {}, "b": {"learners": [probe]}}))
    assert probe.returned[0].stdout.startswith("There is no verdict yet"), probe.returned[0].stderr


def test_a_plugin_files_panel_is_drawn_and_a_broken_one_is_named(cli):
    Path("mine.py").write_text(
        "from evosmith import hookimpl\n"
        "class Good:\n    'My caption.'\n"
        "    def draw(self, run, seed, figure):\n        figure.subplots().plot([1, 2])\n"
        "class Bad:\n    def draw(self, run, seed, figure):\n        1 / 0\n"
        "@hookimpl\ndef evosmith_panels():\n    return {'good': Good, 'bad': Bad}\n"
    )
    evosmith.run(config(plugins=["mine.py"], budget={"calls": 2}))
    assert cli("report", "-o", "out/page.html").out.startswith("There is no score yet: the run is stopped.")
    text = Path("out/page.html").read_text()
    assert ("My caption." in text, "The panel bad could not be drawn" in text) == (True, True)
