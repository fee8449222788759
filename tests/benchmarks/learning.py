"""Learning per token: `default` beside copying the nearest example, and beside DSPy's optimisers.

    python tests/benchmarks/learning.py FOLDER [SET]... [--only METHOD]...

All get the same model, splits, sandbox, embedder and grader. The peers are told the labels, and the family of each
task, and optimise a program for each. Results are kept in FOLDER, and what is there is not measured again.
"""

import argparse
import asyncio
import json
import os
from collections import Counter
from pathlib import Path

import numpy as np
from aiohttp import web
from attrs import evolve
from bench import HERE, PEERS, Given, heading, row
from sets import SETS

import evosmith
from evosmith import Limits, Message, Request, Task
from evosmith_plugins.judges.data import read_data
from evosmith_plugins.memory.onnx import Onnx
from evosmith_plugins.models.local import Local
from evosmith_plugins.sandboxes.bubblewrap import Bubblewrap
from evosmith_plugins.statistics.paired import Paired

MODEL = {"precision": "int8", "max_tokens": 400, "cache_mb": 2600}
METHODS = ("baseline", "copy", "default", "knn", "bootstrap", "gepa")
GEPA_TOKENS = 60_000  # The others stop by themselves.


def ours(preset, dataset, setting, folder):
    """Learns in one run and is tested in another, so that the test is taken once, and its tokens stand apart."""
    common = {"preset": preset, "model": {"use": "local", **MODEL}, "sandbox": "bubblewrap", "concurrency": 24}
    common["grader"] = setting["grader"]
    assets, learning = [], 0
    if preset != "baseline":
        stand_in = Task("stand-in", "What is 1 + 1?")
        references = dataset.references | {stand_in.key: dataset.references[dataset.train[0].key]}
        tasks = Given(evolve(dataset, test=(stand_in,), references=references))
        with evosmith.open_run(evosmith.run(common | {"tasks": tasks}, store=folder).run, folder) as archive:
            tested = archive.sql("SELECT DISTINCT attempt FROM scores WHERE split = 'test'")
            learning = archive.usage().tokens - sum(archive.attempt(each["attempt"]).usage.tokens for each in tested)
            assets = list(archive.library())
        if not assets and (untaught := folder / "baseline.json").exists():
            return json.loads(untaught.read_text()) | {"learning": learning}
    config = common | {"learners": [], "scheduler": "none", "tasks": Given(dataset), "library": [Given(assets)]}
    with evosmith.open_run(evosmith.run(config, store=folder).run, folder) as archive:
        answers = {r["id"]: r["answer"] for r in archive.sql("SELECT id, answer FROM scores WHERE stage = 'after'")}
        usage = archive.usage()
    return {"answers": answers, "learning": learning, "read": usage.input_tokens, "written": usage.output_tokens}


async def unit_vectors(texts):
    vectors = np.array(await Onnx().embed(texts))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


async def copied(dataset):
    """Gives each task the answer of the training task that is nearest in meaning."""
    train, test = [await unit_vectors([task.prompt for task in split]) for split in (dataset.train, dataset.test)]
    nearest = [dataset.train[place] for place in (test @ train.T).argmax(axis=1)]
    answers = {task.id: dataset.references[other.key] for task, other in zip(dataset.test, nearest, strict=True)}
    return {"answers": answers, "learning": 0, "read": 0, "written": 0}


async def theirs(method, dataset, setting, folder):
    """Serves the model, the sandbox and the grader on loopback to the peer, which runs in its own environment."""
    model, sandbox, spent = Local(**MODEL), Bubblewrap(), Counter()
    tasks = {task.id: task for task in dataset.listed}
    labels = labels_of(setting, dataset)
    await sandbox.start()

    async def complete(request):
        asked = await request.json()
        schema = asked.get("response_format", {}).get("json_schema", {}).get("schema")
        if schema and labels:  # The peers' replies are held to the labels, as `default`'s are.
            answer = schema["properties"]["answer"]
            answer.get("items", answer)["enum"] = labels
            if "items" in answer:  # A small model would often go on listing until it is cut off.
                answer["maxItems"] = max(len(json.loads(dataset.references[task.key])) for task in dataset.train)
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
        return web.json_response(is_right(setting, dataset, tasks[given["id"]], given["answer"]))

    async def embed(request):
        return web.json_response((await unit_vectors((await request.json())["texts"])).tolist())

    async def count(request):
        return web.json_response([spent["prompt_tokens"], spent["completion_tokens"]])

    app = web.Application()
    routes = {"v1/chat/completions": complete, "run": run, "grade": grade, "embed": embed, "spent": count}
    app.add_routes([web.post(f"/{path}", handler) for path, handler in routes.items()])
    await (runner := web.AppRunner(app)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    job = {
        "url": f"http://127.0.0.1:{runner.addresses[0][1]}",
        "method": method,
        "module": setting["module"],
        "budget": GEPA_TOKENS,
        "labels": labels,
        "tasks": [
            {"id": t.id, "task": t.prompt, "answer": dataset.references[t.key], "family": t.category, "split": split}
            for split, members in dataset.splits.items()
            for t in members
        ],
    }
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "true"  # Or DSPy would fetch a list of prices.
    pipe = asyncio.subprocess.PIPE
    peer = await asyncio.create_subprocess_exec(PEERS / "python", HERE / "peers/optimisers.py", stdin=pipe, stdout=pipe)
    printed, _ = await peer.communicate(json.dumps(job).encode())
    await runner.cleanup()
    model.close()
    return json.loads(printed.splitlines()[-1])


def labels_of(setting, dataset):
    references = [dataset.references[task.key] for task in dataset.train]
    if setting["module"] == "labels":
        return sorted({label for reference in references for label in json.loads(reference)})
    return sorted(set(references)) if setting["module"] == "label" else []


def is_right(setting, dataset, task, answer):
    return setting["grader"].verdict(task, answer or "", dataset.references[task.key]).passed


def label_counts(dataset, answers):
    """For each test task: the labels that are right, and those that were given or wanted."""
    counts = []
    for task in dataset.test:
        given = set(map(str, read_data(answers[task.id] or "") or []))
        wanted = set(json.loads(dataset.references[task.key]))
        counts.append((len(given & wanted), len(given) + len(wanted)))
    return np.array(counts)


def micro_f1(counts):
    return 2 * counts[..., 0].sum(axis=-1) / counts[..., 1].sum(axis=-1)


def score_and_lead(setting, dataset, answers, best):
    """The score of `answers`, and the lead of `best` over them, with its paired 95% interval."""
    if setting["module"] == "labels":
        own, other = label_counts(dataset, answers), label_counts(dataset, best)
        draws = np.random.default_rng(0).integers(len(own), size=(10_000, len(own)))
        interval = np.quantile(micro_f1(other[draws]) - micro_f1(own[draws]), [0.025, 0.975])
        return micro_f1(own), micro_f1(other) - micro_f1(own), interval
    own, other = (
        np.array([is_right(setting, dataset, t, a[t.id]) for t in dataset.test], float) for a in (answers, best)
    )
    lead = Paired().difference([(other - own).tolist()], 1)
    return own.mean(), lead.mean, lead.interval


def measure(name, methods, folder):
    setting = SETS[name]
    dataset = evosmith.load_tasks({"tasks": setting["tasks"]()})
    folder.mkdir(parents=True, exist_ok=True)
    for method in methods:
        if (kept := folder / f"{method}.json").exists():
            continue
        if method in ("baseline", "default"):
            found = ours(method, dataset, setting, folder)
        else:
            found = asyncio.run(copied(dataset) if method == "copy" else theirs(method, dataset, setting, folder))
        kept.write_text(json.dumps(found))
    results = {m: json.loads(path.read_text()) for m in METHODS if (path := folder / f"{m}.json").exists()}
    heading(name, "Score", "`default`'s lead", "Tokens learning", "Read a task", "Written a task")
    for method, found in results.items():
        best = results.get("default", found)
        score, lead, (low, high) = score_and_lead(setting, dataset, found["answers"], best["answers"])
        ahead = "" if best is found else f"{100 * lead:+.0f} ({100 * low:+.0f} to {100 * high:+.0f})"
        costs = found["learning"], found["read"] // len(dataset.test), found["written"] // len(dataset.test)
        row(method, f"{100 * score:.0f}", ahead, *(f"{cost:,}" for cost in costs))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("sets", nargs="*", default=list(SETS))
    parser.add_argument("--only", action="append", choices=METHODS)
    args = parser.parse_args()
    for name in args.sets:
        measure(name, args.only or METHODS[:-1], args.folder / name)
