"""The manual's examples run, its links lead somewhere, and its reference page is current."""

import re
from pathlib import Path

import pytest
import tomli

import evosmith
from reference import components_page
from school import model
from support import Doubling, write_tasks

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(python|toml)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_the_examples_run(page):
    write_tasks([{"question": f"What is {n} + 2?", "answer": n + 2} for n in range(10)])
    for language, source in BLOCK.findall(page.read_text()):
        if language == "toml":
            config = {"tasks": {"files": ["tasks.jsonl"]}, "sandbox": "monty"} | tomli.loads(source)
            assert evosmith.load_tasks(config).test  # This builds the models too, but does not call them.
            start = evosmith.compare if "variants" in config else evosmith.run
            assert start(config | {"model": "scripted", "models": {}}).status == "done"
        elif named := re.match(r"# (\w+\.py)\n", source):
            Path(named[1]).write_text(source)
        else:
            exec(source, {})


@pytest.mark.parametrize("path", sorted(ROOT.glob("docs/examples/experiments/*.toml")), ids=lambda path: path.stem)
def test_each_experiment_compares_variants_that_differ(path):
    offline = {"sandbox": "monty", "memory": "keyword", "seeds": [0], "tasks": Doubling(2, 1, 2)}
    if '"web"' in path.read_text():
        offline["toolkits"] = ["attachments", {"use": "web", "searcher": "none"}]
    comparison = evosmith.compare(path, model=model(), set=offline)
    assert comparison.status == "done"
    assert len({variant.runs for variant in comparison.variants}) == len(comparison.variants)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[\w-]+)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_each_promise_names_a_test_that_exists():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    named = re.findall(r"`([a-z0-9]+(?:_[a-z0-9]+)+)`", (ROOT / "docs/reliability.md").read_text())
    assert len(named) > 40
    assert [name for name in named if f"def test_{name}(" not in tests] == []


def test_the_reference_page_is_current():
    assert (ROOT / "docs/components.md").read_text() == components_page(), "run `make docs`"
