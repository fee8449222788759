"""Vectors are kept in the run's store, and indexes are made from them."""

import pytest

import evosmith
from evosmith import Asset, Stopped
from support import Doubling, Idle, Probe, ask_sql, config, library_of

LIBRARY = library_of(Asset("tool", "weather", cue="rain city"), Asset("tool", "currency", cue="convert money euros"))


@pytest.fixture(params=["dense", "splade"])
def memory(request, tiny_model):
    if request.param == "dense":
        return {"use": "dense", "embedder": {"use": "sentence_transformers", "name": tiny_model(seed=0)}}
    request.getfixturevalue("java")
    return {"use": "pyserini", "encoder": tiny_model(seed=0)}


def test_a_resumed_run_encodes_again_only_if_the_weights_have_changed(memory, tiny_model, monkeypatch):
    import sentence_transformers

    texts, found, encoded = ["convert money euros", "money", "rain city"], [], []
    # Nothing that a run records tells a vector that was computed again from one that was read back.
    for cls in (sentence_transformers.SentenceTransformer, sentence_transformers.SparseEncoder):

        def counted(self, inputs, *, encode=cls.encode, **options):
            encoded.extend(text for text in inputs if text in texts)
            return encode(self, inputs, **options)

        monkeypatch.setattr(cls, "encode", counted)

    async def search_and_stop(ctx, results):
        await ctx.fork(library=library_of(LIBRARY["weather"])).search("money")
        found.append(await ctx.fork(library=LIBRARY).search("money"))
        raise Stopped("for the test")

    objects = {"planner": Idle(), "learners": [Probe(search_and_stop)], "model": "scripted"}
    evosmith.run(config(tasks=Doubling(1, 1, 1), memory=memory, **objects))
    evosmith.resume(set=objects)
    assert sorted(encoded) == texts
    assert found[0] == found[1] != []

    tiny_model(seed=1)
    evosmith.resume(set=objects)
    assert len(encoded) == 6
    assert found[2] != found[0]
    assert ask_sql("SELECT count(*) AS n FROM effects WHERE kind LIKE '%embedding'") == [{"n": 6}]
