"""A request that got no answer, read into one form whichever provider and client it came through."""

import json
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from attrs import define

_CODE_FIELDS = ("code", "type", "status", "reason", "error_code", "error_type", "quotaId")
_STATED_WAIT = re.compile(r"(?:try again|retry) (?:in|after) ((?:\d+(?:\.\d+)? ?(?:ms|h|m|s))+)", re.I)
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


@define
class Failure(Exception):
    """Why a request got no answer.

    Attributes:
        status: The provider's HTTP status, or None if it gave no error status.
        codes: The error's machine-readable names, in lower case, such as `insufficient_quota`.
        parameter: The parameter that the error names as its cause.
        wait: The seconds after which the provider says to try again.
        is_billed: Whether the model may have worked on the request, so that it costs money.
    """

    message: str
    status: int | None = None
    codes: frozenset[str] = frozenset()
    parameter: str | None = None
    wait: float | None = None
    is_billed: bool = False


def read_failure(status: int | None, body: object, headers: Mapping[str, str] | None = None) -> Failure:
    """Reads an error's body, as text or as parsed JSON. One that came in a reply or a stream has the `status` 200."""
    error = _error_in(body)
    metadata = _table(error.get("metadata"))
    upstream = _error_in(metadata.get("raw") or {})  # OpenRouter passes on what the model's host said.
    tables = [error, metadata, upstream, _table(error.get("innererror")), *_details(error), *_details(upstream)]
    codes = {table[name].lower() for table in tables for name in _CODE_FIELDS if isinstance(table.get(name), str)}
    if "flagged_input" in metadata or "reasons" in metadata:
        codes.add("moderation")
    message = _message(error)
    if upstream:
        message += f": {_message(upstream)}"
    # A gateway's time-out leaves the model at work behind it.
    is_billed = status in (200, 504, 524) or "failed_generation" in error
    if status == 200:
        status = next((error[name] for name in ("code", "status_code") if isinstance(error.get(name), int)), None)
    parameter = error.get("param") or upstream.get("param")
    wait = _wait(headers or {}, tables, message)
    return Failure(message, status, frozenset(codes), str(parameter) if parameter else None, wait, is_billed)


def _error_in(body: object) -> dict[str, Any]:
    if isinstance(body, str):
        try:
            body = json.loads(body)
        except (ValueError, RecursionError):
            return {"message": body}
    if isinstance(body, list) and body:  # Gemini wraps its error in a list.
        body = body[0]
    if not isinstance(body, dict):
        return {"message": str(body)}
    error = body.get("error") or body
    return error if isinstance(error, dict) else body | {"message": body.get("message") or error}


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _details(error: dict[str, Any]) -> list[dict[str, Any]]:
    """Google's errors hold a list of details, of which one lists the quotas that were passed."""
    details = [_table(detail) for detail in _list(error.get("details"))]
    return details + [_table(violation) for detail in details for violation in _list(detail.get("violations"))]


def _message(error: dict[str, Any]) -> str:
    message = error.get("message") or error.get("detail") or error
    return message if isinstance(message, str) else json.dumps(message, default=str)


def _wait(headers: Mapping[str, str], tables: list[dict[str, Any]], message: str) -> float | None:
    if headers.get("retry-after-ms", "").isdecimal():
        return int(headers["retry-after-ms"]) / 1000
    if (seconds := _retry_after(headers.get("retry-after", ""))) is not None:
        return seconds
    for table in tables:
        if "retryDelay" in table:
            return _duration(str(table["retryDelay"]))
    stated = _STATED_WAIT.search(message)
    return _duration(stated[1]) if stated else None


def _retry_after(header: str) -> float | None:
    """The header holds a number of seconds, or a date."""
    if header.replace(".", "", 1).isdecimal():
        return float(header)
    try:
        return max((parsedate_to_datetime(header) - datetime.now(UTC)).total_seconds(), 0.0)
    except (ValueError, TypeError):
        return None


def _duration(text: str) -> float:
    """The seconds in a text such as `1m2.5s`."""
    return sum(float(n) * _UNITS[unit] for n, unit in re.findall(r"(\d+(?:\.\d+)?) ?(ms|h|m|s)", text.lower()))
