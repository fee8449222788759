"""Lucene indexes, through the Anserini classes that Pyserini ships. Queries are terms, never query syntax."""

import json
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any

from evosmith import Stopped
from evosmith_plugins.memory.lucene.java import java_class
from evosmith_plugins.memory.pretrained import encodable

_GAPS = re.compile(r"[_.:\x00-\x20]+")


class Bm25Index:
    """Texts, ranked by BM25 with Anserini's parameters, English stemming and stop words."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._searcher = _open(self, "SimpleSearcher", map(_plain, texts))

    def search(self, query: str, k: int) -> list[tuple[int, float]]:
        """The places and scores of the `k` best texts that match. A tie goes to the earlier one."""
        return _ranking(self._searcher.search(_plain(query), k))

    def terms(self, text: str) -> set[str]:
        return set(java_class("io.anserini.analysis.AnalyzerUtils").analyze(_plain(text)).toArray())


class ImpactIndex:
    """Sparse vectors of whole numbers, ranked by their dot product with the query's."""

    def __init__(self, vectors: Sequence[Mapping[str, int]]) -> None:
        # Lucene keeps a weight as the number of times that the term occurs.
        texts = ("".join(f"{term} " * weight for term, weight in vector.items()) for vector in vectors)
        self._searcher = _open(self, "SimpleImpactSearcher", texts, "-impact", "-pretokenized")

    def search(self, query: Mapping[str, int], k: int) -> list[tuple[int, float]]:
        weights = java_class("java.util.HashMap")()
        integer = java_class("java.lang.Integer")
        for term, weight in query.items():
            weights.put(term, integer(weight))
        return _ranking(self._searcher.search(weights, k))


def _open(owner: object, searcher_class: str, texts: Iterable[str], *flags: str) -> Any:
    """A searcher over `texts`, which lasts as long as `owner`."""
    try:
        # An open index outlives its files' names, so even a killed process leaves none behind.
        with tempfile.TemporaryDirectory(prefix="evosmith-lucene-", ignore_cleanup_errors=True) as folder:
            written = _write(folder, texts, flags)
            searcher = java_class(f"io.anserini.search.{searcher_class}")(folder)
        weakref.finalize(owner, _close, searcher, folder)
        if searcher.get_total_num_docs() != written:  # The indexer only logs its errors.
            raise OSError("some texts were lost")
    except (OSError, import_module("jnius").JavaException) as error:
        raise Stopped(
            f"A Lucene index cannot be written: {error}. Free some space in the temporary folder, "
            "or set TMPDIR to another, then resume."
        ) from None
    return searcher


def _write(folder: str, texts: Iterable[str], flags: Sequence[str]) -> int:
    arguments = ["-index", folder, "-input", "", "-collection", "JsonCollection", "-threads", "1", *flags]
    indexer = java_class("io.anserini.index.SimpleIndexer")(arguments)
    written = 0
    try:
        for place, text in enumerate(texts):
            if text:
                # Anserini breaks ties by comparing ids as text.
                indexer.addRawDocument(json.dumps({"id": f"{place:010}", "contents": text}))
                written += 1
    finally:
        indexer.close()
    return written


def _close(searcher: Any, folder: str) -> None:
    searcher.close()
    shutil.rmtree(folder, ignore_errors=True)  # Windows keeps files for as long as they are open.


def _plain(text: str) -> str:
    """Lucene would take `fx.convert_money` for one word, and Anserini refuses a text of spaces and controls."""
    return _GAPS.sub(" ", encodable(text)).strip()


def _ranking(found: Iterable[Any]) -> list[tuple[int, float]]:
    # Anserini parts tied scores by lowering them a little, which can take the least below 0.
    return [(int(hit.docid), max(hit.score, 0.0)) for hit in found]
