"""Reads the numbers, times and dates in a text, each as one value however it is written."""

import math
import re
from decimal import Decimal
from fractions import Fraction

from attrs import frozen

from evosmith_plugins.judges.notation import plain_notation
from evosmith_plugins.judges.text import UNSPACED
from evosmith_plugins.judges.units import CURRENCY, MAGNITUDES, units_named

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = r"""\b(?:
    jan(?:uary)? | feb(?:ruary)? | mar(?:ch)? | apr(?:il)? | (?-i:May) | june? | july? | aug(?:ust)?
    | sep(?:t|tember)? | oct(?:ober)? | nov(?:ember)? | dec(?:ember)?
)\b\.?"""
_DAY = r"\d\d?(?:st|nd|rd|th)?\b(?![.,:/]\d)"
_YEAR = r",?\ \d{4}\b"
_DATE = rf"""
    \d{{4}}[-/.年]\d\d?[-/.月]\d\d?(?!\d) | \d\d?-\d\d?-\d{{4}}(?!\d) | \d\d?[/.]\d\d?[/.]\d{{4}}(?!\d)
    | {_MONTH}\ {_DAY}(?:{_YEAR})? | {_DAY}\ (?:of\ )?{_MONTH}(?:{_YEAR})? | {_MONTH}{_YEAR}
"""
_DECIMAL = r"""(?:
      [1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+(?!,?\d)(?:\.\d+)?   # 1,234.5 and 1,23,456
    | [1-9]\d{0,2}(?:[ '_]\d{3})+(?!\d)(?:[.,]\d+)?         # 1 234,5
    | [1-9]\d{0,2}(?:\.\d{3})+(?:,\d+|\.\d{3}(?!\d))        # 1.234,5 and 1.234.567
    | (?<!\d,)(?<![(\[])\d+,\d+(?![.,]?\d)                  # 3,5 but not (3,5) or 3,5,7
    | \d+(?:\.\d+)? | \.\d+
)"""
_FACTOR = rf"""(?:
      (?:{_DECIMAL}\ ?\*?\ ?)?(?:√{_DECIMAL}|π)
    | {_DECIMAL}(?:(?:e|\*10\^)[-+]?\d{{1,3}}(?!\d) | \^-?\d\d?(?!\.?\d))?
)"""
# After a letter or a digit a dash joins, as in COVID-19 and 3-5.
_SIGN = rf"(?:(?<![\w)%])|(?<=[{UNSPACED}]))- | (?<!\d\ )\b(?:minus|negative)\ | 负"
_QUANTITY = rf"""(?xi)
      (?P<date>{_DATE})
    | (?P<time>\d\d?(?::\d\d){{1,2}}(?![:.]?\d) | \d\d?(?=\ ?[ap]\.?m\b)) (?:\ ?(?P<half>[ap])\.?m\b\.?)?
    | (?P<index>[a-z)]\^-?\d+ | (?<![a-z])[a-z]+\d(?![.,:/]?\d))     # x^2 and CO2
    | (?P<sign>{_SIGN})? (?:(?P<currency>{CURRENCY})\ ?(?P<late_sign>-)?)?
      (?P<digits>
          (?:(?P<whole>\d+)\ (?=\d+/\d))?
          (?P<top>{_FACTOR}) (?:\ ?/\ ?(?P<bottom>-?{_FACTOR}))?
          (?P<more>(?:[.:/^]\d+)+)?
      )
      (?:\ ?(?P<magnitude>{"|".join(MAGNITUDES)})(?![a-z]))?
"""
_UNIT = rf"(?i) ?(%|{CURRENCY}(?!\d)|°(?: ?[cf]\b)?|(?:(?:square|sq\.?|cubic) )?[a-z]+(?:\^-?\d|[23](?!\d))?)"
_MOST_DIGITS = 300  # A float holds no more, and a power of more would take long.


@frozen
class Number:
    """`units` holds each unit that its own may stand for, and is empty if it has none that is known."""

    value: Fraction
    units: frozenset[str] = frozenset()

    @property
    def is_percentage(self) -> bool:
        return self.units == units_named("%")


@frozen
class Time:
    """Hours, minutes and seconds as written. `half` is "a" or "p" on a 12-hour clock."""

    parts: tuple[int, ...]
    half: str = ""

    @property
    def on_24_hour_clock(self) -> tuple[int, ...]:
        if not self.half:
            return self.parts
        return (self.parts[0] % 12 + (12 if self.half == "p" else 0), *self.parts[1:])


@frozen
class Date:
    """A part that is not given is 0. In 3/5/2024 the month and the day could be each other: `is_ambiguous`."""

    year: int
    month: int
    day: int
    is_ambiguous: bool = False


@frozen
class Code:
    """Digits that make no one number, such as the version 1.2.3 or the ratio 3:4."""

    text: str


Quantity = Number | Time | Date | Code


@frozen
class Mention:
    """A quantity in a text. `gap` is what stands between it and the one before, with that one's unit left out."""

    quantity: Quantity
    gap: str


def mentions(text: str) -> list[Mention]:
    """Each quantity in `text`, in order. The 2 of CO2 counts only where there is no other number."""
    text, pattern = plain_notation(text), re.compile(_QUANTITY)
    found: list[Mention] = []
    indexes: list[Mention] = []
    position = end_of_last = 0
    while match := pattern.search(text, position):
        position = match.end()
        if match["index"]:
            indexes = [Mention(Number(_decimal(re.findall(r"\d+", match[0])[0])), "\n")]
            continue
        unit = re.compile(_UNIT).match(text, position) if match["digits"] else None
        units = units_named(unit[1]) if unit else frozenset()
        if unit and units:
            position = unit.end()
        found.append(Mention(_quantity(match, units), text[end_of_last : match.start()]))
        end_of_last = position
    return found or indexes


def has_number(text: str) -> bool:
    """Quick where there is a digit, as it is asked of every reference."""
    return bool(re.search(r"\d", text) or mentions(text))


def is_quantity(text: str) -> bool:
    """Whether `text` is one number, time or date, with no word but a common unit."""
    text = plain_notation(text)
    match = re.match(_QUANTITY, text)
    if not match or match["index"] or match["more"]:
        return False
    unit = text[match.end() :].strip(" .")
    return not unit or bool(units_named(unit))


def _quantity(match: re.Match[str], units: frozenset[str]) -> Quantity:
    if match["date"]:
        return _date(match["date"].lower())
    if match["time"]:
        parts = [int(part) for part in match["time"].split(":")]
        return Time(tuple([*parts, 0, 0][:3]), (match["half"] or "").lower())
    is_negative = bool(match["sign"] or match["late_sign"])
    value = None if match["more"] else _value(match)
    if value is None:
        return Code(("-" if is_negative else "") + match["digits"])
    if match["magnitude"]:
        value *= MAGNITUDES[match["magnitude"].lower()]
    if match["currency"] and not units:
        units = units_named(match["currency"])
    return Number(-value if is_negative else value, units)


def _date(text: str) -> Date:
    numbers = re.findall(r"\d+", text)
    year = next((int(number) for number in numbers if len(number) == 4), 0)
    others = [int(number) for number in numbers if len(number) < 4]
    if named := [month for month in _MONTHS if month in text]:
        return Date(year, _MONTHS.index(named[0]) + 1, others[0] if others else 0)
    first, second = others
    if len(numbers[0]) == 4 or second > 12:
        return Date(year, first, second)
    if first > 12 or "." in text:
        return Date(year, second, first)
    return Date(year, first, second, is_ambiguous=True)


def _value(match: re.Match[str]) -> Fraction | None:
    """None for a division by zero, and for a root or a power that is too large."""
    try:
        value = _factor(match["top"].lower())
        if match["bottom"]:
            value /= _factor(match["bottom"].lower())
    except (ZeroDivisionError, OverflowError):
        return None
    return value + _decimal(match["whole"] or "0")


def _factor(text: str) -> Fraction:
    if irrational := re.fullmatch(r"(.*?)[ *]*(?:√(.+)|π)", text):
        value = math.sqrt(_decimal(irrational[2])) if irrational[2] else math.pi
        return _decimal(irrational[1] or "1") * Fraction(value)
    if scientific := re.fullmatch(r"(.+?)(?:e|\*10\^)(.+)", text):
        return _decimal(scientific[1]) * Fraction(10) ** int(scientific[2])
    base, _, exponent = text.partition("^")
    if exponent and len(base) > _MOST_DIGITS:
        raise OverflowError
    return _decimal(base) ** int(exponent or 1)


def _decimal(text: str) -> Fraction:
    """Where both readings are possible, as in 1,250 and 1.250, the comma groups and the point divides."""
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{2,3})*,\d{3}(\.\d+)?", text):
        text = text.replace(",", "")
    elif "," in text or text.count(".") > 1:
        text = text.replace(".", "").replace(",", ".")
    return Fraction(Decimal(re.sub("[ '_]", "", text)))
