"""`numeric` and `math`."""
# ruff: noqa: RUF001 (look-alike characters are the point)

from datetime import date
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosmith import Task
from evosmith_plugins.judges.mathematics import Math
from evosmith_plugins.judges.numeric import Numeric

# For each reference: answers that are right, and answers that are wrong.
CASES = {
    "So 3*400\n#### 1200": (["3 boxes cost $1,200.", "1200.0", "**1,200**"], ["400", "none"]),
    "3 * 400 = 1200": (["1200"], ["400"]),
    "5": (
        [
            "pages 3-5",
            "2 + 3 = 5",
            "5 (to 0 decimal places)",
            "5 m²",
            "5 kg of CO2",
            "5 s^{-1}",
            "５",
            "٥",
            "5 may do",
            "5 digits of pi",
        ],
        ["-5", "−5", "—5", "-$5", "$-5", "1/5", "0,5", ".5", "4 or 5", "3 + 5", "2^5", "5 million", "minus 5", "1:5"],
    ),
    "-8": (["−8", "–8", "结果为-8", "负8", "x=-8", "-$8", "negative 8", "(-8)"], ["8", "3-8", "A4-8"]),
    "3/4": (
        ["0.75", "6/8", "¾", r"\frac{3}{4}", r"$\dfrac34$", "3 / 4", "75%", "0,75"],
        ["1/4", "4", "-3/4", r"-\frac{3}{4}", "1 3/4", "3/0", "0.7"],
    ),
    "2 1/2": (["2.5", "5/2", "2½", r"2\frac{1}{2}"], ["1/2", "3 1/2", "21/2"]),
    "1/3": (["0.3333333333333333"], ["0.33"]),
    "1250000.5": (
        [
            "1,250,000.5",
            "1.250.000,5",
            "1 250 000,5",
            "1'250'000.5",
            "12,50,000.5",
            r"1\,250\,000.5",
            "1{,}250{,}000.5",
        ],
        ["1,250,000", "5", "250,000.5"],
    ),
    "1500000": (["1.5 million", "$1.5M", "1.5e6", "1.5 × 10⁶", r"1.5\times10^{6}", "150万", "1500k"], ["1.5", "1.5 m"]),
    "1250": (["1,250"], ["1.250", "250"]),
    "2,75": (["2.75", "2,750000"], ["9,75", "75", "275"]),
    "20%": (["20", "0.2", "20 percent", r"20\%", "1/5"], ["0.2%", "2", "20 kg"]),
    "12 kg": (["12", "12 kilograms", "12kg", "12 bags"], ["12 g", "12 pounds", "12000 g"]),
    "40 m2": (["40 m²", "40 square metres", "40"], ["41 m2", "40 m", "40 cm^2", "2"]),
    "$30": (["30 dollars", "30.00", "30 $"], ["€30", "30 cents"]),
    "21°C": (["21 degrees", r"21^\circ"], ["21 °F"]),
    "4:45 P.M.": (["4:45 pm", "16:45", "4:45", "at 04:45PM"], ["4:45 A.M.", "5:45 pm", "45"]),
    "9:00": (["09:00:00", "9 am", "9"], ["21:00", "0"]),
    "2021-03-04": (
        ["March 4, 2021", "4th of March 2021", "4.3.2021", "2021/3/4", "2021年3月4日", "3/4/2021"],
        ["2020-03-04", "2021-04-03", "April 4, 2021", "March 4", "4"],
    ),
    "5/6/2021": (["05/06/2021"], ["6/5/2021", "7/6/2021"]),
    "1969": (["20 July 1969"], ["20 July 1970"]),
    "2 h 30 min": (["2 hours and 30 minutes", "2h30m"], ["5 h 30 min", "30 min"]),
    "30 minutes": (["30 min", "30"], ["2 hours 30 minutes", "30 hours"]),
    "(3, 4)": (["(3,4)", "x = 3, y = 4", "[3.0, 4.0]"], ["(9, 4)", "(4, 3)", "4"]),
    "3 plus 4 is 7": (["7"], ["4"]),
    "1 out of 4": (["1 in 4"], ["3 out of 4"]),
    "6'10\"": (["6 ft 10 in"], ["5'10\""]),
    "4月5日": ([], ["3月5日"]),
    "10-20": (["10 to 20"], ["15-20", "20"]),
    "3:4": (["It is 3:4."], ["1:4", "4"]),
    "1.2.3": (["version 1.2.3"], ["9.2.3", "3"]),
    r"3\sqrt{2}": (["3√2", "3*sqrt(2)", "4.242640687119285"], [r"5\sqrt{2}", "2"]),
    r"1 + \sqrt{2}": (["1+√2"], ["1-√2", "√2"]),
    r"2\pi": (["2π", "2*pi"], ["2", "3π"]),
}


@pytest.mark.parametrize("reference", CASES)
def test_a_quantity_is_one_value_however_it_is_written(reference):
    right, wrong = CASES[reference]
    assert [answer for answer in [reference, *right, *wrong] if Numeric().agrees(answer, reference)] == [
        reference,
        *right,
    ]


def test_the_tolerance_is_in_the_references_terms():
    assert (Numeric(0.01).agrees("3.14", "3.1416"), Numeric().agrees("3.14", "3.1416")) == (True, False)
    assert (Numeric(0.5).agrees("0.204", "20%"), Numeric(0.5).agrees("0.6", "20%")) == (True, False)


def test_a_task_that_counts_in_millions_may_be_answered_in_them():
    for prompt, score in (("How many millions?", 1), ("How many?", 0)):
        assert Numeric().verdict(Task("t", prompt), "$4 million", "4").score == score


def spellings(number):
    grouped = f"{number:,}"
    return [str(number), grouped, grouped.replace(",", "\u202f"), grouped.replace("-", "−"), f"So it is {grouped}."]


@given(st.integers(), st.integers(-3, 3))
def test_whole_numbers_agree_only_when_they_are_equal(number, step):
    for answer in spellings(number + step):
        assert all(Numeric().agrees(answer, reference) == (step == 0) for reference in spellings(number))


@given(*[st.integers(-12, 12), st.integers(1, 12)] * 2)
def test_fractions_agree_only_when_they_are_equal(a, b, c, d):
    for answer in (f"{a}/{b}", rf"\frac{{{a}}}{{{b}}}", str(a / b)):
        assert Numeric().agrees(answer, f"{c}/{d}") == (Fraction(a, b) == Fraction(c, d))


@given(*[st.times().map(lambda time: time.replace(minute=30, second=0, microsecond=0))] * 2)
def test_times_agree_only_when_they_are_equal(first, second):
    assert Numeric().agrees(f"{first:%I:%M %p}", f"{second:%I:%M %p}") == (first == second)
    assert Numeric().agrees(f"{first:%I:%M %p}", f"{first:%H:%M}")


@given(st.dates(date(1900, 1, 1), date(2100, 1, 1)), st.dates(date(1900, 1, 1), date(2100, 1, 1)))
def test_dates_agree_only_when_they_are_equal(first, second):
    for form in ("%Y-%m-%d", "%B %d, %Y", "%d %b %Y", "%d.%m.%Y"):
        assert Numeric().agrees(first.strftime(form), str(first))
        assert Numeric().agrees(first.strftime(form), str(second)) == (first == second)


def test_math_takes_the_last_answer_and_gives_up_on_a_formula_that_never_ends(scores):
    cases = [("0.5", r"\frac{1}{2}", 1), ("(x+1)**2", "x^2+2x+1", 1), (r"So \boxed{2\sqrt{2}}.", r"\sqrt{8}", 1)]
    cases += [("1/3", "0.3", 0), ("7", "007", 1), ("1e-05", "0.00001", 1), ("listen", "silent", 0), ("", "0", 0)]
    for retracted in (
        r"I get \boxed{4}. Hmm, that misses a case: \boxed{\frac{10}{2}}",
        r"\boxed{4}, no, \boxed{5}",
        r"\boxed{4}. Wait, the answer is 5.",
        "The final answer is $4$. Actually, it is $5$.",
        r"\boxed{5}. Check: $5-1=4$, so the answer is correct.",
    ):
        cases += [(retracted, "5", 1), (retracted, "4", 0)]
    cases += [(r"\boxed{4} and \boxed{5}", "4, 5", 1), (r"\boxed{4} or maybe \boxed{5}", "5", 0)]
    scores(Math(), cases)
    scores(Math(seconds=0.5), [("9^{9^{9^{9}}}", "1", 0)])
