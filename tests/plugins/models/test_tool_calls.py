"""Tool calls pass through both clients, and each provider gets its thinking back as it requires."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import ConfigError, Message, Request, ToolSpec
from evosmith_plugins.models.providers.completion import Completion
from provider_replies import answering, chunk, client, completion, failure, posts
from strict_providers import Chat, Claude, DeepSeek, Gemini, GeminiChat, OpenRouter
from support import Doubling, ask_sql

CLAUDE = "anthropic/claude-sonnet-5-5"
TOOLS = (ToolSpec("add", "Adds.", {"type": "object", "properties": {"a": {}, "more": {"type": "array"}}}),)
TURNS = [
    [("add", '{"a": 1}'), ("add", '{"a": 2}')],
    [("add", '{"a": 3}'), ("no such.tool", '{"a": ')],
    [("add", '{"a": 4}')],
]
ROUTES = [
    ("openai", "groq/m", Chat),
    ("openai", "deepseek/m", DeepSeek),
    ("openai", "openrouter/m", OpenRouter),
    ("openai", "gemini/m", GeminiChat),
    ("litellm", "groq/m", Chat),
    ("litellm", "deepseek/deepseek-reasoner", DeepSeek),
    ("litellm", "openrouter/m", OpenRouter),
    ("litellm", "openai/m", GeminiChat),
    ("litellm", "gemini/gemini-3.1-pro-preview", Gemini),
    ("litellm", CLAUDE, Claude),
]


def converse(model, turns, passed_back=lambda reply: reply.message):
    async def session():
        messages, replies = [Message("system", "Add."), Message("user", "Go.")], []
        model.start()
        try:
            for _ in range(turns):
                replies.append(reply := await model.complete(Request(tuple(messages), tools=TOOLS)))
                results = [Message("tool", "Done.", tool_call_id=call.id) for call in reply.tool_calls]
                messages += [passed_back(reply), *results]
        finally:
            await model.close()
        return replies

    return asyncio.run(session())


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(("use", "name", "kind"), ROUTES)
def test_parallel_calls_are_read_and_their_thinking_goes_back(server, use, name, kind, stream):
    answering(server, provider := kind(list(TURNS)))
    replies = converse(client(use, server, name, stream=stream), 3)
    assert provider.rejections == []
    assert [[call.name for call in reply.tool_calls] for reply in replies] == [[n for n, _ in turn] for turn in TURNS]
    assert [json.loads(call.arguments) for call in replies[0].tool_calls] == [{"a": 1}, {"a": 2}]
    assert {reply.finish for reply in replies} == {"stop"}


@pytest.mark.parametrize(("use", "name", "kind"), [*ROUTES[1:4], ROUTES[-1]])
def test_the_mocks_reject_a_conversation_without_its_thinking(server, use, name, kind):
    def bare(reply):
        calls = tuple(evosmith.ToolCall(call.id, call.name, call.arguments) for call in reply.tool_calls)
        return Message("assistant", reply.text, tool_calls=calls)

    answering(server, provider := kind(list(TURNS)))
    assert converse(client(use, server, name), 2, bare)[1].finish == "refused"
    assert provider.rejections


def test_claude_accepts_a_long_attempt_whose_conversation_is_compacted_and_marked_for_its_cache(server):
    turns = [[("python", json.dumps({"code": f"print('{n} ' * 600)"}))] for n in range(12)]
    answering(server, provider := Claude([*turns, [("final_answer", '{"answer": "600"}')]]))
    model = {"use": "litellm", "name": CLAUDE, "api_base": server.url, "context_tokens": 6000, "retries": 0}
    keys = {"preset": "baseline", "planner": "native", "sandbox": "monty", "tasks": Doubling(0, 0, 1), "model": model}
    assert (evosmith.run(keys).test.after, provider.rejections) == (1, [])
    assert "Your notes" in json.dumps(posts(server)[-1].body)
    third = posts(server)[2].body
    marked = ["cache_control" in json.dumps(part) for part in (third["system"], *third["messages"])]
    assert marked == [True, False, False, True, False, True]
    assert ask_sql("SELECT count(*) AS n FROM calls")[0]["n"] == len(posts(server))


def test_thinking_that_came_inline_goes_back_inline(server):
    call = {"id": "1", "function": {"name": "add", "arguments": {"a": 1}}}
    answering(server, lambda _: completion("<think>Hm.</think>Adding.", tool_calls=[call]))
    first, _ = converse(client("openai", server), 2, lambda reply: reply.with_thinking_apart().message)
    assert first.tool_calls[0].arguments == '{"a": 1}'
    assert posts(server)[1].body["messages"][2]["content"] == "<think>Hm.</think>Adding."


def test_a_call_that_the_provider_could_not_parse_is_an_empty_reply(server, use):
    answering(server, lambda _: failure(400, "Failed to call a function.", code="tool_use_failed"))
    (reply,) = converse(client(use, server, "groq/m"), 1)
    assert (reply.finish, reply.text, reply.tool_calls) == ("stop", "", ())


def test_a_model_that_is_listed_as_having_no_tools_is_refused_unless_the_user_knows_better(server):
    entry = {"id": "m", "context_length": 9000, "pricing": {"prompt": 0, "completion": 0}, "supported_parameters": []}
    answering(server, lambda _: completion("600"), {"/api/v1/models": {"data": [entry]}})
    model = {"use": "openai", "name": "m", "api_base": f"{server.url}/api/v1"}
    keys = {"preset": "baseline", "planner": "native", "sandbox": "monty", "tasks": Doubling(0, 0, 1)}
    with pytest.raises(ConfigError, match=r"model\.calls_tools = true"):
        evosmith.run(keys | {"model": model})
    assert evosmith.run(keys | {"model": model | {"calls_tools": True}}).test.after == 1


@given(st.lists(st.dictionaries(st.text(), st.text()), min_size=1, max_size=4), st.integers(1, 9), st.booleans())
def test_calls_read_the_same_however_a_stream_cuts_them(objects, length, repeats_the_name):
    read = Completion()
    for index, text in enumerate(map(json.dumps, objects)):
        for start in range(0, len(text), length):
            name = {"name": "add"} if repeats_the_name or not start else {}
            piece = {"index": index, "function": {"arguments": text[start : start + length], **name}}
            read.add(chunk(tool_calls=[piece]))
    calls = read.calls.whole(Request(()))
    assert [json.loads(call.arguments) for call in calls] == objects
    assert len({call.id for call in calls}) == len(objects)
