"""Talking to models: writing prompts that fit, and reading replies as they really come."""

from evosmith_kit.dialogue.fitting import clip, file_previews, fit, room, tokens
from evosmith_kit.dialogue.replies import CODE_BLOCK, ask_code, ask_for, ask_text, choose, code_in, text_of
from evosmith_kit.dialogue.templates import render, template

__all__ = [
    "CODE_BLOCK",
    "ask_code",
    "ask_for",
    "ask_text",
    "choose",
    "clip",
    "code_in",
    "file_previews",
    "fit",
    "render",
    "room",
    "template",
    "text_of",
    "tokens",
]
