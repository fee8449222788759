"""The common units, by their spellings. They are told apart, and never converted: a task may ask for a conversion."""

import re

CURRENCY = "[$€£¥₹]"
MAGNITUDES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "bn": 10**9, "trillion": 10**12}
MAGNITUDES |= {"万": 10**4, "亿": 10**8, "億": 10**8}

# A line for each unit, with its symbol first. A spelling may stand for several, and may take a plural s.
_SPELLINGS = """
% pct
$ dollar usd cad aud
cent
€ euro eur
£ pound gbp
¥ yen yuan jpy cny
₹ rupee inr
mg milligram
g gram
kg kilogram kilo
t ton tonne
oz ounce
lb pound
nm nanometre nanometer
mm millimetre millimeter
cm centimetre centimeter
m metre meter
km kilometre kilometer kph
inch inches
ft foot feet
yd yard
mi mile mph
ml millilitre milliliter
l litre liter
gal gallon
ms millisecond
s sec second
min minute m
h hr hour
d day
wk week
month
yr year
°c celsius ° degree
°f fahrenheit ° degree
rad radian
kb kilobyte
mb megabyte
gb gigabyte
tb terabyte
w watt
kw kilowatt
j joule
kj kilojoule
"""
_UNITS = [line.split() for line in _SPELLINGS.strip().splitlines()]


def units_named(written: str) -> frozenset[str]:
    """Each unit that `written` may stand for, with its power, as in `cm^2`. Empty for any other word."""
    name, power = written.lower(), "1"
    if prefixed := re.fullmatch(r"(square|sq\.?|cubic) (.+)", name):
        name, power = prefixed[2], "3" if prefixed[1] == "cubic" else "2"
    elif raised := re.fullmatch(r"(.+?)\^?(-?\d)", name):
        name, power = raised[1], raised[2]
    name = name.replace(" ", "")
    singular = name.removesuffix("s") if len(name) > 2 else name
    return frozenset(f"{unit[0]}^{power}" for unit in _UNITS if name in unit or singular in unit)
