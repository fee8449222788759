"""What a failure means for the run. Models, embedders and searchers all decide it here."""

import re
from enum import Enum, auto

from evosmith import EvosmithError, Outage, Stopped
from evosmith_plugins.models.providers.failure import Failure

LONGEST_WAIT = 120.0


class Fault(Enum):
    TOO_LONG = auto()  # This prompt, until it is shortened.
    REFUSED = auto()  # This prompt.
    FOR_NOW = auto()
    DAILY_LIMIT = auto()
    OUT_OF_MONEY = auto()
    BAD_KEY = auto()
    UNKNOWN = auto()  # Rejected, perhaps for this prompt alone and perhaps for all.


_BY_CODE = {
    Fault.OUT_OF_MONEY: re.compile(r"insufficient_(quota|credit|balance|fund)|credit_balance|spend_limit|^billing_"),
    Fault.BAD_KEY: re.compile(r"^(invalid_api_key|api_key_invalid|authentication_error)$"),
    Fault.TOO_LONG: re.compile(r"context_(length|size|window)|^(string_above_max_length|request_too_large)$"),
    # The last three are Groq's, for a reply that the model wrote and that could not be parsed.
    Fault.REFUSED: re.compile(
        r"moderation|content_(filter|policy)|policy_?violation|^(invalid_prompt|cyber_policy|refusal)$"
        r"|^(tool_use|json_validate|output_parse)_failed$"
    ),
}

_NO_MONEY = re.compile(
    r"credit balance|(no|not enough|insufficient|out of|available) (credits|balance|funds)|credits are depleted"
    r"|spend(ing)? (limit|cap)|api usage limits?|key limit exceeded|budget has been exceeded|billing hard limit",
    re.I,
)
_TOO_LONG = re.compile(
    r"context[ _](length|size|window|limit)|maximum (model|prompt|input|allowed input) length"
    r"|(prompt|input) (is )?too long|maximum number of tokens allowed|model token limit"
    r"|reduce the length of the messages",
    re.I,
)
_POLICY = re.compile(r"content[ _](policy|filter|management policy)|safety system|was flagged|moderation", re.I)
_DAILY = re.compile(r"per[ _-]?day|daily (limit|quota)", re.I)
_OVER_RATE = re.compile(r"\blimit:? (\d+), requested:? ~?(\d+)", re.I)


class Transient(Outage):
    """An outage that is worth another try, after `retry_after` seconds if the provider said so.

    It is `crowded` if fewer calls at once would help.
    """

    def __init__(self, message: str, retry_after: float | None = None, crowded: bool = False) -> None:
        super().__init__(message)
        self.retry_after, self.crowded = retry_after, crowded


def fault_of(failure: Failure) -> Fault:
    """The status and the error's codes decide. Its wording counts only where they leave the meaning open."""
    status, message = failure.status, failure.message
    if status == 402:
        return Fault.OUT_OF_MONEY
    for fault, pattern in _BY_CODE.items():
        if any(pattern.search(code) for code in failure.codes):
            return fault
    if status == 401:
        return Fault.BAD_KEY
    if status == 413 or rate_limit_below_request(failure):
        return Fault.TOO_LONG
    if status == 429:
        return _fault_of_a_limit(failure)
    if status is None or status in (408, 409, 425, 498, 499) or not 300 <= status < 500:
        # Older builds of llama.cpp say 500 to a prompt that is too long.
        return Fault.TOO_LONG if status in (None, 500) and _TOO_LONG.search(message) else Fault.FOR_NOW
    for fault, pattern in ((Fault.OUT_OF_MONEY, _NO_MONEY), (Fault.TOO_LONG, _TOO_LONG), (Fault.REFUSED, _POLICY)):
        if pattern.search(message):
            return fault
    return Fault.UNKNOWN


def _fault_of_a_limit(failure: Failure) -> Fault:
    """A 429 may be a limit for this minute, for the day, or for the account."""
    # Gemini names a wait of seconds even for a day's quota, so its codes come before the wait.
    if any(_DAILY.search(code) for code in failure.codes):
        return Fault.DAILY_LIMIT
    if failure.wait is not None and failure.wait <= LONGEST_WAIT:
        return Fault.FOR_NOW
    if _NO_MONEY.search(failure.message):
        return Fault.OUT_OF_MONEY
    if _DAILY.search(failure.message):
        return Fault.DAILY_LIMIT
    # OpenAI says this of an empty account, and Google of any limit.
    if "exceeded your current quota" in failure.message and "resource_exhausted" not in failure.codes:
        return Fault.OUT_OF_MONEY
    return Fault.FOR_NOW


def rate_limit_below_request(failure: Failure) -> int | None:
    """The limit of tokens a minute, if this one request is over it, so that no wait would help."""
    stated = _OVER_RATE.search(failure.message)
    if stated and 0 < int(stated[1]) < int(stated[2]):
        return int(stated[1])
    return None


def error_for(name: str, failure: Failure) -> EvosmithError:
    """The error to raise, where the caller cannot put a failure down to one prompt. `name` is the service's."""
    fault, status, said = fault_of(failure), failure.status, failure.message[:1000]
    if fault is Fault.FOR_NOW:
        crowded = status in (429, 498, 529) or "overloaded" in said.lower()
        return Transient(f"{name} is not answering: {said}", failure.wait, crowded)
    if fault is Fault.OUT_OF_MONEY:
        return Stopped(f"The quota for {name} is used up. Add credit or raise its spending limit, then resume.\n{said}")
    if fault is Fault.DAILY_LIMIT:
        return Stopped(f"The daily quota for {name} is used up. Resume when it has been reset.\n{said}")
    if fault is Fault.BAD_KEY or (fault is Fault.UNKNOWN and status == 403):
        return EvosmithError(f"The provider refused the key for {name} (HTTP {status}). Check the key.\n{said}")
    if status == 404:
        return EvosmithError(f"The provider does not know {name}. Check its name and api_base.\n{said}")
    return EvosmithError(f"The provider rejected a request to {name} (HTTP {status}).\n{said}")
