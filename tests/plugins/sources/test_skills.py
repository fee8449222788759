"""Skill folders are read as their authors meant, and leave as they came."""

import os
from pathlib import Path
from tempfile import mkdtemp

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from evosmith import Library
from evosmith_plugins.cli.folders import write_files
from evosmith_plugins.interchange.skills import skill_files
from evosmith_plugins.sources.skills import Skills


def page(folder, front_matter="description: Folds maps."):
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "SKILL.md").write_text(f"---\n{front_matter}\n---\nFold along the lines.\n")


def read(folder):
    source = Skills(Path(folder))
    source.start()
    return Library.of(source.assets(None))


def exported(library, folder):
    """The front matter of the skill `maps`, as an export writes it."""
    write_files(Path(folder), skill_files(library, list(library), "Measured."))
    return yaml.safe_load(Path(folder, "maps/SKILL.md").read_text().split("---")[1])


def test_linked_folders_are_read_once_and_a_broken_link_is_named(caplog):
    page("elsewhere/maps")
    page("skills/own")
    for name, target in {"maps": "../elsewhere/maps", "twin": "own", "loop": "..", "gone": "../absent"}.items():
        Path("skills", name).symlink_to(target)
    assert [asset.name for asset in read("skills")] == ["maps", "own"]
    assert "skills/gone is a link that leads nowhere" in caplog.text


def test_a_bad_page_is_skipped_with_a_warning(caplog):
    page("skills/good")
    page("skills/nameless", "name: nameless")
    page("skills/twin", "name: good\ndescription: The same name.")
    Path("skills/binary").mkdir()
    Path("skills/binary/SKILL.md").write_bytes(b"\xff\xfe")
    assert [asset.name for asset in read("skills")] == ["good"]
    for name in ("nameless", "twin", "binary"):
        assert f"skills/{name}/SKILL.md" in caplog.text


def test_a_file_that_is_left_behind_is_named(caplog):
    page("skills/maps")
    Path("secret.txt").write_text("hunter2")
    Path("skills/maps/.env").write_text("hunter2")
    Path("skills/maps/notes.txt").write_text("Twice.")
    for name, target in {"out": "../../secret.txt", "hidden": ".env", "alias": "notes.txt"}.items():
        Path("skills/maps", name).symlink_to(target)
    assert list(read("skills")["maps"].files) == ["alias", "notes.txt"]
    assert ".env, hidden, out" in caplog.text


@pytest.mark.parametrize(
    ("front_matter", "meant"),
    [
        ("description: Folds maps. Use when: one is open.", {"description": "Folds maps. Use when: one is open."}),
        ("description: Folds: maps\n  and charts.", {"description": "Folds: maps and charts."}),
        ("description: Folds map #3 and later.", {"description": "Folds map #3 and later."}),
        ("description: Folds maps. # Not charts.", {"description": "Folds maps."}),
        ("description: [Beta] Folds maps.", {"description": "[Beta] Folds maps."}),
        ('description: "Fold" a map.', {"description": '"Fold" a map.'}),
        ("description: Folds.\nargument-hint: [map] [times]", {"argument-hint": "[map] [times]"}),
        ("description: Folds.\nuser-invocable: false", {"user-invocable": False}),
        ('description: Folds.\nallowed-tools: ["Bash(ls -l:*)", Read]', {"allowed-tools": ["Bash(ls -l:*)", "Read"]}),
        (
            "description: Folds.\nmetadata:\n  kind: guide\n  owner: {team: a---b}",
            {"metadata": {"kind": "guide", "owner": {"team": "a---b"}, "measured": "Measured."}},
        ),
    ],
)
def test_front_matter_is_read_as_meant_and_exported_whole(front_matter, meant):
    page("skills/maps", front_matter)
    assert exported(read("skills"), "out").items() >= meant.items()


scalars = st.none() | st.booleans() | st.integers() | st.text(st.characters(codec="utf-8"), max_size=8)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner), max_leaves=5
)


@settings(max_examples=25)
@given(st.dictionaries(st.text("xyz", min_size=1), values, max_size=3))
def test_any_further_keys_are_kept(keys):
    folder = Path(mkdtemp(dir="."))
    page(folder / "in/maps", yaml.safe_dump({"description": "Folds.", **keys}).strip())
    assert exported(read(folder / "in"), folder / "out").items() >= keys.items()


def test_a_script_stays_executable_through_two_exports():
    page("skills/maps")
    Path("skills/maps/fold.sh").write_text("#!/bin/sh\n")
    Path("skills/maps/fold.sh").chmod(0o755)
    Path("skills/maps/notes.txt").write_text("Twice.")
    exported(read("skills"), "first")
    Path("first/maps/notes.txt").write_text("Three times.")
    exported(read("first"), "second")
    assert [os.access(f"second/maps/{name}", os.X_OK) for name in ("fold.sh", "notes.txt")] == [True, False]
    assert Path("second/maps/notes.txt").read_text() == "Three times."
