"""Long text, a page at a time."""

from evosmith import AgentContext, Mistake
from evosmith_kit import prompt_limit

_MARGIN = 200  # For the footer, and for what the agent prints beside the page.


def page_of(ctx: AgentContext, text: str, page: object) -> str:
    """Pages are as long as can be printed and reach the agent uncut. `None` is the whole text."""
    if page is None:
        return text
    visible = min(ctx.config.limits.output_chars, prompt_limit(ctx, "agent") // 2)
    pages = paginate(text, max(visible - _MARGIN, _MARGIN))
    if type(page) is not int or not 1 <= page <= len(pages):
        raise Mistake(f"There is no page {page!r:.40}. Give a whole number from 1 to {len(pages)}.")
    return pages[0] if len(pages) == 1 else f"{pages[page - 1].rstrip()}\n\n[page={page} of {len(pages)}]"


def paginate(text: str, chars: int) -> list[str]:
    """Cuts after a line, or else after a word, where that leaves the page at least half full."""
    pages = []
    start = 0
    while start + chars < len(text):
        end = _page_end(text, start + chars // 2, start + chars)
        pages.append(text[start:end])
        start = end
    return [*pages, text[start:]]


def _page_end(text: str, earliest: int, latest: int) -> int:
    for separator in "\n ":
        if (found := text.rfind(separator, earliest, latest)) >= 0:
            return found + 1
    return latest
