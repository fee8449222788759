import numpy as np
import pytest
from attrs import frozen
from hypothesis import given
from hypothesis import strategies as st

import evosmith
from evosmith import Asset, ConfigError, EvosmithError, Hit
from evosmith_plugins.memory.indexes import best
from support import config, inside, library_of

LIBRARY = library_of(
    Asset("tool", "weather", "Forecast rain and temperature for a city"),
    Asset("tool", "currency", "Convert money between dollars and euros"),
    Asset("lesson", "rounding", "Round money to two decimals"),
)


def search(memory, query, k=3, library=LIBRARY):
    return inside(lambda ctx: ctx.fork(library=library).search(query, k=k), memory=memory)


def names(hits):
    return [hit.asset.name for hit in hits]


@given(st.integers(0, 400), st.integers(1, 50), st.integers(0, 12))
def test_the_best_scores_are_those_that_a_full_sort_gives(size, levels, k):
    scores = np.random.default_rng(size).integers(levels, size=size).astype(float)
    assert best(scores, k) == sorted(range(size), key=lambda place: -scores[place])[:k]


def test_dense_search_needs_no_shared_word(models):
    assert names(search("dense", "Will I need an umbrella tomorrow?", k=1)) == ["weather"]


def test_keyword_search_matches_the_shape_of_a_formula():
    library = library_of(Asset("tool", "sums", cue="(1 + 2) * 3"), Asset("tool", "times", cue="12:30 pm"))
    assert names(search("keyword", "(40 + 50) * 60", k=1, library=library)) == ["sums"]


def provider(server, embed):
    """A dense memory whose provider gives `embed(text)`."""

    def answer(request):
        data = [{"object": "embedding", "index": n, "embedding": embed(t)} for n, t in enumerate(request.body["input"])]
        return 200, {}, {"object": "list", "model": "e", "data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}

    server.answer = answer
    return {"use": "dense", "embedder": {"use": "litellm", "name": "openai/e", "api_base": server.url}}


def test_a_provider_embeds_each_text_once(server):
    async def searches(ctx):
        return [await ctx.fork(library=LIBRARY).search("rain", kinds, 1) for kinds in ((), ["tool"])]

    memory = provider(server, lambda text: [float("money" in text), float("rain" in text), 0.1])
    assert list(map(names, inside(searches, memory=memory))) == [["weather"], ["weather"]]
    assert sum(len(request.body["input"]) for request in server.requests) == 4


def test_a_provider_that_changes_its_model_is_noticed(server):
    with pytest.raises(EvosmithError, match="another model now answers"):
        search(provider(server, lambda text: [1.0] * (1 + len(server.requests))), "rain")


def test_an_embedder_that_cannot_be_loaded_is_refused(models, tmp_path):
    memory = {"use": "dense", "embedder": {"use": "sentence_transformers", "name": str(tmp_path)}}
    with pytest.raises(ConfigError, match="The embedder .* cannot be loaded"):
        evosmith.run(config(memory=memory))


@frozen
class Fixed:
    """A memory that gives these similarities to the assets that they name."""

    similarities: dict

    def search(self, ctx, query, kinds, k):
        return [Hit(ctx.library[name], value) for name, value in self.similarities.items()][:k]


def fuse(*rankings, k=3, **options):
    return search({"use": "fusion", "memories": list(map(Fixed, rankings)), **options}, "", k)


def test_a_later_memory_settles_near_ties_and_does_not_overturn_a_clear_lead():
    assert names(fuse({"weather": 0.5, "currency": 0.45}, {"currency": 0.1})) == ["currency", "weather"]
    assert names(fuse({"weather": 0.5, "currency": 0.35}, {"currency": 1.0})) == ["weather", "currency"]
    assert names(fuse({"weather": 0.5, "currency": 0.35}, {"currency": 1.0}, weights=[1, 1]))[0] == "currency"


def test_with_a_constant_only_ranks_count():
    first, second = {"weather": 0.9, "currency": 0.02, "rounding": 0.01}, {"rounding": 0.5, "currency": 0.4}
    hits = fuse(first, second, constant=60)
    assert names(hits) == ["rounding", "currency", "weather"]
    assert [hit.score for hit in hits] == pytest.approx([1 / 63 + 1 / 61, 1 / 62 + 1 / 62, 1 / 61])


def test_a_fusion_weighs_bm25_and_not_the_share_of_words():
    """Each cue has half of its words in the query, but only one has the rare word."""
    cues = {"a": "common one", "b": "common two", "c": "common three", "d": "rare four"}
    library = library_of(*(Asset("tool", name, cue=cue) for name, cue in cues.items()))
    memory = {"use": "fusion", "memories": [Fixed(dict.fromkeys(cues, 0.5)), "keyword"]}
    assert names(search(memory, "common rare", 1, library)) == ["d"]


def test_similarity_comes_from_the_first_memory_that_matches_however_deep():
    first = {"weather": 0.9, "currency": 0.2}
    for name, similarity in [("currency", 0.2), ("rounding", 0.7)]:
        (hit,) = fuse(first, {name: 0.7}, k=1, depth=1, weights=[1, 2])
        assert (hit.asset.name, hit.similarity) == (name, similarity)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [1]}, "2 memories but 1 weights"),
        ({"weights": [1, -1]}, "0 or more"),
        ({"weights": [0, 0]}, "not all 0"),
        ({"constant": -1}, "constant"),
    ],
)
def test_a_fusion_that_could_not_rank_is_refused(options, message):
    with pytest.raises(ConfigError, match=f"memory: .*{message}"):
        evosmith.run(config(memory={"use": "fusion", **options}))
