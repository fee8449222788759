"""What an outside agent's model call cost in dollars."""

from functools import cache

from attrs import define

from evosmith_plugins.models.providers.billing import Price
from evosmith_plugins.models.providers.retirement import entry_of
from evosmith_plugins.tasks.logs.conversation import Spent


@define
class Pricing:
    _highest_rate: float = 0.0  # In dollars a token, among the calls that stated their cost.

    def usd(self, spent: Spent, price: Price | None) -> float | None:
        """By the user's `price`, or else as the agent says, or else at the list price.

        An agent that is killed may not have said. Its calls then count at the highest rate so far.
        """
        tokens = spent.sent + spent.received
        if spent.usd is not None and not price:
            self._highest_rate = max(self._highest_rate, spent.usd / max(tokens, 1))
            return spent.usd
        if price := price or list_price(spent.model):
            return price.of(spent.sent, spent.received, min(spent.cached, spent.sent))
        return self._highest_rate * tokens if self._highest_rate or not tokens else None


@cache
def list_price(model: str) -> Price | None:
    known = (entry_of(model) or entry_of(model.partition("/")[2])) if model else {}
    if not known.get("output_cost_per_token"):
        return None
    sent, cached = known.get("input_cost_per_token", 0), known.get("cache_read_input_token_cost")
    return Price(1e6 * sent, 1e6 * known["output_cost_per_token"], cached and 1e6 * cached)
