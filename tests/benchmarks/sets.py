"""The task sets on which learning is measured, as subsets of public data."""

import csv
import json
from collections import defaultdict
from random import Random

from bench import DATA

from evosmith_plugins.judges.fields import Fields
from evosmith_plugins.judges.numeric import Numeric
from evosmith_plugins.judges.reference import Exact

FAMILIES = ("word_sorting", "multistep_arithmetic_two", "boolean_expressions")


def with_splits(**splits):
    return [row | {"split": split} for split, rows in splits.items() for row in rows]


def messages(name):
    with (DATA / f"banking77/{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def banking77():
    """Ten training messages and one for validation of each label, with no instruction and no list of labels."""
    random, by_label = Random(0), defaultdict(list)
    for row in messages("train"):
        by_label[row["category"]].append(row)
    tested = random.sample(messages("test"), 100)
    drawn = [random.sample(rows, 11) for rows in by_label.values()]
    train = [row for rows in drawn for row in rows[:10]]
    rows = with_splits(train=random.sample(train, len(train)), validation=[rows[10] for rows in drawn], test=tested)
    return {"rows": rows, "columns": {"reference": "category", "category": ""}}


def banking12():
    """Twelve of those labels, which each prompt lists: ten training messages of each, and two for validation."""
    random, known = Random(0), messages("train")
    labels = sorted(random.sample(sorted({row["category"] for row in known}), 12))
    drawn = [random.sample([row for row in known if row["category"] == label], 12) for label in labels]
    train, validation = [row for rows in drawn for row in rows[:10]], [row for rows in drawn for row in rows[10:]]
    tested = random.sample([row for row in messages("test") if row["category"] in labels], 100)
    instruction = f"Which of these labels fits the customer's message? {', '.join(labels)}"
    rows = with_splits(train=random.sample(train, len(train)), validation=validation, test=tested)
    return {
        "rows": [
            {"prompt": f"{instruction}\n\n{row['text']}", "answer": row["category"], "split": row["split"]}
            for row in rows
        ]
    }


def nlupp():
    def folds(*numbers):
        rows = [row for n in numbers for row in json.loads((DATA / f"nlupp/banking/fold{n}.json").read_text())]
        return [{"text": row["text"], "answer": json.dumps(row.get("intents", []))} for row in rows]

    return {"rows": with_splits(train=folds(*range(6)), validation=folds(6), test=folds(19)), "lists": "whole"}


def formula():
    def part(name, lines):
        lines = (DATA / f"formula/formula_{name}.jsonl").read_text().splitlines()[lines]
        return [{"prompt": row["context"], "answer": row["target"]} for row in map(json.loads, lines)]

    train, validation = part("train_subset_500", slice(500)), part("val_subset_300", slice(60))
    return {"rows": with_splits(train=train, validation=validation, test=part("test", slice(100, 200)))}


def bbh():
    files = [DATA / "bbh" / f"{family}.json" for family in FAMILIES]
    return {"files": files, "split": {"train": 24, "validation": 24, "test": 60}, "seed": 1}


def gsm8k():
    return {
        "files": [DATA / "gsm8k" / "train.jsonl"],
        "split": {"train": 16, "validation": 16, "test": 48},
        "reference_template": "{{ answer.split('#### ')[-1] | replace(',', '') }}",
    }


# `module` is the sort of program that the peers optimise.
SETS = {
    "banking77": {"tasks": banking77, "grader": Exact(), "module": "label"},
    "banking12": {"tasks": banking12, "grader": Exact(), "module": "label"},
    "nlupp": {"tasks": nlupp, "grader": Fields(sets=True), "module": "labels"},
    "formula": {"tasks": formula, "grader": Numeric(), "module": "program"},
    "bbh": {"tasks": bbh, "grader": Exact(), "module": "program"},
    "gsm8k": {"tasks": gsm8k, "grader": Numeric(), "module": "reasoning"},
}
