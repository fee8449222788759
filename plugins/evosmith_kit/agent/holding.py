"""Holds a reply to the form that the answers of a set have."""

import json
from pathlib import Path
from typing import Any

from evosmith import Example
from evosmith_kit.dialogue.objects import find_object
from evosmith_kit.dialogue.templates import render

Schema = dict[str, Any]


def labels_of(schema: Schema) -> list[str]:
    return list(schema.get("items", schema).get("enum", []))


def describe_form(prompt: Path, schema: Schema) -> str:
    return render(prompt, labels=labels_of(schema), is_list=schema["type"] == "array")


def reply_schema(schema: Schema) -> Schema:
    """Providers want an object at the root."""
    return {"type": "object", "properties": {"answer": schema}, "required": ["answer"], "additionalProperties": False}


def as_json_reply(schema: Schema, example: Example) -> str:
    if schema["type"] == "string" or not example.answer.startswith(("[", "{")):
        return json.dumps({"answer": example.answer}, ensure_ascii=False)
    return f'{{"answer": {example.answer}}}'


def answer_in(text: str) -> str:
    """The answer in a JSON reply. If a server has ignored the schema, the reply itself."""
    try:
        answer = find_object(text, ["answer"])["answer"]
    except (ValueError, LookupError, TypeError, RecursionError):
        return text
    return answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False)


def is_unknown_label(schema: Schema, answer: str) -> bool:
    """Whether the answer should be one of the labels, and is none of them in any case."""
    return "enum" in schema and answer.casefold() not in map(str.casefold, schema["enum"])
