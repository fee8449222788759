"""A program, config or script that was written against a release still works. Additions are allowed."""

import json
from pathlib import Path

import pytest

import evosmith
from release.surface import losses, option_fields, surface

RELEASES = sorted((Path(__file__).parent / "releases").iterdir())
# These gave a wrong result, so changing them breaks no promise.
CORRECTED = (
    "source run: store: its default",  # It read the default store, whichever the new run was given.
    "gate helps: min_evidence: its default",  # At 1, the gate kept about a quarter of useless proposals.
    "memory dense: embedder: its default",  # The same model, with the same vectors, and no need of torch.
    "memory fusion: memories: its default",  # It holds a `dense`.
)


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def recorded(request):
    return json.loads((request.param / "surface.json").read_text())


def test_all_that_the_release_offered_is_still_offered(recorded):
    lost = [loss for loss in losses(recorded, surface()) if not loss.startswith(CORRECTED)]
    assert not lost, "\n".join(lost)


def test_a_replaced_prompt_may_still_use_every_variable(recorded):
    registry, tried = evosmith.Registry(), 0
    for offered in registry:
        for name, field in option_fields(f"{offered.kind} {offered.name}: ", offered.value, registry):
            if variables := recorded.get(name, {}).get("variables"):
                prompt = Path(f"{tried}.jinja")
                prompt.write_text(" ".join("{{ " + variable + " }}" for variable in variables))
                field.validator(None, field, prompt)  # It raises for a variable that the prompt is not given.
                tried += 1
    assert tried == sum(bool(promised.get("variables")) for promised in recorded.values()) > 0


def test_set_reaches_the_items_of_a_list_that_no_preset_names():
    rows = [(f"Task {n}", "1") for n in range(5)]
    assert evosmith.load_tasks(tasks=rows, set={"toolkits.attachments": False}).test


@pytest.mark.parametrize(
    "flags", [["--json", "--store", "elsewhere", "runs"], ["runs", "--json", "--store", "elsewhere"]]
)
def test_the_shared_flags_go_before_or_after_the_command(flags, cli):
    assert cli(*flags).json() == []


@pytest.mark.parametrize(
    ("then", "now", "breaks"),
    [
        ({"f": {}}, {"f": {}, "g": {}}, False),
        ({"f": {}}, {"g": {}}, True),
        ({"f(a)": {"position": 0}}, {"f(a)": {"position": 1}}, True),
        ({"f(a)": {"position": 0}}, {"f(a)": {"position": 0, "default": 1}}, False),
        ({"f(a)": {"default": 1}}, {"f(a)": {}}, True),
        ({"f": {"requires": ["a"]}}, {"f": {"requires": ["a", "b"]}}, True),
        ({"x": {"default": {"size": 1}}}, {"x": {"default": {"size": 1, "new": 0}}}, False),
        ({"x": {"default": [{"size": 1}]}}, {"x": {"default": [{"size": 2}]}}, True),
        ({"x": {"choices": ["a"]}}, {"x": {"choices": ["b", "a"]}}, False),
        ({"x": {"choices": ["a", "b"]}}, {"x": {"choices": ["a"]}}, True),
    ],
)
def test_a_loss_is_told_from_an_addition(then, now, breaks):
    assert any(losses(then, now)) == breaks
