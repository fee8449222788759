"""Web knowledge, for whoever makes a tool or an expert."""

from collections.abc import Sequence

from attrs import evolve, frozen

from evosmith import AgentContext, Mistake, Step, Task, settle
from evosmith_kit import clip, clip_all, fence

MOST_QUERY_CHARS = 300  # Search engines refuse much more.


@frozen
class Page:
    """A search result. `text` is the whole page, if it was read."""

    title: str
    url: str
    snippet: str
    text: str = ""


async def search(ctx: AgentContext, task: Task, query: str, count: int) -> list[Page]:
    """The first `count` results, if a toolkit offers `web_search`."""
    web_search = ctx.functions(task).get("web_search")
    if not (web_search and count):
        return []
    try:
        hits: list[dict[str, str]] = await settle(web_search(query[:MOST_QUERY_CHARS]))
    except Mistake:
        return []
    return [Page(hit["title"], hit.get("url", ""), hit["snippet"]) for hit in hits[:count]]


async def read(ctx: AgentContext, task: Task, pages: Sequence[Page], chars: int) -> list[Page]:
    """The pages with their texts, which share `chars` characters. One that cannot be read keeps its snippet.

    They join the attempt's steps, so that the judge and the learners see what a tool's rules rest on.
    """
    fetch_page = ctx.functions(task).get("fetch_page")
    if not fetch_page:
        return list(pages)
    texts = []
    for page in pages:
        try:
            texts.append(str(await settle(fetch_page(page.url, None))))
        except Mistake as mistake:
            texts.append(f"{page.snippet}\n[This is the search result's summary. {mistake}]")
    whole = [evolve(page, text=text) for page, text in zip(pages, clip_all(texts, chars), strict=True)]
    for page in whole:
        ctx.record(Step("model", page.url, f"{page.title} ({page.url})\n{page.text}", role="web page"))
    return whole


def in_brief(pages: Sequence[Page]) -> list[str]:
    return [clip(f"{page.title}: {page.snippet}", 300) for page in pages]


def in_full(pages: Sequence[Page], chars: int) -> list[str]:
    texts = clip_all([page.text or page.snippet for page in pages], chars)
    return [f"{clip(page.title, 200)} ({page.url})\n{fence(text)}" for page, text in zip(pages, texts, strict=True)]
