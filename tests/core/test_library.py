from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosmith import Asset, Bundle, Library, Mistake
from evosmith.spec.serialise import from_json, to_json
from support import library_of


def tool(name, *uses, code=""):
    return Asset("tool", name, code=code, uses=uses)


def test_a_child_leaves_its_parent_as_it_was():
    parent = library_of(tool("a"))
    child = parent.apply(Bundle((parent.remove("a"), parent.put(tool("b"))), "swap"))
    assert [asset.name for asset in parent] == ["a"]
    assert [asset.name for asset in child] == ["b"]
    assert child.parents == (parent.id,)


def test_a_bundle_is_rebased_when_its_names_are_untouched():
    base = library_of(tool("a"))
    moved = base.apply(Bundle((base.put(tool("b")),), "other work"))
    assert moved.apply(Bundle((base.put(tool("a", code="x = 1")),), "edit"))["a"].code == "x = 1"


def test_a_bundle_is_refused_when_a_name_it_edits_has_changed():
    base = library_of(tool("a"))
    moved = base.apply(Bundle((base.put(tool("a", code="x = 1")),), "first"))
    with pytest.raises(Mistake, match="stale: a"):
        moved.apply(Bundle((base.put(tool("a", code="x = 2")),), "second"))


def test_a_bundle_that_changes_nothing_is_reported_as_unchanged():
    base = library_of(tool("a"))
    with pytest.raises(Mistake, match="unchanged"):
        base.apply(Bundle((base.put(tool("a")), base.remove("absent")), "nothing"))


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.sampled_from(["tool", "lesson", None]), st.booleans())))
def test_kinds_and_pinned_assets_follow_every_change(changes):
    library = Library()
    for name, kind, pinned in changes:
        with suppress(Mistake):
            edit = library.put(Asset(kind, name, pinned=pinned)) if kind else library.remove(name)
            library = library.apply(Bundle((edit,), ""))
        assert set(library.kinds) == {asset.kind for asset in library}
        assert {asset.name for asset in library.pinned} == {asset.name for asset in library if asset.pinned}


def test_a_merge_has_two_parents():
    other = library_of(tool("b"))
    base = library_of(tool("a"))
    assert base.apply(Bundle((base.put(tool("b")),), "merge", merges=other.id)).parents == (base.id, other.id)


NAMES = st.sampled_from("abcde")
EDITS = st.lists(st.tuples(NAMES, st.none() | st.lists(NAMES, max_size=2, unique=True)), min_size=1, max_size=3)


@given(st.lists(EDITS, max_size=12))
def test_no_sequence_of_bundles_leaves_a_dangling_use_or_a_cycle(sequence):
    library = Library()
    for wishes in sequence:
        edits = tuple(library.remove(name) if uses is None else library.put(tool(name, *uses)) for name, uses in wishes)
        try:
            library = library.apply(Bundle(edits, "random"))
        except Mistake:
            continue
        defined = set()
        for asset in library.with_dependencies(library):
            assert set(asset.uses) <= defined
            defined.add(asset.name)


def test_an_assets_files_are_stored_and_count_in_its_digest():
    bare = Asset("skill", "units")
    skill = Asset("skill", "units", files={"scripts/convert.py": b"print(1)\n", "table.bin": b"\0\xff"})
    assert from_json(to_json(skill), Asset) == skill
    assert skill.digest != bare.digest
    assert "files" not in to_json(bare)
