"""The embedded model beside plain transformers and Ollama, on requests from a learning run.

    python tests/benchmarks/embedded.py RUN_FOLDER [OLLAMA_URL OLLAMA_MODEL]

The requests are stretches of the run, evenly spaced, so that they keep its mix and the prefixes that neighbours
share. Each back end is warm, and stops a reply where the embedded model would.
"""

import asyncio
import json
import re
import sys
import time
from pathlib import Path

import aiohttp
import torch
import transformers
from bench import heading, row

import evosmith
from evosmith import Message, Request, together
from evosmith_plugins.models.local import Local

STRETCHES, LENGTH, MOST_TOKENS = 3, 8, 400
WARM = Request((Message("user", "Hello."),), max_tokens=4)


def recorded(folder):
    with evosmith.open_run(folder.name, folder.parent) as run:
        rows = run.sql("SELECT request FROM effects WHERE kind = 'model' ORDER BY seq")
    middles = [len(rows) * (2 * n + 1) // (2 * STRETCHES) for n in range(STRETCHES)]
    for middle in middles:
        asked = [json.loads(r["request"])["request"] for r in rows[middle - LENGTH // 2 :][:LENGTH]]
        turns = [tuple(Message(m["role"], m["content"]) for m in request["messages"]) for request in asked]
        yield [Request(**a | {"messages": t, "seed": n}) for n, (a, t) in enumerate(zip(asked, turns, strict=True))]


def chat(request):
    return [{"role": message.role, "content": message.content} for message in request.messages]


def embedded(precision):
    model = Local(precision=precision, max_tokens=MOST_TOKENS)

    async def complete(request):
        return (await model.complete(request)).usage.output_tokens

    return complete, model.close


def plain():
    """One request at a time. It has no way to hold a reply to a schema."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name := Local().name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)

    async def complete(request):
        prompt = tokenizer.apply_chat_template(chat(request), add_generation_prompt=True, return_tensors="pt")
        start = prompt["input_ids"].shape[1]

        def has_enough(tokens, scores):
            return torch.tensor(
                [bool(request.enough and re.search(request.enough, tokenizer.decode(tokens[0, start:])))]
            )

        torch.manual_seed(request.seed)
        drawing = {"do_sample": True, "temperature": request.temperature} if request.temperature else {}
        most = request.max_tokens or MOST_TOKENS
        return model.generate(**prompt, max_new_tokens=most, stopping_criteria=[has_enough], **drawing).shape[1] - start

    return complete, lambda: None


def ollama(url, name):
    async def complete(request):
        options = {"temperature": request.temperature, "seed": request.seed}
        options["num_predict"] = request.max_tokens or MOST_TOKENS
        body = {"model": name, "messages": chat(request), "format": request.schema, "options": options}
        pieces = []
        async with aiohttp.request("POST", f"{url}/api/chat", json=body, timeout=aiohttp.ClientTimeout()) as response:
            async for line in response.content:
                pieces.append(json.loads(line)["message"]["content"])
                if request.enough and re.search(request.enough, "".join(pieces)):
                    break
        return len(pieces)

    return complete, lambda: None


async def measure(stretches, complete, close):
    await complete(WARM)
    started, written = time.perf_counter(), 0
    for stretch in stretches:
        written += sum(await together(map(complete, stretch)))
    close()
    return time.perf_counter() - started, written


transformers.logging.set_verbosity_error()
stretches = list(recorded(Path(sys.argv[1])))
makers = {"Plain transformers, bfloat16": plain}
makers |= {f"Embedded, {precision}": lambda p=precision: embedded(p) for precision in ("bfloat16", "int8")}
if sys.argv[2:]:
    makers["Ollama, 4 bits"] = lambda: ollama(*sys.argv[2:4])
heading(f"{STRETCHES * LENGTH} requests", "Seconds", "Tokens written", "Times as fast as plain transformers")
slowest = None
for label, make in makers.items():
    seconds, written = asyncio.run(measure(stretches, *make()))
    slowest = slowest or seconds
    row(label, round(seconds), written, slowest / seconds)
