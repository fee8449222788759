"""A model that follows rules, and adds a line to `calls.log` in the working folder for each call."""

import json
import re

from attrs import frozen

from evosmith import Reply, Usage, hookimpl


def reply_to(request):
    if request.schema:
        return json.dumps({"function_name": "double", "docstring": "Doubles a number."})
    if request.messages[0].role != "system":
        return "```python\ndef solve(n):\n    return 2 * n\n```"
    if tool := re.search(r"\bdouble\w*\(task\)", "".join(message.content for message in request.messages)):
        return f"```python\nfinal_answer({tool[0]})\n```"
    return "```python\nfinal_answer(0)\n```"


@frozen
class Counting:
    """Writes a right function when it is asked for one. As the agent, it is right only when it has that tool."""

    context_tokens: int = 8192

    def complete(self, request):
        with open("calls.log", "a") as log:
            log.write("call\n")
        return Reply(reply_to(request), usage=Usage(1, 100, 10))


@hookimpl
def evosmith_models():
    return {"counting": Counting}
