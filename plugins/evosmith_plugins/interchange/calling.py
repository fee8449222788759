"""Calling a tool from outside, with JSON in and out. The tool runs in the sandbox."""

import json
import keyword
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evosmith import Asset, Mistake, Workspace
from evosmith_kit import ToolCode, clip
from evosmith_kit.tooling.tools import MODULE

# What JSON cannot hold comes back as text. The name is no identifier, so the workspace does not count its calls.
HAND_BACK = Asset(
    "tool",
    "hand-back",
    code="""\
def hand_back(value):
    import json
    try:
        text = json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError):
        text = json.dumps(str(value), ensure_ascii=False)
    print(text)
    final_answer(text)""",
)


def callable_tools(assets: Iterable[Asset]) -> list[Asset]:
    """The assets whose code defines a function of their name, for an agent to call."""
    return [asset for asset in assets if asset.code and asset.kind != MODULE and _is_function(asset)]


def describe_tool(tool: Asset) -> str:
    """For a caller that is shown no earlier turns: what the tool does, and one use of it."""
    lines = [tool.description or tool.text or tool.name]
    if "\n" in tool.text:  # It says more than the description, such as what each argument means.
        lines = [tool.text]
    example = next((example for example in tool.examples if example.code), None)
    if example:
        use = clip(example.code.replace("final_answer(", "print("), 300)
        lines.append(f"With task = {clip(example.prompt, 300)!r}, this prints the answer: {use}")
    return "\n".join(lines)


def call_code(name: str, args: Sequence[object], kwargs: Mapping[str, object]) -> str:
    """The code of a call. The arguments become literals, so whatever they hold stays data."""
    try:
        plain, named = json.loads(json.dumps([args, kwargs], allow_nan=False))
    except (TypeError, ValueError) as error:
        raise Mistake(f"{name} takes JSON values only: {error}") from None
    arguments = [repr(value) for value in plain]
    for key, value in named.items():
        if key.isidentifier() and not keyword.iskeyword(key):
            arguments.append(f"{key}={value!r}")
        else:
            arguments.append(f"**{ {key: value}!r}")
    return f"hand_back({name}({', '.join(arguments)}))"


async def result_of(workspace: Workspace, code: str) -> Any:
    """Runs `call_code`'s code in a workspace that has `HAND_BACK`. Raises `Mistake` with the tool's error."""
    seen = await workspace.run(code)
    if seen.error:
        raise Mistake(seen.error)
    try:
        return json.loads(seen.answer or "")
    except ValueError:
        raise Mistake("The tool gave no result, or one that is longer than limits.output_chars.") from None


def _is_function(asset: Asset) -> bool:
    try:
        return bool(ToolCode(asset).function)
    except Mistake:
        return False
