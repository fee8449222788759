"""What each provider's error means for a run, through both clients. The server is a loopback mock."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import EvosmithError, Outage, Stopped
from evosmith_plugins.memory.embedders import LiteLLMEmbedder
from evosmith_plugins.models.providers import error_for, read_failure
from provider_replies import (
    answering,
    anthropic_failure,
    ask,
    client,
    completion,
    failure,
    gemini_limit,
    gemini_reply,
    posts,
    reply_to,
)
from support import Doubling, config, number_in

streamed = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
FLAGGED = {"reasons": ["violence"], "flagged_input": "My credit balance is too low", "provider_name": "OpenAI"}
UPSTREAM = json.dumps({"type": "error", "error": {"message": "prompt is too long: 201381 tokens > 200000 maximum"}})

ABOUT_THE_PROMPT = [
    ("openrouter", failure(403, "Input was not accepted", code=403, metadata=FLAGGED), "refused"),
    ("openrouter", failure(400, "This endpoint's maximum context length is 204800 tokens.", code=400), "overflow"),
    ("openrouter", failure(400, "Provider returned error", code=400, metadata={"raw": UPSTREAM}), "overflow"),
    ("openrouter", failure(200, "Input was not accepted", code=403, metadata=FLAGGED), "refused"),
    ("groq", failure(400, "Failed to call a function.", code="tool_use_failed", failed_generation="seed"), "refused"),
    ("groq", failure(400, "Please reduce the length of the messages or completion."), "overflow"),
    ("openai", failure(400, "Invalid prompt: please try another.", code="invalid_prompt"), "refused"),
    ("openai", failure(400, "Your input is over the limit.", code="context_length_exceeded"), "overflow"),
    ("openai", failure(400, "Filtered.", innererror={"code": "ResponsibleAIPolicyViolation"}), "refused"),
    ("openai", failure(500, "the request exceeds the available context size"), "overflow"),
    ("openai", (413, {"Content-Type": "text/html"}, b"<html>Request Entity Too Large</html>"), "overflow"),
    ("anthropic", anthropic_failure(400, "invalid_request_error", "prompt is too long: 9 > 8"), "overflow"),
    ("gemini", failure(400, "The input token count exceeds the maximum number of tokens allowed (9)."), "overflow"),
]
OUT_OF_MONEY = [
    ("openai", failure(429, "You have no credits remaining.", type=None, code=None)),
    ("openai", failure(429, "Top up.", type="insufficient_quota", code="credit_balance_exhausted")),
    ("openai", failure(429, "Over the limit.", code="project_spend_limit_exceeded")),
    ("openai", failure(429, "You exceeded your current quota, please check your plan and billing details.")),
    ("anthropic", anthropic_failure(400, "invalid_request_error", "You have reached your specified API usage limits.")),
    ("anthropic", anthropic_failure(400, "invalid_request_error", "Your credit balance is too low.")),
    ("openrouter", failure(402, "This request requires more credits, or fewer max_tokens.", code=402)),
    ("openrouter", failure(403, "Key limit exceeded", code=403)),
    ("deepseek", failure(402, "Insufficient Balance")),
    ("gemini", gemini_limit("GenerateRequestsPerDayPerProjectPerModel-FreeTier", "20s")),
    ("groq", failure(429, "Rate limit reached on tokens per day (TPD). Please try again in 1h2m3.5s.")),
]
FOR_NOW = [
    ("gemini", gemini_limit("GenerateRequestsPerMinutePerProjectPerModel", "37s"), 37),
    ("gemini", failure(429, "You exceeded your current quota.", status="RESOURCE_EXHAUSTED"), None),
    ("groq", failure(429, "Limit 6000, Used 5034, Requested 1443. Please try again in 1m4.5s. See billing."), 64.5),
    ("openai", failure(429, "Slow down", {"retry-after-ms": "250"}), 0.25),
    ("anthropic", anthropic_failure(529, "overloaded_error", "Busy"), None),
]


def named(value):
    return value if isinstance(value, str) else ""


@streamed
@pytest.mark.parametrize(("provider", "error", "finish"), ABOUT_THE_PROMPT, ids=named)
def test_an_error_about_one_prompt_is_that_prompts_reply(server, use, stream, provider, error, finish):
    answering(server, lambda _: error)
    (reply,) = ask(client(use, server, f"{provider}/m", stream=stream), "?")
    assert (reply.finish, reply.text, len(posts(server))) == (finish, "", 1)


@streamed
@pytest.mark.parametrize(("provider", "error"), OUT_OF_MONEY, ids=named)
def test_a_used_up_quota_stops_without_a_retry(server, use, stream, provider, error):
    answering(server, lambda _: error)
    with pytest.raises(Stopped, match="is used up") as raised:
        ask(client(use, server, f"{provider}/m", stream=stream, retries=3), "?")
    assert not isinstance(raised.value, Outage)
    assert len(posts(server)) == 1


@streamed
@pytest.mark.parametrize(("provider", "error", "wait"), FOR_NOW, ids=named)
def test_a_busy_provider_is_throttled_for_as_long_as_it_says(server, use, stream, provider, error, wait):
    answering(server, lambda _: error)
    with pytest.raises(Outage) as raised:
        ask(client(use, server, f"{provider}/m", stream=stream), "?")
    assert (raised.value.crowded, raised.value.retry_after) == (True, wait)


def test_geminis_limit_for_a_minute_is_retried(server, use):
    status, headers, error = gemini_limit("GenerateRequestsPerMinutePerProjectPerModel", "0.01s")

    def limited(request):
        if len(posts(server)) == 1:
            return status, headers, error if use == "litellm" else [error]
        return gemini_reply(request, "Yes") if use == "litellm" else completion("Yes")

    answering(server, limited)
    assert ask(client(use, server, "gemini/gemini-2.5-flash", retries=1), "?")[0].text == "Yes"


@streamed
@pytest.mark.parametrize(
    ("provider", "finish"), [("openrouter", "error"), ("deepseek", "insufficient_system_resource")]
)
def test_a_reply_that_the_provider_gave_up_on_is_an_outage(server, use, stream, provider, finish):
    answering(server, lambda request: reply_to(request, "The answer is 4", finish))
    with pytest.raises(Outage, match=finish):
        ask(client(use, server, f"{provider}/m", stream=stream), "?")


@streamed
def test_a_refusal_is_not_an_answer(server, use, stream):
    answering(server, lambda request: reply_to(request, None, refusal="I cannot help with that."))
    (reply,) = ask(client(use, server, stream=stream), "?")
    assert (reply.finish, reply.text, reply.usage.tokens) == ("refused", "", 15)


@pytest.mark.parametrize("status", [400, 403, 422])
@pytest.mark.parametrize("prompts", [("good", "odd", "good"), ("odd", "good")])
def test_an_unknown_rejection_costs_only_its_prompt(server, use, status, prompts, caplog):
    answering(server, lambda r: failure(status, "Code 77") if "odd" in str(r.body["messages"]) else completion("Yes"))
    replies = ask(client(use, server), *prompts)
    assert [reply.finish for reply in replies] == ["refused" if prompt == "odd" else "stop" for prompt in prompts]
    assert "Code 77" in caplog.text


@pytest.mark.parametrize(
    ("status", "advice"), [(400, "rejected a request"), (403, "Check the key"), (404, "does not know")]
)
def test_a_provider_that_rejects_everything_fails_the_run(server, use, status, advice):
    answering(server, lambda _: failure(status, "Code 77"))
    with pytest.raises(EvosmithError, match=f"(?s){advice}.*Code 77") as raised:
        ask(client(use, server), "?")
    assert raised.value.exit_code == 1


def test_a_provider_that_starts_to_reject_everything_stops_the_run_and_scores_nothing(server, use):
    answering(server, lambda _: completion("Yes") if len(posts(server)) == 1 else failure(400, "Account on hold"))
    with pytest.raises(Stopped, match="Account on hold"):
        ask(client(use, server), "one", "two")


def test_a_provider_that_rejects_every_real_prompt_stops_the_run(server, use):
    answering(server, lambda r: failure(400, "Code 77") if "odd" in str(r.body["messages"]) else completion("Yes"))
    with pytest.raises(Stopped, match="16 prompts in a row"):
        ask(client(use, server), *["odd"] * 17)


def test_a_run_ends_in_spite_of_rejected_prompts_and_asks_for_none_again(server, use):
    errors = {300: failure(400, "Code 77"), 302: failure(403, "No", code=403, metadata=FLAGGED)}

    def answer(request):
        number = number_in(request.body["messages"][-1]["content"])
        return errors.get(number) or completion(str(2 * number))

    answering(server, answer)
    model = {"use": use, "name": "openai/m", "api_base": server.url}
    summary = evosmith.run(config(model=model, tasks=Doubling(0, 0, 5), scheduler="none", learners=[]))
    assert (summary.status, summary.test.after) == ("done", 0.6)
    server.requests.clear()
    assert (evosmith.resume().test.after, server.requests) == (0.6, [])


def test_an_embedder_sorts_errors_as_a_model_does(server):
    answering(server, lambda _: failure(429, "You have no credits remaining."))
    embedder = LiteLLMEmbedder("openai/embedder", server.url)
    embedder.start()
    with pytest.raises(Stopped, match="Add credit"):
        asyncio.run(embedder.embed(["rain"]))


def test_an_embedder_shortens_only_the_text_that_is_too_long(server):
    def embed(request):
        sizes = [len(text) for text in request.body["input"]]
        if max(sizes) > 1000:
            return failure(400, "This model's maximum context length is 256 tokens.")
        return 200, {}, {"model": "m", "data": [{"index": n, "embedding": [size]} for n, size in enumerate(sizes)]}

    answering(server, embed)
    embedder = LiteLLMEmbedder("openai/embedder", server.url)
    embedder.start()
    assert asyncio.run(embedder.embed(["a" * 900, "b" * 3000, "c"])) == [[900], [750], [1]]


KEYS = st.sampled_from(["error", "message", "code", "metadata", "raw", "details", "violations", "retryDelay", "param"])
LEAVES = st.none() | st.integers() | st.text(max_size=5)
BODIES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=6)


@given(st.none() | st.integers(200, 599), BODIES, st.text())
def test_any_body_is_read_as_some_error(status, body, header):
    read = read_failure(status, json.dumps(body), {"retry-after": header, "retry-after-ms": header})
    assert isinstance(error_for("m", read), EvosmithError)
