"""Learning per token: `default` beside DSPy's BootstrapFewShot and GEPA.

    python tests/benchmarks/learning.py FOLDER [bbh|gsm8k]... [--only METHOD]...

All get the same model, splits, sandbox, grader and budget for learning. The peers are told the family of each
task, and optimise a program for each. Results are kept in FOLDER, and what is there is not measured again.
"""

import argparse
import asyncio
import json
from collections import Counter
from pathlib import Path

from aiohttp import web
from attrs import evolve
from bench import DATA, HERE, PEERS, Given, heading, row

import evosmith
from evosmith import Limits, Message, Request
from evosmith_plugins.judges.numeric import Numeric
from evosmith_plugins.judges.reference import Exact
from evosmith_plugins.models.local import Local
from evosmith_plugins.sandboxes.bubblewrap import Bubblewrap
from evosmith_plugins.statistics.paired import Paired

MODEL = {"precision": "int8", "max_tokens": 400}
METHODS = ("baseline", "default", "bootstrap", "gepa")
FAMILIES = ("word_sorting", "multistep_arithmetic_two", "boolean_expressions")
SETS = {
    "bbh": {
        "tasks": {
            "files": [DATA / "bbh" / f"{family}.json" for family in FAMILIES],
            "split": {"train": 24, "validation": 24, "test": 60},
            "seed": 1,
        },
        "grader": Exact(),
        "budget": 60_000,
        "module": "program",
    },
    "gsm8k": {
        "tasks": {
            "files": [DATA / "gsm8k" / "train.jsonl"],
            "split": {"train": 16, "validation": 16, "test": 48},
            "reference_template": "{{ answer.split('#### ')[-1] | replace(',', '') }}",
        },
        "grader": Numeric(),
        "budget": 40_000,
        "module": "reasoning",
    },
}


def ours(preset, dataset, setting, folder):
    """Learns in one run and is tested in another, so that the budget is for learning alone."""
    common = {"model": {"use": "local", **MODEL}, "sandbox": "bubblewrap", "grader": setting["grader"]}
    assets, learning = [], 0
    if preset != "baseline":
        tasks = Given(evolve(dataset, test=(evolve(dataset.train[0], id="stand-in"),)))
        dataset.references[tasks.load().test[0].key] = dataset.references[dataset.train[0].key]
        config = common | {"preset": preset, "tasks": tasks, "budget": {"tokens": setting["budget"]}}
        with evosmith.open_run(evosmith.run(config, store=folder).run, folder) as archive:
            assets, learning = list(archive.library()), archive.usage().tokens
        if not assets and (untaught := folder / "baseline.json").exists():
            return json.loads(untaught.read_text()) | {"learning": learning}
    config = common | {"preset": "baseline", "tasks": Given(dataset), "library": [Given(assets)]}
    with evosmith.open_run(evosmith.run(config, store=folder).run, folder) as archive:
        scores = {r["id"]: r["score"] for r in archive.sql("SELECT id, score FROM scores WHERE stage = 'after'")}
        usage = archive.usage()
    return {"scores": scores, "learning": learning, "read": usage.input_tokens, "written": usage.output_tokens}


async def theirs(method, dataset, setting, folder):
    """Serves the model, the sandbox and the grader on loopback to the peer, which runs in its own environment."""
    model, sandbox, spent = Local(**MODEL), Bubblewrap(), Counter()
    tasks = {task.id: task for task in dataset.listed}
    await sandbox.start()

    async def complete(request):
        asked = await request.json()
        schema = asked.get("response_format", {}).get("json_schema", {}).get("schema")
        messages = tuple(Message(message["role"], message["content"]) for message in asked["messages"])
        temperature, seed = asked.get("temperature") or 0.0, spent["calls"]
        spent["calls"] += 1
        reply = await model.complete(Request(messages, temperature, None, seed, schema))
        usage = {"prompt_tokens": reply.usage.input_tokens, "completion_tokens": reply.usage.output_tokens}
        spent.update(usage)
        with (folder / f"{method}-calls.jsonl").open("a") as log:
            print(json.dumps({"messages": asked["messages"], "reply": reply.text}), file=log)
        choice = {"index": 0, "message": {"role": "assistant", "content": reply.text}, "finish_reason": "stop"}
        return web.json_response({"id": "0", "object": "chat.completion", "choices": [choice], "usage": usage})

    async def run(request):
        session = await sandbox.open({}, Limits(seconds=5), {})
        seen = await session.run((await request.json())["code"])
        await session.close()
        return web.json_response({"output": seen.output, "error": seen.error})

    async def grade(request):
        given = await request.json()
        return web.json_response(setting["grader"].agrees(given["answer"], dataset.references[tasks[given["id"]].key]))

    async def count(request):
        return web.json_response([spent["prompt_tokens"], spent["completion_tokens"]])

    app = web.Application()
    routes = {"v1/chat/completions": complete, "run": run, "grade": grade, "spent": count}
    app.add_routes([web.post(f"/{path}", handler) for path, handler in routes.items()])
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    job = {
        "url": f"http://127.0.0.1:{runner.addresses[0][1]}",
        "method": method,
        "module": setting["module"],
        "budget": setting["budget"],
        "tasks": [
            {"id": t.id, "task": t.prompt, "answer": dataset.references[t.key], "family": t.category, "split": split}
            for split, members in dataset.splits.items()
            for t in members
        ],
    }
    pipe = asyncio.subprocess.PIPE
    peer = await asyncio.create_subprocess_exec(PEERS / "python", HERE / "peers/optimisers.py", stdin=pipe, stdout=pipe)
    printed, _ = await peer.communicate(json.dumps(job).encode())
    await runner.cleanup()
    model.close()
    return json.loads(printed.splitlines()[-1])


def measure(name, methods, folder):
    setting = SETS[name]
    dataset = evosmith.load_tasks({"tasks": setting["tasks"]})
    folder.mkdir(parents=True, exist_ok=True)
    for method in methods:
        if not (kept := folder / f"{method}.json").exists():
            is_ours = method in ("baseline", "default")
            found = (ours if is_ours else lambda *given: asyncio.run(theirs(*given)))(method, dataset, setting, folder)
            kept.write_text(json.dumps(found))
    results = {m: json.loads(path.read_text()) for m in METHODS if (path := folder / f"{m}.json").exists()}
    families = sorted({task.category for task in dataset.test})
    heading(name, *families, "All", "`default` is ahead by", "Tokens learning", "Read a task", "Written a solved task")
    for method, found in results.items():
        scores = found["scores"]
        groups = [[task for task in dataset.test if task.category == family] for family in families]
        shares = [f"{sum(scores[task.id] for task in group) / len(group):.0%}" for group in [*groups, dataset.test]]
        lead = ""
        if method != "default" and "default" in results:
            gap = Paired().difference([[results["default"]["scores"][id] - score for id, score in scores.items()]], 1)
            lead = f"{100 * gap.mean:+.0f} ({100 * gap.interval[0]:+.0f} to {100 * gap.interval[1]:+.0f})"
        costs = found["learning"], found["read"] // len(scores), round(found["written"] / max(sum(scores.values()), 1))
        row(method, *shares, lead, *(f"{cost:,}" for cost in costs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--only", action="append", choices=METHODS)
    args = parser.parse_args()
    for name in args.sets:
        measure(name, args.only or METHODS, args.folder / name)
