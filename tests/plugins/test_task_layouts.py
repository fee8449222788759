"""Columns are put together into prompts and right answers, and what the model does not see is named."""

import json
import os
import re
import shlex
import sqlite3
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import ConfigError, Message, Task, load_tasks, parse_assignment
from evosmith_plugins.tasks.files import Files
from support import write_tasks

QUESTION = "Which is a metal?"
LISTED = "A. Oak\nB. Iron\nC. Wool\n\nAnswer with the letter of the right choice."
ASKED = f"{QUESTION}\n\n{LISTED}"
THREE = ["Oak", "Iron", "Wool"]
LETTERED = dict(zip("ABC", THREE, strict=True))
PASSAGE = "Ida Moss keeps the lighthouse."
SPANS = [{"text": "Ida Moss", "answer_start": 0}, {"text": "Moss", "answer_start": 4}]


def load(*rows, **options):
    return Files(rows=rows, **options).load()


def saved(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content if isinstance(content, str) else json.dumps(content))
    return Path(name)


def right(dataset):
    return [[dataset.references.get(t.key), *dataset.alternatives.get(t.key, ())] for t in dataset.listed]


def prompts(dataset):
    return [task.prompt for task in dataset.listed]


def advice(text):
    """Each `--set` in a message, as a shell and the command line would read it."""
    flags = re.findall(r"--set ('.*?'(?=[\s.]|$)|\S+?(?=\.?(?:\s|$)))", str(text))
    return [dict([parse_assignment(shlex.split(flag)[0])]) for flag in flags]


def turn(role, content):
    return {"role": role, "content": content}


@pytest.mark.parametrize(
    "row",
    [
        {"question": QUESTION, **LETTERED, "correct": "B"},
        {"question": QUESTION, **LETTERED, "Correct Option": "(b)", "solution": "Iron conducts."},
        {"question": QUESTION, "choices": THREE, "answer": 1},
        {"question": QUESTION, "choices": THREE, "answer": "Iron"},
        {"question": QUESTION, "choices": THREE, "answer": "B) Iron"},
        {"question": QUESTION, "options": LETTERED, "answer": "Iron", "answer_idx": "B"},
        {"question": QUESTION, "options": ["A)Oak", "B)Iron", "C)Wool"], "rationale": "So B", "correct": "B"},
        {"question": QUESTION, "choices": {"text": THREE, "label": ["A", "B", "C"]}, "answerKey": "B"},
        {
            "question": {"stem": QUESTION, "choices": [{"label": k, "text": v} for k, v in LETTERED.items()]},
            "gold": "B",
        },
        {"ctx_a": "Which is", "ctx_b": "a metal?", "ctx": QUESTION, "endings": THREE, "split": "val", "label": "1"},
        {"sentence": QUESTION, "option_a": "Oak", "option_b": "Iron", "option_c": "Wool", "option_d": "", "label": "B"},
    ],
)
def test_choices_are_shown_under_letters_and_the_reference_is_the_letter(row):
    dataset = load(row)
    assert (prompts(dataset), right(dataset), dataset.listed[0].metadata["choices"]) == ([ASKED], [["B"]], LETTERED)


@given(st.lists(st.integers(0, 2), max_size=5), st.sampled_from([0, 1]))
def test_the_answers_show_whether_positions_count_from_0_or_1(picks, first):
    picks = [0, 2, *picks]
    dataset = load(*({"question": f"Q{n}", "choices": THREE, "answer": p + first} for n, p in enumerate(picks)))
    assert right(dataset) == [["ABC"[pick]] for pick in picks]


def test_where_they_do_not_show_it_the_user_is_told_or_asked(caplog):
    rows = [{"question": QUESTION, "choices": THREE, "answer": 1}]
    assert right(load(*rows)) == [["B"]]
    assert right(load_tasks(tasks=rows, set=advice(caplog.text)[0])) == [["A"]]
    rows = [{"question": "2 - 1?", "choices": [1, 5, 7], "answer": 1}]
    with pytest.raises(ConfigError, match="texts, or their positions") as error:
        load(*rows)
    assert [right(load_tasks(tasks=rows, set=keys)) for keys in advice(error.value)] == [[["A"]], [["B"]]]


def test_an_answer_that_is_none_of_its_choices_is_refused():
    with pytest.raises(ConfigError, match="row 3: .*'Tin' is none"):
        load(*({"question": f"Q{a}", "choices": THREE, "answer": a} for a in ("Oak", "Iron", "Tin")))


@pytest.mark.parametrize(
    ("row", "prompt"),
    [
        ({"Body": "Al has 9 figs.", "Question": "Less 4?", "Equation": "9 - 4"}, "Al has 9 figs.\n\nLess 4?"),
        ({"instruction": "Count the letters.", "input": "grape"}, "Count the letters.\n\ngrape"),
        ({"instruction": "Count a hand's fingers.", "input": ""}, "Count a hand's fingers."),
        (
            {"question": "Sum?", "table_title": "Fees", "table": "a | 5", "unit": "$"},
            "Fees\n\na | 5\n\nSum?\n\nUnit: $",
        ),
        ({"question": "Sum?", "table": [["a", 2], ["b", 3]], "choices": None}, "a | 2\nb | 3\n\nSum?"),
        (
            {"question": "Mean?", "constraints": "Round.", "format": "@m[x]"},
            "Mean?\n\nConstraints: Round.\n\nFormat: @m[x]",
        ),
        (
            {"prefix": "Be brief.", "question": "2 + 3?", "solution": "2 + 3 = 5", "code": "print(5)"},
            "Be brief.\n\n2 + 3?",
        ),
        ({"input": {"context": "Al has 5.", "question": "How many?"}}, "Al has 5.\n\nHow many?"),
        ({"input": {"text": "five", "language": "en"}}, '{"text": "five", "language": "en"}'),
    ],
)
def test_the_parts_of_a_prompt_are_put_together_and_its_solution_is_not(row, prompt):
    dataset = load(row | {"answer": 5})
    assert (prompts(dataset), right(dataset)) == ([prompt], [["5"]])


@pytest.mark.parametrize(
    ("row", "options", "metadata"),
    [
        (
            {"question": "Q", "answer": "1", "correct": True, "explanation": "So"},
            {},
            {"correct": True, "explanation": "So"},
        ),
        ({"question": "Q", "answer": "70", "a": 30, "b": 40}, {}, {"b": 40}),
        ({"question": "Q", "answer": "1", "context": "", "format": "mcq"}, {}, {"context": "", "format": "mcq"}),
        (
            {"question": "Q", "answer": "1", "context": "C"},
            {"template": "{{ question }}"},
            {"question": "Q", "context": "C"},
        ),
    ],
)
def test_a_task_that_is_whole_in_one_column_stays_as_it_is(row, options, metadata):
    assert load(row, **options).listed == [Task("task-1", "Q", metadata=metadata)]


def test_choices_that_the_question_already_lists_are_not_listed_again():
    row = {"question": "Which? (A) Oak (B) Iron", "choices": ["Oak", "Iron"], "answer": "B"}
    assert load(row).listed == [Task("task-1", row["question"], metadata={"choices": ["Oak", "Iron"]})]


def test_in_a_file_with_no_answers_what_a_prompt_asks_to_be_written_is_not_shown():
    assert prompts(load({"prompt": "Write of a fox.", "story": "A fox ran."})) == ["Write of a fox."]


@pytest.mark.parametrize(
    "content",
    [
        "input_question,output_answer,output_source\nWhere?,Rye,map",
        'status,input,expectedOutput\nACTIVE,Where?,"{""answer"": ""Rye"", ""source"": ""map""}"',
    ],
)
def test_an_exported_output_with_several_keys_is_whole_until_the_user_picks_one(content):
    dataset = Files((saved("t.csv", content),)).load()
    assert right(dataset) == [['{"answer": "Rye", "source": "map"}']]
    assert right(load_tasks(tasks="t.csv", set=advice(dataset.notes[0])[0])) == [["Rye"]]


def test_a_column_that_is_always_empty_is_not_the_reference():
    assert right(load({"question": "Q", "answer": None, "label": "B"})) == [["B"]]


@pytest.mark.parametrize("rest", [{"answer": "B"}, {"answer": "B", **LETTERED}])
@pytest.mark.parametrize("column", ["ledger", "2nd Witness", "range"])
def test_any_other_column_is_named_with_a_template_that_shows_it_and_no_solution(column, rest):
    secrets = {"rationale": "SECRET", "Equation": "SECRET", "code": "SECRET", "remark": "SECRET, so it is B."}
    rows = [{"question": QUESTION, column: "Paid in full", **rest, **secrets}]
    before = load(*rows)
    assert all(name in before.notes[0] for name in (column, "answer", *secrets))
    after = load_tasks(tasks=rows, set=advice("\n".join(before.notes))[0])
    assert prompts(after)[0].endswith(f": Paid in full\n\n{prompts(before)[0]}")
    assert ("SECRET" in prompts(after)[0], right(after), advice(after.notes)) == (False, [["B"]], [])


def test_with_no_known_answer_no_template_is_offered_since_any_column_may_hold_it():
    rows = [{"text": "My card is lost", "intent": "lost_card"}]
    assert "{{" not in str(load(*rows).notes)
    assert right(load_tasks(tasks=rows, set=advice("\n".join(load(*rows).notes))[0])) == [["lost_card"]]


@pytest.mark.parametrize(
    ("name", "content", "prompt"),
    [
        ("t.csv", "Who keeps it?,Ida\nSince when?,1990", "Who keeps it?"),
        ("t.csv", "claim,source,rationale,label\nIt is wet,It rained,So,Ida", "Claim: It is wet\n\nSource: It rained"),
        ("t.csv", "prompt,question,answer\nYou are kind,Who keeps it?,Ida", "Who keeps it?"),
        ("t.csv", "no,frage,answer\n1,Wer?,Ida", "No: 1\n\nFrage: Wer?"),
    ],
)
def test_an_errors_advice_reads_the_file_rightly(name, content, prompt):
    with pytest.raises(ConfigError) as error:
        Files((saved(name, content),)).load()
    dataset = load_tasks(tasks=name, set=advice(error.value)[0])
    assert (prompts(dataset)[0], right(dataset)[0]) == (prompt, ["Ida"])


def test_questions_choices_and_a_letter_need_no_header_row(caplog):
    dataset = Files((saved("t.csv", f'{QUESTION},Oak,Iron,Wool,B\n"Which, then?",text,None,id,A'),)).load()
    assert (prompts(dataset)[0], right(dataset)) == (ASKED, [["B"], ["A"]])
    assert "the header row is missing" in caplog.text


@pytest.mark.parametrize("choices", [json.dumps(THREE), repr(THREE)])
def test_a_tables_cell_may_spell_out_a_list(choices):
    assert prompts(Files((saved("t.tsv", f"question\tchoices\tanswer\n{QUESTION}\t{choices}\tB"),)).load()) == [ASKED]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('"Old Light" is where?\tRye\nIts sign?\t"Shut"', [('"Old Light" is where?', "Rye"), ("Its sign?", '"Shut"')]),
        ('Where?\tRye\nIts sign?\t"Shut"', [("Where?", "Rye"), ("Its sign?", '"Shut"')]),
        ('"""Old Light"" is where?"\tRye\n"Two\nlines"\tx', [('"Old Light" is where?', "Rye"), ("Two\nlines", "x")]),
        ('"Where?"\tRye\n"When?"\tMay', [("Where?", "Rye"), ("When?", "May")]),
    ],
)
def test_quotes_between_tabs_are_text_unless_they_wrap_cells(rows, expected):
    dataset = Files((saved("t.tsv", f"question\tanswer\n{rows}"),)).load()
    assert [(task.prompt, dataset.references[task.key]) for task in dataset.listed] == expected


@pytest.mark.parametrize(
    "document",
    [
        {
            "data": [
                {"title": "T", "paragraphs": [{"context": PASSAGE, "qas": [{"question": "Who?", "answers": SPANS}]}]}
            ]
        },
        {"context": PASSAGE, "question": "Who?", "answers": SPANS},
        {"context": PASSAGE, "question": "Who?", "answers": {"text": ["Ida Moss", "Moss"], "answer_start": [0, 4]}},
        {"context": PASSAGE, "examples": [{"input": "Who?", "target": {"value": "Ida Moss", "aliases": ["Moss"]}}]},
    ],
)
def test_a_passage_reaches_each_of_its_questions_and_any_listed_answer_is_right(document):
    dataset = Files((saved("t.json", document),)).load()
    assert (prompts(dataset), right(dataset)) == ([f"{PASSAGE}\n\nWho?"], [["Ida Moss", "Moss"]])


def test_where_some_questions_have_no_answer_in_the_passage_every_prompt_says_what_to_reply():
    dataset = load(*({"context": PASSAGE, "question": q, "answers": a} for q, a in [("Who?", SPANS), ("Why?", [])]))
    assert right(dataset) == [["Ida Moss", "Moss"], ["unanswerable"]]
    assert all('"unanswerable"' in prompt for prompt in prompts(dataset))


@pytest.mark.parametrize(
    ("row", "options", "expected"),
    [
        ({"question": "When?", "answer": ["1990"]}, {}, ["1990", '["1990"]']),
        ({"question": "Who?", "answer": ["Ida Moss", "Moss"]}, {}, ["Ida Moss", "Moss", '["Ida Moss", "Moss"]']),
        ({"question": "Who?", "ideal": ["Ida", "Bo"]}, {}, ["Ida", "Bo"]),
        ({"question": "Who?", "answer": ["Ida", "Bo"]}, {"lists": "any"}, ["Ida", "Bo", '["Ida", "Bo"]']),
        ({"question": "Who?", "answer": ["Ida", "Bo"]}, {}, ['["Ida", "Bo"]']),
        ({"question": "Who?", "answer": ["Ida Moss", "Moss"]}, {"lists": "whole"}, ['["Ida Moss", "Moss"]']),
        ({"question": "List the towns.", "answers": ["York", "New York"]}, {}, ['["York", "New York"]']),
        ({"question": "Factors of 6?", "answer": [2, 3]}, {}, ["[2, 3]"]),
    ],
)
def test_one_item_of_a_list_is_right_only_on_good_evidence(row, options, expected):
    assert right(load(row, **options)) == [expected]


def test_a_run_asks_how_unclear_lists_are_meant_and_either_answer_settles_it():
    keys = {"tasks": [{"question": f"Who, in {n}?", "answer": ["Ida", "Bo"]} for n in range(3)], "model": "scripted"}
    problems = evosmith.check_up(**keys, preset="baseline", set={"sandbox": "monty"}).problems
    assert advice(problems[0]) == [{"tasks.lists": "any"}, {"tasks.lists": "whole"}]
    for answer in advice(problems[0]):
        assert evosmith.check_up(**keys, preset="baseline", set={"sandbox": "monty"} | answer).problems == ()


def test_a_grader_of_whole_lists_does_not_go_along_with_a_guess_that_any_item_is_right():
    rows = [{"question": f"Who, in {n}?", "answer": ["Ida"]} for n in range(3)]
    found = evosmith.check_up(
        tasks=rows, model="scripted", preset="baseline", set={"sandbox": "monty", "grader": "json"}
    )
    assert {"tasks.lists": "whole"} in advice(found.problems[0])


EARLIER = [turn("system", "Be brief."), turn("user", "Hot?"), turn("assistant", "cold")]


@pytest.mark.parametrize(
    "row",
    [
        {"messages": [*EARLIER, turn("user", "Wet?"), turn("assistant", "dry")]},
        {"input": [*EARLIER, turn("user", "Wet?")], "ideal": "dry"},
        {"input": [*EARLIER, turn("user", "Wet?"), turn("assistant", "a guess")], "ideal": "dry"},
        {
            "prompt": [*EARLIER, turn("user", [{"type": "text", "text": "Wet?"}])],
            "completion": [turn("assistant", "dry")],
        },
        {"system": "Be brief.", "history": EARLIER[1:], "question": "Wet?", "answer": "dry"},
        {"inputs": {"messages": [*EARLIER, turn("user", "Wet?")]}, "outputs": {"message": turn("assistant", "dry")}},
        {
            "system": "Be brief.",
            "conversations": [
                {"from": speaker, "value": text}
                for speaker, text in [("human", "Hot?"), ("gpt", "cold"), ("human", "Wet?"), ("gpt", "dry")]
            ],
        },
    ],
)
def test_a_conversation_is_turns_and_its_last_reply_is_never_among_them(row):
    dataset = Files((saved("t.jsonl", row),)).load()
    (task,) = dataset.listed
    assert (task.turns, task.prompt, right(dataset)) == (tuple(Message(**t) for t in EARLIER), "Wet?", [["dry"]])
    assert "dry" not in str(task.metadata)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.jsonl", {"inputs": {"question": "Where?"}, "outputs": {"town": "Rye"}, "metadata": {"by": "me"}}),
        ("t.csv", "id,input_question,output_answer\n1,Where?,Rye"),
        ("t.csv", 'status,input,expectedOutput\nACTIVE,"""Where?""","""Rye"""\nARCHIVED,"""Old?""",null'),
        ("t.json", [{"status": "ACTIVE", "input": {"text": "Where?"}, "expectedOutput": {"text": "Rye"}}]),
        ("t.csv", "question,__expected,__description\nWhere?,equals: Rye,towns"),
        ("t.csv", "question,__expected1,__expected2\nWhere?,,icontains: Rye"),
        (
            "t.yaml",
            "providers: [{id: x}]\ntests:\n- vars: {question: 'Where?'}\n  assert: [{type: equals, value: Rye}]",
        ),
    ],
)
def test_other_tools_exports_are_read(name, content):
    dataset = Files((saved(name, content),)).load()
    assert (prompts(dataset), right(dataset)) == (["Where?"], [["Rye"]])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"question": "Q", "__expected": "not-contains: x"}], "assertion 'not-contains'"),
        ([{"question": "Q", "__expected": "is-json"}], "assertion 'is-json'"),
        ([{"question": "Q", "__expected": "regex: x"}, {"question": "R", "__expected": "y"}], "match and regex"),
        ([{"messages": [turn("user", [{"type": "image_url"}])]}], "type 'image_url'"),
        ([{"messages": [turn("narrator", "Once")]}], "'narrator' is not a role"),
        ([{"id": 1, "answer": 2}], "give it as tasks.labels"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(rows, message):
    with pytest.raises(ConfigError, match=message):
        load(*rows)


@pytest.mark.parametrize(
    "row", [{"text": "Halve.", "test_setup_code": "import math"}, {"prompt": "Halve.", "test_imports": ["import math"]}]
)
@pytest.mark.parametrize("tests", [["assert halve(8) == 4", "assert halve(14) == 7"], ["assert halve(14) == 7"]])
def test_a_list_of_asserts_is_the_reference_and_tells_the_functions_name(row, tests):
    dataset = load(row | {"code": "def halve(n): return n // 2", "test_list": tests})
    (task,) = dataset.listed
    assert (right(dataset), task.metadata["test_setup"]) == ([[json.dumps(tests)]], "import math")
    assert "halve" in task.prompt
    assert not re.search("7|return", task.prompt + str(advice("\n".join(dataset.notes))))


def test_a_query_beside_a_question_is_the_reference_and_brings_its_database(caplog):
    row = {"db_id": "shop", "query": "SELECT count(*) FROM mugs", "question": "How many mugs?", "sql": {"from": []}}
    dataset = Files((saved("t.json", [row]),)).load()
    assert (prompts(dataset), right(dataset)) == (["How many mugs?"], [[row["query"]]])
    assert "no database" in dataset.notes[-1]
    Path("database/shop").mkdir(parents=True)
    sqlite3.connect("database/shop/shop.sqlite").execute("CREATE TABLE mugs (id)").connection.close()
    (task,) = Files((Path("t.json"),)).load().listed
    assert (list(task.files), "SQLite query" in task.prompt) == (["shop.sqlite"], True)
    os.truncate("database/shop/shop.sqlite", 65 * 2**20)
    assert Files((Path("t.json"),)).load().listed == []
    assert "shop.sqlite is over 64 MB, so its tasks are left out" in caplog.text


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("labels.jsonl", '{"id": 2, "verdict": "no"}\n{"id": 1, "verdict": "yes"}'),
        ("labels.csv", "id,question,answer,context\n2,B,no,SECRET\n1,A,yes,SECRET"),
        ("labels.json", {"2": "no", "1": "yes"}),
        ("labels.json", ["yes", "no"]),
        ("labels.lst", "yes\r\nno\r\n"),
    ],
)
def test_labels_in_a_second_file_are_paired_by_id_or_in_order(name, labels):
    dataset = load({"id": 1, "question": "A"}, {"id": 2, "question": "B"}, labels=saved(name, labels))
    assert (dataset.listed, right(dataset)) == ([Task("1", "A"), Task("2", "B")], [["yes"], ["no"]])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([{"label": 1}], "1 rows for 2 tasks"),
        ([{"id": 9, "label": 1}], "no id in"),
        ([{"id": 1, "a": n} for n in "xy"], "another label"),
    ],
)
def test_labels_that_do_not_pair_up_are_refused(labels, message):
    with pytest.raises(ConfigError, match=message):
        load({"id": 1, "question": "A"}, {"id": 2, "question": "B"}, labels=saved("labels.json", labels))


def test_attachments_in_another_folder_are_found_by_following_the_advice_and_held_once():
    saved("tables/fees.csv", "fee\n5")
    name = write_tasks([{"question": question, "file_name": "fees.csv"} for question in "AB"])
    with pytest.raises(ConfigError) as error:
        load_tasks(tasks=name)
    first, second = load_tasks(tasks=name, set=advice(error.value)[0]).listed
    assert first.files == {"fees.csv": b"fee\n5"}
    assert first.files.entries["fees.csv"] is second.files.entries["fees.csv"]


@pytest.mark.parametrize(
    ("value", "split", "sizes"),
    [("test", None, [0, 0, 10]), ("test", {"train": 4, "validation": 2}, [4, 2, 4]), ("val", None, [4, 2, 4])],
)
def test_a_split_column_with_one_value_does_not_stop_the_tasks_being_divided(value, split, sizes):
    dataset = load_tasks(tasks=[{"q": n, "split": value} for n in range(10)], set={"tasks.split": split})
    assert [len(tasks) for tasks in dataset.splits.values()] == sizes


NAMES = st.sampled_from(
    [
        *("question", "input", "inputs", "outputs", "messages", "history", "system", "context", "choices", "A", "B"),
        *("answer", "answers", "ideal", "test_list", "__expected", "assert", "vars", "status", "expectedOutput"),
        *("role", "content", "text", "label", "type", "value", "aliases", "answer_start", "query", "db_id", "data"),
    ]
)
WORDS = st.sampled_from(
    ["", "A", "user", "assistant", "ACTIVE", "equals", "icontains: x", "assert f()", "[1]", 0, 1, None]
)
CELLS = st.recursive(
    WORDS, lambda cell: st.lists(cell, max_size=3) | st.dictionaries(NAMES, cell, max_size=3), max_leaves=6
)


@given(st.lists(st.dictionaries(NAMES, CELLS, max_size=4), min_size=1, max_size=2), st.booleans())
def test_any_mix_of_the_usual_names_and_shapes_gives_tasks_with_prompts_or_a_clear_error(rows, asks):
    with suppress(ConfigError):
        dataset = Files((saved("t.json", [{"question": "Q"} | row for row in rows] if asks else rows[0]),)).load()
        assert all(prompts(dataset))
        assert all(dataset.references.values())


@pytest.mark.parametrize(("more", "warns"), [({}, False), ({"answer": "done"}, True)])
def test_one_prompt_in_two_splits_is_no_overlap_if_only_its_world_grades_it(more, warns, caplog):
    load(
        *(
            {"prompt": "Win the game.", "seed": seed, "split": split} | more
            for seed, split in enumerate(("train", "test"))
        )
    )
    assert ("also training" in caplog.text) == warns
