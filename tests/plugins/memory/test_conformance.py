"""What every memory does, whatever it ranks by."""

import asyncio
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

import pytest
from attrs import frozen
from hypothesis import given, settings
from hypothesis import strategies as st

import evosmith
from evosmith import Asset, Bundle, Context, Library, settle, together
from support import Doubling, Idle, Probe, config, library_of

# A masked language model that was never trained for retrieval: it exercises SPLADE's path, and no more.
SPLADE = {"use": "pyserini", "encoder": "distilbert/distilbert-base-uncased"}
MEMORIES = {
    "keyword": ("keyword", []),
    "dense": ("dense", ["models"]),
    "fusion": ("fusion", ["models"]),
    "pyserini-bm25": ("pyserini", ["java"]),
    "pyserini-splade": (SPLADE, ["java", "models"]),
    "dense-and-splade": ({"use": "fusion", "memories": ["dense", SPLADE], "constant": 60}, ["java", "models"]),
    "shallow-fusion": ({"use": "fusion", "memories": ["pyserini", "keyword"], "weights": [1, 2], "depth": 1}, ["java"]),
}

LIBRARY = library_of(
    Asset("tool", "weather", "Forecast rain and temperature for a city"),
    Asset("tool", "currency", "Convert money between dollars and euros"),
    Asset("lesson", "rounding", "Round money to two decimals"),
)


@frozen
class OpenRun:
    """A real run, held open in a thread so that its models load once for all the tests."""

    ctx: Context
    loop: asyncio.AbstractEventLoop

    def do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self.loop).result()

    def searching(self, library, query, kinds=(), k=9):
        return settle(self.ctx.config.memory.search(self.ctx.fork(library=library), query, kinds, k))

    def search(self, *arguments, **options):
        return self.do(self.searching(*arguments, **options))


@pytest.fixture(scope="module", params=MEMORIES)
def memory(request, tmp_path_factory):
    spec, needs = MEMORIES[request.param]
    for name in needs:
        request.getfixturevalue(name)
    opened, finished = Future(), Future()

    async def hold(ctx, results):
        opened.set_result(OpenRun(ctx, asyncio.get_running_loop()))
        await asyncio.wrap_future(finished)

    keys = config(tasks=Doubling(1, 1, 1), planner=Idle(), learners=[Probe(hold)], memory=spec)
    with ThreadPoolExecutor(1) as thread:
        run = thread.submit(evosmith.run, keys, store=tmp_path_factory.mktemp("store"))
        wait([opened, run], return_when=FIRST_COMPLETED)
        assert opened.done(), run.result()
        yield opened.result()
        finished.set_result(None)
        assert run.result().status == "done"


def names(hits):
    return [hit.asset.name for hit in hits]


def test_the_best_match_comes_first_among_the_kinds_asked_for(memory):
    best, lessons, none = (
        memory.search(LIBRARY, "convert money to euros", kinds, k)
        for kinds, k in [((), 1), (["lesson"], 5), (["x"], 5)]
    )
    assert (names(best), names(lessons), none) == (["currency"], ["rounding"], [])
    assert 0 < lessons[0].similarity < best[0].similarity <= 1


def test_an_asset_is_fully_similar_to_its_own_text(memory):
    for asset in LIBRARY:
        (hit,) = memory.search(LIBRARY, asset.search_text, k=1)
        assert (hit.asset, hit.similarity) == (asset, pytest.approx(1, abs=0.01))


def test_a_search_sees_exactly_its_library(memory):
    added, edited = Asset("tool", "fx", "Convert euros"), Asset("lesson", "rounding", "Convert euros to cents first")
    fork = LIBRARY.apply(Bundle((LIBRARY.remove("currency"), LIBRARY.put(added), LIBRARY.put(edited)), ""))
    first, forked, again = (memory.search(library, "convert euros") for library in (LIBRARY, fork, LIBRARY))
    assert (names(first)[0], again) == ("currency", first)
    assert [hit.asset for hit in forked[:2]] == [added, edited]
    assert "currency" not in names(forked)
    assert "fx" not in names(first)


def test_searches_at_once_do_not_disturb_each_other(memory):
    """There are more libraries here than a memory keeps indexes for."""
    libraries = [library_of(Asset("tool", f"t{n}", cue="rain")) for n in range(12)] * 2
    found = memory.do(together(memory.searching(library, "rain") for library in libraries))
    assert list(map(names, found)) == [[f"t{n}"] for n in range(12)] * 2


def test_any_number_of_hits_may_be_asked_for(memory):
    assert memory.search(LIBRARY, "money", k=0) == memory.search(Library(), "money") == []
    assert memory.search(LIBRARY, "money", k=10**12) == memory.search(LIBRARY, "money", k=3) != []


def test_a_tie_goes_to_the_earlier_name(memory):
    library = library_of(*(Asset("tool", f"t{n:02}", cue="rain") for n in reversed(range(12))))
    assert names(memory.search(library, "rain", k=3)) == ["t00", "t01", "t02"]


@pytest.mark.parametrize(
    "query", ["-rain -forecast", "NOT forecast:rain~2", '"forecast rain AND (*:* [ \\', "rain\0\ud800"]
)
def test_a_query_is_text_and_never_syntax(memory, query):
    assert names(memory.search(LIBRARY, query, k=1)) == ["weather"]


def test_a_very_long_query_is_answered(memory):
    query = "Forecast rain and temperature for a city. " * 30 + " ".join(f"x{n}y" for n in range(5000))
    assert "weather" in names(memory.search(LIBRARY, query))


TEXTS = [
    "rain",
    "money",
    "Rain in the city",
    "money, money and rain",
    "the",
    " ",
    "___",
    "雨 🌧",
    "(1 + 2) * 3",
    "\0\udfff",
]
ASSETS = st.builds(Asset, st.sampled_from(["tool", "lesson"]), st.sampled_from("abcdef"), cue=st.sampled_from(TEXTS))
LIBRARIES = st.lists(ASSETS, min_size=1, max_size=6).map(Library.of)


@settings(max_examples=15)
@given(
    LIBRARIES, st.sampled_from(["", *TEXTS]), st.sampled_from([(), ("tool",), ("lesson", "tool")]), st.integers(1, 4)
)
def test_hits_are_the_librarys_own_and_their_similarity_is_theirs_alone(memory, library, query, kinds, k):
    hits = memory.search(library, query, kinds, k)
    alone = {
        asset.name: hit.similarity
        for asset in library
        for hit in memory.search(library_of(Asset("tool", "alone", cue=asset.cue)), query)
        if not kinds or asset.kind in kinds
    }
    assert len(hits) == len(set(names(hits))) == min(k, len(alone))
    for hit in hits:
        assert hit.asset == library[hit.asset.name]
        assert 0 <= hit.similarity <= 1
        assert hit.similarity == pytest.approx(alone[hit.asset.name], abs=1e-5)
    assert memory.search(library, query, kinds, k) == hits
