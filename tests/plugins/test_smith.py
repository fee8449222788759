"""Each of SMITH's mechanisms changes an outcome."""

import re
from pathlib import Path

import pytest
from attrs import frozen
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import Asset, ConfigError, Example, Verdict
from evosmith_plugins.methods.smith.curriculum import Estimate, difficulty, distribution
from school import asked, is_agent, model, prompts, school
from support import Doubling, Given, Idle, Teach, everything_in, fenced, final_library, inside, refusals, rounds

RIGHT = fenced("final_answer(21 * 2)")


def solve(*rules, **keys):
    scripted = model(*rules)
    settings = {"planner": "smith.workflow", "sandbox": "monty", "limits.seconds": 0.3} | keys
    return evosmith.solve("Double the number 21.", model=scripted, set=settings, store=None), scripted


def test_the_preset_learns():
    summary = evosmith.run(school("smith"))
    assert (summary.test.before, summary.test.after) == (0, 1)
    assert {asset["kind"] for asset in summary.learned} == {"episode", "plan", "tool"}


@pytest.mark.parametrize(
    ("code", "kind"), [("x = (", "syntax error"), ("1 / 0", "exception"), ("while True:\n    pass", "time-out")]
)
def test_the_tester_names_the_kind_of_error_and_the_developer_mends_it(code, kind):
    attempt, _ = solve((f"Test result: {kind}", RIGHT), ("this step:", fenced(code)))
    assert attempt.answer == "42"


def test_a_repeated_error_ends_the_step_and_the_planner_takes_another_way():
    rules = [("It failed: ZeroDivisionError", {"next_step": "Multiply."}), ("step: Multiply", RIGHT)]
    attempt, _ = solve(*rules, ("this step:|Test result", fenced("1 / 0")))
    assert [step.input for step in attempt.runs] == ["1 / 0", "1 / 0", "final_answer(21 * 2)"]


def test_sub_plans_share_variables_and_the_planner_may_give_the_answer():
    attempt, _ = solve(
        ("Output: 42.*put that alone", {"answer": "42"}),
        ("Output: 21.*put that alone", {"answer": "", "next_step": "Add."}),
        ("step: Add", fenced("print(n + n)")),
        ("this step:", fenced("n = 21\nprint(n)")),
    )
    assert attempt.answer == "42"


def test_after_an_unreadable_plan_the_developer_gets_the_whole_task():
    assert solve(("what to compute", "I would rather not."), ("step: Finish the task", RIGHT))[0].answer == "42"


@pytest.mark.parametrize(("ablate", "answer"), [([], "42"), (["one_path"], "7")])
def test_three_paths_have_a_sandbox_each_and_a_model_picks_among_them(ablate, answer):
    def develop(request):
        leak = "try:\n    mark\n    final_answer('shared')\nexcept NameError:\n    mark = 1\n"
        return fenced(leak + f"final_answer({42 if request.temperature else 7})")

    def consensus(request):
        return {"candidate": re.search(r"Candidate (\d), reached by 2 of the attempts: 42", everything_in(request))[1]}

    scripted = model(("this step:", develop), ("Which candidate", consensus))
    settings = {"preset": "smith", "memory": "keyword", "sandbox": "monty", "ablate": ablate}
    assert evosmith.solve("Double the number 21.", model=scripted, set=settings, store=None).answer == answer


def test_each_role_has_its_own_store_and_its_own_count():
    cue = "Double the number 1."
    plans = [Asset("plan", f"plan{n}", text=f"PLAN{n}", cue=cue) for n in range(9)]
    episodes = [Asset("episode", f"episode{n}", text=f"EPISODE{n}", cue=cue) for n in range(9)]
    _, scripted = solve(selector="smith.recall", library=[Given((*plans, *episodes))])
    planner, developer = (everything_in(request) for request in scripted.requests)
    assert (planner.count("PLAN"), planner.count("EPISODE")) == (4, 0)
    assert (developer.count("PLAN"), developer.count("EPISODE")) == (0, 6)


def folder(**files):
    for name, text in files.items():
        path = Path("given", name.replace("_", "."))
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return [{"use": "smith.semantic", "folder": "given"}]


def test_a_folder_of_demonstrations_and_tools_is_semantic_memory():
    library = folder(
        tools_py="import math\ndef _by():\n    return 2\ndef scale(n):\n    return math.prod([n, _by()])\n"
        "def double(number: int):\n    'Does it.'\n    return scale(number)\nprint('not run')",
        how_MD="\ufeff# Doubling\r\n\r\nDouble the number 4.\r\n\r\n```python\r\nfinal_answer(double(4))\r\n```\r\n",
        note_md="Numbers may be negative.",
    )
    config = school("smith", library=library, scheduler="none", learners=[])
    assert evosmith.run(config).test.before == 1
    assets = final_library()
    assert assets["demonstration-how"].examples == (Example("Double the number 4.", "final_answer(double(4))"),)
    assert (assets["demonstration-how"].uses, assets["double"].uses) == (("double",), ("scale",))
    assert assets["demonstration-note"].text == "Numbers may be negative."
    assert evosmith.run(config | {"ablate": ["no_demonstrations"]}).test.before == 0


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a_txt": "x"}, "not a folder with .md"),
        ({"a_py": "def f(:"}, "a.py is not valid Python"),
        ({"a_py": "def f(): pass", "b_py": "def f(): pass"}, "both define f"),
        ({"a_md": "Task\n```python\nx = (\n```"}, "code in .*a.md is not valid"),
        ({"a_md": "```python\nx = 1\n```"}, "has no text"),
        ({"a_md": "caf\xe9".encode("latin-1")}, "Save it as UTF-8"),
        ({"a_md": "x" * 1_000_001}, "Shorten it"),
    ],
)
def test_a_bad_folder_is_refused_before_any_call(files, message):
    config = school("smith", library=folder(**files))
    with pytest.raises(ConfigError, match=message):
        evosmith.run(config)
    assert config["model"].requests == []


@pytest.mark.parametrize("sandbox", ["monty", "unconfined"])
def test_the_demonstrations_that_ship_work(sandbox):
    async def answers(ctx):
        found = []
        for example in (example for asset in ctx.library for example in asset.examples):
            async with ctx.workspace(evosmith.Task("shown", example.prompt)) as workspace:
                found.append((await workspace.run(example.code)).answer)
        async with ctx.workspace(evosmith.Task("t", "", {"f": b"a\nbb\n"}), [ctx.library["find_lines"]]) as workspace:
            return [*found, (await workspace.run("final_answer(find_lines('f', 'b'))")).answer]

    assert inside(answers, library=["smith.semantic"], sandbox=sandbox) == [
        "80",
        "wiki.example.org",
        "Oslo",
        "['2: bb']",
    ]


def test_without_episodes_nothing_is_learned():
    assert evosmith.run(school("smith", ablate=["no_episodes", "one_path"])).test.after == 0


def test_working_code_is_kept_with_its_debugging_history():
    stumble = ("this step:", lambda request: fenced("undefined_name") if asked(request) == 100 else None)
    evosmith.run(school("smith", model=model(stumble), tasks=Doubling(1, 0, 1), ablate=["one_path"]))
    learned = [asset for asset in final_library() if asset.data.get("debugging")]
    assert {asset.kind for asset in learned} == {"episode", "tool"}
    assert all("NameError" in asset.data["debugging"][0] for asset in learned)


@pytest.mark.parametrize("warnings", [False, True])
def test_failures_are_dropped_unless_they_are_wanted_as_warnings(warnings):
    always_wrong = (
        "this step:",
        lambda request: None if "Avoid this" in everything_in(request) else fenced("final_answer(0)"),
    )
    config = school("smith", model=model(always_wrong), learners=[{"use": "smith.episodes", "warnings": warnings}])
    assert evosmith.run(config | {"ablate": ["one_path"]}).test.after == warnings


def test_retrieval_moves_from_semantic_to_episodic_memory():
    evosmith.run(school("smith", ablate=["one_path"], selector={"min_similarity": 0}, scheduler={"size": 2}))
    first, last = rounds()[0].measures, rounds()[-1].measures
    assert (first["semantic_share"], first["episodic_share"]) == (1, 0)
    assert 0 < last["episodic_share"] == pytest.approx(1 - last["semantic_share"])


def test_code_that_does_not_run_cleanly_is_not_kept():
    broken = Asset("episode", "broken", examples=(Example("Double the number 100.", "final_answer(lost * 2)"),))
    evosmith.run(school(scheduler="minibatches", learners=[Teach((broken,))], gates=["smith.runs_cleanly"]))
    assert "NameError" in refusals()


def test_difficulty_is_the_expected_level_under_the_weighted_consensus():
    assert distribution(Estimate(2, 2, 4), 5) == pytest.approx([0, 3 / 6, 2 / 6, 1 / 6, 0])
    assert difficulty([1, 0, 0], [0, 0.75, 0.25], 0.25) == 0.25 * 1 + 0.75 * (0.75 * 2 + 0.25 * 3)


@given(st.builds(Estimate, st.integers(), st.integers(), st.integers()), st.integers(2, 20))
def test_any_estimate_is_a_distribution(estimate, levels):
    chances = distribution(estimate, levels)
    assert (len(chances), min(chances) >= 0, sum(chances)) == (levels, True, pytest.approx(1))


@frozen
class Marks:
    passing: bool

    def judge(self, ctx, task, attempt, reference):
        return Verdict(self.passing or task.id == "t103")


def order(passing=True, **options):
    """The planning proxy finds t103 easiest and t100 hardest. The exploring one finds the reverse."""

    def rate(request):
        place = asked(request) - 100
        level = 4 - place if "A plan for it" in everything_in(request) else place + 1
        return dict.fromkeys(["likeliest_level", "lowest_level", "highest_level"], level)

    scheduler = {"use": "smith.curriculum", "weight": 1.0} | options
    evosmith.run(school(model=model(("How hard", rate)), planner=Idle(), judge=Marks(passing), scheduler=scheduler))
    ids = {task.key: task.id for task in Doubling().load().train}
    return [" ".join(ids[outcome.task] for outcome in closed.outcomes) for closed in rounds()]


def test_tasks_go_from_easy_to_hard_by_the_proxies_weighted_consensus():
    assert order() == ["t103", "t102", "t101", "t100"]
    assert order(weight=0.0) == ["t100", "t101", "t102", "t103"]


def test_a_level_is_repeated_until_the_success_rate_earns_promotion():
    assert order(passing=False) == ["t103", "t102", "t102", "t101", "t101", "t100", "t100"]
    assert order(passing=False, promote_at=0.0) == ["t103", "t102", "t101 t102", "t100 t101", "t100"]


def test_the_react_proxy_rates_what_it_saw_itself_do():
    config = school(planner=Idle(), scheduler="smith.curriculum", tasks=Doubling(1, 0, 1))
    evosmith.run(config)
    assert sum("The agent ran" in prompt for prompt in prompts(config["model"], "How hard")) == 1
    assert sum(map(is_agent, config["model"].requests)) == 1
