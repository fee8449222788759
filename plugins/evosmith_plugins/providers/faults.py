"""What a provider's error means for the run, and how long to wait before trying again."""

import random
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeVar

from evosmith import EvosmithError, Outage, Stopped

T = TypeVar("T")
R = TypeVar("R")

LONGEST_WAIT = 120.0

_NO_CREDIT = ("insufficient_quota", "exceeded your current quota", "credit balance", "billing_hard_limit")


class Transient(Outage):
    """An outage that is worth another try, after `retry_after` seconds if the provider said so."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def classify(model: str, status: int | None, message: str, retry_after: str | None = None) -> EvosmithError:
    """The error to raise for a provider's refusal. `status` is None if no reply came."""
    if status == 402 or any(sign in message.lower() for sign in _NO_CREDIT):
        return Stopped(f"The quota for {model} is used up. Add credit, then resume.\n{message}")
    if status in (401, 403):
        return EvosmithError(f"The provider refused the key for {model} (HTTP {status}). Check the key.\n{message}")
    if status == 404:
        return EvosmithError(f"The provider does not know {model}. Check model.name and model.api_base.\n{message}")
    if status is None or status in (408, 409, 429) or status >= 500:
        return Transient(f"{model} is not answering: {message}", _seconds(retry_after))
    return EvosmithError(f"The provider rejected a request to {model} (HTTP {status}).\n{message}")


async def with_retries(retries: int, send: Callable[[R], Awaitable[T]], request: R) -> T:
    """The only retry layer: LiteLLM's own is turned off."""
    from tenacity import AsyncRetrying, retry_if_exception_type, stop_after_attempt

    retrying = AsyncRetrying(
        retry=retry_if_exception_type(Transient),
        stop=stop_after_attempt(retries + 1),
        wait=lambda state: _pause(state.outcome.exception() if state.outcome else None, state.attempt_number),
        reraise=True,
    )
    return await retrying(send, request)


def _pause(error: BaseException | None, failures: int) -> float:
    """What the provider asked for, or else an exponential back-off with jitter."""
    if isinstance(error, Transient) and error.retry_after is not None:
        return min(error.retry_after, LONGEST_WAIT)
    return min(2.0 ** (failures - 1), 30.0) * random.uniform(0.5, 1.0)


def _seconds(retry_after: str | None) -> float | None:
    """`Retry-After` is a number of seconds or a date."""
    if not retry_after:
        return None
    try:
        if retry_after.replace(".", "", 1).isdecimal():
            return float(retry_after)
        return max((parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds(), 0.0)
    except (ValueError, TypeError):
        return None
