"""What a provider's error means for the run."""

from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from evosmith import EvosmithError, Outage, Stopped

_NO_CREDIT = ("insufficient_quota", "exceeded your current quota", "credit balance", "billing_hard_limit")


class Transient(Outage):
    """An outage that is worth another try, after `retry_after` seconds if the provider said so.

    It is `crowded` if fewer calls at once would help.
    """

    def __init__(self, message: str, retry_after: float | None = None, crowded: bool = False) -> None:
        super().__init__(message)
        self.retry_after, self.crowded = retry_after, crowded


def classify(model: str, status: int | None, message: str, retry_after: str | None = None) -> EvosmithError:
    """The error to raise for a provider's refusal. `status` is None if no reply came."""
    if status == 402 or any(sign in message.lower() for sign in _NO_CREDIT):
        return Stopped(f"The quota for {model} is used up. Add credit, then resume.\n{message}")
    if status in (401, 403):
        return EvosmithError(f"The provider refused the key for {model} (HTTP {status}). Check the key.\n{message}")
    if status == 404:
        return EvosmithError(f"The provider does not know {model}. Check model.name and model.api_base.\n{message}")
    if status is None or status in (408, 409, 429) or not 300 <= status < 500:  # A 200 here had a broken body.
        return Transient(f"{model} is not answering: {message}", _seconds(retry_after), status in (429, 529))
    return EvosmithError(f"The provider rejected a request to {model} (HTTP {status}).\n{message}")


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
