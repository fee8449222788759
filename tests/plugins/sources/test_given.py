"""What the user gave is in reach on every task, whatever its wording, and stop words retrieve nothing."""

from pathlib import Path

import pytest

import evosmith
from evosmith import Asset, Task, settle
from evosmith.testing import Scripted
from evosmith_kit import asset_tokens, prompt_limit
from evosmith_plugins.memory.keyword import Keyword
from evosmith_plugins.memory.nearest import Nearest
from evosmith_plugins.methods.mem2evolve.threshold import Threshold
from evosmith_plugins.methods.recreate.on_demand import OnDemand
from evosmith_plugins.methods.skillsmith.retrieval import Ecological
from evosmith_plugins.methods.smith.recall import Recall
from support import everything_in, fenced, inside, library_of

SELECTORS = [Nearest(), OnDemand(), Ecological(), Threshold(), Recall()]
QUESTION = "A crate is 3 ft wide. How wide is that in cm?"


def sources(skill_words=10, tools=1, **options):
    Path("skills/packing").mkdir(parents=True)
    body = "Pad corners. " * (skill_words // 2) + "Tape it last."
    Path("skills/packing/SKILL.md").write_text(f"---\ndescription: Packing fragile goods.\n---\n{body}")
    functions = [
        f'def metric_{n}(feet):\n    """Imperial lengths, kind k{n}."""\n    return {n}\n' for n in range(tools)
    ]
    Path("tools.py").write_text("".join(functions))
    return [{"use": "skills", "folder": "skills", **options}, {"use": "python", "files": ["tools.py"], **options}]


async def choices(ctx):
    return [await settle(selector.select(ctx, QUESTION)) for selector in SELECTORS]


def test_every_selector_shows_all_that_fits_however_long():
    found = inside(choices, library=sources(skill_words=4000), model=Scripted(context_tokens=100_000))
    assert [[asset.name for asset in assets] for assets in found] == [["metric_0", "packing"]] * len(SELECTORS)
    assert asset_tokens(found[0][1]) > 6000


def test_a_source_can_be_left_to_retrieval():
    assert inside(choices, library=sources(always_shown=False))[0] == []


def test_what_does_not_fit_is_listed_and_can_be_read_and_called(caplog):
    async def use(ctx):
        for assets in await choices(ctx):
            assert sum(map(asset_tokens, assets)) <= prompt_limit(ctx) // 3
            assert assets[0].name == "read_about"
        async with ctx.workspace(Task("t", ""), assets) as workspace:
            steps = ["print(read_about('packing'))", "print(read_about('packing', 3))", "print(read_about('k57'))"]
            return assets[0].text, [(await workspace.run(step)).output for step in [*steps, "metric_57(1)"]]

    keys = {"library": sources(skill_words=500, tools=60), "model": Scripted(context_tokens=4000)}
    listed, (first, last, searched, called) = inside(use, **keys)
    assert "There is no room to list" in listed
    assert (first[:12], first[-27:], last[-14:]) == ("Pad corners.", "[There is more on page 2.]\n", "Tape it last.\n")
    assert (searched, called) == ("metric_57 (tool): Imperial lengths, kind k57.\n", "57\n")
    assert caplog.text.count("The largest is packing") == 1


@pytest.mark.parametrize("planner", ["react", "direct"])
def test_a_skill_that_is_too_long_is_named_beside_a_tool_that_fits(planner):
    model = Scripted(default="Final answer: 91", context_tokens=4000)
    keys = {"library": sources(skill_words=2000), "sandbox": "monty", "planner": planner}
    evosmith.solve(QUESTION, model=model, set=keys, store=None)
    shown = everything_in(model.requests[0])
    assert ["Packing fragile goods." in shown, "metric_0(feet)" in shown, "Pad corners" in shown] == [True, True, False]


def test_a_team_has_the_given_tools_and_still_makes_one_where_none_suits():
    def reply(request):
        if "already defined" in everything_in(request):
            return fenced("final_answer([metric_0(1), centimetres(1)])")
        return fenced("def centimetres(feet):\n    return 30")

    planner = {"use": "mem2evolve.team", "max_subtasks": 1, "create_experts": False}
    keys = {"library": sources(), "sandbox": "monty", "planner": planner, "selector": "mem2evolve.threshold"}
    attempt = evosmith.solve(QUESTION, model=Scripted(reply), set=keys, store=None)
    assert (attempt.answer, attempt.shown) == ("[0, 30]", ("metric_0", "packing"))


def test_stop_words_alone_retrieve_nothing_and_wording_and_symbols_still_do():
    cues = {
        "prose": "Use this when the user asks what is in a set of slides, or of the notes.",
        "spanish": "Cuando el usuario pide el resumen de la factura, que es para el cliente.",
        "wording": "what is the 0 th letter of word ?",
        "symbols": "( [ { } ] ) < >",
        "bare": "is it this or that ?",
    }
    queries = {
        "What is the name of the river?": [],
        "¿Cuál es el nombre de la ciudad que es para el rey?": [],
        "What is in the slides?": ["prose"],
        "What is the 4th letter of the word zebra?": ["wording"],
        "( [ < > ]": ["symbols"],
        "Is it this or that?": ["bare"],
    }
    library = library_of(*(Asset("lesson", name, cue=cue) for name, cue in cues.items()))

    async def found(ctx):
        hits = {query: await Keyword().search(ctx.fork(library=library), query, (), 9) for query in queries}
        return {query: [hit.asset.name for hit in hits[query] if hit.similarity > 0.5] for query in queries}, hits

    close, hits = inside(found)
    assert close == queries
    assert [hit.asset.name for hit in hits["What is the name of the river?"]] == ["bare"]
