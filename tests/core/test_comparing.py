"""Variants run side by side, share what is identical, and are compared only where that is fair."""

import asyncio
import csv
import re
from pathlib import Path
from typing import ClassVar

import duckdb
import pytest
from attrs import frozen

import evosmith
from evosmith import ConfigError, EvosmithError, Outage, Reply
from evosmith.testing import Scripted
from school import teacher
from support import Doubling, Probe, Teach, config, everything_in, number_in, pupil, write_tasks

PLUGIN = """
from attrs import frozen
from evosmith import Asset, Bundle, Reply, Usage, hookimpl

@frozen
class Pupil:
    context_tokens = 8192

    def complete(self, request):
        with open("calls.log", "a") as log:
            log.write(f"{request.seed}\\n")
        text = " ".join(message.content for message in request.messages)
        number = int(request.messages[-1].content.split()[-1].strip("."))
        able = all(word in text for word in ("times", "two"))
        return Reply(f"Final answer: {number * 2 if able else number}", usage=Usage(1, 90, 10, 0.01))

@frozen
class Say:
    word: str

    def learn(self, ctx, library, results, bundles):
        lesson = Asset("lesson", self.word, text=self.word, cue="Double the number 1.")
        return [*bundles, Bundle((library.put(lesson),), "said")]

@hookimpl
def evosmith_models():
    return {"pupil": Pupil}

@hookimpl
def evosmith_learners():
    return {"say": Say}
"""
STUDY = """
preset = "baseline"
plugins = ["plugin.py"]
model = "pupil"
planner = "direct"
sandbox = "monty"
tasks = { files = ["tasks.jsonl"], split = { train = 4, validation = 4, test = 20 } }
"""
TAUGHT = 'scheduler = "minibatches"\nlearners = [{ use = "say", word = "times" }, { use = "say", word = "two" }]\n'
VARIANTS = f"[variants.plain]\n[variants.taught]\n{TAUGHT}"


def study(text=VARIANTS):
    Path("plugin.py").write_text(PLUGIN)
    write_tasks(
        [{"question": f"Double the number {n}.", "answer": 2 * n, "category": "ab"[n % 2]} for n in range(1, 29)]
    )
    Path("study.toml").write_text(STUDY + text)
    return "study.toml"


def calls():
    return Path("calls.log").read_text().split()


def test_compare_gives_a_verdict_with_scores_and_costs(cli):
    result = cli("compare", study(), "--json")
    data, (plain, taught) = result.json(), result.json()["variants"]
    (gap,) = data["comparisons"]
    assert (result.code, gap["variant"], gap["against"], gap["difference"], gap["verdict"]) == (
        0,
        "taught",
        "plain",
        1,
        "better",
    )
    assert (0.6 < gap["interval"][0] < 1, gap["note"]) == (True, "This holds for seed 0 only.")
    assert (taught["library_size"], list(taught["categories"]), taught["score"]["mean"]) == (2, ["a", "b"], 1)
    assert [taught["costs"][part]["tokens"] for part in ("learning", "solving")] == [400, 2000]
    assert (plain["costs"]["roles"]["agent"]["calls"], plain["costs"]["total"]["usd"]) == (20, pytest.approx(0.2))
    assert "[taught, seed 0] " in result.err
    assert "taught is better than plain, by +100" in cli("show").out


def test_identical_work_is_shared_but_seeds_are_not():
    comparison = evosmith.compare(study("seeds = [0, 1]\n" + VARIANTS))
    # For each seed: 20 tests without a library, which both variants need, 4 training attempts, and 20 tests with one.
    assert len(calls()) == len(set(calls())) == comparison.usage.calls == 2 * 44


def test_adding_a_variant_or_a_seed_runs_only_what_is_new():
    first = evosmith.compare(study())
    assert (evosmith.compare(study()), len(calls())) == (first, 44)
    half = '[variants.half]\nscheduler = "minibatches"\nlearners = [{ use = "say", word = "two" }]'
    evosmith.compare(study(VARIANTS + half))
    assert len(calls()) == 44 + 20
    evosmith.compare(study(), set={"seeds": [0, 1]})
    assert (len(calls()), len(evosmith.list_runs())) == (64 + 44, 5)


def test_a_changed_variant_is_run_again():
    evosmith.compare(study())
    assert evosmith.compare(study(VARIANTS.replace('"two"', '"three"'))).comparisons[0].verdict == "inconclusive"


def test_a_matrix_expands_to_variants():
    comparison = evosmith.compare(study('[matrix]\nselector.k = [1, 2]\nmemory = ["keyword"]\n' + VARIANTS))
    assert [(variant.name, variant.score.mean) for variant in comparison.variants] == [
        ("plain selector.k=1 memory=keyword", 0),
        ("plain selector.k=2 memory=keyword", 0),
        ("taught selector.k=1 memory=keyword", 0),
        ("taught selector.k=2 memory=keyword", 1),
    ]


def test_a_variant_against_itself_on_five_tasks_is_not_enough_data():
    (gap,) = evosmith.compare(study("[variants.a]\n[variants.b]"), set={"tasks.split.test": 5}).comparisons
    assert (gap.verdict, gap.difference, gap.tasks_needed > 5) == ("inconclusive", 0, True)
    assert gap.note.startswith("Not enough data: about")


def test_each_variant_has_the_whole_budget_and_a_stopped_comparison_resumes(cli):
    stopped = cli("compare", study(), "--set", "budget.calls=30", "--json")
    assert (stopped.code, [variant["status"] for variant in stopped.json()["variants"]]) == (3, ["done", "stopped"])
    assert stopped.json()["comparisons"][0]["difference"] is None
    Path("tasks.jsonl").unlink()
    resumed = cli("resume", "--set", "budget.calls=99", "--json")
    assert (resumed.code, resumed.json()["comparisons"][0]["verdict"], len(calls())) == (0, "better", 44)
    assert len(evosmith.list_comparisons()) == 1


def objects(**variants):
    return config(tasks=Doubling(4, 4, 20), variants={"plain": {"learners": [], "scheduler": "none"}, **variants})


def test_one_failing_variant_does_not_lose_the_others():
    broken = Probe(lambda ctx, results: 1 / 0)
    comparison = evosmith.compare(objects(broken={"learners": [broken]}, taught={}))
    assert (comparison.status, [gap.verdict for gap in comparison.comparisons]) == (
        "failed",
        ["inconclusive", "better"],
    )
    assert "ZeroDivisionError" in comparison.variants[1].remarks[0]


def test_a_task_that_is_unscored_on_one_side_is_left_out_of_both():
    def flaky(request):
        if number_in(request.messages[-1].content) in (300, 301) and "times two" in everything_in(request):
            raise Outage("down")
        return pupil(request)

    comparison = evosmith.compare(objects(taught={}), model=Scripted(flaky))
    assert [(variant.n, variant.unscored) for variant in comparison.variants] == [(20, 0), (18, 2)]
    assert (comparison.comparisons[0].n, "2 of 20 tasks" in comparison.comparisons[0].note) == (18, True)


def test_models_that_only_look_alike_share_nothing():
    def adding(extra):
        return Scripted(lambda request: str(number_in(request.messages[-1].content) * extra))

    variants = {"once": {"model": adding(1)}, "twice": {"model": adding(2)}}
    comparison = evosmith.compare(config(learners=[], variants=variants))
    assert [variant.score.mean for variant in comparison.variants] == [0, 1]


def test_variants_run_at_once_within_one_limit_also_from_a_running_event_loop():
    @frozen
    class Slow:
        context_tokens: ClassVar = 8192
        active: list

        async def complete(self, request):
            self.active.append(self.active[-1] + 1)
            await asyncio.sleep(0.02)
            self.active.append(self.active[-1] - 1)
            return Reply("0")

    async def notebook():
        variants = {name: {"planner": name} for name in ("direct", "program", "react")}
        return evosmith.compare(
            config(tasks=Doubling(0, 0, 2), scheduler="none", learners=[], variants=variants),
            model=model,
            set={"concurrency": 5},
        )

    model = Slow([0])
    assert asyncio.run(notebook()).status == "done"
    assert 2 < max(model.active) <= 5


def test_the_equal_compute_control_gets_its_targets_tokens():
    control = '[variants.control]\nequal_compute = "taught"'
    comparison = evosmith.compare(
        study(VARIANTS + control), set={"tasks.split": {"train": 16, "validation": 0, "test": 8}}
    )
    _, taught, control = (variant.costs.total.tokens for variant in comparison.variants)
    assert (taught, control) == (2400, 2400)
    assert ("taught", "control") in [(gap.variant, gap.against) for gap in comparison.comparisons]
    assert len(set(calls())) == len(calls()) == 8 + 24 + 16
    assert (
        evosmith.compare(
            study(VARIANTS + '[variants.control]\nequal_compute = "taught"'),
            set={"tasks.split": {"train": 16, "validation": 0, "test": 8}},
        )
        == comparison
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[variants.a]", "at least two"),
        ("variants = 3", "each is a table"),
        ("[matrix]\npreset = 'smith'", "matrix.preset: expected a list"),
        ("[matrix]\n" + "".join(f"k{n} = [1, 2, 3, 4]\n" for n in range(30)), "more than 100 variants"),
        ("[variants.a]\n[variants.b]\nplaner = 'react'", "variant b: planer: unknown key. Did you mean 'planner'"),
        ("[variants.a]\n[variants.b]\ngrader = 'contains'", "variant b: its grader differs"),
        ("[variants.a]\n[variants.b]\ntasks.seed = 5", "variant b: its tasks differs"),
        ("[variants.a]\n[variants.b]\nequal_compute = 'c'", "names the variant to match"),
    ],
)
def test_a_bad_comparison_is_refused_before_any_call(cli, text, message):
    result = cli("compare", study(text))
    assert (result.code, Path("calls.log").exists(), evosmith.list_runs()) == (2, False, [])
    assert re.search(message, result.err)


def test_run_sends_a_comparison_to_compare_and_tasks_reads_it(cli):
    assert "evosmith compare" in cli("run", study()).err
    assert len(cli("tasks", study(), "--json").json()) == 28


SWITCHES = TAUGHT + '[ablations]\nno_times = { learners = [{ use = "say", word = "two" }] }\n'
SWITCHES += 'few = { "selector.k" = 1 }\nnothing = { "selector.k" = 3 }\n'


def test_ablate_runs_the_named_switches_and_skips_one_that_changes_nothing(cli):
    result = cli("ablate", study(SWITCHES), "--json")
    assert [(gap["variant"], gap["verdict"]) for gap in result.json()["comparisons"]] == [
        ("no_times", "worse"),
        ("few", "worse"),
    ]
    assert "Skipping nothing" in result.err


def test_two_switches_give_their_interaction(cli):
    result = cli("ablate", study(SWITCHES), "--switch", "no_times", "--switch", "few")
    assert re.search(r"Interaction of no_times and few: \+100 .* worth more together", result.out)


def test_ablate_can_leave_out_each_component():
    comparison = evosmith.ablate(config(gates=["not_memorised"], tasks=Doubling(4, 4, 20)))
    assert [(gap.variant, gap.verdict) for gap in comparison.comparisons] == [
        ("no Teach", "worse"),
        ("no not_memorised", "inconclusive"),
    ]


def test_tables_come_in_four_formats_and_names_stay_text(cli):
    name = "=1+1 | 50% & <b>_x"
    cli("compare", study(f'[variants.plain]\n[variants."{name}"]\n{TAUGHT}'), "-o", "t.md")
    for suffix in ("tex", "CSV", "parquet"):
        assert cli("report", "-o", f"t.{suffix}").code == 0
    assert r"| =1+1 \| 50% \& \<b\>\_x | 100%" in Path("t.md").read_text()
    assert r"=1+1 \textbar{} 50\% \& \textless{}b\textgreater{}\_x & 100\%" in Path("t.tex").read_text()
    assert [row["variant"] for row in csv.DictReader(Path("t.CSV").read_text().splitlines())] == ["plain", f"'{name}"]
    assert duckdb.sql("SELECT variant, difference FROM 't.parquet'").fetchall() == [("plain", None), (name, 1)]
    assert cli("report", "-o", "t.xlsx").code == 2


def test_sql_sees_all_variants_at_once(cli):
    cli("compare", study())
    query = "SELECT variant, avg(score) AS mean FROM scores WHERE stage = 'after' GROUP BY ALL ORDER BY ALL"
    assert cli("sql", query, "--json").json() == [{"variant": "plain", "mean": 0}, {"variant": "taught", "mean": 1}]


ONLINE = {"protocol": "online", "tasks": Doubling(4, 0, 0), "scheduler": {"use": "minibatches", "size": 1, "passes": 2}}


def test_online_each_task_is_scored_once_before_it_is_learned_from():
    comparison = evosmith.compare(objects(taught={"scheduler": ONLINE["scheduler"]}) | ONLINE)
    assert [(variant.n, variant.score.mean) for variant in comparison.variants] == [(4, 0), (4, 0.75)]


def test_online_a_learner_sees_neither_later_tasks_nor_their_answers():
    def peek(ctx, results):
        for task in Doubling(4, 0, 0).load().train:
            if task not in ctx.train:
                with pytest.raises(EvosmithError, match="must be scored first"):
                    ctx.reference(task)
        return len(ctx.train)

    probe = Probe(peek)
    evosmith.run(config(**ONLINE, learners=[probe]))
    assert probe.returned == [1, 2, 3, 4, 4, 4, 4, 4]


def test_online_the_default_method_learns_as_tasks_arrive():
    keys = {"preset": "default", "protocol": "online", "tasks": Doubling(12, 4, 0), "scheduler": {"size": 4}}
    summary = evosmith.run(keys | {"sandbox": "monty"}, model=Scripted(teacher))
    assert summary.test.before == 0.5
    assert summary.test.after > 0.7


class Noting(Teach):
    def learn(self, ctx, library, results, bundles):
        ctx.notes["ecology"] = {"kept": True}
        return Teach.learn(self, ctx, library, results, bundles)


def test_a_run_can_start_from_anothers_library_and_notes():
    source = evosmith.run(config(learners=[Noting()]))
    probe = Probe(lambda ctx, results: ctx.notes["ecology"])
    summary = evosmith.run(
        config(library=[{"use": "run", "run": source.run}], learners=[probe], tasks=Doubling(1, 1, 9))
    )
    assert (summary.test.before, probe.returned) == (1, [{"kept": True}])


def test_a_library_may_not_be_tested_on_the_tasks_that_it_learned_from():
    source = evosmith.run(config())
    with pytest.raises(ConfigError, match="learned from 4 of the tasks"):
        evosmith.run(config(library=[{"use": "run", "run": source.run}], **ONLINE))
