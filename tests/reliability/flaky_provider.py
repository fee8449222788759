"""A loopback provider that fails in all the usual ways."""

import asyncio
import json
import random
import threading
from collections import Counter
from contextlib import contextmanager

from aiohttp import web
from attrs import define, field

from evosmith import Message, Request

FAULTS = ("429", "429 with Retry-After", "500", "502", "503", "reset", "stall", "trickle", "cut", "garbage", "empty")


@define
class FlakyProvider:
    """`script` answers as a scripted model's does. `share` of the requests fail, and those past `capacity` get 429."""

    script: object
    share: float = 0.0
    capacity: int = 10_000
    latency: float = 0.0
    url: str = ""
    counts: Counter = field(factory=Counter)
    in_flight: int = 0
    rng: random.Random = field(factory=lambda: random.Random(0))

    async def handle(self, http):
        body = await http.json()
        if self.in_flight >= self.capacity:
            return await self.fail("429", http)
        if self.rng.random() < self.share:
            return await self.fail(self.rng.choice(FAULTS), http)
        self.in_flight += 1
        await asyncio.sleep(self.latency)
        self.in_flight -= 1
        self.counts["answered"] += 1
        messages = tuple(Message(message["role"], message["content"]) for message in body["messages"])
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        text = self.script(Request(messages, seed=body["seed"], schema=schema))
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        return web.json_response({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 5}})

    async def fail(self, fault, http):
        self.counts[fault] += 1
        if fault[0].isdigit():
            headers = {"Retry-After": "0.01"} if "After" in fault else {}
            return web.json_response({"error": {"message": "Try later"}}, status=int(fault[:3]), headers=headers)
        if fault in ("garbage", "empty"):
            text = '{"choices": [{"mess' if fault == "garbage" else json.dumps({"choices": []})
            return web.Response(text=text, content_type="application/json")
        response = web.StreamResponse(headers={"Content-Length": "100000", "Content-Type": "application/json"})
        if fault in ("cut", "trickle"):
            await response.prepare(http)
            await response.write(b"{")
        while fault in ("stall", "trickle") and http.transport and not http.transport.is_closing():
            if fault == "trickle":
                await response.write(b" ")
            await asyncio.sleep(0.05)
        if http.transport:
            http.transport.abort()
        return response

    def model(self, **options):
        quick = {"timeout": 2, "backoff": 0.002}
        return {"use": "litellm", "name": "openai/flaky", "api_base": self.url, **quick, **options}


@contextmanager
def serving(provider):
    app, loop = web.Application(), asyncio.new_event_loop()
    app.router.add_post("/{path:.*}", provider.handle)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1, handler_cancellation=False)
    loop.run_until_complete(runner.setup())
    loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
    provider.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield provider
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
