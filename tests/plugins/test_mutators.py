"""Each operation on tools holds the model to its rule, and no bundle leaves a library broken."""

import re

import jsonschema
import pytest
from attrs import evolve, frozen
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import Asset, Bundle, Example, Library, Mistake, Reply
from evosmith_kit import make_tool
from school import keys_of, model, prompts, school
from support import Doubling, Given, Idle, fenced, final_library, refusals


def tool(code, *tests, uses=()):
    return evolve(make_tool(code, Library()), tests=tests, uses=uses)


TRIM = tool("def trim(text: str) -> str:\n    return text.strip()", "assert trim(' a ') == 'a'")
LOUD = tool(
    "def loud(text: str, marks: int = 0) -> str:\n    return text.upper() + '!' * marks", "assert loud('a') == 'A'"
)
GREET = tool("def greet(name):\n    return 'Hi ' + trim(name)", "assert greet(' Al') == 'Hi Al'", uses=("trim",))
SKILL = Asset("skill", "tidy", text="First call trim(text).", uses=("trim",))
EXPERT = Asset("expert", "editor", text="You edit.", uses=("trim",))
EPISODE = Asset("episode", "once", examples=(Example("Trim x.", "final_answer(trim(' x'))", "x"),), uses=("trim",))


def operate(operation, request, *replies, start=(TRIM, LOUD), **keys):
    """Runs one operation through a learner. `replies` pairs a pattern in a prompt with the code to give."""
    rules = [(pattern, fenced(code) if isinstance(code, str) else code) for pattern, code in replies]
    scripted = model(("Which operation", {"operation": operation}), ("Plan the operation", request), *rules)
    config = school(
        model=scripted,
        tasks=Doubling(1, 0, 1),
        planner=Idle(),
        library=[Given(start)],
        scheduler="minibatches",
        learners=["toolsmith"],
        mutators=[operation],
    )
    assert evosmith.run(config | keys).status == "done"
    return final_library()


def assert_refused(library, reason, start=(TRIM, LOUD)):
    assert re.search(reason, refusals()), refusals()
    assert list(library) == list(Library.of(start))


HALF = ("tests of half", "assert half(4) == 2")


def test_create_gives_a_tested_tool_with_an_mcp_name_and_schemas():
    helpers = "BY = 2\ndef divide(n, by):\n    return n // by\n"
    code = helpers + "def half(n: int, label='') -> int:\n    return divide(n, BY)\nprint(1)"
    half = operate("create", {"function_name": "Half!"}, HALF, ("function `half`", code))["half"]
    assert half.tests == ("assert half(4) == 2",)
    assert half.code == code.removesuffix("\nprint(1)")
    jsonschema.validate({"n": 4}, half.data["input_schema"])
    jsonschema.validate({"result": 2}, half.data["output_schema"])
    for wrong in ({"n": "4"}, {"label": "no n"}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(wrong, half.data["input_schema"])


@pytest.mark.parametrize(
    ("usage", "examples"),
    [
        ("def double(number):\n    return 0\nprint(double(100))", ["final_answer(double(100))"]),
        ("final_answer(double(1))", []),
        ("double(1)\nfinal_answer(200)", []),
    ],
)
def test_a_new_tool_is_shown_with_a_call_that_really_solves_its_task(usage, examples):
    assert [example.code for example in operate("create", {}, ("by calling", usage))["double"].examples] == examples


def test_a_tool_that_fails_its_tests_is_repaired_and_keeps_that_history():
    replies = [("fails a test", "def half(n):\n    return n // 2"), HALF, ("`half`", "def half(n):\n    return m")]
    half = operate("create", {"function_name": "half"}, *replies)["half"]
    assert "n // 2" in half.code
    assert "NameError" in half.data["debugging"][0]


@pytest.mark.parametrize(
    ("code", "tests", "reason"),
    [
        ("def half(n):\n    return n", HALF[1], "still fails"),
        ("def half(n):\n    final_answer(n)", HALF[1], "ended early"),
        ("def half(n):\n    return n", "def half(n):\n    return 2\nassert half(4) == 2", "still fails"),
        ("def half(n):\n    return n", "assert True\nhalf(4)\nassert 1", "no assert"),
        ("def half(n:\n", HALF[1], "not valid Python"),
        ("def half(n):\n    return 2", HALF[1], "memorised"),
        ("x = 2", HALF[1], "defines no function"),
        ("def half(text: str) -> str:\n    return text.strip()", HALF[1], "unchanged: trim"),
        (Reply("```python\ndef half(n", "length"), HALF[1], "truncated"),
    ],
)
def test_create_refuses(code, tests, reason):
    library = operate("create", {"function_name": "half"}, ("tests of", tests), ("`half`|fails a test", code))
    assert_refused(library, reason)


def test_tests_may_be_written_as_for_pytest():
    tests = (
        "import pytest\nfrom tools import half\ndef test_half():\n    got = half(4)\n    assert got == 2\ntest_half()"
    )
    library = operate(
        "create", {"function_name": "half"}, ("tests of", tests), ("`half`", "def half(n):\n    return n // 2")
    )
    assert library["half"].tests == ("import pytest\ndef test_half():\n    got = half(4)\n    assert got == 2",)


WRAP = {"tool": "trim", "new_function_name": "clean"}
CLEAN = ("tests of clean", "assert clean(' A ') == 'a'")


def test_wrap_leaves_the_inner_tool_and_moves_skills_to_the_wrapper():
    code = f"{TRIM.code}\ndef clean(text):\n    return trim(text).lower()"
    library = operate("wrap", WRAP, CLEAN, ("`clean`", code), start=(TRIM, GREET, SKILL))
    assert (library["trim"], library["greet"], library["clean"].uses) == (TRIM, GREET, ("trim",))
    assert (library["tidy"].text, library["tidy"].uses) == ("First call clean(text).", ("clean",))


def test_a_narrower_wrapper_has_its_skills_rewritten():
    shout = Asset("skill", "shout", text="Call loud(text, 3).", uses=("loud",))
    replies = [
        ("tests of yell", "assert yell('a') == 'A!!!'"),
        ("written before", {"instructions": "Call yell(text)."}),
        ("`yell`", "def yell(text):\n    return loud(text, 3)"),
    ]
    library = operate("wrap", {"tool": "loud", "new_function_name": "yell"}, *replies, start=(LOUD, shout))
    assert (library["shout"].text, library["shout"].uses) == ("Call yell(text).", ("yell",))


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("def clean(text):\n    return text.strip().lower()", "must call trim"),
        (
            "def trim(text):\n    return text[1:-1]\ndef clean(text):\n    return trim(text).lower()",
            "must call trim as it is",
        ),
        ("def clean(text, case):\n    return trim(text).lower()", "but takes case"),
        ("def clean(text):\n    return trim(text)", "unchanged"),
    ],
)
def test_wrap_refuses(code, reason):
    assert_refused(operate("wrap", WRAP, CLEAN, ("`clean`", code)), reason)


def test_a_repair_cannot_escape_the_rule():
    replies = [
        ("fails a test", "def clean(text):\n    return 'a'"),
        CLEAN,
        ("`clean`", "def clean(text):\n    return trim(text) * 2"),
    ]
    assert_refused(operate("wrap", WRAP, *replies), "still fails")


def test_a_new_body_passes_old_and_new_tests():
    replies = [("tests of", "assert trim('.a') == 'a'"), ("Rewrite", "def trim(text):\n    return text.strip(' .')")]
    library = operate("edit", {"tool": "trim", "part": "body"}, *replies, start=(TRIM, GREET))
    assert library["trim"].tests == ("assert trim('.a') == 'a'", *TRIM.tests)
    assert library["greet"] == GREET


@pytest.mark.parametrize(
    ("part", "code", "reason"),
    [
        ("body", "def trim(text: str) -> str:\n    'New words.'\n    return text.strip()", "unchanged"),
        ("body", "def trim(text, chars):\n    return text.strip(chars)", "only the body, but changes the inputs"),
        ("body", "def trim(text: str) -> list:\n    return [text]", "but changes the output"),
        ("inputs", "def trim(text, chars) -> list:\n    return [text]", "changes the inputs and output"),
        ("output", "def trim(text: str) -> str:\n    return text", "but changes the body"),
        ("body", "def trim(text):\n    return text.strip('.')", "still fails"),
    ],
)
def test_edit_refuses(part, code, reason):
    replies = [("tests of", "assert trim('.a') == 'a'"), ("Rewrite|fails a test", code)]
    assert_refused(operate("edit", {"tool": "trim", "part": part}, *replies), reason)


def test_a_new_body_that_breaks_a_caller_is_refused():
    replies = [("tests of", "assert trim('A') == 'a'"), ("Rewrite", "def trim(text):\n    return text.strip().lower()")]
    library = operate("edit", {"tool": "trim", "part": "body"}, *replies, start=(TRIM, GREET))
    assert_refused(library, "breaks its caller greet", (TRIM, GREET))


NEW_INPUTS = [
    ("tests of", "assert trim('.a', '.') == 'a'"),
    ("Rewrite", "def trim(text: str, chars: str) -> str:\n    return text.strip(chars)"),
]
CALLERS = (TRIM, GREET, SKILL, EXPERT, EPISODE)


def test_new_inputs_pull_every_caller_into_the_bundle():
    replies = [
        ("written before.*def greet", "def greet(name):\n    return 'Hi ' + trim(name, ' ')"),
        ("written before.*final_answer", "final_answer(trim(' x', ' '))"),
        ("instructions were written", {"instructions": "First call trim(text, chars)."}),
    ]
    library = operate("edit", {"tool": "trim", "part": "inputs"}, *replies, *NEW_INPUTS, start=CALLERS)
    assert library["trim"].data["input_schema"]["required"] == ["text", "chars"]
    assert "trim(name, ' ')" in library["greet"].code
    assert "trim(' x', ' ')" in library["once"].examples[0].code
    assert "chars" in library["tidy"].text


def test_a_caller_that_does_not_migrate_sinks_the_bundle():
    library = operate(
        "edit", {"tool": "trim", "part": "inputs"}, ("written before", GREET.code), *NEW_INPUTS, start=(TRIM, GREET)
    )
    assert_refused(library, r"trim\(name\) does not fit trim\(text: str, chars: str\)", (TRIM, GREET))


def test_a_new_output_changes_the_schema():
    replies = [
        ("tests of", "assert trim(' a') == ['a']"),
        ("Rewrite", "def trim(text: str) -> list[str]:\n    return text.split()"),
    ]
    library = operate("edit", {"tool": "trim", "part": "output"}, *replies)
    assert library["trim"].data["output_schema"]["properties"]["result"] == {"type": "array"}


@pytest.mark.parametrize(
    ("how", "body", "kept"),
    [
        ("series", "return loud(trim(text))", True),
        (
            "series",
            "parts = []\n    for c in trim(text):\n        parts.append(c)\n    return loud(text=''.join(parts))",
            True,
        ),
        ("series", "return trim(loud(text))", True),
        ("series", "return trim(text) + loud(text)", False),
        ("series", "loud(trim(text))\n    return 'A'", False),
        ("parallel", "a = trim(text)\n    return a + loud(text)", True),
        ("parallel", "return loud(trim(text))", False),
        ("parallel", "return trim(text)", False),
    ],
)
def test_compose_follows_the_data(how, body, kept):
    request = {"first_tool": "trim", "second_tool": "loud", "how": how, "new_function_name": "both"}
    library = operate(
        "compose", request, ("tests of", "assert 'A' in both('a')"), ("`both`", f"def both(text):\n    {body}")
    )
    assert ("both" in library, library["trim"], library["loud"]) == (kept, TRIM, LOUD)
    assert kept or "is not a function that calls trim" in refusals()


def split(
    right="text.rstrip()",
    caller="def greet(name):\n    return 'Hi ' + right(left(name))",
    skill="Call left, then right.",
):
    return operate(
        "split",
        {"tool": "trim", "first_function_name": "left", "second_function_name": "right"},
        ("tests of left", "assert left(' a') == 'a'"),
        ("tests of right", "assert right('a') == 'a'"),
        ("function `left`", "def left(text):\n    return text.lstrip()"),
        ("function `right`", f"def right(text):\n    return {right}"),
        ("only calls", "def trim(text):\n    return right(left(text))"),
        ("code was written", caller),
        ("instructions were written", {"instructions": skill}),
        start=(TRIM, GREET, SKILL, EXPERT),
    )


def test_split_replaces_a_tool_and_migrates_tools_skills_and_experts():
    library = split()
    assert "trim" not in library
    assert {library[name].uses for name in ("greet", "tidy", "editor")} == {("left", "right")}


@pytest.mark.parametrize(
    ("flaw", "reason"),
    [
        ({"right": "text"}, "do not cover trim"),
        ({"caller": GREET.code}, "greet"),
        ({"skill": "Call trim."}, "still names trim"),
    ],
)
def test_split_refuses(flaw, reason):
    assert_refused(split(**flaw), reason, (TRIM, GREET, SKILL, EXPERT))


def test_a_successor_takes_over_the_callers_and_an_epitaph_is_left():
    tidy = tool("def squeeze(text):\n    return ' '.join(text.split())")
    request = {"tool": "trim", "superseded_by": "squeeze", "reason": "It does more."}
    library = operate("retire", request, start=(*CALLERS, tidy))
    assert "trim" not in library
    assert {library[name].uses for name in ("greet", "tidy", "editor", "once")} == {("squeeze",)}
    with evosmith.open_run() as run:
        (epitaph,) = run.history().epitaphs
    assert (epitaph.asset, epitaph.why, epitaph.round) == (TRIM, "superseded by squeeze: It does more.", 1)


def test_a_successor_must_pass_the_old_tests():
    assert_refused(operate("retire", {"tool": "trim", "superseded_by": "loud"}), "loud does not supersede trim")


@pytest.mark.parametrize(
    ("passes", "start", "gone"), [(5, (TRIM,), False), (6, (TRIM,), True), (6, (TRIM, SKILL), False)]
)
def test_a_tool_with_no_successor_goes_after_five_idle_rounds_if_nothing_uses_it(passes, start, gone):
    scheduler = {"use": "minibatches", "passes": passes}
    assert (
        "trim" not in operate("retire", {"tool": "trim", "superseded_by": ""}, start=start, scheduler=scheduler)
    ) == gone


def test_rewrite_obeys_no_rule():
    replies = [("tests of", "assert trim(1, 2) == [3]"), ("Rewrite", "def trim(a, b) -> list:\n    return [a + b]")]
    assert "a + b" in operate("rewrite", {"tool": "trim"}, *replies)["trim"].code


@frozen
class Target:
    tool: str


@frozen
class Annotate:
    """A third party's mutator."""

    description = "Add a note to a tool."
    request = Target

    suffix: str = "\n# Noted."

    def mutate(self, ctx, library, request):
        return [library.put(evolve(library[request.tool], code=library[request.tool].code + self.suffix))]


@pytest.mark.parametrize(
    "learners",
    [
        ["toolsmith"],
        ["smith.tools"],
        ["mem2evolve.tools"],
        ["skillsmith.reflection"],
        ["recreate.optimiser", "recreate.synthesis"],
    ],
    ids=lambda learners: learners[0],
)
def test_every_learner_that_changes_tools_offers_exactly_the_configured_mutators(learners):
    scripted = model(("Which part", {"part": "tool"}), ("Which operation", {"operation": "Annotate"}))
    config = school(model=scripted, library=[Given((TRIM,))], scheduler="minibatches", learners=learners)
    evosmith.run(config | {"mutators": ["wrap", Annotate()]})
    menus = [r.schema["properties"]["operation"]["enum"] for r in scripted.requests if keys_of(r) == ["operation"]]
    assert {name for menu in menus for name in menu} - {"nothing"} == {"wrap", "Annotate"}
    assert "Annotate: Add a note to a tool." in prompts(scripted, "Which operation")[0]
    assert "# Noted." in final_library()["trim"].code


def test_a_third_partys_edit_is_tested_too():
    breaking = Annotate("\ndef trim(text):\n    return None")
    assert_refused(operate("Annotate", {"tool": "trim"}, mutators=[breaking]), "trim does not work")


NAMES = st.sampled_from("abcde")
CHANGES = st.lists(st.tuples(NAMES, st.none() | st.sets(NAMES, max_size=2), st.booleans()), min_size=1, max_size=3)


@given(st.lists(CHANGES, max_size=12))
def test_no_sequence_of_bundles_leaves_a_dangling_reference_or_a_cycle(sequence):
    library = earlier = Library()
    for changes in sequence:
        edits = []
        for name, uses, stale in changes:
            base = earlier if stale else library
            edits.append(base.remove(name) if uses is None else base.put(Asset("tool", name, uses=tuple(sorted(uses)))))
        before = list(library)
        try:
            earlier, library = library, library.apply(Bundle(tuple(edits), ""))
        except Mistake:
            assert list(library) == before
        sound = set()
        while ready := {asset.name for asset in library if set(asset.uses) <= sound} - sound:
            sound |= ready
        assert sound == {asset.name for asset in library}
