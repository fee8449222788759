"""Keeps stop words from making two texts look alike."""

from collections.abc import Set
from functools import cache

from evosmith_kit import terms
from evosmith_kit.keywords import overlap

# Brackets and operators are not here: they are what a formula is made of.
_PUNCTUATION = frozenset(".,;:!?¿¡'\"`-_\u2013\u2014\u2018\u2019\u201c\u201d\u3001\u3002\uff0c\uff01\uff1f")
_LANGUAGES = ("EN_PLUS", "GERMAN", "DUTCH", "FRENCH", "SPANISH", "PORTUGUESE", "ITALIAN", "RUSSIAN", "CHINESE")


def stop_words_for(query: Set[str]) -> frozenset[str]:
    """Punctuation, and the stop words of the language that has the most of a query's terms. A tie goes to English."""
    return max(_lists(), key=lambda words: len(words & query))


def similarity(query: Set[str], text: Set[str], stop_words: Set[str]) -> float:
    """The overlap of two sets of terms, but at most twice what it is without the stop words.

    They are not simply left out, as tasks of one wording are known by all of its words. A text may have no others.
    """
    if text <= stop_words:
        return overlap(query, text)
    return min(overlap(query, text), 2 * overlap(query - stop_words, text - stop_words))


@cache
def _lists() -> list[frozenset[str]]:
    from bm25s import stopwords

    lists = []
    for language in _LANGUAGES:
        words = getattr(stopwords, f"STOPWORDS_{language}")
        lists.append(_PUNCTUATION | {word for word in words if terms(word) == [word] and word.isalpha()})
    return lists
