"""`match`, `exact`, `contains`, `regex`, `f1` and `gaia`."""
# ruff: noqa: RUF001 (look-alike characters are the point)

import json
from collections import Counter, OrderedDict, defaultdict

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import evosmith
from evosmith import ConfigError, Task
from evosmith_plugins.judges.numeric import Numeric
from evosmith_plugins.judges.overlap import F1, Gaia
from evosmith_plugins.judges.reference import Contains, Exact, Match, Regex
from support import write_tasks

TASK = Task("t", "Go.")
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=8)
DATA = st.lists(VALUES, max_size=4) | st.dictionaries(st.text(), VALUES, max_size=4)


def misjudged(judge, right, wrong):
    return [pair for pair in right if not judge.agrees(*pair)] + [pair for pair in wrong if judge.agrees(*pair)]


def test_match_ignores_only_what_a_reader_would():
    right = [
        *[(" PARIS\n", "Paris"), ("Graz.", "Graz"), ("Acme Ltd", "Acme Ltd."), ("大阪。", "大阪"), ("nan", "NaN")],
        *[("d’Arc", "d'Arc"), ("3\u00a0kg", "3 kg"), ("3kg", "3 kg"), ("15 %", "15%"), ("15.0%", "15%")],
        *[("ＡＢ１２", "ab12"), ("İzmir", "izmir"), ("Cafe\u0301", "Café"), ("a,b", "a, b"), ("–4", "-4")],
        *[("24.0", "24"), ("1,000", "1e3"), ("0.30000000000000004", ".3"), ("0.5", "0.50"), ("00420.", "00420")],
    ]
    wrong = [
        *[("420", "00420"), ("420.0", "00420"), ("0420", "00420"), ("1,2", "12"), ("-5", "5"), ("It is 24", "24")],
        *[("100000000000000000001", "100000000000000000000"), ("10²", "102"), ("5!", "5"), ("0,125", "125")],
        *[("15%", "15"), ("1 2", "12"), ("a b\nc", "a\nb c"), ("", "."), ("resume", "résumé"), ("C", "C++")],
    ]
    assert misjudged(Match(), right, wrong) == []


def test_match_compares_lists_and_objects_as_data():
    right = [
        ("{'b': (1, 2.0), 'a': None, 'c': True}", '{"a":null,"b":[1,2],"c":true}'),
        ('Here it is:\n```json\n{"a": "X"}\n```', '{"a": "x"}'),
        ("{1: 'a'}", '{"1": "a"}'),
        ("{2, 1}", "{1, 2}"),
        ("[np.float64(1.5), Decimal('2.50'), datetime.date(2020, 1, 2)]", '[1.5, 2.5, "2020-01-02"]'),
        *((str(kind), '{"a": 2}') for kind in (Counter("aa"), OrderedDict(a=2), defaultdict(int, a=2))),
    ]
    wrong = [
        *[("[2, 1]", "[1, 2]"), ("{1, 2}", "[1, 2]"), ("[True]", "[1]"), ("['1']", "[1]"), ("[1, 1]", "{1, 2}")],
        *[("{'a': 1, 'b': 2}", '{"a": 1}'), ("{}", '{"a": null}'), ("{}", "[]"), ("", "[]"), ("[1,234]", "[1234]")],
        *[("['420']", '["00420"]'), ("[1, 2]", "(1, 2)"), ("[max(1)]", "[1]"), ("[" * 5000 + "]" * 5000, "[]")],
    ]
    assert misjudged(Match(), right, wrong) == []


@given(DATA)
def test_a_value_matches_its_json_however_it_is_printed(value):
    reference = json.dumps(value)
    assert Match().agrees(str(value), reference)
    assert Match().agrees(json.dumps(value, indent=2, sort_keys=True, ensure_ascii=False), reference)


@given(st.lists(st.integers()), st.lists(st.integers()))
def test_different_lists_never_match(given, expected):
    assert Match().agrees(str(given), json.dumps(expected, separators=(",", ":"))) == (given == expected)


def test_contains_finds_whole_words_and_numbers_in_any_script():
    right = [
        *[("It is in paris, I think", "Paris"), ("It is 42.", "42"), ("答案是北京。", "北京"), ("共有5个", "5")],
        *[("Да, конечно", "да"), ("서울입니다", "서울"), ("It is –7", "-7"), ("New\nYork", "new york")],
        *[("pages 3-5", "5"), ("Acme Inc makes it", "Acme Inc."), ("142, or rather 42", "42")],
    ]
    wrong = [
        *[("142 or 42.5", "42"), ("всегда", "да"), ("Müller", "ller"), ("café", "caf"), ("कमला", "कमल")],
        *[("It is -7", "7"), ("是-7", "7"), ("3-7", "-7"), ("1/7", "7"), ("7:30", "7"), ("It is .7", "7")],
        *[("共有15个", "5"), ("", "x")],
    ]
    assert misjudged(Contains(), right, wrong) == []


def test_exact_and_regex():
    assert misjudged(Exact(), [(" Paris ", "Paris")], [("paris", "Paris"), ("24.0", "24")]) == []
    assert misjudged(Regex(r"\((\w)\)"), [("Not (a) but (B)", "(b)")], [("B", "B")]) == []
    assert misjudged(Regex(), [("colour", "^colou?r$")], [("colours", "^colou?r$")]) == []


def test_token_f1_in_any_script():
    cases = [("The Cat!", "cat", 1), ("big red cat", "red dog", 0.4), ("yes indeed", "yes", 0), ("", "a", 0)]
    cases += [("«Москва»", "москва", 1), ("京都。", "京都", 1), ("大学", "北京大学", 2 / 3), ("海上", "上海", 0.5)]
    cases += [("¿Perú?", "Perú", 1), ("a.", "A", 1), ("the", "A", 0), ("東京", "大阪", 0)]
    assert [(*case[:2], F1().verdict(TASK, *case[:2]).score) for case in cases] == cases


def test_gaias_rules():
    right = [("$1,200", "1200"), ("St. Louis", "st louis"), ("a;b , 3.0", "A, b, 3"), ("])", "] )"), ("nan", "Nan")]
    wrong = [("12 m", "12"), ("b, a", "a, b"), ("a., b", "a, b"), ("a", "a, b"), ("", "] )")]
    assert misjudged(Gaia(), right, wrong) == []


@given(st.text(min_size=1) | st.floats().map(str) | st.integers().map(str))
def test_the_reference_itself_is_right_and_an_empty_answer_is_not(text):
    assume(any(character.isalnum() for character in text))
    for judge in (Match(), Exact(), Contains(), F1(), Gaia()):
        assert (judge.verdict(TASK, text, text).score, judge.verdict(TASK, "", text).score) == (1, 0)


@given(st.text("0123456789.,:/-+^ e{}[]()'\"\\√π%$²½xk年") | st.text(), st.text("0123456789.,:/-^ e[]"))
def test_no_answer_makes_a_judge_raise(answer, reference):
    for judge in (Match(), Contains(), F1(), Gaia(), Numeric()):
        assert 0 <= judge.verdict(TASK, answer, reference).score <= 1


def test_tasks_without_answers_are_refused_by_a_judge_that_needs_them():
    tasks = write_tasks([{"question": f"Q{n}", "truth": n} for n in range(5)])
    with pytest.raises(ConfigError, match="no reference answer.*tasks.columns.reference"):
        evosmith.run(tasks=tasks, model="scripted")
