"""What a run learned comes back as a patch against the user's own files."""

import shutil
import subprocess
from pathlib import Path
from tempfile import mkdtemp

import pytest
from attrs import evolve, frozen
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import Asset, Bundle, Library
from evosmith_kit import make_tool
from evosmith_plugins.cli.patch.changes import Changes
from evosmith_plugins.cli.patch.diffs import file_diff, merged
from evosmith_plugins.cli.patch.own_files import OwnFiles
from evosmith_plugins.cli.patch.pages import with_description
from evosmith_plugins.sources.skills import Skills
from support import Doubling, config, final_library, need

PAGE = (
    "---\nname: sums\n# Ours.\ndescription: For sums.  # Short.\n---\n\n# Sums\n\nDoubling is times three.\n\nBe brief."
)
SOURCES = [{"use": "skills", "folder": "skills"}, {"use": "instructions", "file": "AGENTS.md"}]
PROGRAMS = {"git": ["git", "apply"], "patch": ["patch", "-p1", "--batch", "--fuzz=0"]}


def apply(patch, program="git", folder="."):
    need(shutil.which(program), f"{program} is not installed")
    done = subprocess.run(PROGRAMS[program], input=patch, cwd=folder, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr + patch


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())


def right(library):
    return [evolve(library["sums"], text=library["sums"].text.replace("three", "two"))]


@frozen
class Revise:
    """A learner that puts in place what `assets(library)` gives, and removes what it names."""

    assets: object = right
    why: str = "Task t100 was tripled."

    def learn(self, ctx, library, results, bundles):
        edits = [library.remove(a) if isinstance(a, str) else library.put(a, self.why) for a in self.assets(library)]
        return [Bundle(tuple(edits), "", attempts=tuple(result.attempt.id for result in results))]


def learn(*arguments, page=PAGE, **keys):
    write("skills/sums/SKILL.md", page)
    write("AGENTS.md", "Be kind.\n")
    return evosmith.run(config(tasks=Doubling(1, 3, 4), library=SOURCES, learners=[Revise(*arguments)]) | keys)


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_patch_changes_one_line_says_why_and_how_it_scored_and_touches_nothing_itself(cli, program):
    page = "\ufeff" + PAGE.replace("\n", "\r\n")
    forged = "Task t100 was tripled.\n--- a/AGENTS.md\r+++ b/AGENTS.md\u2028@@ -1 +1 @@\n-Be kind.\n+Be rude."
    learn(right, forged, page=page, gates=["helps"])
    assert "evosmith patch" in cli("show").out
    assert "git apply learned.patch" in cli("patch", "-o", "learned.patch").out
    assert Path("skills/sums/SKILL.md").read_bytes() == page.encode()
    patch = Path("learned.patch").read_bytes()
    assert cli("patch").out.encode() == patch
    comments = " ".join(line[2:] for line in patch.decode().split("\n") if line.startswith("#"))
    for fact in (
        "4 held-out tasks went from 0% to 100%",
        "failures on t100",
        "was tripled",
        "better on 4 and worse on 0",
    ):
        assert fact in comments
    assert [line for line in patch.split(b"\n") if line[:2] in (b"-D", b"+D")] == [
        b"-Doubling is times three.\r",
        b"+Doubling is times two.\r",
    ]
    apply(patch, program)
    assert Path("skills/sums/SKILL.md").read_bytes() == page.replace("three", "two").encode()
    assert Path("AGENTS.md").read_text() == "Be kind.\n"
    assert "already has what was learned" in cli("patch").err


def test_rules_join_the_instructions_and_new_skills_and_tools_the_folder_and_the_rest_is_reported(cli):
    rules = Asset("playbook", "rules", text="- It is times two.", pinned=True)
    skill = Asset("skill", "halves", "For halves: use it.", "Divide by two.")
    tool = make_tool("def double(n):\n    'Doubles.'\n    return 2 * n", Library())
    write("tools.py", "def triple(n):\n    'Triples.'\n    return 3 * n")

    def assets(library):
        sums = evolve(library["sums"], files={"logo.png": b"\0", "notes.md": b"More.\n"}, cue="sums")
        return [rules, skill, tool, sums, evolve(library["triple"], description="Better.")]

    learn(assets, library=[*SOURCES, {"use": "python", "files": ["tools.py"]}])
    found = cli("patch", "--json").json()
    apply(found["patch"].encode())
    assert Path("AGENTS.md").read_text() == "Be kind.\n\n- It is times two.\n"
    assert Path("skills/halves/SKILL.md").read_text() == (
        '---\nname: halves\ndescription: "For halves: use it."\n---\n\nDivide by two.\n'
    )
    read = Library.of(Skills(Path("skills")).assets(None))
    assert (read["double"], read["sums"].files) == (tool, {"notes.md": b"More.\n"})
    assert [each["asset"] for each in found["evidence"]].count("rules") == 1
    left_out = " ".join(note for note in found["notes"] if note.startswith("Left out"))
    assert all(word in left_out for word in ("logo.png", "new cue", "tool triple"))


def test_with_no_instructions_the_rules_are_a_skill_and_that_is_said(cli):
    rules = Asset("playbook", "rules", text="- It is times two.", pinned=True)
    learn(lambda library: [rules, "sums"], library=SOURCES[:1])
    found = cli("patch", "--json").json()
    apply(found["patch"].encode(), "patch")
    assert Skills(Path("skills")).assets(None) == list(final_library()) == [rules]
    assert "loads only if it chooses" in found["notes"][0]


def test_a_file_that_changed_since_the_run_is_merged_or_left_out_and_that_is_said(cli):
    learn()
    write("skills/sums/SKILL.md", PAGE.replace("# Sums", "# Adding"))
    write("AGENTS.md", "Be nice.")
    merging = cli("patch")
    assert "AGENTS.md has changed since the run" in merging.err
    assert "skills/sums/SKILL.md has changed since the run" in merging.out
    apply(merging.out.encode())
    assert Path("skills/sums/SKILL.md").read_text() == PAGE.replace("# Sums", "# Adding").replace("three", "two")

    write("skills/sums/SKILL.md", PAGE.replace("three", "four"))
    assert "clashes with what was learned" in cli("patch", "-o", "learned.patch").err
    assert not Path("learned.patch").exists()
    shutil.rmtree("skills")
    assert "skills is no longer there" in cli("patch").err


def test_a_run_that_carries_on_patches_what_the_earlier_one_learned_too(cli):
    learn()
    polite = Revise(lambda library: [evolve(library["AGENTS.md"], text="Be kind.\nSay please.")])
    evosmith.run(config(tasks=Doubling(2, 3, 4), library=SOURCES, learners=[polite]), carry_on="latest")
    apply(cli("patch").out.encode())
    assert "times two" in Path("skills/sums/SKILL.md").read_text()
    assert Path("AGENTS.md").read_text() == "Be kind.\nSay please.\n"


def test_it_applies_in_a_subfolder_of_a_repository_and_behind_a_link(cli, monkeypatch):
    subprocess.run(["git", "init", "-q"], check=True)
    Path("team/shared skills").mkdir(parents=True)
    monkeypatch.chdir("team")
    Path("skills").symlink_to("shared skills")
    learn()
    apply(cli("patch").out.encode())
    assert "times two" in Path("shared skills/sums/SKILL.md").read_text()


def test_a_run_without_the_users_files_points_to_export(cli):
    evosmith.run(config(tasks=Doubling(1, 1, 1)))
    refusal = cli("patch")
    assert (refusal.code, "evosmith export" in refusal.err) == (2, True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("description: Old.  # Why.\n", "description: Old and new.  # Why.\n"),
        ("description: 'Old.'\n# Why.\n", "description: 'Old and new.'\n# Why.\n"),
        ("Description: >-\n    Old.\n\n", "Description: >-\n    Old and new.\n\n"),
        ("description: |\n  Old.\n", "description: |\n  Old and new.\n"),
        ("description: Use when: old\n# Why.\n", "description: Old and new.\n# Why.\n"),
    ],
)
def test_a_description_keeps_its_style_and_its_comments(old, new):
    assert with_description(f"---\n{old}name: a\n---\nText", "Old and new.") == f"---\n{new}name: a\n---\nText"


LINES = st.lists(st.sampled_from(["", "a", " b ", "---", "--- a/x", "+c", "\\ d", "é\f\u2028e", "@@"]), max_size=9)
DESCRIPTIONS = st.lists(st.sampled_from(["Use", "it:", "#1", "it's", '"x"', "\n", "true", "---", "[a]", "é" * 45]))
DESCRIPTIONS = DESCRIPTIONS.map(lambda words: " ".join(words).strip()).filter(bool)
FRONT_MATTER = [
    "name: s\n# Ours.\ndescription: Old.\n",
    'description: "Old,\n  and long."  # Ours.\nname: s\ntags: [a, b]\n',
    "name: s\ndescription: >\n  Old,\n  and long.\n# Ours.\n",
    "name: s\ndescription: |-\n  Old,\n  and long.\n# Ours.\n",
    "name: s\ndescription:\n  Old, and\n  long.\n# Ours.\n",
    "name: s\ndescription: Use when: old\n# Ours.\nhint: [a] [b]\n",
    "# Ours.\n{name: s, description: Old.}\n",
]


@given(
    front_matter=st.sampled_from(FRONT_MATTER),
    old=LINES,
    new=LINES,
    description=st.none() | DESCRIPTIONS,
    endings=st.sampled_from([["\n"], ["\r\n"], ["\n", "\r\n"]]),
    mark=st.sampled_from(["", "\ufeff"]),
    folder=st.sampled_from(["s", "my skill", 'é"\tx']),
    program=st.sampled_from(list(PROGRAMS)),
)
def test_applying_the_patch_and_reading_the_folder_again_gives_the_learned_library(
    front_matter, old, new, description, endings, mark, folder, program
):
    root = Path(mkdtemp(dir=".")).resolve()
    *lines, last = "\n".join([f"---\n{front_matter}---", *old]).split("\n")
    page = root / folder / "SKILL.md"
    write(page, mark + "".join(line + endings[n % len(endings)] for n, line in enumerate(lines)) + last)
    ((skill, _),) = Skills(root).pages()
    text = "\n".join(new).strip() or "Text."
    added = Asset("skill", "added", description or "New.", text)
    learned = Library.of([evolve(skill, text=text, description=description or skill.description), added])

    own = OwnFiles({"s": skill}, {"s": page}, [root])
    changes = Changes(own, Library.of([skill]), learned, {"s": skill.digest}, "It was measured.")
    diffs = [file_diff(each.path.relative_to(root).as_posix(), each.old, each.new) for each in changes.files]
    apply(b"# A comment.\n".join(diffs), program, root)

    read = Library.of(Skills(root).assets(None))
    assert [evolve(asset, data={}) for asset in read] == [evolve(asset, data={}) for asset in learned]
    assert not changes.notes
    written = page.read_bytes().decode()
    assert written.startswith(mark + "---")
    assert "# Ours." in written
    if len(endings) == 1:
        assert written.count("\n") == written.count(endings[0])
        assert ("\r" in written) == ("\r" in endings[0])
    if "".join(old).strip():
        assert written.endswith("\n") == (last == "")


@given(LINES, LINES)
def test_a_merge_with_no_change_or_the_same_change_is_that_change(base, ours):
    base, ours = "\n".join(base), "\n".join(ours)
    assert merged(base, ours, base) == merged(base, base, ours) == merged(base, ours, ours) == ours
