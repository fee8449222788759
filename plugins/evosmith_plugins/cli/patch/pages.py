"""Puts a new text or description into a user's file, and leaves the rest of it byte for byte as it was."""

import codecs
import json
import re
import textwrap
from collections import Counter
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from pathlib import Path

from evosmith import ConfigError
from evosmith_plugins.interchange.front_matter import quoted
from evosmith_plugins.interchange.skills import GENERATED, PAGE
from evosmith_plugins.sources.front_matter import PARTS, START_OF_ENTRY, mended, parse_page

_LINE = re.compile(r"([^\r\n]*)(\r\n|\r|\n)|([^\r\n]+)")


def rewritten(data: bytes, change: Callable[[str], str]) -> bytes:
    """`change` sees the text as a source reads it. A line that stays keeps its ending, and a new one gets the usual."""
    lines = list(_LINE.finditer(data.decode("utf-8-sig")))
    endings = Counter(line[2] for line in lines if line[2])
    usual = endings.most_common(1)[0][0] if endings else "\n"
    old = [_plain(line) for line in lines]
    new = [_plain(line) for line in _LINE.finditer(change("".join(old)))]
    written: list[str] = []
    for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if tag == "equal":
            written += [line[0] for line in lines[start:end]]
        else:
            written += [line.replace("\n", usual) for line in new[new_start:new_end]]
    mark = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    return mark + "".join(written).encode(errors="replace")


def _plain(line: re.Match[str]) -> str:
    return line[3] or f"{line[1]}\n"


def with_text(old: str, text: str) -> str:
    """`text` between the white space that stands around `old`."""
    if not old.strip():
        return f"{old}{text.strip()}\n" if old else f"\n{text.strip()}"
    return old[: len(old) - len(old.lstrip())] + text.strip() + old[len(old.rstrip()) :]


def with_body(page: str, body: str) -> str:
    """The `SKILL.md` with another text under its front matter."""
    parts = PARTS.match(page)
    assert parts
    own, mark, generated = parts[2].partition(GENERATED)
    return page[: parts.start(2)] + with_text(own, body) + mark + generated


def with_description(page: str, description: str) -> str:
    """The `SKILL.md` with another description, in the style of the old one where YAML allows that."""
    parts = PARTS.match(page)
    assert parts
    entries = START_OF_ENTRY.split(parts[1])
    named = [index for index, entry in enumerate(entries) if entry.lower().startswith("description:")]
    if named:
        offset, entry = parts.start(1) + sum(map(len, entries[: named[-1]])), entries[named[-1]]
    else:  # Its key is in quotes, or the front matter is in braces.
        offset, entry = parts.start(1), parts[1]
    start, end = _value_in(entry, is_yaml=not named or mended(entry, parts[1]) == entry)

    def page_with(value: str) -> str:
        return page[: offset + start] + value + page[offset + end :]

    for value in _styles(entry[start:end], description, start - entry.rfind("\n", 0, start) - 1):
        if "---" not in value and _reads_as(description, entry[:start] + value + entry[end:], page_with(value)):
            return page_with(value)
    return page_with(quoted(description))


def _value_in(entry: str, is_yaml: bool) -> tuple[int, int]:
    """Where the description's value starts and ends, with no comment that follows it."""
    import yaml

    table = None
    if is_yaml:
        try:
            table = yaml.compose(entry, yaml.BaseLoader)
        except yaml.YAMLError:  # It names an anchor in another entry.
            table = None
    if table:
        node = [value for key, value in table.value if str(key.value).lower() == "description"][-1]
        return node.start_mark.index, len(entry[: node.end_mark.index].rstrip())
    value = re.fullmatch(r"[^:]*:\s*(.*?)(?:[ \t]*\n(?:#[^\n]*)?)*", entry, re.DOTALL)
    assert value
    return value.span(1)


def _styles(old: str, description: str, column: int) -> Iterator[str]:
    """Ways to write the description, from the one that is most like `old`, which starts at `column`."""
    first, *rest = old.split("\n")
    indent = next((line[: len(line) - len(line.lstrip())] for line in rest if line.strip()), "  ")
    width = max(80, column + len(first), *map(len, rest)) if len(rest) > 1 or first[:1] not in "|>" else 10**6

    def wrapped(text: str, lead: str) -> str:
        return textwrap.fill(
            text, width, initial_indent=lead, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
        )

    if first.startswith("|"):
        yield f"{first}\n{textwrap.indent(description, indent)}"
    elif first.startswith(">"):
        yield f"{first}\n{wrapped(description, indent)}"
    in_double_quotes = json.dumps(description, ensure_ascii=False)
    alike = {'"': in_double_quotes, "'": "'" + description.replace("'", "''") + "'"}.get(first[:1], description)
    for value in (alike, in_double_quotes):
        if rest:
            yield wrapped(value, " " * column).lstrip()
        yield value


def _reads_as(description: str, entry: str, page: str) -> bool:
    """Both to our own reader, and to an agent that holds to YAML."""
    import yaml

    try:
        strict = [value.strip() for value in yaml.safe_load(entry).values() if isinstance(value, str)]
        return description in strict and parse_page(page, Path(PAGE)).description == description
    except (yaml.YAMLError, ValueError, ConfigError):
        return False
