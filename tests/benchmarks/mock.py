"""A loopback provider that leads any harness through 3 calls and 2 executions, at little cost of its own.

    python tests/benchmarks/mock.py SECONDS_A_REPLY

It prints its URL. The model's name says whose format to answer in, and the task's number is the answer.
The model `brief` takes 1 call and 1 execution.
"""

import asyncio
import json
import re
import sys

from aiohttp import web


def reply(harness, step, number):
    code = f"print({number} + {step})"
    if harness == "inspect" and step < 2:
        call = {"name": "python", "arguments": json.dumps({"code": code})}
        return {"content": None, "tool_calls": [{"id": f"call{step}", "type": "function", "function": call}]}
    if harness == "mini":
        command = (
            f"echo $(({number} + {step}))" if step < 2 else f"echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT; echo {number}"
        )
        return {"content": f"```mswea_bash_command\n{command}\n```"}
    if harness == "brief":
        return {"content": f"```python\nfinal_answer({number})\n```"}
    if harness == "smolagents":
        return {"content": f"<code>\n{code if step < 2 else f'final_answer({number})'}\n</code>"}
    return {"content": f"```python\n{code}\n```" if step < 2 else f"Final answer: {number}"}


async def main(latency):
    async def complete(request):
        asked = json.loads(text := await request.text())
        step = sum(message["role"] == "assistant" for message in asked["messages"])
        message = reply(asked["model"], step, re.search(r"Repeat the number (\d+)", text)[1])
        await asyncio.sleep(latency)
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
        usage = {"prompt_tokens": len(text) // 4, "completion_tokens": 10, "total_tokens": len(text) // 4 + 10}
        facts = {"id": "0", "object": "chat.completion", "created": 0, "model": asked["model"]}
        return web.json_response(facts | {"choices": [choice], "usage": usage})

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    await (runner := web.AppRunner(app, access_log=None)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.Event().wait()


asyncio.run(main(float(sys.argv[1])))
