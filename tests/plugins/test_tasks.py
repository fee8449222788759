import csv
import io
import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosmith import ConfigError, Task, load_tasks
from evosmith_plugins.tasks.files import Files
from evosmith_plugins.tasks.splits import Split, divide
from support import public_data, write_tasks

PAIRS = [("Zip, of Zoë?", "08001"), ("Half?", "0.50")]


def read(name, content, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    dataset = load_tasks(tasks=name, set={f"tasks.{key}": value for key, value in options.items()})
    return [(task.prompt, dataset.references.get(task.key)) for task in dataset.listed]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", 'question,answer\n"Zip, of Zoë?",08001\nHalf?,0.50\n'),
        ("t.CSV", "\ufeff Question ;Final Answer;\r\nZip, of Zoë?;08001;\r\n;;\r\n\r\nHalf?;0.50;"),
        ("t.csv", "My tasks, 2024\n\nsep=;\nPROMPT;Target\nZip, of Zoë?;08001\nHalf?;0.50"),
        ("t.csv", '```csv\nquestion,answer\n"Zip, of Zoë?",08001\nHalf?,0.50\n```\n'),
        ("t.csv", 'solution, input, answer\nx, "Zip, of Zoë?", 08001\ny, Half?, 0.50'),
        ("t.tsv", "input\texpectedOutput\nZip, of Zoë?\t08001\nHalf?\t0.50".encode("utf-16")),
        ("t.json", '[{"q": "Zip, of Zoë?", "a": "08001"}, {"q": "Half?", "a": 0.50}]'),
        ("t.json", '{"v": 1, "data": [{"q": "Zip, of Zoë?", "a": "08001"}, {"q": "Half?", "a": 0.50}]}'),
        ("t.json", '{"x": {"q": "Zip, of Zoë?", "a": "08001"}, "y": {"q": "Half?", "a": 0.50}}'),
        ("t.jsonl", '{"problem": "Zip, of Zoë?", "answer": "08001"}\r\n\r\n{"problem": "Half?", "answer": 0.50}'),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(name, content):
    assert read(name, content) == PAIRS


def test_columns_and_encoding_can_be_named():
    content = "Frage;Antwort\nZip, of Zoë?;08001\nHalf?;0.50".encode("cp1252")
    assert read("t.csv", content, encoding="cp1252", columns={"prompt": "frage", "reference": "Antwort"}) == PAIRS


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "holds no tasks"),
        ("t.csv", "question,answer\n", "holds no tasks"),
        ("t.csv", "frage;antwort\nx;y", "no column holds the prompt. Its columns are 'frage', 'antwort'"),
        ("t.csv", "prompt,question,output\nx,y,z", "could be in 'prompt' or 'question'"),
        ("t.csv", "question,answer\nx,1\nOne, two,3", "line 3: 3 cells under 2 columns"),
        ("t.csv", 'question,answer\nx,1\n"open,2\ny,3', "line 3: .*quotes"),
        ("t.csv", "question,answer\nx,1\n,2", "line 3: 'question' is empty"),
        ("t.csv", "question,answer,answer\nx,1,2", "two columns are named 'answer'"),
        ("t.csv", "question,split\nx,tran", "line 2: 'tran' is not a split. Did you mean 'train'"),
        ("t.csv", "question,split\nx,train\ny,", "line 3: this task has no split"),
        ("t.csv", "question,file\nx,absent.txt", "line 2: the attached file cannot be read"),
        ("t.csv", "question,file\nx,../other.txt", "is outside"),
        ("t.csv", "question\nZoë".encode("cp1252"), "line 2: the text is not utf-8.*tasks.encoding"),
        ("t.jsonl", '{"q": "x"}\n{"q": y}', "line 2: not valid JSON"),
        ("t.jsonl", '{"q": "x"}\n[1]', "line 2: a task must be an object"),
        ("t.json", "[" * 100_000, "nest too deeply"),
        ("t.docx", "x", "not a .csv"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_file_is_refused_with_the_place_and_the_fix(name, content, message):
    with pytest.raises(ConfigError, match=message):
        read(name, content)


CELLS = st.text(st.characters(codec="utf-8", exclude_characters="\r\0\ufeff"), min_size=1).map(lambda text: f"<{text}>")


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_any_text_survives_a_table(pairs, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([("question", "answer"), *pairs])
    Path("t.csv").write_bytes(text.getvalue().encode())
    dataset = Files((Path("t.csv"),)).load()
    assert [(task.prompt, dataset.references[task.key]) for task in dataset.listed] == pairs


def test_attachments_and_metadata_travel_with_the_task_but_no_form_of_the_answer_does():
    Path("a.txt").write_text("A")
    row = {"task_id": 7, "Question": "Q", "answer": "1", "solution": "so 1", "level": 2.5, "file_name": "a.txt"}
    assert load_tasks(tasks=write_tasks([row])).listed == [Task("7", "Q", {"a.txt": b"A"}, "", {"level": 2.5})]


def test_a_category_is_one_however_it_is_capitalised():
    rows = [{"q": n, "category": name} for n, name in enumerate(["C++", "c++", "C"])]
    assert [task.category for task in load_tasks(tasks=write_tasks(rows)).listed] == ["C++", "C++", "C"]


def sizes(dataset):
    return [len(tasks) for tasks in dataset.splits.values()]


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        (None, [8, 4, 8]),
        ({"train": 0.5, "test": 0.5}, [10, 0, 10]),
        ({"train": 3, "validation": 2, "test": 4}, [3, 2, 4]),
        ({"train": 3, "validation": 2}, [3, 2, 15]),
        ({"train": 0, "validation": 0, "test": 1.0}, [0, 0, 20]),
    ],
)
def test_a_split_is_shares_or_counts(split, expected):
    assert sizes(load_tasks(tasks=write_tasks([{"q": n} for n in range(20)]), set={"tasks.split": split})) == expected


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ({"train": 0.8, "test": 0.4}, "add up to 1.2"),
        ({"train": 30}, "asks for 30"),
        ({"train": 2, "test": 0.5}, "not a mix"),
    ],
)
def test_an_impossible_split_is_refused(split, message):
    with pytest.raises(ConfigError, match=f"tasks.split: .*{message}"):
        load_tasks(tasks=write_tasks([{"q": n} for n in range(20)]), set={"tasks.split": split})


def test_a_split_column_or_a_file_each_is_honoured():
    rows = [{"q": n, "split": split} for n, split in enumerate(["Train", "dev", "test", "test"])]
    assert sizes(load_tasks(tasks=write_tasks(rows))) == [1, 1, 2]
    files = {name: write_tasks([{"q": f"{name} {n}"} for n in range(3)], f"{name}.jsonl") for name in ("train", "test")}
    assert sizes(load_tasks({"tasks": {"split": files}})) == [3, 0, 3]


@given(st.lists(st.integers(1, 30), min_size=1, max_size=4), st.integers(0, 5))
def test_splits_lose_nothing_keep_proportions_and_ignore_the_order_of_rows(counts, seed):
    tasks = [Task("", f"{c} {n}", category=str(c)) for c, count in enumerate(counts) for n in range(count)]
    splits = divide(tasks, Split(0.4, 0.2, 0.4), seed)
    assert sorted(task.prompt for split in splits.values() for task in split) == sorted(task.prompt for task in tasks)
    in_train = Counter(task.category for task in splits["train"])
    assert all(abs(in_train[str(c)] - 0.4 * count) < 2 for c, count in enumerate(counts))
    assert divide(tasks[::-1], Split(0.4, 0.2, 0.4), seed) == splits


def test_each_of_several_files_is_a_category():
    names = ["word_sorting", "boolean_expressions"]
    files = [public_data("bbh", f"{name}.json") for name in names]
    dataset = load_tasks(tasks=files, set={"tasks.split": {"train": 16, "validation": 16, "test": 40}})
    assert Counter(task.category for task in dataset.test) == dict.fromkeys(names, 20)
    answers = {
        example["input"]: example["target"] for file in files for example in json.loads(file.read_text())["examples"]
    }
    assert all(dataset.references[task.key] == answers[task.prompt] for task in dataset.listed)
