import pytest
from attrs import frozen
from hypothesis import given
from hypothesis import strategies as st

from evosmith import Message, Mistake, Reply
from evosmith.testing import Scripted
from evosmith_kit import ask_for, clip, find_code, fit_turns
from evosmith_kit.dialogue.fitting import count_tokens
from evosmith_kit.dialogue.replies import reply_text
from support import inside


@pytest.mark.parametrize(
    "text",
    [
        "```python\nprint(1)\n```",
        "Sure!\n\n```py\nprint(1)\n```\nThat prints 1.",
        "```Python\r\nprint(1)\r\n```",
        "```\nprint(1)\n```",
        "```\npython\nprint(1)\n```",
        "```python\nprint(1)",
        "```python\nprint(1)```",
        "```python print(1)```",
        "```print(1)```",
        "Here it is:```python\nprint(1)\n```<end_code>",
        "````python\nprint(1)\n````",
        "~~~python\nprint(1)\n~~~",
        '```python title="a.py"\nprint(1)\n```',
        "1. Run this:\n   ```python\n   print(1)\n   ```",
        "```python\n>>> print(1)\n1\n```",
        "```bash\npip install x\n```\n```python\nprint(1)\n```\nOutput:\n```\n1\n```",
        "```python\nprint(1)\n```\nIn full:\n```python\nprint(1)\n```",
        "print(1)",
        "print(1)\n```",
        "`print(1)`",
        "<code>\nprint(1)\n</code>",
        "<think>\n```python\nprint(2)\n```\n</think>\n```python\nprint(1)\n```",
        "maybe ```python\nprint(2)\n```\n</think>\n\n```python\nprint(1)\n```",
    ],
)
def test_code_is_found_however_it_is_fenced(text):
    assert find_code(Reply(text).with_thinking_apart()) == "print(1)"


@pytest.mark.parametrize("code", ["print('```')", 'text = """\n```sh\nls\n```\n"""', "print('</think>')"])
def test_code_may_hold_fences_and_tags_of_its_own(code):
    assert find_code(Reply(f"```python\n{code}\n```\nDone.").with_thinking_apart()) == code


@pytest.mark.parametrize("between", ["```\nand then\n", ""])
def test_several_python_blocks_are_one_program(between):
    assert find_code(Reply(f"```python\nx = 1\n{between}```python\nprint(x)\n```")) == "x = 1\n\nprint(x)"


@pytest.mark.parametrize("text", ["42", "Paris (France)", "The answer is 4.", "", "```json\n{}\n```"])
def test_an_answer_is_not_code(text):
    assert find_code(Reply(text)) is None


def test_a_block_that_was_cut_off_is_not_code():
    assert find_code(Reply("```python\nx = 1", "length")) is None
    assert find_code(Reply("```python\nx = 1\n```\nThis sets", "length")) == "x = 1"


@pytest.mark.parametrize(
    ("reply", "why"), [(Reply("<think>First I", "length"), "truncated"), (Reply("<think>Hm.</think>"), "only thinking")]
)
def test_a_reply_with_nothing_usable_says_why(reply, why):
    with pytest.raises(Mistake, match=why):
        reply_text(reply.with_thinking_apart())


@given(
    st.lists(st.sampled_from(["```", "python", "\n", "~~~", " ", "x", "'", "(", "<think>", "</think>", "\0", ">>> "]))
)
def test_the_parser_takes_any_reply(pieces):
    assert isinstance(find_code(Reply("".join(pieces)).with_thinking_apart()), str | None)


@frozen
class City:
    name: str
    people: int = 0


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "Oslo", "people": 7}',
        'Here:\n```json\n{"name": "Oslo", "people": "7", "extra": 1}\n```',
        "{'name': 'Oslo', 'people': 7,}",
    ],
)
def test_structured_replies_are_read_leniently(text):
    model = Scripted(default=text)
    assert inside(lambda ctx: ask_for(ctx, City, "A city?"), model=model) == City("Oslo", 7)
    assert model.requests[0].schema["required"] == ["name", "people"]


def test_a_model_that_never_follows_the_format_gets_bounded_retries_and_a_hint():
    async def ask(ctx):
        with pytest.raises(Mistake, match="2 replies.*too small"):
            await ask_for(ctx, City, "A city?")

    model = Scripted(default="I like Oslo.")
    inside(ask, model=model)
    assert len(model.requests) == 2


@given(st.text(max_size=300), st.integers(60, 200))
def test_clipping_keeps_both_ends(text, chars):
    clipped = clip(text, chars)
    assert len(clipped) <= chars
    assert (clipped[:10], clipped[-10:]) == (text[:10], text[-10:])


@given(st.lists(st.integers(0, 30_000), min_size=1, max_size=8))
def test_a_conversation_fits_and_keeps_its_opening_and_last_error(sizes):
    opening = [Message("user", "the task")]
    turns = [Message(role, "x" * size + "Error") for size in sizes for role in ("assistant", "user")]
    fitted = fit_turns(opening, turns, 2000)
    assert sum(count_tokens(message.content) for message in fitted) <= 2010
    assert fitted[0] == opening[0]
    assert fitted[-1].content.endswith("Error")
