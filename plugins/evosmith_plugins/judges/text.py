"""Text as judges compare it: without the differences that a reader would not count, in any script."""

import re
import unicodedata

# Chinese, Japanese, Thai, Lao, Burmese and Khmer put no space between words, and Korean none before a particle.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af"
)

_PLAIN_FORMS = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212\ufe63", "-")
    | dict.fromkeys("\u2018\u2019\u201a\u02bc", "'")
    | dict.fromkeys("\u201c\u201d\u201e", '"')
    | dict.fromkeys("\u00ad\u200b\u200e\u200f\u2060\ufeff", "")  # These are invisible.
)
_FULL_STOPS = ".\u3002\u0964\u06d4"
_FENCED = r"(?s)```(?:[\w+-]*[ \t]*\r?\n)?(.*?)```"


def plain(text: str) -> str:
    """`text` with one kind of dash, quote and space, and with full-width letters and digits as ordinary ones."""
    # NFKC on the whole text would also turn 10² into 102.
    text = re.sub("[\uff01-\uffee]+", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    text = unicodedata.normalize("NFC", text.translate(_PLAIN_FORMS))
    return "\n".join(" ".join(line.split()) for line in text.strip().splitlines())


def fold(text: str) -> str:
    """`plain(text)` in lower case."""
    return plain(text).casefold().replace("i\N{COMBINING DOT ABOVE}", "i")


def without_full_stop(text: str) -> str:
    """An ellipsis stays, and so does a full stop that is all there is."""
    if len(text) > 1 and text[-1] in _FULL_STOPS and text[-2] not in _FULL_STOPS + " ":
        return text[:-1]
    return text


def comparable(text: str) -> str:
    """`fold(text)` with no closing full stop, and no space after a comma or between a number and its unit."""
    return re.sub(r"(?<=\d) (?=[^\W\d_]|[%°])|(?<=,) ", "", without_full_stop(fold(text)))


def is_unspaced(character: str) -> bool:
    return re.match(f"[{UNSPACED}]", character) is not None


def continues_word(character: str) -> bool:
    """Whether `character` is a letter, digit or accent of a script that marks the ends of its words."""
    return bool(character) and unicodedata.category(character)[0] in "LNM" and not is_unspaced(character)


def fenced_blocks(text: str) -> list[str]:
    """What stands between each pair of Markdown code fences."""
    return [block.strip() for block in re.findall(_FENCED, text)]
