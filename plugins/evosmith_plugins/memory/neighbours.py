"""Finds the texts that are nearest to a query, by meaning and by wording, and weighs their votes."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import log, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from evosmith_kit import terms

Matrix = NDArray[np.floating]

WORDING_SHARE = 0.3
SHARPNESS = 2.0
RIDGE = 0.1


class Neighbours:
    """An index of texts. `vectors` has a unit row for each, or is None if there is only their wording to go by."""

    def __init__(self, texts: Sequence[str], vectors: Matrix | None) -> None:
        self.vectors = vectors
        counts = Counter(feature for text in texts for feature in _features(text))
        self._columns = {feature: column for column, feature in enumerate(sorted(counts))}
        self._rarity = {feature: log(1 + len(texts) / count) for feature, count in counts.items()}
        self._wordings = self._rows(texts)

    def similarities(self, query: str, vector: Matrix | None) -> Matrix:
        """How like the query each text is, from 0 to 1."""
        wording = (self._wordings @ self._rows([query]).T).toarray()[:, 0]
        return _kernel(wording, None if self.vectors is None or vector is None else self.vectors @ vector)

    def weights(self, places: Sequence[int], similarities: Matrix) -> Matrix:
        """How much the answer of each of these texts counts for the query: kernel ridge regression on them alone.

        Unlike in a plain vote, near copies share their weight, and a text's answer can count against itself.
        """
        rows = list(places)
        wordings = self._wordings[rows]
        meaning = None if self.vectors is None else self.vectors[rows] @ self.vectors[rows].T
        among = _kernel((wordings @ wordings.T).toarray(), meaning)
        return np.linalg.solve(among + RIDGE * np.eye(len(rows)), similarities[rows])

    def _rows(self, texts: Sequence[str]) -> csr_array:
        values: list[float] = []
        columns: list[int] = []
        ends = [0]
        for text in texts:
            known = sorted(_features(text) & self._columns.keys())
            total = sum(self._rarity[feature] for feature in known)
            values += [sqrt(self._rarity[feature] / total) for feature in known]
            columns += [self._columns[feature] for feature in known]
            ends.append(len(values))
        return csr_array((values, columns, ends), shape=(len(texts), len(self._columns) + 1), dtype=np.float32)


def _features(text: str) -> set[str]:
    words = terms(text)
    return {*words, *map(" ".join, pairwise(words))}


def _kernel(wording: Matrix, meaning: Matrix | None) -> Matrix:
    """Both are cosines."""
    if meaning is None:
        return wording
    closeness: Matrix = np.exp(SHARPNESS * (meaning - 1))
    return WORDING_SHARE * wording + (1 - WORDING_SHARE) * closeness
