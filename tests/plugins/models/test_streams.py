"""Long replies stream, and a stream that breaks is never taken for an answer."""

import asyncio
import json

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from evosmith import Outage, Stopped
from evosmith_plugins.models.providers.completion import BodyReader, Completion
from provider_replies import (
    answering,
    anthropic_events,
    ask,
    chunk,
    client,
    completion,
    event,
    failure,
    gemini_reply,
    posts,
    reply_to,
    stream,
)
from reliability.flaky_provider import FlakyProvider, serving

CLAUDE = "anthropic/claude-sonnet-5-5"


@pytest.mark.parametrize(
    ("options", "streams"),
    [({}, False), ({"max_tokens": 20_000}, True), ({"max_tokens": 20_000, "stream": False}, False)],
)
def test_only_a_reply_that_may_be_long_streams_and_it_reads_the_same(server, use, options, streams):
    answering(server, lambda request: reply_to(request, "Où? 42", "length", reasoning_content="Hm."))
    (reply,) = ask(client(use, server, **options), "?")
    assert bool(server.requests[0].body.get("stream")) == streams
    assert (reply.text, reply.thinking, reply.finish) == ("Où? 42", "Hm.", "length")
    assert (reply.usage.input_tokens, reply.usage.output_tokens, reply.estimated) == (10, 5, False)


def test_claude_streams_with_its_thinking_and_the_price_of_cached_input(server):
    usage = {"input_tokens": 10, "output_tokens": 1, "cache_read_input_tokens": 1000}
    answering(server, lambda _: stream(*anthropic_events("42", usage)))
    model = client("litellm", server, CLAUDE)
    (reply,) = ask(model, "?")
    assert (reply.text, reply.thinking, reply.usage.input_tokens, reply.estimated) == ("42", "Hm.", 1010, False)
    assert model.usd(10, 5) < reply.usage.usd < model.usd(500, 5)


def test_gemini_streams(server):
    answering(server, lambda request: gemini_reply(request, "42"))
    model = client("litellm", server, "gemini/gemini-3.1-pro-preview")
    (reply,) = ask(model, "?")
    assert "streamGenerateContent" in server.requests[0].path
    assert (reply.text, reply.usage.usd, reply.estimated) == ("42", pytest.approx(model.usd(10, 5)), False)


@pytest.mark.parametrize("provider", ["openai", "openrouter"])
@pytest.mark.parametrize(
    "events",
    [
        [],
        [chunk(content="The answer is 4")],
        [chunk(content="The answer is 4"), '{"choices": [{"del'],
        [chunk(content="The answer is 4"), chunk("error") | {"error": {"code": 502, "message": "Disconnected"}}],
        [chunk(content="The answer is 4"), {"error": {"type": "server_error", "message": "Sorry"}}, "[DONE]"],
    ],
    ids=["empty", "cut", "cut in an event", "error in a chunk", "error alone"],
)
def test_a_broken_stream_is_asked_for_again(server, use, provider, events):
    answering(server, lambda request: stream(*events) if len(posts(server)) == 1 else reply_to(request, "42"))
    assert ask(client(use, server, f"{provider}/m", stream=True, retries=1), "?")[0].text == "42"


def test_an_error_in_mid_stream_keeps_its_meaning(server, use):
    answering(server, lambda _: stream(chunk(content="4"), {"error": {"code": 402, "message": "Pay"}}))
    with pytest.raises(Stopped, match="Add credit"):
        ask(client(use, server, "openrouter/m", stream=True), "?")


@pytest.mark.parametrize(
    "ending", [[], [{"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}]]
)
def test_claudes_broken_stream_is_an_outage(server, ending):
    answering(server, lambda _: stream(*anthropic_events("4", {"input_tokens": 10, "output_tokens": 1})[:6], *ending))
    with pytest.raises(Outage) as raised:
        ask(client("litellm", server, CLAUDE), "?")
    assert raised.value.crowded == bool(ending)


@pytest.mark.parametrize("provider", ["openai", "openrouter", "deepseek", "groq", "mistral", "xai"])
def test_a_whole_reply_to_a_request_for_a_stream_is_read(server, use, provider):
    answering(server, lambda _: completion("42"))
    (reply,) = ask(client(use, server, f"{provider}/m", stream=True), "?")
    assert (reply.text, reply.usage.tokens, len(posts(server))) == ("42", 15, 1)


@pytest.mark.parametrize(
    ("parameter", "refusal"),
    [
        ("stream", failure(400, "Verify your organization first.", param="stream", code="unsupported_value")),
        ("stream_options", (422, {}, {"detail": [{"loc": ["body", "stream_options"], "msg": "Extra input"}]})),
    ],
)
def test_a_server_that_refuses_part_of_streaming_is_asked_without_it(server, use, parameter, refusal):
    answering(server, lambda request: refusal if request.body.get(parameter) else reply_to(request, "42"))
    assert [reply.text for reply in ask(client(use, server, stream=True), "?", "?")] == ["42", "42"]
    assert len(server.requests) == 3


class Endless(FlakyProvider):
    """Sends `script`, an event, until the client hangs up."""

    async def handle(self, http):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(http)
        while http.transport and not http.transport.is_closing():
            await response.write(self.script)
            await asyncio.sleep(self.latency)
        return response


def test_an_endless_stream_is_refused_for_its_size(use):
    with serving(Endless(event(chunk(content="x" * 2**22)))) as provider, pytest.raises(Outage, match="over 32 MB"):
        ask(client(use, provider, stream=True), "?")


@pytest.mark.parametrize("sent", [b": still here\n\n", event(chunk(content="x"))], ids=["comments", "words"])
def test_a_slow_endless_stream_times_out(use, sent):
    with serving(Endless(sent, latency=0.01)) as provider, pytest.raises(Outage, match="model.timeout"):
        ask(client(use, provider, stream=True, timeout=0.1), "?")


@given(st.lists(st.text(min_size=1), min_size=1), st.integers(1, 200), st.sampled_from(["\n", "\r\n"]))
def test_a_stream_reads_the_same_however_its_bytes_are_split(words, size, newline):
    events = [*(chunk(content=word) for word in words), chunk("stop")]
    lines = [": hello", *(f"data: {json.dumps(data, ensure_ascii=False)}" for data in events)]
    body, reader = (2 * newline).join(lines).encode(), BodyReader(Completion())
    for start in range(0, len(body), size):
        reader.feed(body[start : start + size])
    reader.close()
    reader.completion.require_whole()
    assert reader.completion.text == words
