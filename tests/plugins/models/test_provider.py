"""The `litellm` and `openai` models, against a loopback server and against a real Ollama."""

import time
from pathlib import Path

import pytest
from attrs import frozen

import evosmith
from evosmith import ConfigError, EvosmithError, Message
from evosmith_kit import ask_for
from provider_replies import anthropic_events, completion, failure, stream
from support import Doubling, config, inside, number_in


def doubled(request):
    return completion(str(2 * number_in(request.body["messages"][-1]["content"])))


@pytest.fixture(params=["litellm", "openai"])
def server(server, request):
    server.use = request.param
    return server


through_litellm = pytest.mark.parametrize("server", ["litellm"], indirect=True)


def model(server, **options):
    return {"use": server.use, "name": "openai/my-model", "api_base": server.url, **options}


def run(server, budget=None, **options):
    keys = {"tasks": Doubling(0, 0, 3), "scheduler": "none", "learners": [], "concurrency": 1, "budget": budget or {}}
    return evosmith.run(config(model=model(server, **options), **keys))


def test_an_unknown_price_is_unknown_and_a_given_one_is_counted(server):
    server.answer = doubled
    summary = run(server)
    assert (summary.test.after, summary.usage.tokens, summary.usage.usd) == (1, 45, None)
    assert run(server, price={"input": 1, "output": 2}).usage.usd == pytest.approx(60e-6)


@through_litellm
def test_a_known_model_is_priced(server):
    server.answer = doubled
    assert run(server, name="openai/m").usage.usd is None  # The name that the server gives in every reply.
    assert run(server, name="openai/gpt-4o-mini").usage.usd == pytest.approx(3 * (10 * 0.15 + 5 * 0.6) / 1e6)


def test_cached_input_has_its_own_price(server):
    status, headers, body = completion("1")
    body["usage"]["prompt_tokens_details"] = {"cached_tokens": 8}
    server.answer = lambda _: (status, headers, body)
    price = {"input": 10, "output": 0, "cached": 1}
    assert run(server, price=price).usage.usd == pytest.approx(3 * (2 * 10 + 8 * 1) / 1e6)


@through_litellm
def test_claude_is_asked_to_cache_what_tasks_share_and_the_conversation_so_far(server):
    usage = {"input_tokens": 10, "output_tokens": 1, "cache_read_input_tokens": 1000}
    server.answer = lambda _: stream(*anthropic_events("Hi", usage))
    turns = [Message("system", "Rules"), Message("user", "Example"), Message("assistant", "Code"), Message("user", "?")]

    def ask(**options):
        reply = inside(lambda ctx: ctx.ask(turns), model=model(server, name="anthropic/claude-sonnet-5-5", **options))
        return reply, str(server.requests[-1].body).count("cache_control")

    reply, marks = ask()
    assert (marks, ask(cache_prompts=False)[1]) == (2, 0)
    assert reply.usage.usd == pytest.approx((10 * 2 + 1000 * 0.1 + 5 * 10) / 1e6)


@through_litellm
def test_a_providers_name_for_a_model_always_goes_to_litellm(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert inside(lambda ctx: ctx.name_of(ctx.model()), model="openai/gpt-4o-mini") == "litellm"


def test_a_dollar_budget_asks_for_the_price(server):
    with pytest.raises(ConfigError, match="model.price"):
        run(server, budget={"usd": 1})


@pytest.mark.parametrize(
    "reply",
    [
        completion("<think>Hm.</think>\n42"),
        completion("42", reasoning="Hm."),
        completion("42", reasoning_content="Hm."),
    ],
)
def test_thinking_reads_the_same_wherever_it_arrives(server, reply):
    server.answer = lambda _: reply
    found = inside(lambda ctx: ctx.ask("?"), model=model(server))
    assert (found.text, found.thinking) == ("42", "Hm.")


def test_null_content_is_a_clear_error(server):
    server.answer = lambda _: completion(None, reasoning_content="Hm.")
    assert "only thinking" in run(server).remarks[0]


def test_a_refused_key_stops_at_once_and_is_never_stored(server, monkeypatch):
    monkeypatch.setenv("MY_SECRET", "sk-very-secret-key")
    server.answer = lambda request: failure(401, f"Bad key: {request.headers['Authorization']}")
    with pytest.raises(EvosmithError, match="refused the key") as raised:
        run(server, api_key_env="MY_SECRET")
    assert (raised.value.exit_code, len(server.requests)) == (1, 1)
    assert server.requests[0].headers["Authorization"] == "Bearer sk-very-secret-key"
    assert "very-secret" not in str(raised.value)
    assert not any(b"very-secret" in path.read_bytes() for path in Path(".evosmith").rglob("*.duckdb"))


def test_an_exhausted_quota_stops_resumably(server):
    server.answer = lambda _: failure(429, "You exceeded your current quota", code="insufficient_quota")
    assert (run(server).status, len(server.requests)) == ("stopped", 1)
    server.answer = doubled
    assert evosmith.resume().test.after == 1


def test_a_rate_limit_is_waited_out(server):
    times = []

    def limited(request):
        times.append(time.monotonic())
        return failure(429, "Slow down", {"Retry-After": "1.5"}) if len(times) == 1 else doubled(request)

    server.answer = limited
    assert run(server).test.after == 1
    assert times[1] - times[0] >= 1.5


def test_a_server_that_keeps_failing_leaves_the_attempt_unscored(server):
    server.answer = lambda request: failure(500, "Oops") if "300" in str(request.body["messages"]) else doubled(request)
    scores = run(server, retries=1).test
    assert (scores.unscored, scores.after) == (1, 1)


def test_a_refused_parameter_is_dropped_and_said_once(server, caplog):
    server.answer = lambda request: (
        failure(400, "Unsupported value: 'temperature'") if "temperature" in request.body else doubled(request)
    )
    assert run(server).test.after == 1
    assert (len(server.requests), caplog.text.count("refuses the parameter temperature")) == (4, 1)


@pytest.mark.parametrize(
    ("name", "message"), [("anthropic/claude-sonnet-5-5", "Set ANTHROPIC_API_KEY"), ("smoll", "names no provider")]
)
def test_a_missing_key_or_provider_is_refused_before_the_run(name, message):
    with pytest.raises(ConfigError, match=message):
        evosmith.run(config(model=name))


@frozen
class Colour:
    is_warm: bool


@pytest.mark.parametrize(
    ("use", "prefix", "path"), [("litellm", "openai/", "/v1"), ("litellm", "ollama_chat/", ""), ("openai", "", "/v1")]
)
def test_a_real_ollama_gets_the_length_limit_and_the_schema(ollama, use, prefix, path):
    async def ask(ctx):
        return await ctx.ask("Tell a long story.", max_tokens=7), await ask_for(ctx, Colour, "Is red warm?")

    story, colour = inside(ask, model={"use": use, "name": prefix + ollama.model, "api_base": ollama.url + path})
    assert (story.finish, story.usage.output_tokens) == ("length", 7)
    assert isinstance(colour.is_warm, bool)
