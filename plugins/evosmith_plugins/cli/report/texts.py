"""The texts that the page shows on demand. Each is held once, however many requests repeat it."""

from attrs import define, field

from evosmith_plugins.cli.output import safe

LONGEST = 400_000


@define
class Texts:
    """The page's data refers to a text by its place in `items`."""

    chars: int = 0
    _places: dict[str, int] = field(factory=lambda: {"": 0})

    def add(self, text: str | None, most: int = LONGEST) -> int:
        text = text or ""
        if text not in self._places and len(text) > most:
            text = shortened(text, most)
        if text not in self._places:
            self._places[text] = len(self._places)
            self.chars += len(text)
        return self._places[text]

    @property
    def items(self) -> list[str]:
        return [safe(text) for text in self._places]


def shortened(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    half = most // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters are left out of this page]\n{text[-half:]}"
