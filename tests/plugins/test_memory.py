import pytest

from evosmith import Asset, Bundle
from support import inside, library_of

LIBRARY = library_of(
    Asset("tool", "weather", "Forecast rain and temperature for a city"),
    Asset("tool", "currency", "Convert money between dollars and euros"),
    Asset("lesson", "rounding", "Round money to two decimals"),
)


def search(memory, query, kinds=(), k=3, library=LIBRARY):
    return inside(lambda ctx: ctx.fork(library=library).search(query, kinds, k), memory=memory)


def names(hits):
    return [hit.asset.name for hit in hits]


@pytest.fixture(params=["keyword", "dense", "fusion"])
def memory(request):
    return request.param


def test_the_best_match_comes_first_among_the_kinds_asked_for(memory):
    async def searches(ctx):
        ctx = ctx.fork(library=LIBRARY)
        return [
            await ctx.search("convert money to euros", kinds, k) for kinds, k in [((), 1), (["lesson"], 5), (["x"], 5)]
        ]

    best, lessons, none = inside(searches, memory=memory)
    assert (names(best), names(lessons), none) == (["currency"], ["rounding"], [])
    assert 0 < lessons[0].similarity < best[0].similarity <= 1


def test_a_search_sees_exactly_its_library(memory):
    fork = LIBRARY.apply(Bundle((LIBRARY.remove("currency"), LIBRARY.put(Asset("tool", "fx", "Convert euros"))), ""))

    async def searches(ctx):
        return [await ctx.fork(library=library).search("convert euros", k=9) for library in (LIBRARY, fork, LIBRARY)]

    first, forked, again = map(names, inside(searches, memory=memory))
    assert (first[0], forked[0], again) == ("currency", "fx", first)
    assert "currency" not in forked
    assert "fx" not in first


def test_dense_search_needs_no_shared_word():
    assert names(search("dense", "Will I need an umbrella tomorrow?", k=1)) == ["weather"]


def test_keyword_search_matches_the_shape_of_a_formula():
    library = library_of(Asset("tool", "sums", cue="(1 + 2) * 3"), Asset("tool", "times", cue="12:30 pm"))
    assert names(search("keyword", "(40 + 50) * 60", k=1, library=library)) == ["sums"]


def test_a_provider_embeds_each_text_once(server):
    def embed(request):
        vectors = [[float("money" in text), float("rain" in text), 0.1] for text in request.body["input"]]
        data = [{"object": "embedding", "index": n, "embedding": vector} for n, vector in enumerate(vectors)]
        return 200, {}, {"object": "list", "model": "e", "data": data, "usage": {"prompt_tokens": 1, "total_tokens": 1}}

    async def searches(ctx):
        return [await ctx.fork(library=LIBRARY).search("rain", kinds, 1) for kinds in ((), ["tool"])]

    server.answer = embed
    memory = {"use": "dense", "embedder": {"use": "litellm", "name": "openai/e", "api_base": server.url}}
    assert list(map(names, inside(searches, memory=memory))) == [["weather"], ["weather"]]
    assert sum(len(request.body["input"]) for request in server.requests) == 4
