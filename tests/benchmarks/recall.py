"""Recall@5 of each memory on ToolE: does the tool that a query was written for come among the first five?

    python tests/benchmarks/recall.py [FOLDER] [--encoder SPLADE_MODEL]

The fusion's defaults were chosen on the queries of every other tool, in order of name. The queries
of the remaining tools are held out.
"""

import argparse
import csv
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from attrs import frozen

import evosmith
from evosmith import Asset, Dataset, Library, Memory, Task, settle
from evosmith_plugins.memory.lucene.java import java_home

K = 5
RESAMPLES = 10_000

BUILT_IN = {
    "keyword": "keyword",
    "dense": "dense",
    "fusion": "fusion",
    "fusion, constant = 60": {"use": "fusion", "constant": 60},
}
LUCENE = {
    "pyserini": "pyserini",
    "fusion of dense and pyserini": {"use": "fusion", "memories": ["dense", "pyserini"]},
}


def with_splade(encoder):
    splade = {"use": "pyserini", "encoder": encoder}
    return {
        "pyserini with SPLADE": splade,
        "fusion of dense and SPLADE, constant = 60": {"use": "fusion", "memories": ["dense", splade], "constant": 60},
    }


class OneRound:
    """Tasks that give a learner one turn."""

    def load(self):
        train, test = Task("train", "1 + 1"), Task("test", "1 * 2")
        return Dataset((train,), (), (test,), {train.key: "2", test.key: "2"})


def measure(memories, library, queries):
    """For each memory, whether it found each query's tool. They share a run, so a text is embedded once."""
    found = []

    @frozen
    class Search:
        memories: tuple[Memory, ...]

        async def learn(self, ctx, _, results, bundles):
            ctx = ctx.fork(library=library)
            for memory in self.memories:
                rankings = [await settle(memory.search(ctx, query, (), K)) for query, _ in queries]
                found.append(
                    [
                        tool in [hit.asset.name for hit in hits]
                        for hits, (_, tool) in zip(rankings, queries, strict=True)
                    ]
                )
            return bundles

    class Plugin:
        @evosmith.hookimpl
        def evosmith_learners(self):
            return {"search": Search}

    config = {
        "preset": "baseline",
        "tasks": OneRound(),
        "model": "scripted",
        "planner": "direct",
        "sandbox": "monty",
        "scheduler": "minibatches",
        "learners": [{"use": "search", "memories": list(memories.values())}],
    }
    with tempfile.TemporaryDirectory() as store:
        evosmith.run(config, store=store, plugins=[Plugin()])
    return dict(zip(memories, np.array(found, float), strict=True))


def difference(gains, tools):
    """The mean gain in points, with a 95% bootstrap interval. A tool's queries are alike, so they stay together."""
    _, group = np.unique(tools, return_inverse=True)
    totals, counts = np.bincount(group, gains), np.bincount(group)
    drawn = np.random.default_rng(0).integers(len(counts), size=(RESAMPLES, len(counts)))
    low, high = np.percentile(100 * totals[drawn].sum(1) / counts[drawn].sum(1), [2.5, 97.5])
    return f"{100 * gains.mean():+.1f} [{low:+.1f}, {high:+.1f}]"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    default = Path(__file__).resolve().parents[3] / "shared" / "data" / "toole"
    parser.add_argument("folder", nargs="?", type=Path, default=default, help="holds tools.json and queries.csv")
    parser.add_argument("--encoder", help="a trained SPLADE model, to measure as well")
    args = parser.parse_args()
    try:
        descriptions = json.loads((args.folder / "tools.json").read_text(encoding="utf-8"))
        with (args.folder / "queries.csv").open(encoding="utf-8", newline="") as file:
            queries = [(row["Query"], row["Tool"]) for row in csv.DictReader(file)]
    except OSError as error:
        parser.error(f"{error}. Name the folder that holds ToolE.")

    memories = dict(BUILT_IN)
    try:
        java_home()
        memories |= LUCENE | (with_splade(args.encoder) if args.encoder else {})
    except evosmith.ConfigError as refusal:
        print(f"Leaving out pyserini. {refusal}", file=sys.stderr)
    library = Library.of(Asset("tool", name, description) for name, description in descriptions.items())
    found = measure(memories, library, queries)

    tools = np.array([tool for _, tool in queries])
    tuning = np.isin(tools, sorted(descriptions)[::2])
    parts = {"Tuning": tuning, "Held out": ~tuning, "All": np.ones_like(tuning)}
    print("| Memory |", " | ".join(f"{name} ({part.sum():,})" for name, part in parts.items()), "|")
    print("|---" * (1 + len(parts)) + "|")
    for name, hits in found.items():
        print(f"| {name} |", " | ".join(f"{100 * hits[part].mean():.1f}" for part in parts.values()), "|")
    for name in (name for name in found if name.startswith("fusion")):
        gains = found[name] - found["dense"]
        print(f"| {name}, minus dense |", " | ".join(difference(gains[p], tools[p]) for p in parts.values()), "|")


if __name__ == "__main__":
    main()
