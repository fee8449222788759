import gzip
from pathlib import Path

import duckdb
import pytest

from support import write_tasks


def sparse(name, size):
    with open(name, "wb") as file:
        file.truncate(size)
    return name


def long_task():
    return write_tasks([{"question": "x" * 10_000_001, "answer": 1}, {"question": "y", "answer": 1}])


def large_attachment():
    return write_tasks([{"question": "Q", "answer": 1, "file": sparse("big.bin", 2**31 + 1)}])


def deep_row(levels):
    Path("deep.jsonl").write_text('{"question": "Q", "answer": 1, "more": ' + "[" * levels + "]" * levels + "}")
    return "deep.jsonl"


def packed_file():
    Path("bomb.csv.gz").write_bytes(gzip.compress(b"\0" * 2**20) * 5000)
    return "bomb.csv.gz"


def packed_parquet():
    duckdb.sql("SELECT repeat('x', 10000) AS question, 1 AS answer FROM range(30000)").write_parquet("bomb.parquet")
    return "bomb.parquet"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (long_task, "over 10,000,000 characters"),
        (large_attachment, "over 2 GB"),
        (lambda: sparse("big.csv", 2**33), "over 256 MB"),
        (packed_file, "over 256 MB"),
        (packed_parquet, "unpacks to over 256 MB"),
        (lambda: deep_row(100), "nest too deeply"),
        (lambda: deep_row(100_000), "nest too deeply"),
    ],
)
def test_tasks_past_a_limit_are_refused(cli, make, message):
    refused = cli("run", "--tasks", make(), "--model", "scripted", "--preset", "baseline")
    assert (refused.code, message in refused.err, Path(".evosmith").exists()) == (2, True, False), refused.err


@pytest.mark.parametrize("command", ["run", "compare"])
@pytest.mark.parametrize(
    "text",
    [
        "#" * 11 * 2**20,
        "model.params = " + "[" * 200 + "]" * 200,
        "a = " + "[" * 99_999,
        "variants" + ".a" * 900 + " = 1",
    ],
    ids=["size", "lists", "brackets", "keys"],
)
def test_a_config_past_a_limit_is_refused(cli, command, text):
    Path("big.toml").write_text(text)
    refused = cli(command, "big.toml")
    assert (refused.code, len(refused.err) < 300) == (2, True)
