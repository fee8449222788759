"""Every format gives the same tasks, and every public task set runs with its own scoring."""

import gzip
import json
from datetime import date
from pathlib import Path

import duckdb
import openpyxl
import pytest
import yaml
from attrs import frozen
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import ConfigError, load_tasks
from support import public_data, write_tasks

BENCHMARKS = Path(__file__).parents[2] / "docs/examples/benchmarks"
ROWS = [("Zip of Alloway?", "08001"), ("Sodium?", "NA"), ("Half?", "0.50"), ("Norway?", "no")]
RECORDS = [{"Question": question, "Answer": answer} for question, answer in ROWS]


def read(tasks=(), **keys):
    dataset = load_tasks({"tasks": keys}, tasks=tasks)
    return [(task.prompt, dataset.references.get(task.key)) for task in dataset.listed]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save("t.xlsx")
    return "t.xlsx"


def written(name, data):
    Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return name


def parquet(name="t[1].parquet"):
    values = ", ".join(map(str, ROWS))
    duckdb.sql(f"SELECT *, now() AS made FROM (VALUES {values}) t(Question, Answer)").write_parquet("plain.parquet")
    return Path("plain.parquet").rename(name)


def frame():
    import pandas

    return pandas.DataFrame([record | {"note": float("nan")} for record in RECORDS])


FORMS = {
    "xlsx": lambda: saved(workbook(About=[["Our tasks"]], Tasks=[["Title"], [], ["Question", "Answer"], *ROWS, []])),
    "yaml": lambda: written(
        "t.yaml", "tasks:\n" + "".join(f"- Question: {q}\n  Answer: {a}\n  file: null\n" for q, a in ROWS)
    ),
    "yaml documents": lambda: written("t.YML", yaml.safe_dump_all(RECORDS)),
    "gzip": lambda: written("t.jsonl.gz", gzip.compress("\n".join(map(json.dumps, RECORDS)).encode())),
    "parquet": parquet,
    "dicts": lambda: RECORDS,
    "pairs": lambda: iter(ROWS),
    "data frame": frame,
}


@pytest.mark.parametrize("form", FORMS)
def test_answers_stay_as_typed_in_every_form(form):
    assert read(FORMS[form]()) == ROWS


@given(st.lists(st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1), min_size=1, unique=True))
def test_any_text_survives_yaml(texts):
    records = [{"question": text, "answer": text} for text in texts]
    assert read(written("t.yaml", yaml.safe_dump(records))) == [(text, text) for text in texts]


def test_a_cell_is_read_as_it_is_shown_but_never_rounded():
    cells = [(8001, "00000"), (0.5, "0.00"), (0.125, "0.0"), (0.25, "0%"), (0.1 + 0.2, "General"), (12, "General")]
    book = workbook(S=[["question", "answer"], *([f"q{n}", value] for n, (value, _) in enumerate(cells))])
    for n, (_, form) in enumerate(cells, 2):
        book["S"].cell(n, 2).number_format = form
    book["S"].append(["when", date(2024, 3, 1)])
    assert [answer for _, answer in read(saved(book))] == ["08001", "0.50", "0.125", "25%", "0.3", "12", "2024-03-01"]


def test_sheets_may_be_splits_and_a_merged_cell_belongs_to_each_row():
    header = ["category", "question", "answer"]
    book = workbook(Training=[header, ["sums", "a", 1], [None, "b", 2]], Test=[header, ["dates", "c", 3]])
    book["Training"].merge_cells("A2:A3")
    dataset = load_tasks(tasks=saved(book))
    assert [[task.category for task in tasks] for tasks in dataset.splits.values()] == [["sums"] * 2, [], ["dates"]]


TWO = [["question", "answer"], ["a", 1]]
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: saved(workbook(A=TWO, B=TWO)), "sheet 'A' or 'B'.*tasks.sheet=A"),
        (lambda: saved(workbook(A=[*TWO, [None, 2]])), "sheet A, row 3: 'question' is empty"),
        (lambda: saved(workbook(A=[*TWO, ["b", "=1+1"]])), "B3 holds a formula with no saved result"),
        (lambda: saved(workbook(A=[])), "holds no tasks"),
        (lambda: written("t.xlsx", "question,answer"), "Save it as .xlsx again"),
        (lambda: written("t.parquet", "question,answer"), "not a whole Parquet file"),
        (lambda: written("t.csv.gz", gzip.compress(b"question\nx" * 99)[:-9]), "Check that it is whole"),
        (lambda: written("t.yaml", "- question: a\n- question: b: c\n"), "line 2: not valid YAML"),
        (lambda: written("t.yaml", "- question: a\n- answer: b\n"), "line 2, item 2: 'question' is empty"),
        (lambda: written("t.yaml", "question: a\nquestion: b\n"), "a key occurs twice"),
        (lambda: written("t.yaml", BOMB), "its aliases"),
        (lambda: written("t.json", '[\n{"question": "a"},\n\n{"answer": 1}]'), "line 4, item 2"),
        (lambda: [{"question": "a"}, 7], "row 2: expected a dict"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(make, message):
    with pytest.raises(ConfigError, match=message):
        read(make())


def test_a_template_writes_the_prompt_and_a_cell_stays_text():
    rows = [{"First Name": "{{ 7 * 7 }}", "worked": "so #### 4", "Answer": "4"}]
    keys = {"template": "Greet {{ first_name }}.", "reference_template": "{{ worked.split('#### ')[1] }}"}
    assert read(rows, **keys) == [("Greet {{ 7 * 7 }}.", "4")]
    assert load_tasks({"tasks": keys}, tasks=rows).listed[0].metadata == {"First Name": "{{ 7 * 7 }}"}
    for template, message in [("{{ answer }}", "holds the answer"), ("{{ nmae }}", "no column"), ("{{", "braces")]:
        with pytest.raises(ConfigError, match=message):
            read(rows, template=template)


def test_a_hugging_face_data_set_keeps_its_splits_and_lends_validation_tasks(monkeypatch):
    Path("sums").mkdir()
    write_tasks([{"question": f"train {n}", "answer": "007"} for n in range(9)], "sums/train.jsonl")
    write_tasks([{"question": "test", "answer": "007"}], "sums/test.jsonl")
    dataset = load_tasks({"tasks": {"huggingface": {"name": "sums", "rows": 8}, "split": {"validation": 2}}})
    assert ([*map(len, dataset.splits.values())], {*dataset.references.values()}) == ([6, 2, 1], {"007"})
    with pytest.raises(ConfigError, match="name one of its splits"):
        read(huggingface={"name": "sums", "split": "dev"})


@frozen
class Says:
    answer: object

    def solve(self, ctx, task):
        return self.answer(task)


def score(name, answer, files=(), **keys):
    sizes = {"tasks.split": {"train": 0, "validation": 0, "test": 8}} if files else {}
    keys = {"planner": Says(answer), **sizes, **keys}
    test = evosmith.run(BENCHMARKS / f"{name}.toml", tasks=files, preset="baseline", model="scripted", set=keys).test
    assert test.unscored == 0
    return test.after


def test_big_bench_hard():
    path = public_data("bbh", "word_sorting.json")
    assert score("bbh", lambda task: " ".join(sorted(task.prompt.partition("List: ")[2].split())), [path]) == 1


def test_gsm8k(monkeypatch):
    for name in ("train.jsonl", "test.jsonl"):
        Path(name).write_text("".join(public_data("gsm8k", name).read_text().splitlines(keepends=True)[:60]))
    dataset = load_tasks(BENCHMARKS / "gsm8k.toml")
    assert ([*map(len, dataset.splits.values())], dataset.references[dataset.test[0].key]) == ([10, 50, 60], "18")
    assert score("gsm8k", lambda task: f"It is ${int(dataset.references[task.key]):,}.") == 1


def test_humaneval(bubblewrap):
    path = public_data("humaneval", "HumanEval.jsonl.gz")
    rows = {row["task_id"]: row for row in map(json.loads, gzip.decompress(path.read_bytes()).splitlines())}
    assert score("humaneval", lambda task: rows[task.id]["canonical_solution"], [path]) == 1
    assert score("humaneval", lambda task: "    return None", [path]) == 0
    assert load_tasks(BENCHMARKS / "humaneval.toml", tasks=path).test[0].metadata.keys() == {"prompt"}


def test_game_of_24():
    assert len(load_tasks(BENCHMARKS / "game24.toml", tasks=public_data("game24", "24.csv")).listed) == 1362
    one = {"tasks.split.test": 1, "tasks.rows": [{"Puzzles": "3 3 8 8"}], "sandbox": "monty"}
    answers = ["8 / (3 - 8 / 3) = 24", "3 * 8", "8 / (3 - 3) * 8"]
    assert [score("game24", lambda task, said=said: said, **one) for said in answers] == [1, 0, 0]


def test_hotpotqa():
    path = public_data("hotpotqa", "sample.json")
    answers = {row["_id"]: row["answer"] for row in json.loads(path.read_text())}
    assert score("hotpotqa", lambda task: f"The {answers[task.id].upper()}.", [path], **{"grader.exact": True}) == 1
    assert 0 < score("hotpotqa", lambda task: f"{answers[task.id]} perhaps", [path]) < 1


def test_toole():
    dataset = load_tasks(BENCHMARKS / "toole.toml", tasks=public_data("toole", "queries.csv"))
    assert (len(dataset.listed), len(set(dataset.references.values()))) == (1194, 199)


def test_gaias_layout():
    Path("a.txt").write_text("1,200")
    rows = [
        {"task_id": name, "Question": f"Q{name}", "Level": 1, "Final answer": "1200", "file_name": file}
        for name, file in [("0-0-0-0-0", ""), *((str(n), "a.txt") for n in range(8))]
    ]
    assert score("gaia", lambda task: "$" + task.files["a.txt"].decode(), [write_tasks(rows)]) == 1


def test_aimes_layout():
    rows = [{"problem": f"P{n}", "answer": "025"} for n in range(8)]
    assert score("math", lambda task: "25", [write_tasks(rows)]) == 1


def test_dabenchs_layout():
    Path("da-dev-tables").mkdir()
    Path("da-dev-tables/fees.csv").write_text("2.5")
    questions = [{"id": n, "question": f"Mean {n}?", "format": "@mean[x]", "file_name": "fees.csv"} for n in range(2)]
    write_tasks(questions, "da-dev-questions.jsonl")
    labels = [{"id": n, "common_answers": [["mean", mean]]} for n, mean in enumerate(["2.50", "7"])]
    write_tasks(labels, "da-dev-labels.jsonl")
    keys = {"tasks.split": {"test": 2}, "sandbox": "monty"}
    assert score("dabench", lambda task: f"@mean[{task.files['fees.csv'].decode()}]", **keys) == 0.5
