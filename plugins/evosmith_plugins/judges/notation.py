"""Rewrites the ways of typesetting a number, such as LaTeX and superscripts, into one plain form."""

import re
import unicodedata

from evosmith_plugins.judges.text import plain
from evosmith_plugins.judges.units import CURRENCY

_SUPERSCRIPTS = "[⁰¹²³⁴-⁹⁻]+"
_FRACTIONS = "[¼-¾⅐-⅞]"
_SEPARATORS = str.maketrans({"\u066b": ".", "\u066c": ",", "\u066a": "%", "\u2044": "/", "℃": "°C", "℉": "°F"})

# Patterns and their replacements, applied in order.
_REWRITES = (
    # LaTeX
    (r"\\[,;: ]|~", " "),
    (r"\\(?:!|left|right|text|textbf|mathrm|mathbf|boxed)|\\(?=[$%])", ""),
    (r"\^\{?\\circ\}?", "°"),
    (r"(?:\\?sqrt|√)(?:\{([\d.]+)\}|\(([\d.]+)\)| ?([\d.]+))", r"√\1\2\3"),
    (r"\\pi\b|(?:(?<=[\d*])|(?<=\d ))pi\b|\bpi(?= ?/)", "π"),
    (r"(?<=\d)(?=\\[dt]?frac)", " "),
    (r"\\[dt]?frac(\d)(\d)", r"\1/\2"),
    (r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"\1/\2"),
    (r"[{}]", ""),
    # Powers and products. Other double stars are Markdown's bold.
    (r"(?<=\d)\*\*(?=-?\d)|(?<=\d) \*\* (?=-?\d)", "^"),
    (r"\*\*", ""),
    (r"\^\((-?\d+)\)", r"^\1"),
    (r"(?<=\d) ?(?:[x\u00d7·*]|\\times|\\cdot) ?(?=\d)", "*"),
    # Abbreviations. Without a currency, K is kelvins and m is metres.
    (r"(?<=\d)k\b", " thousand"),
    (rf"({CURRENCY} ?[\d.,]+)K\b", r"\1 thousand"),
    (rf"({CURRENCY} ?[\d.,]+)[mM]\b", r"\1 million"),
    (rf"({CURRENCY} ?[\d.,]+)[bB]\b", r"\1 billion"),
    (r"(?i)\bper ?cent\b", "%"),
    (r"(?<=-\d\d)T(?=\d\d:)", " "),
    (r"  +", " "),
)


def plain_notation(text: str) -> str:
    r"""`text` with `\frac{1}{2}` and ½ as `1/2`, 10³ as `10^3`, `\sqrt{2}` as `√2`, and so on."""
    text = re.sub(_SUPERSCRIPTS, lambda raised: "^" + unicodedata.normalize("NFKC", raised[0]), text)
    text = re.sub(rf"(?<=\d)(?={_FRACTIONS})", " ", text)
    text = re.sub(_FRACTIONS, lambda fraction: unicodedata.normalize("NFKC", fraction[0]), text)
    text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)
    text = plain(text).translate(_SEPARATORS)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text
