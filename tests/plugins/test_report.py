"""The report, in a real browser with no network. The tests share one browser, and pages that are written once."""

import shutil
from contextlib import chdir
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

import evosmith
from evosmith import Asset, Dataset, Message, Task
from evosmith.api.cli import main
from evosmith.testing import Scripted
from parcels import RULE, parcels, variants
from support import Doubling, Teach, config, need

ATTACK = "</script><script>window.attacked = 1</script><img src=x onerror='window.attacked = 1'>$x^$"


class Hostile:
    def load(self):
        turns = (Message("user", f"{ATTACK} earlier"),)
        tasks = [Task(f"{ATTACK}{n}", f"{ATTACK} {n}", category=f"{ATTACK}{n % 2}", turns=turns) for n in range(6)]
        references = {task.key: ATTACK for task in tasks}
        alternatives = {task.key: (f"{ATTACK} too",) for task in tasks}
        return Dataset(tuple(tasks[:2]), (), tuple(tasks[2:]), references, alternatives=alternatives)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    need(shutil.which("chromium"), "Chromium is not installed")
    folder = tmp_path_factory.mktemp("reports")
    with chdir(folder):
        evosmith.compare(parcels(24, variants=variants()))
        assert main(["report", "-o", "comparison.html"]) == 0

        evosmith.run(config(tasks=Doubling(2, 0, 102), seeds=[0, 1]))
        assert main(["report", "-o", "run.html"]) == 0
        assert main(["report", "-o", "small.html", "--transcripts-mb", "0"]) == 0

        learners = [Teach((Asset(ATTACK, ATTACK, ATTACK, ATTACK, tests=(ATTACK,), pinned=True),))]
        hostile = {"plain": {"scheduler": "none"}, ATTACK: {"learners": learners}}
        evosmith.compare(config(tasks=Hostile(), model=Scripted(default=ATTACK), variants=hostile))
        assert main(["report", "-o", "hostile.html"]) == 0
    return folder


@pytest.fixture(scope="module")
def browser(pages):
    expect.set_options(timeout=30_000)  # For a busy machine.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(pages, browser):
    """Opens a page. An error in it, or a request for anything else, fails the test."""
    problems, context = [], browser.new_context(offline=True)

    def open_page(name, width=1280):
        url, page = (pages / f"{name}.html").as_uri(), context.new_page()
        page.set_viewport_size({"width": width, "height": 720})
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(url) or problems.append(request.url))
        page.goto(url)
        return page

    yield open_page
    context.close()
    assert problems == []


def open_task(page, words, column):
    page.fill("#filter", words)
    page.locator("#grid tbody tr").first.locator("button").nth(column).click()
    return page.locator(".pane").all()


def cells(page, table):
    return [row.locator("td").all_inner_texts() for row in page.locator(f"{table} tbody tr").all()]


def test_the_first_screen_says_who_won_how_surely_at_what_cost_and_what_was_learned(visit):
    page = visit("comparison")
    expect(page.locator("h1")).to_have_text("lessons is better than baseline, with seed 0.")
    for words in ("Its 95% interval", "lessons cost $", "scripted clerk", "parcels.jsonl", RULE, "answered 503"):
        expect(page.locator("#result").get_by_text(words).first).to_be_in_viewport(ratio=1)
    page.get_by_role("link", name="Terms").click()
    expect(page.locator("#terms h2")).to_be_in_viewport()
    expect(page.locator("nav")).to_be_in_viewport()


def test_an_open_task_shows_what_each_side_was_sent_in_order(visit):
    page = visit("comparison")
    left, right = open_task(page, "send 9 kg", 1)
    assert left.bounding_box()["y"] == right.bounding_box()["y"]
    assert [RULE in pane.locator(".sent").first.inner_text() for pane in (left, right)] == [False, True]
    assert [pane.locator(".verdict").inner_text() for pane in (left, right)] == ["Wrong", "Right"]
    expect(right.locator(".assets")).to_contain_text(RULE)
    steps = ["Sent, as system", "It printed nothing", "print(", "9 kg", "tariff", "NameError", "NameError", "(30)"]
    expect(right.locator(".step")).to_contain_text(steps)

    page.select_option("#left", "lessons before learning")
    expect(left.locator(".assets")).to_have_text("No assets were shown to the agent")
    page.keyboard.press("Escape")
    _, unscored = open_task(page, "send 15 kg", 1)
    expect(unscored).to_contain_text("Why it is unscoredthe provider answered 503")


def test_back_and_forward_agree_with_what_is_shown(visit):
    page = visit("comparison")

    def shows(variant, words):
        expect(page.locator("#run")).to_have_value(variant)
        expect(page.locator("#library")).to_contain_text(words)

    page.select_option("#run", "self-judged")
    page.locator("#grid button").first.click()
    page.go_back()
    expect(page.locator("dialog")).to_be_hidden()
    shows("self-judged", "Be polite")
    page.go_back()
    shows("lessons", RULE)
    page.go_forward()
    page.goto("about:blank")
    page.go_back()
    shows("self-judged", "Be polite")


def test_an_asset_leads_back_to_its_tasks_and_proposal(visit):
    page = visit("comparison")
    library = page.locator("#library")
    for words in (RULE, "2 proposals: 1 kept, 1 rejected", "Round 1, kept", "The full config"):
        library.locator("summary", has_text=words).first.click()
    for words in ("Shown on 20 of 20 tasks", "From the training tasks p", "priced too low", f"+{RULE}", '"max_steps"'):
        expect(library).to_contain_text(words)


def test_a_method_that_judges_itself_is_marked_and_a_figure_can_be_saved(visit):
    page = visit("comparison")
    expect(page.locator("#cautions")).to_contain_text("self-judged judges its own training attempts")
    chart = page.locator("#training figure").first
    assert [text.strip() for text in chart.locator("text").all_text_contents()][-2:] == [
        "lessons",
        "self-judged (its own judgement)",
    ]
    with page.expect_download() as download:
        chart.locator(".save").click()
    assert Path(download.value.path()).read_text().startswith("<svg")


@pytest.mark.parametrize("name", ["comparison", "run"])
def test_the_costs_add_up_to_what_the_first_screen_says(visit, name):
    page = visit(name)
    *parts, total = cells(page, "#cost .totalled")
    for column in (1, 2, 3):
        *amounts, paid = (float(row[column].replace(",", "").replace("$", "")) for row in (*parts, total))
        assert sum(amounts) == pytest.approx(paid, abs=3e-4)
    expect(page.locator(".facts")).to_contain_text(f"{total[3]}, {total[1]} calls, {total[2]} tokens")


def test_rows_of_templated_tasks_differ_and_can_be_narrowed(visit):
    page = visit("comparison")
    assert len(set(page.locator(".excerpt").all_inner_texts())) == 20
    page.select_option("#only", "unscored")
    expect(page.locator(".excerpt")).to_contain_text(["send 15 kg"])
    expect(page.locator("#count")).to_have_text("Showing 1 of 1 task")


def test_a_long_grid_keeps_its_header_and_is_drawn_a_page_at_a_time(visit):
    page = visit("run")
    expect(page.locator("h1")).to_have_text("The score went from 0% to 100%. Learning helped.")
    expect(page.locator("#grid tbody tr")).to_have_count(100)
    page.click("#more")
    expect(page.locator("#grid tbody tr")).to_have_count(102)
    page.locator("#grid tbody tr").last.scroll_into_view_if_needed()
    expect(page.locator("#grid th").last).to_be_in_viewport()
    page.locator("#grid button").last.click()
    expect(page.locator("#left")).to_have_value("before, seed 1")
    expect(page.locator("#right")).to_have_value("after, seed 1")


def test_a_narrow_window_hides_nothing_without_saying_so(visit):
    page = visit("run", width=320)
    assert all(cell.bounding_box()["x"] < 320 for cell in page.locator("#result td").all())
    expect(page.locator("#tasks .hint")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.set_viewport_size({"width": 1280, "height": 720})
    expect(page.locator("#tasks .hint")).to_be_hidden()


def test_transcripts_that_are_left_out_are_named_with_the_command_that_shows_them(visit):
    page = visit("small")
    expect(page.locator("#about-tasks")).to_contain_text("the transcripts of 102 tasks are left out")
    _, after = open_task(page, "number 301", 1)
    expect(after).to_contain_text("Answer602")
    expect(after.locator("code")).to_have_text("evosmith show 0005-baseline --seed 0 --task t301")


def test_what_models_and_users_wrote_stays_text(visit):
    page = visit("hostile")
    for summary in page.locator("#library summary").all():
        summary.click()
    expect(page.locator("#library")).to_contain_text(ATTACK)
    open_task(page, "", 1)
    for text in (f"user{ATTACK} earlier", f"Also right{ATTACK} too", f"Reply{ATTACK}"):
        expect(page.locator("dialog")).to_contain_text(text)
    assert (page.locator("script").count(), page.locator("img").count()) == (2, 0)
    assert page.evaluate("window.attacked") is None
