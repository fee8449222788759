"""Replies in tagged sections."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evosmith import Mistake
from evosmith.testing import Scripted
from evosmith_kit import Section, ask_sections, fence
from support import everything_in, inside

REPLY = """\
I will write a <tool> and then stop.
<edits>
<tool name="strip" failures='1, 3'>
```python
def strip(text):
    return text.replace("</tool>", "")
```
</tool><remove name=old/>
</edits>"""


def test_sections_are_found_among_prose_wrappers_and_code_that_names_their_tags():
    tool, removal = Section(REPLY).find("tool", "remove")
    assert tool.code == 'def strip(text):\n    return text.replace("</tool>", "")' == tool.unfenced
    assert (tool.attribute("name"), tool.numbers("failures", 3), removal.attribute("name")) == ("strip", [1, 3], "old")


@pytest.mark.parametrize(
    ("text", "problem"), [("<a>cut off", "not closed"), ("<a>x</a>", 'needs n="..."'), ('<a n="4"/>', "from 1 to 3")]
)
def test_a_faulty_section_is_named(text, problem):
    with pytest.raises(Mistake, match=problem):
        Section(text).find("a")[0].numbers("n", 3)


@settings(max_examples=100, derandomize=True)
@given(st.text("ab`#<>/ \n", min_size=1).map(str.strip).filter(lambda text: text and "</a>" not in text))
def test_fenced_text_comes_back_as_it_was(text):
    (section,) = Section(f"Here:\n<a>\n{fence(text)}\n</a>\nDone.").find("a")
    assert section.unfenced.split() == text.split()


def test_the_model_is_told_what_was_wrong_with_its_reply():
    model = Scripted(lambda request: '<a n="1"/>' if "needs n=" in everything_in(request) else "<a/>")
    assert inside(lambda ctx: ask_sections(ctx, "Go.", lambda r: r.find("a")[0].attribute("n")), model=model) == "1"
