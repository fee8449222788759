"""Searching and changing a large library, inside a run and with the journal on.

python tests/benchmarks/library.py
"""

import random
import time
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from attrs import define, field
from bench import Given, heading, row

import evosmith
from evosmith import Asset, Bundle, Dataset, Library, Stopped, Task, settle
from evosmith_plugins.memory.dense import Dense
from evosmith_plugins.memory.keyword import Keyword

WIDTH = 384
rng = random.Random(0)


def words():
    return " ".join(
        f"word{chr(97 + n % 26)}{chr(97 + n // 26 % 26)}{chr(97 + n // 676)}" for n in rng.sample(range(9999), 9)
    )


@define
class Drawn:
    """An embedder that takes no time to speak of, so that only the search is measured."""

    given: list = field(factory=list, init=False)

    def embed(self, texts):
        self.given.append(np.random.default_rng(len(self.given)).standard_normal((len(texts), WIDTH), np.float32))
        return self.given[-1]


async def milliseconds(*functions, times=200):
    """The median for each. They take turns, so that a busy machine slows all alike."""
    taken = []
    for n in range(times):
        for function in functions:
            started = time.perf_counter()
            await settle(function(n))
            taken.append(1000 * (time.perf_counter() - started))
    return [median(taken[place :: len(functions)]) for place in range(len(functions))]


def assets(size):
    return [Asset("lesson", f"a{n}", words(), pinned=n == 0) for n in range(size)]


def changes(ctx, library):
    """Each also reads what an attempt would read of the new library."""

    def used(child):
        return child.pinned, child.kinds

    async def commit(n):
        return used(await ctx.fork(library=library).commit(addition(library, n)))

    return {
        "Commit": commit,
        "Fork, adding an asset": lambda n: used(library.apply(addition(library, n))),
        "Fork, removing one": lambda n: used(library.apply(Bundle((library.remove(f"a{n}"),), ""))),
    }


def addition(library, n):
    return Bundle((library.put(Asset("tool", f"new{n}", words(), uses=("a1",))),), "")


class Measure:
    """A lineage, as only that may commit by itself."""

    async def pick(self, ctx):
        large, small = ctx.library, Library.of(assets(1_000))
        heading("Milliseconds", "1,000 assets", "100,000", "Ratio")
        for (name, few), many in zip(changes(ctx, small).items(), changes(ctx, large).values(), strict=True):
            less, more = await milliseconds(few, many)
            row(name, f"{less:.3f}", f"{more:.3f}", more / less)

        def search(memory, library=large):
            return memory.search(ctx.fork(library=library), words(), (), 30)

        memories = {"dense": Dense(embedder := Drawn()), "keyword": Keyword()}
        heading("Search among 100,000", "Milliseconds", "The bare product", "Ratio", "A fork's first search")
        for name, memory in memories.items():
            await search(memory)
            vectors, (query,) = embedder.given[:2]
            ours, bare = await milliseconds(lambda n, m=memory: search(m), lambda n, v=vectors, q=query: v @ q)
            (first,) = await milliseconds(lambda n, m=memory: search(m, large.apply(addition(large, n))), times=3)
            row(name, ours, bare, ours / bare, round(first))
        raise Stopped("Measured.")

    def best(self, ctx):
        return ctx.library


def main():
    train, test = Task("1", "One"), Task("2", "Two")
    tasks = Given(Dataset((train,), (), (test,), {train.key: "?", test.key: "?"}))
    config = {"tasks": tasks, "library": [Given(assets(100_000))], "scheduler": "minibatches", "lineage": Measure()}
    with TemporaryDirectory() as store:
        evosmith.run(config, preset="baseline", model="scripted", store=store)


if __name__ == "__main__":
    main()
