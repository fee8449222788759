"""What the report and `show` are made from: transcripts, excerpts, charts and panels. No browser is needed."""

import shutil
import subprocess
import sys
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import Asset, Reply, Step, Usage, to_data
from evosmith.testing import Scripted
from evosmith_plugins.cli.report.charts import library_sizes
from evosmith_plugins.cli.report.excerpts import excerpts
from evosmith_plugins.cli.transcripts import interleaved
from parcels import RULE, parcels
from school import school
from support import Doubling, Given, Probe, Teach, config, fenced

PREAMBLE = "You are a careful clerk at a shipping firm. Read the request below, and work out its price. "
PANELS = '''
from evosmith import hookimpl

class Good:
    """My caption."""
    def draw(self, run, seed, figure):
        figure.subplots().scatter([1], [2])

class Empty:
    """Nothing to see."""
    def draw(self, run, seed, figure):
        lines, dots, bars = figure.subplots(1, 3)
        lines.plot([], [])
        dots.scatter([], [])
        bars.hist([])

class Bad:
    def draw(self, run, seed, figure):
        1 / 0

@hookimpl
def evosmith_panels():
    return {"good": Good, "empty": Empty, "bad": Bad}
'''


def test_show_gives_every_step_in_order_with_what_was_sent(cli):
    evosmith.run(parcels(5))
    (answer,) = cli("show", "--tasks", "--json").json()
    before, after = cli("show", "--task", answer["id"]).out.split("== Attempt")[1:]
    assert ("before learning" in before, RULE in before, RULE in after) == (True, False, True)
    in_order = [
        "Sent, as system",
        "Reply:",
        "Output:\n    (nothing)",
        "reply of step 1",
        "print(",
        "NameError",
        "Answer: ",
    ]
    places = [after.index(words) for words in in_order]
    assert places == sorted(places)


def test_two_libraries_that_get_the_same_reply_are_each_shown_with_their_own_request(cli):
    old, new = (Asset("lesson", "rule", text=text, pinned=True) for text in ("Think. Then check.", "Think."))
    model = Scripted(lambda request: Reply("Final answer: 1", usage=Usage(1, 10, 10)))
    evosmith.run(config(tasks=Doubling(1, 0, 1), model=model, library=[Given((old,))], learners=[Teach((new,))]))
    requests = [attempt["sent"][0] for attempt in cli("show", "--task", "t300", "--json").json()]
    assert [("Then check" in sent["turns"][0]["content"], sent["certain"]) for sent in requests] == [
        (True, True),
        (False, True),
    ]


def test_an_attempt_that_the_first_release_stored_is_shown_in_order(cli):
    shutil.unpack_archive(min(Path(__file__).parents[1].glob("release/releases/*/project.tar.xz")), ".")
    task = cli("show", "--tasks", "--json", "--store", "finished").json()[0]["id"]
    after = cli("show", "--task", task, "--json", "--store", "finished").json()[-1]
    assert [step["kind"] for step in after["steps"]][:2] == ["model", "code"]
    assert "double" in after["sent"][0]["turns"][0]["content"]


@given(st.lists(st.lists(st.sampled_from(["x = 1", "print(x)", "1 / 0", None]), max_size=4), max_size=3))
def test_code_that_was_stored_before_its_replies_goes_back_between_them(workspaces):
    happened, stored = [], []
    for codes in workspaces:
        steps = []
        for code in codes:
            steps.append(to_data(Step("model", "", fenced(code) if code else "Let me think.")))
            if code:
                steps.append(to_data(Step("code", code, "")))
        happened += steps
        stored += sorted(steps, key=lambda step: step["kind"])
    assert interleaved(stored) == interleaved(happened) == happened


def test_an_excerpt_shows_each_part_of_a_template_that_differs():
    prompts = [
        f"{PREAMBLE}To {city}. {PREAMBLE}It weighs {kg} kg. {PREAMBLE}" for city in ("Lyon", "Rome") for kg in (1, 2)
    ]
    *templated, plain = excerpts([*prompts, "What is 2 + 2?"])
    assert plain == "What is 2 + 2?"
    assert [("Lyon" in line, "weighs 1" in line) for line in templated] == [(a, b) for a in (1, 0) for b in (1, 0)]


@given(st.lists(st.tuples(st.sampled_from(["", PREAMBLE, "漢" * 90]), st.text("ab", max_size=80)), max_size=8))
def test_different_tasks_get_different_short_excerpts(parts):
    prompts = list({f"{start}{slot} {PREAMBLE}" for start, slot in parts})
    lines = excerpts(prompts)
    assert len(set(lines)) == len(prompts)
    assert all(len(line) < 250 for line in lines)


def test_the_methods_panels_are_drawn_and_the_library_chart_has_the_last_round(cli):
    presets = {name: {"preset": name} for name in ("smith", "skillsmith", "mem2evolve")}
    study = school(tasks=Doubling(4, 2, 1), variants=presets, statistics={"use": "paired", "confidence": 0.9})
    comparison = evosmith.compare(study)
    page = Path(cli("report", "--json").json()["file"]).read_text()
    for words in ("curriculum: the", "retrievals: the", "ecology: each", "passed their tests", "90% interval"):
        assert words in page
    assert ("could not be drawn" in page, "95%" in page) == (False, False)
    with evosmith.open_run(comparison.variants[0].runs[0]) as run:
        sizes = [size for _, size in library_sizes(run.history())]
        assert sizes[0] == len(run.history().start) < sizes[-1] == len(run.library())


def test_a_plugins_panel_is_drawn_an_empty_one_is_left_out_and_a_broken_one_is_named(cli):
    Path("mine.py").write_text(PANELS)
    evosmith.run(config(plugins=["mine.py"], budget={"calls": 2}))
    assert cli("report", "-o", "out/page.html").out.startswith("There is no score yet: the run is stopped.")
    page = Path("out/page.html").read_text()
    assert ("My caption." in page, "Nothing to see." in page) == (True, False)
    assert "The panel bad could not be drawn" in page
    assert page.count("<svg") == 1  # No round was finished, so there is no chart of training.


def test_a_comparison_can_be_reported_while_it_is_running():
    def report(ctx, results):
        return subprocess.run([sys.executable, "-m", "evosmith", "report"], capture_output=True, text=True)

    probe = Probe(report)
    evosmith.compare(config(variants={"a": {}, "b": {"learners": [probe]}}))
    assert probe.returned[0].stdout.startswith("There is no verdict yet"), probe.returned[0].stderr


def test_an_outside_agents_cost_is_said_to_be_missing(cli):
    class Outside:
        def solve(self, ctx, task):
            ctx.record(Step("model", task.prompt, "its log", role="agent"))
            return "600"

    evosmith.run(config(tasks=Doubling(0, 0, 1), planner=Outside(), scheduler="none"))
    assert "An outside agent's own log" in cli("show", "--task", "t300").out
    assert "its cost are not in this report" in Path(cli("report", "--json").json()["file"]).read_text()
