"""Files are kept once and read when needed, and a folder's changes can be taken, stored and applied exactly."""

import base64
import hashlib
import json
import os
import shutil
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import duckdb
import pytest
from attrs import frozen
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import Dataset, EvosmithError, File, Folder, Task, Verdict
from support import ask_sql, config

LARGE = Random(0).randbytes(1_200_000)

paths = st.lists(st.sampled_from("ab"), min_size=1, max_size=3).map("/".join)
targets = st.lists(st.sampled_from(["a", "b", "..", "."]), min_size=1, max_size=3).map("/".join) | st.just("/")
entries = st.one_of(
    st.builds(File.of, st.binary(max_size=3), st.sampled_from([0o644, 0o755, 0o600])),
    st.builds(File, st.just("link"), target=targets),
    st.sampled_from([File("folder", 0o755), File("deleted")]),
)


def built(changes):
    folder = Folder()
    for name, file in changes:
        folder |= {name: file}
    return folder


def on_disk(folder):
    with TemporaryDirectory() as root:
        folder.write(Path(root))
        return Folder().changes_in(Path(root))


@given(*[st.lists(st.tuples(paths, entries), max_size=5).map(built)] * 3)
def test_changes_that_are_taken_in_turn_and_joined_give_what_was_left(first, second, third):
    start, changes = on_disk(first), Folder()
    for state in (second, third):
        with TemporaryDirectory() as root:
            state.write(Path(root))
            changes |= (start | changes).changes_in(Path(root))
    assert on_disk(start | changes) == on_disk(third)


@given(st.dictionaries(paths, entries, max_size=6))
def test_no_link_that_is_written_leads_out(files):
    with TemporaryDirectory() as outside:
        (root := Path(outside, "root")).mkdir()
        try:
            Folder(files).write(root)
        except (FileExistsError, IsADirectoryError, NotADirectoryError):  # A file was given as another's folder.
            return
        assert os.listdir(outside) == ["root"]
        for below, folders, names in os.walk(root):
            assert all(Path(os.path.realpath(Path(below, name))).is_relative_to(root) for name in folders + names)


def test_a_folder_is_a_mapping_of_names_to_bytes():
    task = Task("t", "", {"a": b"1"})
    assert (task.files == {"a": b"1"}, dict({"b": b"2"} | task.files)) == (True, {"b": b"2", "a": b"1"})
    assert ("a" in task.files | {"a": File("deleted")}, task.files.get("b")) == (False, None)
    with pytest.raises(TypeError, match="must be bytes"):
        Task("t", "", {"a": "text"})


def first_format(task_id, data):
    """A task's JSON and key, as the first release made them."""
    files = {"data.bin": base64.b64encode(data).decode()}
    text = json.dumps({"id": task_id, "prompt": "Q", "files": files, "category": "", "metadata": {}}, separators=",:")
    return text, hashlib.blake2b(f"[{text}]".encode(), digest_size=12).hexdigest()


def test_a_task_with_small_files_has_the_key_that_it_always_had():
    assert Task("t", "Q", {"data.bin": b"small"}).key == first_format("t", b"small")[1]


def test_a_first_format_store_is_migrated_with_the_files_in_its_rows_and_their_keys():
    shutil.unpack_archive(Path(__file__).parents[1] / "release/releases/0.1.0/project.tar.xz", ".")
    (database,) = Path("finished").glob("*/run.duckdb")
    text, key = first_format("large", LARGE)
    with duckdb.connect(database) as db:
        db.execute("INSERT INTO tasks VALUES (?, 0, 'train', 'large', '', 'Q', NULL, ?)", [key, text])

    def stored():
        with evosmith.open_run(store="finished") as run:
            task = run.dataset().train[0]
            return run.fact("format"), task.key, task.files["data.bin"] == LARGE

    assert stored() == (1, key, True)  # Reading leaves it as it is.
    evosmith.resume(store="finished")
    assert (stored(), Path("calls.log").exists()) == ((2, key, True), False)


@frozen
class Sharing:
    """Tasks that all have one file on the disk."""

    def load(self):
        files = {"data.bin": File.at(Path("data.bin"))}
        return Dataset(test=tuple(Task(f"t{n}", f"Task {n}", files) for n in range(3)))


@frozen
class Reversing:
    async def solve(self, ctx, task):
        Path("data.bin").write_text("The user has edited the original.")
        async with ctx.workspace(task) as workspace:
            await workspace.run(
                "from pathlib import Path\nPath('out').write_bytes(Path('data.bin').read_bytes()[::-1])"
            )
        return "done"


@frozen
class Reversed:
    can_be_tried = False

    def judge(self, ctx, task, attempt, reference):
        return Verdict(dict(task.files | attempt.files) == {"data.bin": LARGE, "out": LARGE[::-1]})


def sharing():
    Path("data.bin").write_bytes(LARGE)
    keys = {"planner": Reversing(), "grader": Reversed(), "sandbox": "unconfined", "scheduler": "none"}
    return config(tasks=Sharing(), learners=[], **keys)


def test_a_file_is_stored_once_and_read_from_the_store_wherever_that_is_moved():
    assert evosmith.run(sharing()).test.after == 1
    assert sorted(path.stat().st_size for path in Path(".evosmith").glob("*/files/*")) == [len(LARGE)] * 2
    assert ask_sql("SELECT max(length(response)) AS most FROM effects")[0]["most"] < 1000
    Path(".evosmith").rename("moved")
    with evosmith.open_run(store="moved") as run:
        task, (row, *_) = run.dataset().test[0], run.sql("FROM scores ORDER BY id")
        attempt = run.attempt(row["attempt"])
    assert (task.key, attempt.id) == (row["task"], row["attempt"])
    assert (task.files["data.bin"] == LARGE, attempt.files["out"] == LARGE[::-1]) == (True, True)
    shutil.rmtree("moved")
    with pytest.raises(EvosmithError, match="is gone"):
        task.files["data.bin"]


def test_variants_share_the_files_of_the_steps_that_they_share():
    Path("data.bin").write_bytes(LARGE)
    code = "```python\nopen('out', 'wb').write(open('data.bin', 'rb').read()[::-1])\nfinal_answer(1)\n```"
    keys = {"planner": "react", "model": {"use": "scripted", "default": code}}
    evosmith.compare(sharing() | keys | {"variants": {"one": {}, "other": {"planner.max_steps": 3}}})
    first, second = ([path.stat() for path in sorted(run.iterdir())] for run in Path(".evosmith").glob("*/files"))
    assert [status.st_ino for status in first] == [status.st_ino for status in second]
    assert len(first) == 2
