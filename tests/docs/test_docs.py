"""The manual's examples run, its links lead somewhere, and its reference page is current."""

import re
from pathlib import Path

import pytest

import evosmith
from docs.commands import check_commands
from docs.examples import BLOCK, run_examples
from reference import components_page
from school import model
from support import Doubling

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_the_examples_run(page):
    run_examples(page.read_text())


@pytest.mark.parametrize("page", [*PAGES, *sorted(ROOT.glob("contrib/*/README.md"))], ids=lambda page: page.name)
def test_the_commands_parse(page):
    check_commands(page.read_text())


@pytest.mark.parametrize("path", sorted(ROOT.glob("docs/examples/experiments/*.toml")), ids=lambda path: path.stem)
def test_each_experiment_compares_variants_that_differ(path):
    offline = {"sandbox": "monty", "memory": "keyword", "seeds": [0], "tasks": Doubling(2, 1, 2)}
    if '"web"' in path.read_text():
        offline["toolkits"] = ["attachments", {"use": "web", "searcher": "none"}]
    offline |= {key: model() for key in re.findall(r"^models\.\w+", path.read_text(), re.MULTILINE)}
    comparison = evosmith.compare(path, model=model(), set=offline)
    assert comparison.status == "done"
    assert len({variant.runs for variant in comparison.variants}) == len(comparison.variants)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^):#]+)(?:#[\w-]+)?\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_page_is_current():
    assert (ROOT / "docs/components.md").read_text() == components_page(), "run `make docs`"
