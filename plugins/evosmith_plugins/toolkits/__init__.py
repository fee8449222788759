"""Toolkits: functions that run on the host when sandboxed code calls them."""

from evosmith import Kind, Offer, hookimpl


@hookimpl
def evosmith_kinds() -> list[Kind]:
    from evosmith_kit import Searcher
    from evosmith_kit.kinds import evosmith_searchers
    from evosmith_plugins.toolkits.searchers import gives_titles_urls_and_snippets

    return [Kind("searcher", Searcher, evosmith_searchers, (gives_titles_urls_and_snippets,))]


@hookimpl(specname="evosmith_searchers")
def offer_searchers() -> Offer:
    from evosmith_plugins.toolkits.searchers import Serper

    return {"serper": Serper}


@hookimpl
def evosmith_toolkits() -> Offer:
    from evosmith_plugins.toolkits.attachments import Attachments
    from evosmith_plugins.toolkits.web import Web

    return {"attachments": Attachments, "web": Web}
