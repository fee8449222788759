"""A budget in dollars holds under each provider fault, by the bill that the provider itself keeps."""

import pytest
from aiohttp import web
from attrs import define

import evosmith
from provider_replies import chunk, completion, stream
from reliability.flaky_provider import FlakyProvider, serving
from support import Doubling, ask_sql, config

PRICE = {"input": 100, "output": 1000}
ANSWER = "word " * 70
REPLY_TOKENS = len(ANSWER) // 4
MOST_A_REQUEST = 0.12


@define
class BillingProvider(FlakyProvider):
    """Works on every request and bills it, and then meets the fault that `script` names."""

    bill: float = 0.0

    async def handle(self, http):
        body = await http.json()
        sent = sum(len(message["content"]) for message in body["messages"]) // 4
        cost = (sent * PRICE["input"] + REPLY_TOKENS * PRICE["output"]) / 1e6
        assert cost < MOST_A_REQUEST
        self.bill += cost
        self.counts["billed"] += 1
        usage = {"prompt_tokens": sent, "completion_tokens": REPLY_TOKENS}
        if self.script == "no usage":
            return web.json_response(completion(ANSWER, usage=None)[2])
        if self.script == "no usage in a stream":
            events = stream(chunk(content=ANSWER), chunk("stop"), "[DONE]")[2]
            return web.Response(body=events, content_type="text/event-stream")
        if self.script == "cut stream":
            return web.Response(body=stream(chunk(content="word"))[2], content_type="text/event-stream")
        if self.script == "finish reason error":
            return web.json_response(completion("word", "error", usage)[2])
        if self.script == "stated cost":
            return web.json_response(completion(ANSWER, usage=usage | {"cost": cost})[2])
        if self.script == "stated fee":
            fee = {"cost": 0, "is_byok": True, "cost_details": {"upstream_inference_cost": cost}}
            return web.json_response(completion(ANSWER, usage=usage | fee)[2])
        if self.script == "reset twice in three" and self.counts["billed"] % 3 == 0:
            return web.json_response(completion(ANSWER, usage=usage)[2])
        return await self.fail(self.script.split()[0], http)


def run(provider, usd, **options):
    model = provider.model(**{"max_tokens": 100, "timeout": 60} | options)
    keys = {"tasks": Doubling(0, 0, 40), "scheduler": "none", "learners": [], "concurrency": 2}
    return evosmith.run(config(model=model, budget={"usd": usd}, **keys))


def assert_held(summary, provider, usd):
    """Each of the two calls in flight may send one request that the budget did not yet know of."""
    assert (summary.status, "budget is spent" in summary.remarks[0]) == ("stopped", True)
    assert provider.bill <= summary.usage.usd + 1e-9
    assert provider.bill < usd + 2 * MOST_A_REQUEST


@pytest.mark.parametrize("use", ["litellm", "openai"])
@pytest.mark.parametrize(
    "fault", ["no usage", "no usage in a stream", "cut stream", "finish reason error", "reset twice in three", "stall"]
)
def test_a_budget_in_dollars_holds_and_the_run_says_what_it_estimated(fault, use):
    with serving(BillingProvider(fault)) as provider:
        timeout = 0.2 if fault == "stall" else 60
        summary = run(provider, 1, use=use, price=PRICE, stream="stream" in fault, timeout=timeout)
    assert_held(summary, provider, 1)
    said = " ".join(summary.remarks)
    assert ("cost is estimated" in said) == (fault != "finish reason error")
    assert ("lost or not used" in said) == ("no usage" not in fault)


@pytest.mark.parametrize("use", ["litellm", "openai"])
@pytest.mark.parametrize("fault", ["stated cost", "stated fee"])
def test_openrouters_cost_holds_a_budget_for_a_model_of_unknown_price(fault, use):
    with serving(BillingProvider(fault)) as provider:
        summary = run(provider, 1, use=use, name="openrouter/acme/new", api_base=f"{provider.url}/api/v1")
    assert_held(summary, provider, 1)
    assert summary.usage.usd == pytest.approx(provider.bill)


def test_calls_that_failed_for_good_still_count_after_a_resume():
    with serving(BillingProvider("reset")) as provider:
        first = run(provider, 1, use="openai", price=PRICE, retries=1)
        billed = provider.counts["billed"]
        assert evosmith.resume().usage == first.usage
        assert provider.counts["billed"] == billed == first.usage.calls
        assert_held(evosmith.resume(set={"budget.usd": 2}), provider, 2)
    assert provider.counts["billed"] > billed
    assert ask_sql("SELECT DISTINCT finish FROM calls") == [{"finish": "failed"}]
