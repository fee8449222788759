"""How a model tells the run of a request that cost money and gave no reply to use."""

from collections.abc import Callable
from contextvars import ContextVar

from evosmith.spec.values import Reply

recorder: ContextVar[Callable[[Reply], None] | None] = ContextVar("recorder", default=None)


async def charge_failed_request(reply: Reply) -> None:
    """Counts a request that a model gives up on, such as one that timed out, before it sends another.

    `reply` holds the cause as its text, and the usage. Raises `Stopped` if the budget allows no further request.
    """
    if record := recorder.get():
        record(reply)
