"""Documents as text, each converted once in a run."""

import asyncio
import hashlib
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import PurePosixPath

from attrs import frozen

from evosmith import AgentContext, Mistake, Outage
from evosmith_kit.documents import converter

DOCUMENTS = (".pdf", ".doc", ".docx", ".odt", ".ppt", ".pptx", ".odp", ".xls", ".xlsx", ".xlsm", ".ods")
TABLES = (".csv", ".tsv")
SECONDS = 60


class Unreadable(Mistake):
    """Trying again would not help, so this is journalled as a text would be."""


@frozen
class _Outcome:
    text: str = ""
    error: str | None = None


def suffix_of(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


async def read_document(ctx: AgentContext, name: str, data: bytes) -> str:
    """A file's text as Markdown. Raises `Mistake`, with the cause, if it has none."""
    request = suffix_of(name), hashlib.sha256(data).hexdigest()
    return await read_once(ctx, "document", name, request, lambda: to_markdown(data, suffix_of(name)))


async def read_once(
    ctx: AgentContext, kind: str, name: str, request: object, read: Callable[[], Awaitable[str]]
) -> str:
    """The text that `read` gives, or gave earlier in the run. An error is said to be about `name`."""

    async def do(_: list[object]) -> list[_Outcome]:
        try:
            return [_Outcome(await read())]
        except Unreadable as error:
            return [_Outcome(error=str(error))]
        except Mistake as mistake:
            raise Mistake(f"{name} cannot be read: {mistake}") from None

    (outcome,) = await ctx.cached(kind, [request], _Outcome, do)
    if outcome.error:
        raise Mistake(f"{name} cannot be read: {outcome.error}")
    return outcome.text


async def to_markdown(data: bytes, suffix: str, url: str = "") -> str:
    """The content decides the format, or `suffix` if it has no signature. A web page's links start from `url`."""
    pipe = asyncio.subprocess.PIPE
    try:
        # In a session of its own, so that Ctrl-C is not taken for a crash that the file caused.
        process = await asyncio.create_subprocess_exec(
            sys.executable, "-P", converter.__file__, suffix, url,
            stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True,
        )  # fmt: skip
    except OSError as error:
        raise Outage(f"the document converter could not start: {error}") from None
    try:
        async with asyncio.timeout(SECONDS):
            output, stderr = await process.communicate(data)
    except TimeoutError:
        raise Mistake(f"converting it took more than {SECONDS} seconds. Use a smaller file.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
    if process.returncode == 0:
        return output.decode()
    if process.returncode == converter.UNREADABLE:
        raise Unreadable(output.decode())
    if process.returncode == 1:
        raise Outage(f"the document converter failed: {stderr.decode(errors='replace').strip()[-300:]}")
    raise Unreadable(f"it is damaged, or needs more than {converter.MEMORY_MB:,} MB of memory. Use a smaller file.")
