"""The result of an MCP tool as a Python value."""

import json
from typing import Any


def value_of(result: Any) -> Any:
    """The structured content if there is some. Otherwise the value of the one content block, or a list for several.

    Servers send each item of a list as a block of its own, and an object as JSON in a text block.
    """
    structured = result.structured_content
    if structured is not None and all(block.type == "text" for block in result.content):
        if isinstance(structured, dict) and structured.keys() == {"result"}:
            return structured["result"]
        return structured
    values = [_value_of_block(block) for block in result.content]
    if len(values) == 1:
        return values[0]
    if all(map(_is_number, values)):
        return [json.loads(value) for value in values]
    return values


def error_of(result: Any) -> str:
    return "\n".join(str(_value_of_block(block)) for block in result.content)


def _value_of_block(block: Any) -> Any:
    if block.type == "text":
        return _parsed(block.text)
    if block.type == "resource" and hasattr(block.resource, "text"):
        return block.resource.text
    described = block.resource if block.type == "resource" else block
    return described.model_dump(mode="json", exclude_none=True, exclude={"annotations", "meta"})


def _parsed(text: str) -> Any:
    """A JSON object or array as that, and any other text as it is."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def _is_number(value: Any) -> bool:
    """Whether it is text that JSON would write for a number. `007` and `1.50` are not."""
    try:
        number = json.loads(value)
    except (ValueError, TypeError):
        return False
    return type(number) in (int, float) and json.dumps(number) == value
