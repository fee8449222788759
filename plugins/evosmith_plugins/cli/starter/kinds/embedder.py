from collections.abc import Sequence
from string import ascii_lowercase

from attrs import frozen

from evosmith import Offer, hookimpl


@frozen
class Letters:
    """How often each letter occurs. Put your embedding model in its place."""

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return [[text.lower().count(letter) for letter in ascii_lowercase] for text in texts]


@hookimpl
def evosmith_embedders() -> Offer:
    return {"example": Letters}
