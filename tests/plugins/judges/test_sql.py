import asyncio
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from evosmith import Attempt, Task, together
from evosmith_plugins.judges.sql import Sql

NAMES = "SELECT name FROM pets"


@pytest.fixture
def database():
    path = Path("data/zoo/zoo.sqlite")
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as db:
        db.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE pets (name TEXT, kind TEXT, kg REAL);
            INSERT INTO pets VALUES ('Rex', 'dog', 0.1), ('Tom', 'cat', 0.2), ('Ada', 'dog', 0.3), ('Bo', NULL, 4);
        """)
    return path


def judged(judge, task, pairs):
    work = (judge.judge(None, task, Attempt(task.key, answer), reference) for answer, reference in pairs)
    return asyncio.run(together(work))


def attached(database):
    return Task("t", "Go.", {"zoo.db": database.read_bytes()})


def test_a_query_is_right_when_its_result_is(database):
    cases = [
        ("Try this:\n```sql\nselect p.name as n from pets p order by kg desc;\n```", NAMES, ""),
        ("SELECT kind, name FROM pets", "SELECT name, kind FROM pets", ""),
        ("SELECT sum(kg) FROM pets WHERE kg < 0.25", "SELECT kg FROM pets WHERE name = 'Ada'", ""),
        ("SELECT max(kg) FROM pets", "SELECT count(*) FROM pets", ""),
        ("SELECT value FROM json_each((SELECT json_group_array(name) FROM pets))", NAMES, ""),
        (NAMES, f"SELECT * FROM ({NAMES} ORDER BY name) -- order by", ""),
        (NAMES, f"{NAMES} ORDER BY name", "wrong order"),
        ("SELECT kind FROM pets", "SELECT DISTINCT kind FROM pets", "too many rows, and some are repeated"),
        (f"{NAMES} LIMIT 1", NAMES, "too few rows"),
        ("SELECT * FROM pets", NAMES, "too many columns"),
        ("SELECT lower(name) FROM pets", NAMES, "wrong values"),
        ("SELECT 4", "SELECT count(*) FROM pets", "reads no table"),
        ("SELECT nme FROM pets", NAMES, "no such column: nme"),
        ("", f"{NAMES} WHERE kg > 9", "not a query"),
    ]
    found = judged(Sql(), attached(database), [case[:2] for case in cases])
    for (answer, _, problem), verdict in zip(cases, found, strict=True):
        assert (verdict.score, problem in verdict.critique) == (0 if problem else 1, True), (answer, verdict)


def test_a_query_can_only_read_and_is_bounded(database, tmp_path):
    forever = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
    before, copy = database.read_bytes(), tmp_path / "copy.db"
    answers = [
        *("DELETE FROM pets RETURNING name", f"{NAMES}; DROP TABLE pets", "CREATE TEMP TABLE t (a)"),
        *(f"ATTACH '{copy}' AS other", f"VACUUM INTO '{copy}'", "PRAGMA journal_mode = DELETE"),
        *("SELECT load_extension('x') FROM pets", "SELECT zeroblob(900000000) FROM pets", "SELECT '\0'"),
        *(f"{forever} SELECT count(*) FROM n, pets", f"{forever} SELECT name FROM n CROSS JOIN pets"),
    ]
    found = judged(Sql(database, seconds=0.2), Task("t", "Go."), [(answer, NAMES) for answer in answers])
    assert [verdict.score for verdict in found] == [0] * len(answers)
    assert "takes too long" in found[-2].critique
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / database]
    assert database.read_bytes() == before


def test_a_column_names_the_database_in_a_folder(database):
    task = Task("t", "Go.", metadata={"db_id": "zoo"})
    assert judged(Sql(Path("data")), task, [(NAMES, NAMES)])[0].passed


def test_a_reference_that_does_not_run_is_not_the_answers_fault(database):
    (verdict,) = judged(Sql(), attached(database), [(NAMES, "SELECT name FROM cars")])
    assert (verdict.score, "no such table: cars" in verdict.critique) == (None, True)
