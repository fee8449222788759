"""What a request cost: as the provider reports it, or else estimated, and then rather too high than too low."""

from collections.abc import Callable
from typing import Any

from attrs import define, field, frozen, validators

from evosmith import Request, Usage
from evosmith_kit.dialogue.fitting import count_tokens, size
from evosmith_plugins.models.providers.completion import Completion

SHORT_REPLY = 4096


@frozen
class Price:
    """Dollars for a million tokens. `cached` is for input that the provider had in its prompt cache."""

    input: float = field(validator=validators.ge(0))
    output: float = field(validator=validators.ge(0))
    cached: float | None = field(default=None, validator=validators.optional(validators.ge(0)))

    def of(self, sent: int, received: int, cached: int = 0) -> float:
        saved = 0 if self.cached is None else cached * (self.input - self.cached)
        return (sent * self.input - saved + received * self.output) / 1e6


@define
class Billing:
    """Prices one model's requests. `usd` gives the price of so many tokens in and out, if it is known."""

    price: Price | None
    usd: Callable[[int, int], float | None]
    reports_cost: bool = False
    _longest_reply: int = 0
    _highest_rate: float = 0.0  # In dollars a token, among the replies that stated their cost.

    def of_reply(self, request: Request, completion: Completion) -> tuple[Usage, bool]:
        """What a whole reply cost, and whether that is an estimate."""
        usage, is_estimate = self._usage(request, completion, 0)
        self._longest_reply = max(self._longest_reply, usage.output_tokens)
        return usage, is_estimate

    def of_failure(self, request: Request, completion: Completion, limit: int, timed_out: bool) -> tuple[Usage, bool]:
        """As `of_reply`, for a request that failed.

        The model may have written on after the connection was lost, and after a time-out, up to its `limit`.
        """
        likely = limit if timed_out else min(limit, self._longest_reply or SHORT_REPLY)
        if completion.finish_reason is None:
            completion.usage = {}  # A count from the middle of a stream is not the last word.
        return self._usage(request, completion, likely)

    def _usage(self, request: Request, completion: Completion, least_reply: int) -> tuple[Usage, bool]:
        reported = completion.usage
        sent, received, total = (int(_amount(reported, f"{n}_tokens") or 0) for n in ("prompt", "completion", "total"))
        if sent:
            received = max(received, total - sent)  # Gemini and xAI count thinking only in the total.
        is_estimate = not sent or (not received and bool(completion.written))
        if is_estimate:
            sent = sent or size(request.messages, request.tools)
            received = received or max(least_reply, count_tokens(completion.written))

        usd = _reported_cost(reported)
        if usd is not None:
            self.reports_cost = True
            self._highest_rate = max(self._highest_rate, usd / (sent + received))
        elif self.price:
            cached = int(_amount(reported.get("prompt_tokens_details"), "cached_tokens") or 0)
            usd = self.price.of(sent, received, min(cached, sent))
        elif completion.listed_usd is not None and not is_estimate:
            usd = completion.listed_usd
        else:
            usd = self.usd(sent, received)
        if usd is None and self.reports_cost:
            usd, is_estimate = self._highest_rate * (sent + received), True
        return Usage(1, sent, received, usd), is_estimate


def _reported_cost(usage: dict[str, Any]) -> float | None:
    """OpenRouter's `cost`. With a key of the user's own for the model's host, that is only OpenRouter's fee."""
    cost = _amount(usage, "cost")
    if cost is not None and usage.get("is_byok"):
        cost += _amount(usage.get("cost_details"), "upstream_inference_cost") or 0
    return cost


def _amount(table: Any, name: str) -> float | None:
    """A count or a cost, if `table` holds a sound one under `name`."""
    try:
        value = float(table[name])
    except (LookupError, TypeError, ValueError, OverflowError):
        return None
    return value if 0 <= value < 1e12 else None
