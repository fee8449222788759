"""What is sent to each provider: the key, the limit on a reply, the temperature and the context."""

from datetime import date, timedelta

import pytest

import evosmith
from evosmith import ConfigError
from evosmith_plugins.models.provider import LiteLLM
from evosmith_plugins.models.providers import import_litellm
from provider_replies import answering, ask, client, completion, failure, gemini_reply, reply_to
from support import Doubling, config


def limit_in(request):
    return request.body.get("max_tokens") or request.body.get("max_completion_tokens")


def limited_to(per_minute, status=429, needs=5):
    """A provider that counts the prompt and all the room that is asked for, and whose model `needs` so many tokens."""

    def answer(request):
        requested = len(str(request.body["messages"])) // 4 + limit_in(request)
        if requested > per_minute:
            message = f"Request too large for m on tokens per min (TPM): Limit {per_minute}, Requested {requested}."
            return failure(status, message, type="tokens", code="rate_limit_exceeded")
        usage = {"prompt_tokens": 10, "completion_tokens": min(needs, limit_in(request))}
        return reply_to(request, "42", "stop" if needs <= limit_in(request) else "length", usage)

    return answer


@pytest.mark.parametrize(("provider", "per_minute", "status"), [("openai", 30_000, 429), ("groq", 2000, 413)])
def test_a_request_is_made_to_fit_a_limit_of_tokens_a_minute(server, use, provider, per_minute, status):
    answering(server, limited_to(per_minute, status))
    replies = ask(client(use, server, f"{provider}/m", max_tokens=32_000), "?", "word " * 500)
    assert [reply.text for reply in replies] == ["42", "42"]
    assert len(server.requests) == 3
    assert limit_in(server.requests[-1]) <= 4096


def test_a_large_known_model_fits_such_a_limit_unasked(server):
    answering(server, limited_to(30_000))
    assert ask(client("litellm", server, "openai/gpt-4.1"), "?")[0].text == "42"
    assert (limit_in(server.requests[0]), server.requests[0].body["stream"]) == (32_000, True)


def test_a_long_reply_still_gets_all_the_room_that_the_limit_leaves(server, use):
    answering(server, limited_to(30_000, needs=20_000))
    replies = ask(client(use, server, max_tokens=32_000), "?", "?")
    assert [(reply.finish, reply.usage.output_tokens) for reply in replies] == [("stop", 20_000)] * 2
    assert len(server.requests) == 5  # One is rejected and two are cut. The second prompt takes one.


def test_a_prompt_that_is_over_the_limit_by_itself_overflows(server, use):
    answering(server, limited_to(6000))
    assert ask(client(use, server), "word " * 8000)[0].finish == "overflow"


def test_a_reasoning_model_gets_its_limit_as_max_completion_tokens(server, use):
    message = "Unsupported parameter: 'max_tokens' is not supported here. Use 'max_completion_tokens' instead."
    refusal = failure(400, message, param="max_tokens", code="unsupported_parameter")
    answering(server, lambda request: refusal if "max_tokens" in request.body else completion("42"))
    ask(client(use, server, max_tokens=900), "?", "?")
    assert [request.body.get("max_completion_tokens") for request in server.requests] == [None, 900, 900]


def test_a_limit_that_is_too_high_is_lowered_and_not_dropped(server, use):
    refusal = failure(400, "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]")
    answering(server, lambda request: refusal if limit_in(request) > 8192 else reply_to(request, "42"))
    ask(client(use, server, max_tokens=32_000), "?")
    assert limit_in(server.requests[-1]) == 8192


@pytest.mark.parametrize(
    ("name", "params", "temperature"),
    [
        ("gemini-3-flash-preview", {}, None),
        ("gemini-3.1-pro-preview", {}, None),
        ("gemini-3.1-pro-preview", {"temperature": 0.5}, 0.5),
        ("gemini-2.5-flash", {}, 0),
    ],
)
def test_gemini_3_is_left_at_its_own_temperature(server, use, name, params, temperature):
    answering(server, lambda request: gemini_reply(request, "42") if use == "litellm" else completion("42"))
    ask(client(use, server, f"gemini/{name}", params=params), "?")
    body = server.requests[0].body
    sent = body.get("generationConfig", body).get("temperature")
    assert sent == temperature or (temperature, sent) == (None, 1)  # LiteLLM may spell out the default.


@pytest.mark.parametrize("variable", ["AZURE_API_KEY", "AZURE_OPENAI_API_KEY"])
def test_azure_is_sent_its_key_though_no_version_is_set(server, monkeypatch, variable):
    monkeypatch.setenv(variable, "the-real-key")
    monkeypatch.setenv("AZURE_API_BASE", server.url)
    answering(server, lambda request: reply_to(request, "42"))
    assert ask(LiteLLM("azure/my-deployment"), "?")[0].text == "42"
    assert server.requests[0].headers["api-key"] == "the-real-key"


def test_azure_without_a_key_is_refused_before_any_request(server):
    with pytest.raises(ConfigError, match="Set AZURE_API_KEY"):
        client("litellm", server, "azure/my-deployment").start()


@pytest.mark.parametrize(("days", "warning"), [(-30, "was retired on"), (30, "will be retired on"), (900, None)])
def test_doctor_warns_of_a_model_that_is_retired_or_soon_will_be(server, monkeypatch, days, warning):
    day = date.today() + timedelta(days)
    monkeypatch.setitem(import_litellm().model_cost, "openai/old", {"deprecation_date": str(day)})
    model = {"use": "litellm", "name": "openai/old", "api_base": server.url}
    remarks = " ".join(evosmith.check_up(config(model=model, tasks=Doubling())).remarks)
    assert f"openai/old {warning} {day}" in remarks if warning else "retired" not in remarks


def test_the_openai_client_has_the_same_dates_of_retirement(server):
    models = import_litellm().model_cost
    day, name = min((models[name]["deprecation_date"], name) for name in models if "deprecation_date" in models[name])
    assert f"retired on {day}" in client("openai", server, f"openai/{name}").start()


def test_an_openrouter_model_gets_its_context_and_price_from_the_listing(server, use):
    entry = {"id": "acme/new", "context_length": 200_000, "pricing": {"prompt": "0.000001", "completion": "0.000002"}}
    answering(server, None, {"/api/v1/models": {"data": [entry]}})
    model = client(use, server, "openrouter/acme/new", "/api/v1")
    model.start()
    assert (model.context_tokens, model.usd(10**6, 10**6)) == (200_000, pytest.approx(3))


def ollama_pages(context):
    return {
        "/api/version": {"version": "0.24.0"},
        "/api/ps": {"models": [{"name": "m:latest", "context_length": context}]},
    }


@pytest.mark.parametrize(("wanted", "context"), [(None, 4096), (8192, 4096), (2048, 2048)])
def test_ollamas_context_is_checked_where_it_cannot_be_set(server, use, wanted, context):
    answering(server, None, ollama_pages(4096))
    model = client(use, server, "openai/m", "/v1", context_tokens=wanted)
    assert ("OLLAMA_CONTEXT_LENGTH" in model.start()) == (context == 4096)
    assert model.context_tokens == context


def test_a_prompt_that_ollama_would_cut_or_has_cut_overflows(server, use):
    cut = completion("42", usage={"prompt_tokens": 4096, "completion_tokens": 5})
    answering(server, lambda _: cut, ollama_pages(4096))
    replies = ask(client(use, server, "openai/m", "/v1"), "word " * 5000, "1" * 5000)
    assert [(reply.finish, reply.usage.input_tokens) for reply in replies] == [("overflow", 0), ("overflow", 4096)]


def test_ollamas_context_is_set_where_it_can_be(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_API_BASE", server.url)
    reply = {"model": "m", "message": {"role": "assistant", "content": "42"}, "done": True, "done_reason": "stop"}
    answering(server, lambda _: (200, {}, reply | {"prompt_eval_count": 10, "eval_count": 5}), ollama_pages(8192))
    model = client("litellm", server, "ollama_chat/m")
    assert ask(model, "?")[0].text == "42"
    (sent,) = (request.body for request in server.requests if request.path == "/api/chat")
    assert (sent["options"]["num_ctx"], sent["truncate"], model.context_tokens) == (16_384, False, 8192)


def test_a_real_ollama_tells_its_context(ollama, use):
    assert "Ollama gives it a context of 8,192" in client(use, ollama, f"openai/{ollama.model}", "/v1").start()


@pytest.mark.parametrize("stream", [False, True])
def test_a_real_ollama_takes_the_context_that_is_set_and_cuts_no_prompt(ollama, stream):
    model = client("litellm", ollama, f"ollama_chat/{ollama.model}", context_tokens=512, max_tokens=3, stream=stream)
    fitting, too_long = ask(model, "Tell a long story.", "1234567 " * 100)
    assert (fitting.finish, fitting.usage.output_tokens, fitting.estimated) == ("length", 3, False)
    assert (too_long.finish, too_long.usage.tokens) == ("overflow", 0)
