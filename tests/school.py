"""A scripted model that can play every role of every method, in the world of `Doubling`.

As an agent it doubles the even numbers of the training split unaided, and any other number only once
something that it was given shows how. In any other role it passes that knowledge on.
"""

import json
import re

from evosmith.testing import Scripted, tool_call
from support import Doubling, everything_in, fenced

TOOL = 'def double(number: int) -> int:\n    """Returns the number times two."""\n    return number * 2'
ADVICE = "Take the number times two."
FIELDS = {
    "operation": "create",
    "function_name": "double",
    "docstring": ADVICE,
    "parameters": ["number"],
    "rules": [{"why": "The answers show it.", "replaces": [], "rule": ADVICE}],
    "edits": [],
    "remove": [],
    "kind_of_task": "Double the number",
    "role": "Doubler",
    "part": "memory",
    "useful_on_other_tasks": True,
    "action": "finish",
    "candidate": "1",
    "other_findings": [],
    "subtasks": ["Double it."],
    **dict.fromkeys(
        ["what_it_computes", "method", "advice", "content", "instructions", "process", "diagnosis", "finding"], ADVICE
    ),
}


def keys_of(request):
    return list(request.schema["properties"]) if request.schema else []


def asked(request):
    """The number in the task that the model is asked about."""
    turns = [message.content for message in request.messages if "Double the number" in message.content]
    return int(re.findall(r"Double the number (\d+)", turns[-1])[-1])


def is_agent(request):
    return not request.schema and request.messages[0].role == "system"


def knows(request):
    text = everything_in(request)
    shown = [message.content for message in request.messages if message.role == "assistant"]
    shown += re.findall(r"^Answer: .*", text, re.MULTILINE) if request.tools else []
    return (
        "times two" in text or "* 2" in text or "Avoid this" in text or any(re.search(r"\b2\d\d\b", s) for s in shown)
    )


def able(request):
    return knows(request) or (asked(request) < 200 and asked(request) % 2 == 0)


def act(request):
    number, text = asked(request), everything_in(request)
    factor = 2 if able(request) else 1
    if "Final answer: ..." in text:
        return f"Final answer: {number * factor}"
    if "\ndouble(number: int)" in text and not request.tools:
        return fenced(f"final_answer(double({number}))")
    if request.messages[-1].role == "tool":
        return [tool_call("final_answer", answer=request.messages[-1].content)]
    if any(tool.description.startswith("double(number") for tool in request.tools):
        return [tool_call("double", number=number)]
    padding = "".join(f"step_{n} = {n}\n" for n in range(8))  # Long enough to be worth a helper.
    code = f"{padding}number = {number}\nfinal_answer(number * {factor})"
    return [tool_call("python", code=code)] if request.tools else fenced(code)


def fill(request, **fields):
    """A reply in the request's schema, from `fields` and then from what this world knows."""
    reply = {}
    for key, schema in request.schema["properties"].items():
        value = (FIELDS | fields).get(key, 2 if schema.get("type") == "integer" else "Double the number")
        reply[key] = value if value in schema.get("enum", [value]) else schema["enum"][-1]
    return json.dumps(reply)


def teacher(request):
    keys, text = keys_of(request), request.messages[-1].content
    if is_agent(request):
        return act(request)
    if keys == ["next_step"]:
        return fill(request, next_step=ADVICE if knows(request) else "Do it.")
    if "answer" in keys:
        return fill(request, answer=re.findall(r"(?:Output|Result): (\d+)", text)[-1], next_step="")
    if keys == ["critique", "success"]:
        return fill(request, critique="Checked.", success=f"Its answer: {2 * asked(request)}" in text)
    if keys == [
        "role",
        "expertise",
        "advice",
    ]:  # An expert that is made during an attempt knows no more than the agent.
        return fill(request, advice=ADVICE if able(request) else "Be careful.")
    if keys:
        return fill(request)
    if name := re.search(r"tests of (\w+)", text):
        return fenced(f"assert {name[1]}(2) == 4\nassert {name[1]}(0) == 0")
    if "Rewrite the first program" in text:
        return fenced("import re\nfinal_answer(double(int(re.search(r'\\d+', task)[0])))")
    if "Solve the task by calling double" in text:
        return fenced(f"{TOOL}\nprint(double({asked(request)}))")
    if "solve(" in text:
        return fenced("def solve(a):\n    return int(str(a).strip('.')) * 2")
    if "If no function would help" in text and asked(request) >= 200 and not knows(request):
        return "No function would help."
    return fenced(TOOL)


def model(*rules, **options):
    """`teacher`, but for the first of `rules` that matches: a pattern in the last message, and the reply.

    A reply is text, fields for the schema, or a function of the request that gives either, or None to pass.
    """

    def script(request):
        retry = request.messages[-1].content.endswith("Reply with the JSON alone.")
        for pattern, reply in rules:
            if re.search(pattern, request.messages[-3 if retry else -1].content, re.DOTALL):
                reply = reply(request) if callable(reply) else reply
                if reply is not None:
                    return fill(request, **reply) if isinstance(reply, dict) else reply
        return teacher(request)

    return Scripted(script, **options)


def school(preset="baseline", **keys):
    """A config for `preset` that needs no embedder and no bubblewrap."""
    return {"preset": preset, "tasks": Doubling(), "model": model(), "sandbox": "monty", "memory": "keyword"} | keys


def prompts(scripted, pattern):
    """All the text of each request whose last message matches."""
    return [everything_in(r) for r in scripted.requests if re.search(pattern, r.messages[-1].content, re.DOTALL)]
