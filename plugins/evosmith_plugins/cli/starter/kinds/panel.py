from typing import Any

from attrs import frozen

from evosmith import Archive, Offer, hookimpl


@frozen
class ReplyLengths:
    """Tokens in each reply."""

    def draw(self, run: Archive, seed: int, figure: Any) -> None:
        figure.subplots().hist([row["output_tokens"] for row in run.sql("SELECT output_tokens FROM calls")])


@hookimpl
def evosmith_panels() -> Offer:
    return {"example": ReplyLengths}
