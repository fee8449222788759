"""The `web` toolkit, against servers on loopback."""

import gzip
import socket
from pathlib import Path

import pytest
from attrs import frozen

import evosmith
from evosmith import ConfigError, EvosmithError, Mistake, hookimpl
from evosmith.testing import Scripted
from support import Doubling, config, fenced

KEY = "a-key-that-must-not-be-stored"
FOUND = {
    "searchParameters": {"q": "otters", "type": "search"},
    "organic": [
        {"title": "Otters", "link": "https://example.org/otters", "snippet": "They swim.", "position": 1},
        {"title": "No snippet", "link": "https://example.org/more", "position": 2},
    ],
}
ARTICLE = f"""<html><body><nav><a href="/">Home</a> <a href="/shop">Buy socks</a></nav><article><h1>Otters</h1>
<p>{"Otters live in rivers, and they eat fish for most of the day. " * 8}</p>
<p>The café has counted 417 of them, as <a href="count">the survey</a> says at some length.</p>
</article><footer>All rights reserved</footer></body></html>"""


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("SERPER_API_KEY", KEY)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def web(server, **options):
    return [{"use": "web", "searcher": {"use": "serper", "api_base": server.url}, "allow": ["127.0.0.1"], **options}]


def text(body, media="text/plain"):
    return 200, {"Content-Type": media}, body


def redirect(to):
    return 302, {"Location": to}, b""


def run(server, code, **keys):
    """One test task, on which the agent runs `code`."""
    agent = {"planner": "program", "model": Scripted(default=fenced(code)), "toolkits": web(server)}
    return evosmith.run(config(tasks=Doubling(0, 0, 1), scheduler="none", learners=[], **agent | keys))


@pytest.fixture
def fetch(server, calls):
    def one(url, **options):
        return calls("fetch_page", (url,), toolkits=web(server, **options))[0]

    return one


def test_a_search_is_sent_as_serper_wants_it_and_paid_for_once(server, calls):
    server.answer = lambda _: (200, {}, FOUND)
    first, again = calls("web_search", ("otters",), (" otters ",), toolkits=web(server))
    assert first == [
        {"title": "Otters", "url": "https://example.org/otters", "snippet": "They swim."},
        {"title": "No snippet", "url": "https://example.org/more", "snippet": ""},
    ]
    assert again == first
    assert [(r.path, r.headers["X-API-KEY"], r.body) for r in server.requests] == [("/search", KEY, {"q": "otters"})]


@pytest.mark.parametrize("sandbox", ["monty", "bubblewrap"])
def test_sandboxed_code_searches_then_fetches_and_can_catch_a_404(server, sandbox, request):
    if sandbox == "bubblewrap":
        request.getfixturevalue("bubblewrap")
    replies = {"/search": (200, {}, {"organic": [{"link": f"{server.url}/a"}]}), "/a": text(b"600")}
    server.answer = lambda request: replies.get(request.path, (404, {}, b""))
    code = (
        "url = web_search('double')[0]['url']\n"
        "try:\n    fetch_page(url + 'x')\n"
        "except RuntimeError:\n    print(fetch_page(url, page=1))"
    )
    assert run(server, code, sandbox=sandbox).test.after == 1


def test_a_resumed_run_rebuilds_its_sandbox_without_asking_again(server):
    replies = {"/search": (200, {}, FOUND), "/a": text(b"600")}
    server.answer = lambda request: replies.get(request.path, (404, {}, b""))
    first = f"web_search('otters')\nn = fetch_page('{server.url}/a')\nfetch_page('{server.url}/gone')"
    model = {"use": "scripted", "rules": [{"when": "HTTP 404", "reply": fenced("final_answer(n)")}]}
    keys = {"planner": "react", "model": model | {"default": fenced(first)}, "budget": {"calls": 1}}
    assert run(server, "", **keys).status == "stopped"
    assert evosmith.resume(set={"budget.calls": 9}).test.after == 1
    assert [request.path for request in server.requests] == ["/search", "/a", "/gone"]


@pytest.mark.parametrize("sandbox", ["monty", "unconfined"])
def test_a_search_outage_leaves_the_attempt_unscored_even_if_the_code_catches_everything(server, sandbox):
    server.answer = lambda request: (503, {"Retry-After": 0}, b"") if "301" in request.body["q"] else (200, {}, FOUND)
    code = "try:\n    web_search(task)\nexcept Exception:\n    pass\nprint(600)"
    agent = {"planner": "program", "model": Scripted(default=fenced(code)), "toolkits": web(server)}
    scores = evosmith.run(config(tasks=Doubling(0, 0, 2), scheduler="none", learners=[], sandbox=sandbox, **agent)).test
    assert (scores.unscored, scores.after) == (1, 1)


def test_a_search_is_tried_again_after_a_rate_limit(server, calls):
    server.answer = lambda _: (429, {"Retry-After": 0}, b"") if len(server.requests) == 1 else (200, {}, {})
    assert calls("web_search", ("nothing",), toolkits=web(server)) == [[]]


def test_a_bad_key_fails_the_run_and_is_not_stored(server):
    server.answer = lambda _: (403, {}, {"message": f"Unauthorized: {KEY}", "statusCode": 403})
    with pytest.raises(EvosmithError, match="refused the key.*SERPER_API_KEY") as raised:
        run(server, "web_search('otters')")
    assert KEY not in str(raised.value)
    stored = [path.read_bytes() for path in Path(".evosmith").rglob("*") if path.is_file()]
    assert stored
    assert not any(KEY.encode() in data for data in stored)


def test_used_up_credits_stop_the_run(server):
    server.answer = lambda _: (400, {}, {"message": "Not enough credits", "statusCode": 400})
    assert run(server, "web_search('otters')").status == "stopped"


def test_a_missing_key_is_refused_before_any_model_call(server, monkeypatch):
    monkeypatch.delenv("SERPER_API_KEY")
    model = Scripted()
    with pytest.raises(ConfigError, match="Set SERPER_API_KEY"):
        run(server, "", model=model)
    assert not model.requests


def test_without_a_searcher_no_key_is_needed_and_only_fetching_is_offered(monkeypatch):
    monkeypatch.delenv("SERPER_API_KEY")
    model, keys = Scripted(), {"sandbox": "monty", "toolkits": ["web"], "toolkits.web.searcher": "none"}
    evosmith.solve("Go.", model=model, set=keys, store=None)
    instructions = model.requests[0].messages[0].content
    assert "fetch_page(url" in instructions
    assert "web_search" not in instructions


@pytest.mark.parametrize("query", ["", None, ["otters"]])
def test_a_bad_query_is_the_agents_mistake_and_costs_nothing(server, calls, query):
    assert "must be a string" in str(calls("web_search", (query,), toolkits=web(server))[0])
    assert not server.requests


def test_a_plugin_can_offer_a_searcher():
    @frozen
    class Echo:
        def search(self, query):
            return [{"title": query.upper(), "url": "https://example.org"}]

    class Plugin:
        @hookimpl
        def evosmith_searchers(self):
            return {"echo": Echo}

    model = Scripted(default=fenced("final_answer(web_search('otters')[0]['title'])"))
    keys = {"sandbox": "monty", "toolkits": [{"use": "web", "searcher": "echo"}]}
    assert evosmith.solve("Go.", model=model, set=keys, store=None, plugins=[Plugin()]).answer == "OTTERS"


def test_a_planner_that_runs_no_code_is_refused_unless_it_searches_by_itself(server):
    class Looker:
        runs_code, searches_web = False, True

        async def solve(self, ctx, task):
            return (await evosmith.settle(ctx.functions(task).get("web_search")("otters")))[0]["snippet"]

    server.answer = lambda _: (200, {}, {"organic": [{"link": "https://example.org", "snippet": "600"}]})
    with pytest.raises(ConfigError, match="runs none"):
        run(server, "", planner="direct")
    assert run(server, "", planner=Looker()).test.after == 1


def test_a_bad_network_is_refused_at_load(server):
    with pytest.raises(ConfigError, match="allow: .*intranet"):
        run(server, "", toolkits=web(server, allow=["intranet"]))


@pytest.mark.parametrize("charset", ["utf-8", "cp1252"])
def test_a_page_gives_its_main_text_as_markdown_with_links_that_can_be_followed(server, fetch, charset):
    page = text(ARTICLE.encode(charset), f"text/html; charset={charset}")
    server.answer = lambda request: page if request.path == "/animals/otters" else redirect("/animals/otters")
    found = fetch(server.url)
    assert found.startswith("# Otters")
    assert f"The café has counted 417 of them, as [the survey]({server.url}/animals/count)" in found
    assert "socks" not in found


def test_a_pdf_is_known_by_its_content(server, fetch, pdf):
    server.answer = lambda _: text(pdf("There are 417 otters."), "application/octet-stream")
    assert "There are 417 otters." in fetch(server.url)


def test_a_long_text_is_fetched_once_and_read_in_pages(server, calls):
    body = "".join(f"line {n}\n" for n in range(500))
    server.answer = lambda _: text(body.encode())
    asked = [(f"{server.url}/#part{page}", page) for page in (1, 2, None, 3)]
    first, second, whole, third = calls("fetch_page", *asked, toolkits=web(server))
    assert first.removesuffix("\n[page=1 of 2]") + second.removesuffix("\n[page=2 of 2]") == body == whole
    assert "from 1 to 2" in str(third)
    assert len(server.requests) == 1


def test_a_site_that_was_down_is_asked_again(server, calls):
    server.answer = lambda _: (503, {}, b"") if len(server.requests) == 1 else text(b"Back.")
    down, up = calls("fetch_page", (server.url,), (server.url,), toolkits=web(server))
    assert "HTTP 503" in str(down)
    assert up == "Back."


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]", "example.org@127.0.0.1"])
def test_a_private_address_is_refused(server, fetch, host):
    assert "not a public address" in str(fetch(server.url.replace("127.0.0.1", host), allow=[]))
    assert not server.requests


@pytest.fixture
def forbidden():
    """The port of a listener on 127.0.0.2, which `web` does not allow. Nothing may connect to it."""
    with socket.create_server(("127.0.0.2", 0)) as listener:
        yield listener.getsockname()[1]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_redirect_to_a_private_address_is_refused(server, fetch, forbidden):
    server.answer = lambda _: redirect(f"http://127.0.0.2:{forbidden}/")
    assert "127.0.0.2, which is not a public address" in str(fetch(server.url))


def test_a_name_is_judged_by_the_address_that_it_has_when_the_connection_is_made(server, fetch, forbidden, monkeypatch):
    answers, real = iter(["127.0.0.1", "127.0.0.2"]), socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: real(next(answers), *rest, **more))
    server.answer = lambda _: redirect(f"http://changing.test:{forbidden}/")
    assert "127.0.0.2, which is not" in str(fetch(server.url.replace("127.0.0.1", "changing.test")))
    assert len(server.requests) == 1


def test_other_schemes_are_refused_also_after_a_redirect(server, fetch):
    (secret := Path("secret.txt").absolute()).write_text("The answer.")
    server.answer = lambda _: redirect(secret.as_uri())
    assert "only URLs that start with http" in str(fetch(secret.as_uri()))
    assert "not an http or https URL" in str(fetch(server.url))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (redirect("/again"), "more than 10 times"),
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(bytes(21 * 2**20), 1)), "larger than 20 MB"),
        ((200, {"Content-Length": 999}, b"cut"), "connection failed"),
        (text(b"\x00\x01\x02", "video/mp4"), "not a web page"),
        (text(b"<html><script>draw()</script></html>", "text/html"), "no main text"),
        (text(b"?", "text/plain; charset=nonsense"), "unknown encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply_is_the_agents_observation(server, fetch, reply, cause):
    server.answer = lambda _: reply
    found = fetch(server.url)
    assert isinstance(found, Mistake)
    assert cause in str(found)


def test_a_site_that_never_answers_is_given_up(fetch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        found = fetch(f"http://127.0.0.1:{silent.getsockname()[1]}/", timeout=0.05)
    assert "within 0.05 seconds" in str(found)


@pytest.mark.parametrize("url", ["http://", "http://[oops", "http://127.0.0.1:port/"])
def test_a_malformed_url_is_the_agents_mistake(fetch, url):
    assert "not a valid URL" in str(fetch(url))
