"""Providers that call tools, and answer 400 to a conversation that breaks their published rules.

Each plays `turns`, in which a turn is a list of calls, each a name and the text of its arguments. It answers a request
for notes with notes. `rejections` lists what it has refused.
"""

import json
import re
from hashlib import sha256

from provider_replies import anthropic_failure, chunk, completion, failure, stream

THOUGHT = "Let me see. Où?"


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


class Provider:
    def __init__(self, turns):
        self.turns, self.played, self.rejections = turns, 0, []

    def __call__(self, request):
        try:
            self.check(request.body)
        except AssertionError as error:
            self.rejections.append(str(error))
            return self.rejection(str(error))
        self.played += 1
        is_for_notes = "about to be cleared" in json.dumps(request.body)
        return self.reply(request, [] if is_for_notes else self.turns.pop(0))

    def rejection(self, message):
        return failure(400, message)


class Chat(Provider):
    """OpenAI's rules, and Groq's: it sends its `reasoning`, and takes back no field that OpenAI lacks."""

    def __init__(self, turns):
        super().__init__(turns)
        self.owed = {}

    def check(self, body):
        for schema in body["tools"][0]["function"]["parameters"]["properties"].values():
            assert schema.get("type") != "array" or "items" in schema, "an array's schema is missing items"
        open_calls = []
        for message in body["messages"]:
            if message["role"] == "tool":
                assert message["tool_call_id"] == open_calls.pop(0), "a result answers no call"
                continue
            assert not open_calls, "a call has no result"
            for call in message.get("tool_calls", ()):
                assert re.fullmatch(r"[\w-]+", call["function"]["name"]), "a function's name is invalid"
                assert call["function"]["arguments"].endswith("}"), "a call's arguments are not JSON"
                open_calls.append(call["id"])
            if open_calls:
                assert len(set(open_calls) - {""}) == len(open_calls), "the calls' ids are not distinct"
                self.check_thinking(message)

    def check_thinking(self, message):
        assert message.keys() <= {"role", "content", "tool_calls"}, f"a property is unsupported: {list(message)}"

    def thinking(self):
        """As it is in a whole reply, and as a stream's deltas."""
        return {"reasoning": THOUGHT}, [{"reasoning": half} for half in halves(THOUGHT)]

    def calls(self, turn):
        return [
            {"id": f"call_{self.played}_{n}", "type": "function", "function": {"name": name, "arguments": arguments}}
            for n, (name, arguments) in enumerate(turn)
        ]

    def fragments(self, calls):
        """The calls' pieces take turns, which their index allows."""
        heads = [call | {"index": n, "function": call["function"] | {"arguments": ""}} for n, call in enumerate(calls)]
        pieces = [halves(call["function"]["arguments"]) for call in calls]
        rest = [{"index": n, "function": {"arguments": both[half]}} for half in (0, 1) for n, both in enumerate(pieces)]
        return heads + rest

    def reply(self, request, turn):
        calls, (whole, deltas) = self.calls(turn), self.thinking()
        text, finish = (None, "tool_calls") if calls else ("My notes.", "stop")
        self.owed |= {call["id"]: whole for call in calls}
        if not request.body.get("stream"):
            return completion(text, finish, tool_calls=calls or None, **whole)
        deltas = [*deltas, {"content": text}, *({"tool_calls": [piece]} for piece in self.fragments(calls))]
        return stream(chunk(role="assistant"), *(chunk(**delta) for delta in deltas), chunk(finish), "[DONE]")


class DeepSeek(Chat):
    def check_thinking(self, message):
        owed = self.owed[message["tool_calls"][0]["id"]]["reasoning_content"]
        assert message.get("reasoning_content", "absent").strip() == owed, "reasoning_content must be passed back"

    def thinking(self):
        text = "" if self.played == 2 else f"{THOUGHT} {self.played}"
        return {"reasoning_content": text}, [{"reasoning_content": half} for half in halves(text)]


class OpenRouter(Chat):
    def check_thinking(self, message):
        owed = self.owed[message["tool_calls"][0]["id"]]["reasoning_details"]
        assert message.get("reasoning_details") == owed, f"invalid signature in {message.get('reasoning_details')}"

    def thinking(self):
        block = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        signed = {"signature": f"signature {self.played}"}
        hidden = {"type": "reasoning.encrypted", "data": f"secret {self.played}", "index": 1}
        deltas = [{"reasoning": half, "reasoning_details": [block | {"text": half}]} for half in halves(THOUGHT)]
        deltas += [{"reasoning_details": [block | signed]}, {"reasoning_details": [hidden]}]
        return {"reasoning": THOUGHT, "reasoning_details": [block | {"text": THOUGHT} | signed, hidden]}, deltas


class GeminiChat(Chat):
    """Google's own server for OpenAI's protocol. It signs the first call, and gives the calls no id and one index."""

    def check_thinking(self, message):
        signatures = [call.get("extra_content") for call in message["tool_calls"]]
        assert signatures[0] == {"google": {"thought_signature": "c2lnbmVk"}}, "a call is missing a thought_signature"
        assert not any(signatures[1:]), "a call has a signature that it was not given"

    def thinking(self):
        return {}, []

    def calls(self, turn):
        calls = [call | {"id": ""} for call in super().calls(turn)]
        for call in calls[:1]:
            call["extra_content"] = {"google": {"thought_signature": "c2lnbmVk"}}
        return calls

    def fragments(self, calls):
        return [call | {"index": 0} for call in calls]


def as_object(arguments):
    """A provider that sends objects cannot send broken JSON."""
    try:
        return json.loads(arguments)
    except ValueError:
        return {"broken": True}


class Gemini(Provider):
    def check(self, body):
        (declarations,) = body["tools"][0].values()
        for schema in declarations[0]["parameters"]["properties"].values():
            assert schema not in ({}, {"type": "object"}), "a value of any type is declared as an object"
        for content, following in zip(body["contents"], [*body["contents"][1:], {}], strict=True):
            if content["role"] == "model":
                calls = [part for part in content["parts"] if part.keys() & {"functionCall", "function_call"}]
                parts = following["parts"]
                results = [part for part in parts if part.keys() & {"functionResponse", "function_response"}]
                assert calls[0].get("thoughtSignature") == "c2lnbmVk", "a call is missing a thought_signature"
                assert len(results) == len(calls), "the results are not as many as the calls"

    def reply(self, request, turn):
        parts = [{"functionCall": {"name": name, "args": as_object(arguments)}} for name, arguments in turn]
        parts = parts or [{"text": "My notes."}]
        parts[0]["thoughtSignature"] = "c2lnbmVk"
        parts.insert(0, {"text": THOUGHT, "thought": True})

        def body(parts, **more):
            candidate = {"content": {"role": "model", "parts": parts}, **more}
            return {"candidates": [candidate], "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5}}

        if "streamGenerateContent" in request.path:
            return stream(*(body([part]) for part in parts[:-1]), body(parts[-1:], finishReason="STOP"))
        return 200, {}, body(parts, finishReason="STOP")


def unmarked(value):
    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items() if key != "cache_control"}
    return [unmarked(item) for item in value] if isinstance(value, list) else value


class Claude(Provider):
    """Each reply's thinking is signed for the tools, the instructions and every message before it."""

    def rejection(self, message):
        return anthropic_failure(400, "invalid_request_error", message)

    def thinking(self, body, messages):
        prefix = json.dumps(unmarked([body["tools"], body["system"], messages]), sort_keys=True)
        signature = sha256(prefix.encode()).hexdigest()
        return [
            {"type": "thinking", "thinking": THOUGHT, "signature": signature},
            {"type": "redacted_thinking", "data": signature[::-1]},
            {"type": "thinking", "thinking": "", "signature": signature[:32]},
        ]

    def check(self, body):
        assert json.dumps(body).count('"cache_control"') <= 4, "over 4 blocks have cache_control"
        messages = body["messages"]
        for place, message in enumerate(messages):
            if message["role"] == "assistant":
                owed = self.thinking(body, messages[:place])
                assert message["content"][:3] == owed, f"the thinking in {message} is bound to a different conversation"
                calls = [block["id"] for block in message["content"] if block["type"] == "tool_use"]
                results = [block.get("tool_use_id") for block in messages[place + 1]["content"]]
                assert results[: len(calls)] == calls, "a tool_use has no tool_result straight after it"

    def reply(self, request, turn):
        calls = [
            {"type": "tool_use", "id": f"toolu_{self.played}_{n}", "name": name, "input": as_object(arguments)}
            for n, (name, arguments) in enumerate(turn)
        ]
        blocks = [*self.thinking(request.body, request.body["messages"]), {"type": "text", "text": "My notes."}, *calls]
        message = {"id": "1", "type": "message", "role": "assistant", "model": "m", "content": []}
        message["usage"] = {"input_tokens": 10, "output_tokens": 5}
        ending = {"stop_reason": "tool_use" if calls else "end_turn"}
        if not request.body.get("stream"):
            return 200, {}, message | {"content": blocks} | ending
        events = [{"type": "message_start", "message": message}]
        for index, block in enumerate(blocks):
            start, deltas = self.in_pieces(block)
            events.append({"type": "content_block_start", "index": index, "content_block": start})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        events += [{"type": "message_delta", "delta": ending, "usage": {"output_tokens": 5}}, {"type": "message_stop"}]
        return stream(*events)

    def in_pieces(self, block):
        if block["type"] == "thinking":
            deltas = [{"type": "thinking_delta", "thinking": half} for half in halves(block["thinking"])]
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
            return {"type": "thinking", "thinking": ""}, deltas
        if block["type"] == "tool_use":
            pieces = halves(json.dumps(block["input"]))
            return block | {"input": {}}, [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        if block["type"] == "text":
            return block | {"text": ""}, [{"type": "text_delta", "text": block["text"]}]
        return block, []
