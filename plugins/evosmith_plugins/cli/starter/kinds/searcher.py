from attrs import field, frozen

from evosmith import Offer, hookimpl


@frozen
class Pages:
    """Searches `pages`, which holds a summary for each URL."""

    pages: dict[str, str] = field(factory=dict)

    def search(self, query: str) -> list[dict[str, str]]:
        words = set(query.lower().split())
        found = {url: text for url, text in self.pages.items() if words & set(text.lower().split())}
        return [{"title": url, "url": url, "snippet": text} for url, text in found.items()]


@hookimpl
def evosmith_searchers() -> Offer:
    return {"example": Pages}
