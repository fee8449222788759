"""What the memory of examples gives for one task."""

from collections.abc import Sequence
from typing import Any

from attrs import asdict, frozen

from evosmith import Asset, Example
from evosmith_kit.examples.forms import rounded
from evosmith_kit.examples.memory import KIND, NAME


@frozen
class Recalled:
    """How a planner is to answer one task. It travels in the data of the asset that holds that task's examples.

    `vote` is the examples' own answer, and `schema` is one that the answer should fit. The task's text opens with
    `prefix` and closes with `suffix`, as the examples did. The asset's text says those once.
    """

    route: str
    vote: str | None = None
    schema: dict[str, Any] | None = None
    decimals: int | None = None
    prefix: str = ""
    suffix: str = ""

    @classmethod
    def among(cls, assets: Sequence[Asset]) -> "Recalled | None":
        return next((cls(**asset.data["recalled"]) for asset in assets if is_recalled(asset)), None)

    def asset(self, text: str, examples: Sequence[Example], uses: tuple[str, ...]) -> Asset:
        return Asset(KIND, NAME, text=text, examples=tuple(examples), uses=uses, data={"recalled": asdict(self)})

    @property
    def needs_code(self) -> bool:
        return self.route in ("references", "solutions")

    def varying_part(self, prompt: str) -> str:
        return prompt.removeprefix(self.prefix).removesuffix(self.suffix)

    def held(self, answer: str) -> str:
        """The answer, rounded as all the references are."""
        return rounded(answer, self.decimals)


def is_recalled(asset: Asset) -> bool:
    return asset.kind == KIND and "recalled" in asset.data
