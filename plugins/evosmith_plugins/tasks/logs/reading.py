"""Hands each record of a file to the reader of its format."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from evosmith_plugins.tasks.logs import atif, chat, claude_code, codex, inspect_ai, mini_swe_agent
from evosmith_plugins.tasks.logs.conversation import Conversation, Exchange
from evosmith_plugins.tasks.logs.files import records_in, reward_beside


def read_file(path: Path, named: Sequence[Path], keep: Callable[[Exchange], None], left_out: Counter[str]) -> None:
    read_records(path, named, partial(Conversation, keep, left_out), left_out)


def read_records(path: Path, named: Sequence[Path], begin: Callable[[], Conversation], left_out: Counter[str]) -> None:
    """A record is an event of the file's one conversation, or a whole conversation by itself."""
    session = begin()

    def read_whole(reader: Callable[..., None], *arguments: Any) -> None:
        conversation = begin()
        with conversation.one_event():
            reader(arguments[0], conversation, *arguments[1:])
        conversation.end()

    for record in records_in(path, left_out):
        with session.one_event():
            if not isinstance(record, dict):
                session.unknown(None)
            elif atif.is_trajectory(record):
                read_whole(atif.read_trajectory, record, reward_beside(path, named))
            elif inspect_ai.is_log(record):
                for sample in record["samples"]:
                    read_whole(inspect_ai.read_sample, sample)
            elif inspect_ai.is_sample(record):
                read_whole(inspect_ai.read_sample, record)
            elif mini_swe_agent.is_trajectory(record):
                read_whole(mini_swe_agent.read_trajectory, record)
            elif chat.is_chat(record):
                read_whole(chat.read_chat, record)
            elif codex.is_event(record):
                codex.read_event(record, session)
            elif claude_code.is_event(record):
                claude_code.read_event(record, session)
            elif chat.is_message(record):
                chat.read_message(record, session, str(record.get("timestamp") or ""))
            else:
                session.unknown(record.get("type"))
    session.end()
