"""A cell's right answers. A list may hold several of them, or be the one answer itself."""

import logging
import re
from collections.abc import Sequence
from itertools import permutations
from typing import Any, Literal

from attrs import frozen

from evosmith_plugins.tasks.cells import as_text, parsed, unpacked
from evosmith_plugins.tasks.chats import is_chat, is_message, read_message
from evosmith_plugins.tasks.columns import ANSWERS, ANY_OF, is_among, plain, setting

log = logging.getLogger("evosmith")

Lists = Literal["any", "whole"]

LISTS_QUESTION = (
    "The answers are lists, and it is not clear how they are meant. "
    f"If any one item is right: {setting('lists', 'any')}. "
    f"If the whole list is the answer: {setting('lists', 'whole')}"
)
_WHOLE_NOTE = f"An answer that is a list must be given whole. If any one item is right: {setting('lists', 'any')}"
_ASKS_FOR_A_LIST = re.compile(
    r"\b(list \w+|(a|the|json|python|separated) list|lists|array|sort|extract|enumerate|every|all the|all of)\b",
    re.IGNORECASE,
)
_PLURALS = ("answers", "references", "gold_answers", "correct_answers", "reference_answers", "ground_truths")


@frozen
class Answer:
    """A reference as its file gives it. `items` are those of a list, and `any_of` says that each is surely right."""

    text: str = ""
    items: tuple[Any, ...] | None = None
    any_of: bool = False
    column: str = ""

    def right(self, lists: Lists) -> list[str]:
        """The reference, then the further right answers."""
        if self.items is None or (lists == "whole" and not self.any_of):
            return [self.text] if self.text else []
        texts = [text for text in map(as_text, self.items) if text]
        if texts and not self.any_of:
            texts.append(self.text)  # Whoever gives every right answer is not wrong.
        return list(dict.fromkeys(texts))


def read_answer(cell: Any, column: str, where: str, lists: Lists | None) -> Answer:
    value = parsed(cell) if lists == "any" and isinstance(cell, str) else unpacked(cell)
    if is_message(value) or is_chat(value):
        return Answer(read_message(value[-1] if isinstance(value, list) else value, where).content)
    text = as_text(cell if isinstance(cell, str) else value)
    if lists != "whole" and (spellings := _spellings(value)) is not None:
        return Answer(text, tuple(spellings), any_of=True)
    if isinstance(value, list):
        return Answer(text, tuple(value), lists != "whole" and is_among(column, ANY_OF), column)
    return Answer(text)


def _spellings(value: Any) -> list[Any] | None:
    """The texts of answers that come with their places in a passage, or with their aliases."""
    if isinstance(value, dict) and "answer_start" in value and isinstance(unpacked(value.get("text")), list):
        return list(unpacked(value["text"]))
    if isinstance(value, dict) and "value" in value and isinstance(unpacked(value.get("aliases")), list):
        return [value["value"], *unpacked(value["aliases"])]
    if not isinstance(value, list) or not value:
        return None
    if all(isinstance(item, dict) and item.keys() >= {"text", "answer_start"} for item in value):
        return [item["text"] for item in value]
    return None


def how_lists_are_meant(tasks: Sequence[tuple[str, Answer]]) -> tuple[Lists, str | None]:
    """The likelier reading, from each task's prompt and answer, and a note for the user if one is due.

    Only good evidence makes it "any": under that reading, a part of an answer would pass for all of it.
    """
    listed = [(prompt, answer) for prompt, answer in tasks if answer.items and not answer.any_of]
    lists = [answer.items or () for _, answer in listed]
    if not lists or any(isinstance(item, list | dict) for items in lists for item in items):
        return "whole", None
    column = listed[0][1].column
    if not is_among(column, ANSWERS):  # Such as `intents` or `test_list`
        return "whole", None
    several = [items for items in lists if len(items) > 1]
    asking = sum(bool(_ASKS_FOR_A_LIST.search(prompt[-300:])) for prompt, _ in listed)
    asks_for_lists = 2 * asking > len(listed) or any(answer.items == () for _, answer in tasks)
    if not several and not asks_for_lists:
        return "any", None
    if not several or not all(isinstance(item, str) for items in several for item in items):
        return "whole", _WHOLE_NOTE
    if asks_for_lists or not (plain(column) in _PLURALS or 4 * sum(map(_has_two_spellings, several)) >= len(several)):
        return "whole", LISTS_QUESTION
    log.warning(
        "%r holds lists such as %.80s, so any one item counts as right. If the whole list is the answer: %s",
        column,
        as_text(list(several[0])),
        setting("lists", "whole"),
    )
    return "any", None


def _has_two_spellings(items: Sequence[str]) -> bool:
    """Whether one item is another with more words, or with an ending: `Roy` and `Ana Roy`, `color` and `colors`."""
    texts = [item.casefold() for item in dict.fromkeys(items)][:20]
    for short, long in permutations(texts, 2):
        words = set(re.findall(r"\w+", short))
        if words and words <= set(re.findall(r"\w+", long)):
            return True
        if len(short) >= 4 and re.fullmatch(rf"{re.escape(short)}[a-z]{{1,2}}", long):
            return True
    return False
