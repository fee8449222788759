"""The reader that every planner shares. The replies here are model-written, in the styles of several model families."""

import asyncio
import json

import pytest
from attrs import frozen
from hypothesis import given
from hypothesis import strategies as st

from evosmith import Reply
from evosmith.testing import Scripted
from evosmith_kit import ask_for, read_reply, stated_answer
from support import fenced, inside

FUNCTION = 'import re\n\n\ndef last(text):\n    """The answer is a word."""\n\n    return re.split(" ", text)[-1]'
QUERY = "SELECT name\nFROM depots\nWHERE region = 'north';"
RECORD = '{\n  "answer": "yes",\n\n  "items": [1, 2]\n}'
LETTER = "Dear Ms Okafor,\n\nYour parcel left on Monday.\n\nLet me know if it is late.\n\nKind regards,\nSam"
ESSAY = "Tides follow the moon more than the sun.\n\nThis is why they come later each day. Wind matters too."
VERSE = "The kettle goes quiet\nFrost on the inside of glass\nNobody gets up."


@pytest.mark.parametrize(
    "reply",
    [
        "42",
        "**42**",
        "Six sevens.\n\nFinal answer:\n42",
        "Six sevens.\r\n\r\nFinal answer:\r\n\r\n42\r\n",
        "## Step 2: Multiply\n6 * 7 = 42\n\nThe final answer is: $\\boxed{42}$",
        "Final Answer: The final answer is $42$. I hope it is correct.",
        "Final answer: The final answer is 42.",
        "Final answer: The answer is **42**.",
        "Final answer: The total is **42**.",
        "**Final answer: 42**",
        "**Final answer: 42.**",
        "**Final answer**: 42",
        "**Final answer:** **42**",
        "*Final answer:* 42",
        "`Final answer: 42`",
        "- **Answer:** 42",
        "✅ **Final Answer:** `42`",
        "FINAL ANSWER\uff1a42",
        "Final answer (in boxes): 42",
        "Final answer - 42",
        "Final answer: ***42***",
        "The answer is 42. Next we check it.",
        "---\n\n### Final Answer\n\n$$\n\\boxed{42}\n$$",
        "**Final Answer**\n\\[\n\\boxed{\\text{42}}\n\\]\n\nWould you like a diagram?",
        "### ✅ Final Answer:\n**42**\n\nLet me know if you want the steps!",
        "**Final Answer**\nThe crates hold \\(\\boxed{42}\\) jars in all.",
        "Each holds $\\boxed{6}$.\nSo the total is $6 \\times 7 = \\boxed{42}$.",
        "The product is \\boxed{42}.\n\nThe answer is exact.",
        "The answer is:\n\n42",
        "The answer is\n$$\\boxed{42}$$",
        "**The answer is 42.**",
        "The answer is 42, because each of the 6 crates holds 7.",
        "The answer is **42** (six sevens).",
        "Here is my answer: 42",
        "Six crates of seven jars, so the total is **42**.",
        "Six crates of seven jars make:\n\n**42**",
        "<reasoning>The answer is near 40.</reasoning>\n<answer>\n42\n</answer>",
        "Final answer:\n```\n42\n```",
        "Final answer: ```42```",
        "```text\nSix sevens.\nFinal answer: 42\n```",
        "六乘七。答案是42。",
        # Afterwords
        "Final answer: 42\nThis counts the 2 broken jars.",
        "Final answer: 42. This counts the 2 broken jars.",
        "Final answer: **42** — six crates of seven.",
        "Final answer: 42\n(6 x 7)",
        "Final answer: 42\nConfidence: high",
        "Final answer: 42\n\n- 6 crates\n- 7 jars each",
        "Final answer: 42\n\nNote: the final answer is rounded.",
        "Final answer: 42\n\nSorry for the long reply. If the lid counts, the answer is 43.",
        "Answer: 42\n\nIf you meant dozens, the answer is 3.5.",
        "Final answer: 42\n\nTo check:\n```python\nprint('Final answer: ', 6 * 7)\n```",
        'Final answer: 42\n\nI ended with "Final answer: ..." as you asked.',
        "Final answer: 42\nSources: [1]",
        "Final answer: 42\n\nThe lids should be spare.",
        "Final answer: 42\n\nCorrection: the second step had a typo.",
        # Corrections
        "Final answer: 41\nWait, that is one short. It should be 42.",
        "Final answer: 41\n\n**Correction:** 42",
        "Final answer: ~~41~~ 42",
        "At first sight the answer is 41\nBut one is hidden.\n\nFinal answer:\n42",
        "Final answer: 41\n\nHmm, let me recount.\n\nFinal answer: 42",
        "Final answer: 41\n\nWait, I dropped a jar. The answer is 42.",
        "**Final answer: 41**\n\nThat's wrong: 6 x 7 is not 41.\n\n**Corrected answer: 42**",
        "It is \\boxed{41}. Wait, actually \\boxed{42}",
        "Answer: Let's count the crates first.\nThere are six, so the answer is 42.",
    ],
)
def test_the_answer_is_found_however_it_is_stated(reply):
    assert stated_answer(reply) == "42"


@pytest.mark.parametrize(
    "answer",
    [
        *["Acme Inc.", "9 a.m.", "St. Louis", "Paris (France)", "Rock, since 1970", "-5", "$18", "$5 or $6", "a*"],
        *["__init__", "2**3 + 4**2", "(a)**2 + (b)**2", "\\frac{1}{2}", "[1, 2] and [3]", "Wait and see..."],
        "Yes. It is covered for two years",
    ],
)
def test_an_answers_own_punctuation_stays(answer):
    assert stated_answer(f"Some work.\nFinal answer: {answer}") == answer


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Final answer: $\\boxed{\\frac{1}{\\sqrt{2}}}$", "\\frac{1}{\\sqrt{2}}"),
        ("Final answer: \\boxed{\\{1, 2\\}}", "\\{1, 2\\}"),
        ("So $x = \\boxed{2}$ or $x = \\boxed{3}$.", "2, 3"),
        ("Final answer: **B** and **D**", "B and D"),
        ("Final answer: **12** kg", "12 kg"),
        ("Final answer: \\boxed{20\\%}", "20%"),
        ("Final answer: \\boxed{\\$18}", "$18"),
        ('Final answer:\n```json\n{"a": "```x``` y"}\n```', '{"a": "```x``` y"}'),
        ("Final answer: 北京。", "北京"),
        ("Final answer: Lyon\n\nLyon lies where the two rivers meet.", "Lyon"),
        ("Final answer: Bank of New South Wales\nThis answer uses its name in 1900.", "Bank of New South Wales"),
        (f"{fenced(FUNCTION)}\n\nUse it so:\n{fenced('last(x)')}\n\nFinal answer: the function above", FUNCTION),
        (f"Final answer: Here is the query:\n\n```sql\n{QUERY}\n```", QUERY),
        (f"```json\n{RECORD}\n```", RECORD),
    ],
)
def test_markup_and_lead_ins_are_not_the_answer(reply, answer):
    assert stated_answer(reply) == answer


@pytest.mark.parametrize(
    "answer", [FUNCTION, QUERY, RECORD, LETTER, ESSAY, VERSE, "- red\n- green", "1. Boil.\n\n2. Stir.\n   Gently."]
)
def test_an_answer_of_several_lines_is_whole(answer):
    for form in ["Final answer: {}", "**Final answer:**\n\n{}", "Final answer:\n```text\n{}\n```"]:
        for afterword in ["", "\n\nLet me know if you need more.", "\n\n**Explanation:**\nIt follows from the task."]:
            assert stated_answer("Some work.\n\n" + form.format(answer) + afterword) == answer


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "Final answer:",
        "I need to look at the file first.",
        "This is how to find the answer:\n\n1. Open the file.\n2. Count.",
        'I will end with "Final answer: ..." once I know.',
        '{"question": "Is it late?", "answer": "no"}',
        "```bash\npip install pandas\n```",
        LETTER,
    ],
)
def test_a_reply_may_state_no_answer(reply):
    assert stated_answer(reply) is None


values = st.integers().map(str) | st.sampled_from(["0.5", "B", "Port Louis", "\\frac{1}{2}", "x^{2} - 1", "9:30"])
labels = st.sampled_from(["Final answer: ", "Final Answer:\n", "**Final answer:** ", "## Final answer\n\n"])
markup = st.sampled_from(["%s", "%s.", "**%s**", "`%s`", "$\\boxed{%s}$", "\\[\n\\boxed{%s}\n\\]", "```\n%s\n```"])
work = st.lists(
    st.sampled_from(["The answer is 1.", "\\boxed{2}", "Wait, no.", "Final answer: 3", fenced("answer: 4")])
)
afterwords = st.lists(st.sampled_from(["This answer is exact.", "If not, the answer is 5.", "Hope this helps!"]))


@given(work, labels, markup, values, afterwords)
def test_the_final_answer_is_read_whatever_surrounds_it(before, label, form, value, after):
    assert stated_answer("\n\n".join([*before, label + form % value, *after])) == value


PIECES = ["Final answer:", "answer is ", "\\boxed{", "}", "{", '"', "**", "$", "`", "```", "```python\n", "\n", " "]
PIECES += ["<answer>", "</think>", "Output:", "Wait,", "final_answer(1)", "print(2)", "- ", ".", "\r\n", "~~~", ":"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join).filter(str.strip))
def test_any_reply_is_read_as_code_or_an_answer_and_nothing_is_added_to_it(text):
    reading = read_reply(Reply(text))
    assert not (reading.code and reading.answer)
    assert text.startswith(reading.text)


@pytest.mark.parametrize(
    "piece",
    ["Final answer: ", "\\boxed{", "```a" + ":" * 99_999 + " b```", "**a ", " ", '{"a\\"', "a </think> b "],
    ids=range(7),
)
def test_a_very_long_reply_is_read(piece):
    """A pattern that took quadratic time would not finish."""
    reply = Reply("So " + piece * (300_000 // len(piece)) + "\n\nFinal answer: 42")
    assert stated_answer(reply.with_thinking_apart().text) == "42"


@pytest.mark.parametrize("answer", ["391", "it's 391", '"391"', '{"n": 391}', fenced("final_answer('391')"), ""])
@pytest.mark.parametrize("tag", ["</think>", " </think> ", "\n</think>\n\n", "</thinking>"])
def test_what_precedes_a_lone_closing_tag_is_thinking(tag, answer):
    for thinking in ["The answer is 390. No, recheck.", f"Perhaps\n{fenced('final_answer(390)')}"]:
        reply = Reply(thinking + tag + answer).with_thinking_apart()
        assert (reply.thinking, reply.text) == (thinking, answer)


@pytest.mark.parametrize(
    "text",
    [
        "Split the text at `</think>`.",
        "The tag </think> ends it.",
        "It writes <think>, and later </think>.",
        fenced("if '</think>' in text: print('a</think>b')"),
        '{"text": "a</think>b"}',
    ],
)
def test_a_closing_tag_that_is_only_mentioned_ends_nothing(text):
    assert Reply(text).with_thinking_apart().text == text


COUNT = fenced("rows = open('a.csv').readlines()\nprint(len(rows))")


@pytest.mark.parametrize(
    "invented",
    [
        f"\nOutput: 999\n{fenced('final_answer(999)')}",
        f"\n\n**Output:**\n```\n999\n```\n\nNow I can submit.\n\n{fenced('final_answer(len(rows) - 999)')}",
        f"\n```output\n999\n```\n{fenced('final_answer(min(999, len(rows)))')}",
        f"\nObservation: 999\nThought: That is it.\n{fenced('n = 999')}\n{fenced('final_answer(n)')}",
        f"\n<tool_response>999</tool_response>\n{fenced('final_answer(rows[998])')}",
        f"\n\nRunning this prints 999, so:\n\n{fenced('final_answer(rows[998])')}",
        f"\n\nThere are 999 rows, less the header.\n\n{fenced('final_answer(999 - 1)')}",
        f"\n{fenced('final_answer(999)')}",
        "\n\nOutput:\n999\n\nFinal answer: 999",
        "\n\nSo the file has 999 rows.",
    ],
)
def test_a_turn_ends_where_the_model_needs_its_output(invented):
    reading = read_reply(Reply(f"I will count them.\n{COUNT}{invented}"))
    assert (reading.text, reading.answer) == (f"I will count them.\n{COUNT}", None)
    assert fenced(reading.code) == COUNT


@pytest.mark.parametrize("tag", ["python", ""])
@pytest.mark.parametrize(
    "between",
    ["", "**Step 2: take off the 1 header row.**", "This prints the count, as a check. Now submit the result:"],
)
def test_one_program_in_several_blocks_is_run_whole(tag, between):
    parts = [
        "def count(name):\n    return len(open(name).readlines())",
        "n = count('a')\nprint(n)",
        "final_answer(n - 1)",
    ]
    first, second, third = (f"```{tag}\n{part}\n```" for part in parts)
    text = f"{first}\nThis returns 0 for an empty file.\n{second}\n{between}\n{third}\n"
    reading = read_reply(Reply(text))
    assert (reading.code, reading.text) == ("\n\n".join(parts), text)


@pytest.mark.parametrize(
    ("second", "code"),
    [("final_answer(7)", "final_answer(7)"), ("final_answer(n + 1)", "n = 6\n\nfinal_answer(n + 1)")],
)
def test_an_answer_that_is_taken_back_is_not_submitted(second, code):
    first = fenced("n = 6\nfinal_answer(n)")
    assert read_reply(Reply(f"{first}\nWait, that is off by one.\n{fenced(second)}")).code == code


def test_a_block_of_data_is_not_run_in_place_of_the_code():
    assert (
        read_reply(Reply("It has\n```\nsku count\ncup 3\n```\nso\n```\nfinal_answer(3)\n```")).code == "final_answer(3)"
    )


def test_a_block_that_is_given_as_the_final_answer_is_not_run_unless_it_reports_one():
    assert read_reply(Reply(f"Final answer:\n{fenced(FUNCTION)}")).answer == FUNCTION
    assert read_reply(Reply(f"Final answer:\n{fenced('print(6 * 7)')}")).code == "print(6 * 7)"


def test_an_answer_of_done_after_silent_work_is_no_guess():
    parts = ["with open('a.txt', 'w') as file:\n    file.write(task)", "final_answer('done')"]
    assert read_reply(Reply("\nThen:\n".join(map(fenced, parts)))).code == "\n\n".join(parts)


@frozen
class City:
    name: str
    people: int = 0


OSLO = '{"name": "Oslo", "people": 7}'


def test_json_is_read_whatever_prose_surrounds_it():
    replies = [
        f"{OSLO}\n\nThe figure is from the census [1].",
        f"Going by [1] and [2, 3], and the set {{a, b}}:\n```json\n{OSLO}\n```\n[1]: https://example.com",
        f'{OSLO}\n\nAn unknown city would be {{"name": "", "people": 0}}, and its source {{"id": 1}}.',
        f'You asked for {{"name": "...", "people": 0}}, so here it is: {OSLO} [1]',
        f'{{"name": "Bern", "people": 1}}\n\nSorry, I misread the table. It is {OSLO}.',
        "See [1].\n{'name': 'Oslo', 'note': 'a } b', 'people': 7, 'twin': {\"name\": \"Bern\", \"people\": 1},} [2]",
        f"[{OSLO}]",
        f"{'It is a long story [1]. ' * 2000}\n{OSLO}",
        '[1] says:\n{"name": "Oslo", "people": 7',
    ]

    async def ask_each(ctx):
        return [await ask_for(ctx, City, str(number), tries=1) for number in range(len(replies))]

    model = Scripted(lambda request: replies[int(request.messages[-1].content[0])])
    assert inside(ask_each, model=model) == [City("Oslo", 7)] * len(replies)


@frozen
class Saying:
    text: str

    async def ask(self, *_, **__):
        return Reply(self.text)


prose = st.lists(st.sampled_from(["[1]", "[2, 3]", "{x}", "{}", "It's", '"so"', '{"id": 1}', "\n", "}"])).map(" ".join)


@given(prose, st.text(st.characters(codec="utf-8")), prose)
def test_json_comes_back_whatever_its_strings_hold(before, name, after):
    text = f"{before} {json.dumps({'name': name, 'people': 7})} {after}"
    assert asyncio.run(ask_for(Saying(text), City, "?", tries=1)) == City(name, 7)
