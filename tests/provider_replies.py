"""Replies in the forms that providers document, for the loopback `server`, and a way to put prompts to it."""

import asyncio
import json

from evosmith import Message, Request
from evosmith_plugins.models.compatible import OpenAI
from evosmith_plugins.models.provider import LiteLLM

USAGE = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
ENVELOPE = {"id": "c", "created": 1, "model": "m"}


def failure(status, message, /, headers=None, **fields):
    return status, headers or {}, {"error": {"message": message, **fields}}


def completion(content, finish="stop", usage=USAGE, **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": content, **message}}
    body = {**ENVELOPE, "object": "chat.completion", "choices": [choice]}
    return 200, {}, body | {"usage": dict(usage)} if usage else body


def chunk(finish=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return {**ENVELOPE, "object": "chat.completion.chunk", "choices": [choice]}


def event(data):
    if isinstance(data, str):
        return f"data: {data}\n\n".encode()
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def stream(*events):
    return 200, {"Content-Type": "text/event-stream"}, b"".join(map(event, events))


def reply_to(request, content, finish="stop", usage=USAGE, **message):
    """The same reply, whole or as a stream, whichever was asked for."""
    if not request.body.get("stream"):
        return completion(content, finish, usage, **message)
    events = [chunk(role="assistant", **message), *(chunk(content=letter) for letter in content or ""), chunk(finish)]
    if usage and request.body.get("stream_options", {}).get("include_usage"):
        events.append(chunk() | {"choices": [], "usage": usage})
    return stream(*events, "[DONE]")


def anthropic_failure(status, kind, message):
    return status, {}, {"type": "error", "error": {"type": kind, "message": message}}


def anthropic_events(text, usage):
    message = {"id": "1", "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "thinking_delta", "thinking": "Hm."}},
        {"type": "content_block_stop", "index": 0},
        {"type": "content_block_start", "index": 1, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 1, "delta": {"type": "text_delta", "text": text}},
        {"type": "content_block_stop", "index": 1},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ]


def gemini_limit(quota, delay):
    details = [
        {"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [{"quotaId": quota}]},
        {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay},
    ]
    message = "You exceeded your current quota, please check your plan and billing details."
    return 429, {}, {"error": {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": details}}


def gemini_reply(request, text):
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": "STOP"}
    body = {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5}}
    return stream(body) if "streamGenerateContent" in request.path else (200, {}, body)


def posts(server):
    return [request for request in server.requests if request.body]


def answering(server, answer, pages=None):
    """Has `answer` reply to requests that hold a prompt. Any other gets its entry in `pages`, or 404."""

    def route(request):
        if request.body and request.body.keys() & {"messages", "contents", "input"}:
            return answer(request)
        return (200, {}, pages[request.path]) if request.path in (pages or {}) else (404, {}, {})

    server.answer = route


def client(use, server, name="openai/m", path="", **options):
    """A model at the loopback server. `name` is LiteLLM's, and the `openai` client gets it without the provider."""
    options = {"api_base": server.url + path, "backoff": 0.001, "retries": 0} | options
    return LiteLLM(name, **options) if use == "litellm" else OpenAI(name.partition("/")[2], **options)


def ask(model, *prompts):
    """Starts the model, and gives its replies to the prompts, one after the other."""

    async def session():
        model.start()
        try:
            return [await model.complete(Request((Message("user", prompt),))) for prompt in prompts]
        finally:
            await model.close()

    return asyncio.run(session())
