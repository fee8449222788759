"""The planner `native`: each tool call is an ordinary step of code."""

import ast
import json
from itertools import pairwise
from os.path import commonprefix
from pathlib import Path

import pytest
from attrs import evolve, frozen
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from core.test_remote import Looped, outcome
from evosmith import Asset, ConfigError, Dataset, Example, Mistake, Reply, Stopped, Task, ToolCall, ToolSpec
from evosmith.testing import Scripted, tool_call
from evosmith_kit.dialogue.fitting import size
from evosmith_plugins.planners.native.built_in import BASH, FILE_TOOLS
from evosmith_plugins.planners.native.toolbox import Toolbox
from support import Doubling, Given, Probe, ask_sql, everything_in

SHOP = Path(__file__).parents[2] / "docs/examples/shop/shop.toml"
ANSWER = [tool_call("final_answer", answer=600)]


def playing(*turns, **options):
    """A model that gives its replies in order. It goes by the conversation, so it can serve several attempts."""
    return Scripted(lambda request: turns[sum(m.role != "tool" for m in request.messages) - 2], **options)


def native(model, **keys):
    base = {"preset": "baseline", "planner": "native", "sandbox": "monty", "memory": "keyword"}
    return base | {"tasks": Doubling(0, 0, 1), "model": model} | keys


def results_in(request):
    return [message.content for message in request.messages if message.role == "tool"]


def only_attempt():
    with evosmith.open_run() as run:
        return run.attempt(run.sql("SELECT attempt FROM scores")[0]["attempt"])


@frozen
class Repository:
    def load(self):
        files = {"src/sums.py": b"# caf\xe9\r\ndef total(a, b):\r\n    return a - b\r\n"}
        train, test = (Task(name, f"Mend the {name} sums.", files) for name in ("first", "second"))
        return Dataset((train,), (), (test,), {train.key: "600", test.key: "600"})


@pytest.mark.parametrize("sandbox", ["monty", "bubblewrap"])
def test_file_tools_are_steps_that_a_learner_can_run_again(sandbox, request):
    if sandbox == "bubblewrap":
        request.getfixturevalue("bubblewrap")
    model = playing(
        [tool_call("python", code="path = 'mine'"), tool_call("view_file", path="src/sums.py", start_line=2)],
        [
            tool_call("edit_file", path="src/sums.py", old_text="a", new_text="x"),
            tool_call("edit_file", path="src/sums.py", old_text="a - b", new_text="a + b"),
            tool_call("write_file", path="new/it's.txt", content='"""{x}\\n é'),
            tool_call("view_file", path="new/it's.txt", end_line=None),
            tool_call("python", code="path"),
        ],
        ANSWER,
    )

    async def run_again(ctx, results):
        async with ctx.workspace(results[0].task) as workspace:
            seen = [await workspace.run(step.input) for step in results[0].attempt.runs]
            content = await workspace.run("import pathlib\npathlib.Path('src/sums.py').read_bytes()")
        return [each.output for each in seen] == [step.output for step in results[0].attempt.runs], content.output

    keys = {
        "tasks": Repository(),
        "sandbox": sandbox,
        "scheduler": "minibatches",
        "learners": [probe := Probe(run_again)],
    }
    assert evosmith.run(native(model, **keys)).test.after == 1
    _, viewed, ambiguous, *rest = results_in(model.requests[-1])
    assert viewed == "2\tdef total(a, b):\r\n3\t    return a - b\r\n[The file has 3 lines.]"
    assert ambiguous.endswith("old_text must occur once, and occurs 4 times")
    assert rest == ["Edited.", "Written.", '1\t"""{x}\\n é\n[The file has 1 lines.]', "'mine'"]
    assert probe.returned[0] == (True, "b'# caf\\xe9\\r\\ndef total(a, b):\\r\\n    return a + b\\r\\n'\n")
    assert ("bash" in [tool.name for tool in model.requests[0].tools]) == (sandbox == "bubblewrap")


def test_the_shell_shares_the_working_folder_and_a_command_can_be_timed_out(bubblewrap):
    model = playing(
        [tool_call("write_file", path="a.txt", content="hi"), tool_call("bash", command="cat a.txt; exit 3")],
        [tool_call("bash", command="sleep 60", timeout=1)],
        "It is done.\nFinal answer: 600",
    )
    assert evosmith.run(native(model, sandbox="bubblewrap")).test.after == 1
    assert results_in(model.requests[-1])[1:] == ["hi[exit code 3]", "[killed after 1 seconds]"]


def test_a_bad_call_is_explained_and_costs_only_that_call():
    bad = {
        "no tool named 'pyhton'. Did you mean 'python'?": tool_call("pyhton", code="1"),
        "not JSON": ToolCall("", "python", '{"code": "1'),
        "must be a JSON object": ToolCall("", "python", "[1]"),
        "no parameter 'cod'. Did you mean 'code'?": tool_call("python", cod="1"),
        "code must be of the type string": tool_call("python", code=1),
        "needs old_text and new_text": tool_call("edit_file", path="a"),
        "Lines count from 1": tool_call("view_file", path="a", start_line=0),
        "An earlier call of this reply failed": tool_call("final_answer", answer="1"),
    }
    calls = (ToolCall("a", "python", '{"code": "x = 1\nx + 1"}'), ToolCall("b", "python", '{"code": "x = 5"}'))
    cut = Reply("", "length", tool_calls=calls)
    model = playing(
        [*bad.values(), tool_call("python", code="6 * 7")], cut, "", [tool_call("python", code="x")], ANSWER
    )
    assert evosmith.run(native(model)).test.after == 1
    *told, good, whole, unfinished, x = results_in(model.requests[-1])
    assert [expected in text for expected, text in zip(bad, told, strict=True)] == [True] * len(bad)
    assert (good, whole, "cut off" in unfinished, x) == ("42", "2", True, "1")
    assert "Your reply was empty" in model.requests[3].messages[-1].content
    assert [step.input for step in only_attempt().runs] == ["6 * 7", "x = 1\nx + 1", "x"]


@pytest.mark.parametrize(
    ("reply", "calls", "why"),
    [
        ([tool_call("python", code="1")], 4, "repeated a step"),
        ([tool_call("nothing")], 3, "its calls were invalid"),
        (Reply("", "refused"), 1, "refused"),
        ('<tool_call>{"name": "python"}</tool_call>', 1, "--tool-call-parser"),
    ],
)
def test_an_agent_that_gets_nowhere_scores_0_with_the_cause(reply, calls, why):
    model = Scripted(lambda _: reply)
    assert (evosmith.run(native(model)).test.after, len(model.requests)) == (0, calls)
    assert why in only_attempt().error


def test_the_librarys_tools_are_offered_and_examples_are_not_shown_as_turns():
    def tool(name, parameters, body):
        code = f"def {name}({parameters}):\n    return {body}"
        return Asset("tool", name, text=f"{name}({parameters}): Helps.", code=code, pinned=True)

    example = Asset("episode", "e", examples=(Example("Double 2.", "final_answer(2 * 2)"),), pinned=True)
    assets = (tool("twice", "numbers: list[int]", "2 * numbers[0]"), tool("total", "*numbers", "sum(numbers)"), example)
    model = playing([tool_call("twice", number=1), tool_call("twice", numbers=[300])], ANSWER)
    assert evosmith.run(native(model, library=[Given(assets)])).test.after == 1
    system, task = model.requests[0].messages
    schema = {"type": "object", "properties": {"numbers": {"type": "array"}}, "required": ["numbers"]}
    assert model.requests[0].tools[-1] == ToolSpec("twice", assets[0].text, schema)
    assert ("total(*numbers)" in system.content, "twice(" in system.content) == (True, False)
    assert task.content.index("final_answer(2 * 2)") < task.content.index("Double the number 300.")
    wrong, right = only_attempt().runs
    assert ("TypeError" in wrong.error, right.input) == (True, "print(twice(numbers=[300]))")
    assert only_attempt().called == ("twice",)


def test_an_environments_actions_are_tools_and_its_end_state_is_scored():
    def shopper(request):
        colour, kind = request.messages[1].content.split()[3:5]
        if not (results := results_in(request)):
            return [tool_call("buy", id=99), tool_call("search", kind=kind)]
        if len(results) > 2:
            return "I have bought it."
        assert "There is no item 99" in results[0]
        fitting = [item for item in ast.literal_eval(results[1]) if item["colour"] == colour]
        return [tool_call("buy", id=min(fitting, key=lambda item: item["price"])["id"])]

    model = Scripted(shopper)
    summary = evosmith.run(SHOP, preset="baseline", model=model, set={"sandbox": "monty", "planner": "native"})
    buy = next(tool for tool in model.requests[0].tools if tool.name == "buy")
    assert (summary.test.after, buy.parameters["properties"]) == (1, {"id": {"type": "integer"}})


def test_a_model_that_cannot_call_tools_is_refused_before_any_call():
    @frozen
    class Plain:
        context_tokens: int = 8000

        def complete(self, request):
            raise AssertionError

    with pytest.raises(ConfigError, match=r'^models\.agent: it cannot call tools.*Set planner = "react"'):
        evosmith.run(native(Scripted(), models={"agent": Plain()}, planner={"use": "best_of", "planner": "native"}))


def long_haul(steps, chars, context, real_context=None):
    """A model that makes so many calls, each of which prints so many characters, and then answers."""
    made = []

    def script(request):
        if real_context and size(request.messages, request.tools) > real_context:
            return Reply("", "overflow")
        if "about to be cleared" in request.messages[-1].content:
            return f"I have made {len(made)} calls."
        made.append(request)
        code = f"print({len(made)}, 'x' * {chars})"
        return [tool_call("python", code=code)] if len(made) <= steps else ANSWER

    return Scripted(script, context_tokens=context)


def repeated_share(requests):
    """The share of all that was sent which repeats the start of the request before."""
    texts = [json.dumps(evosmith.to_data([request.tools, request.messages])) for request in requests]
    return sum(len(commonprefix(pair)) for pair in pairwise(texts)) / sum(map(len, texts))  # noqa: RUF071 (not paths)


def test_a_hundred_steps_stay_inside_the_context_and_seldom_break_the_prefix():
    model = long_haul(100, 2000, 32_000)
    assert evosmith.run(native(model, planner={"use": "native", "max_steps": 101})).test.after == 1
    sent = model.requests
    breaks = [new for old, new in pairwise(sent) if new.messages[: len(old.messages)] != old.messages]
    assert max(size(request.messages, request.tools) for request in sent) < 32_000 * 0.76
    assert (len(breaks), len(sent), repeated_share(sent) > 0.93) == (3, 104, True)
    recap = breaks[-1].messages[-1].content
    made = recap.partition("I have made ")[2].split()[0]
    assert f"Result:\n{made} xxx" in recap
    (stored,) = ask_sql("SELECT sum(length(request)) AS chars FROM effects WHERE kind = 'model'")
    assert stored["chars"] < 2 * 100 * 2000  # Each result is stored about once, and not in every later request.


def test_no_result_is_compacted_away_before_the_model_has_seen_it():
    made = []

    def script(request):
        if "about to be cleared" in request.messages[-1].content:
            return ""
        assert all(f"result {n} {'x' * 300}" in everything_in(request) for n in made[-8:])
        made.extend(numbers := range(len(made), len(made) + 8))
        calls = [tool_call("python", code=f"print('result', {n}, 'x' * 300)") for n in numbers]
        return calls if len(made) < 80 else ANSWER

    model = Scripted(script, context_tokens=6000)
    assert evosmith.run(native(model)).test.after == 1
    assert any("cleared for room" in request.messages[-1].content for request in model.requests)


def test_a_context_that_is_smaller_than_it_was_said_to_be_is_not_passed_again():
    model = long_haul(20, 2000, 32_000, real_context=7000)
    assert evosmith.run(native(model)).test.after == 1
    too_long = [size(request.messages, request.tools) > 7000 for request in model.requests]
    assert too_long[too_long.index(True) + 2 :].count(True) == 0  # The request for notes may be too long as well.


def counting():
    signed = {"thinking_blocks": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}]}
    first = Reply(
        "Counting.", thinking="Hm.", tool_calls=(ToolCall("a", "python", '{"code": "n = 299"}'),), echo=signed
    )
    return playing(first, [tool_call("python", code="n += 1")], [tool_call("python", code="final_answer(2 * n)")])


def test_an_attempt_resumes_in_its_middle_and_pays_for_nothing_twice():
    def out_of_credit(request):
        if len(request.messages) > 4 and not is_paid:
            raise Stopped("The quota is used up.")
        return counting().script(request)

    model, is_paid = Scripted(out_of_credit), False
    assert evosmith.run(native(model)).status == "stopped"
    is_paid, cut_off = True, model.requests.pop()
    assert evosmith.resume(set={"model": model}).test.after == 1
    assert model.requests[2:] == [cut_off]
    assert cut_off.messages[2].echo["thinking_blocks"][0]["signature"] == "s"


def test_a_command_that_prints_the_time_does_not_make_a_resumed_attempt_start_again(bubblewrap):
    def script(request):
        if len(request.messages) == 2:
            return [tool_call("bash", command="echo 600 > answer; date +%N")]
        if not is_paid:
            raise Stopped("The quota is used up.")
        return [tool_call("python", code="final_answer(open('answer').read().strip())")]

    model, is_paid = Scripted(script), False
    assert evosmith.run(native(model, sandbox="bubblewrap")).status == "stopped"
    is_paid = True
    resumed = evosmith.resume(set={"model": model})
    assert (resumed.test.after, resumed.usage.calls) == (1, 2)


def test_a_worker_leaves_the_same_journal():
    assert outcome(native(counting(), executor=Looped(losses=(4,)))) == outcome(native(counting()))


def test_show_and_the_report_give_the_tools_the_calls_and_their_results(cli):
    evosmith.run(native(counting()))
    shown = cli("show", "--task", "t300").out
    in_order = [
        "Tools offered: python, view_file, write_file, edit_file, final_answer",
        'Thinking:\n    Hm.\nReply:\n    Counting.\n    python({"code": "n = 299"})',
        "Code:\n    n = 299",
        "Sent: the messages and the reply of step 1, and then\nSent, as tool:\n    It printed nothing.",
        "Sent: the messages and the reply of step 3, and then",
    ]
    places = [shown.index(part) for part in in_order]
    assert places == sorted(places)
    assert cli("report", "--output", "report.html").code == 0
    assert all(part in Path("report.html").read_text() for part in ("It printed nothing.", "Replaces one passage"))


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)
NAMES = st.sampled_from(["command", "path", "content", "old_text", "new_text", "timeout", "class"]) | st.text()


@given(st.sampled_from(["bash", "write_file", "edit_file", "f"]), st.dictionaries(NAMES, JSON, max_size=3))
def test_arguments_are_refused_or_reach_the_tool_as_data(name, arguments):
    toolbox = Toolbox({tool.spec.name: tool for tool in (BASH, *FILE_TOOLS)}, {"f": ToolSpec("f", "", {})})
    try:
        code = toolbox.code_for(evolve(tool_call(name), arguments=json.dumps(arguments)))
    except Mistake:
        assert name != "f"
        return
    if name == "f":
        assert eval(code, {"f": lambda **given: given, "print": lambda value: value}) == arguments
    else:
        constants = [node.value for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Constant)]
        assert all(value in constants for value in arguments.values() if value is not None)
