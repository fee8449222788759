"""Replies in tagged sections, in which a strong model can write prose and fenced code at any length."""

import re
import textwrap
from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from attrs import field, frozen

from evosmith import AgentContext, Message, Mistake, Reply, settle
from evosmith_kit.dialogue.code import find_code
from evosmith_kit.dialogue.fitting import fit_turns, prompt_limit
from evosmith_kit.dialogue.replies import reply_text

T = TypeVar("T")

_ATTRIBUTE = re.compile(r"""(\w++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']++))""")
_ONE_FENCE = re.compile(r"(?P<marks>`{3,}+)(?P<language>[^\n`]*+)\n(?P<content>.*)\n[ \t]*+(?P=marks)", re.DOTALL)


@frozen
class Section:
    """What a model wrote between `<tag attribute="value">` and `</tag>`. A whole reply is a section with no tag."""

    text: str
    tag: str = ""
    attributes: dict[str, str] = field(factory=dict)

    def find(self, *tags: str) -> list["Section"]:
        """The sections in it that have one of `tags`, in order. Raises `Mistake` for one that is not closed.

        A section starts a line or follows another, so a tag that a sentence mentions opens nothing.
        """
        opening = rf"[ \t]*+<(?P<tag>{'|'.join(tags)})(?P<attributes>\s[^<>]*?)?(?P<empty>/)?>"
        at_once, on_a_line = re.compile(opening), re.compile(f"^{opening}", re.MULTILINE)
        found, position = [], 0
        while start := at_once.match(self.text, position) or on_a_line.search(self.text, position):
            tag, content, position = start["tag"], "", start.end()
            if not start["empty"]:
                end = re.compile(rf"</{tag}>(?=[ \t\r]*+(?:$|<))", re.MULTILINE).search(self.text, position)
                if end is None:
                    raise Mistake(f"unreadable: <{tag}> is not closed by </{tag}> at the end of a line")
                content, position = self.text[position : end.start()], end.end()
            attributes = {key: "".join(values) for key, *values in _ATTRIBUTE.findall(start["attributes"] or "")}
            found.append(Section(textwrap.dedent(content).strip(), tag, attributes))
        return found

    def attribute(self, name: str) -> str:
        """Raises `Mistake` if it is missing."""
        if value := self.attributes.get(name, "").strip():
            return value
        raise Mistake(f'unreadable: <{self.tag}> needs {name}="..."')

    def numbers(self, name: str, most: int) -> list[int]:
        """The numbers that an attribute lists. Raises `Mistake` unless each is from 1 to `most`."""
        numbers = [int(digits) for digits in re.findall(r"\d{1,9}", self.attribute(name))]
        if not numbers or not all(1 <= number <= most for number in numbers):
            raise Mistake(f'unreadable: in <{self.tag}>, {name}="..." takes numbers from 1 to {most}')
        return list(dict.fromkeys(numbers))

    @property
    def code(self) -> str:
        """Its Python, in fences or not."""
        return find_code(Reply(self.text)) or self.text

    @property
    def unfenced(self) -> str:
        """Its text, without a fence that is around all of it."""
        whole = _ONE_FENCE.fullmatch(self.text)
        if whole and not re.search(rf"^{whole['marks']}[ \t]*$", whole["content"], re.MULTILINE):
            return whole["content"]
        return self.text


async def ask_sections(
    ctx: AgentContext, prompt: str | Sequence[Message], read: Callable[[Section], Awaitable[T] | T], tries: int = 3
) -> T:
    """What `read` makes of the model's reply. If it raises `Mistake`, the model is told why, and asked again.

    The `Mistake` of the last of `tries` replies is raised.
    """
    opening = [Message("user", prompt)] if isinstance(prompt, str) else list(prompt)
    turns: list[Message] = []
    while True:
        text = reply_text(await ctx.ask(fit_turns(opening, turns, prompt_limit(ctx))))
        try:
            return await settle(read(Section(text)))
        except Mistake as mistake:
            if len(turns) // 2 + 1 >= tries:
                raise
            again = f"Nothing in that reply was applied, because of this:\n{mistake}\n\nWrite all of it again, mended."
            turns += [Message("assistant", text), Message("user", again)]
