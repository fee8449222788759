"""Searching and reading the web, from the host: a sandbox has no network, and must not see the key."""

from ipaddress import ip_network

from attrs import field, frozen, validators

from evosmith import AgentContext, Config, ConfigError, Dataset, HostFunctions, Mistake, Task, settle, traits
from evosmith_kit import Searcher
from evosmith_kit.documents import read_once
from evosmith_plugins.toolkits.fetching import fetch
from evosmith_plugins.toolkits.paging import page_of
from evosmith_plugins.toolkits.searchers import Serper

Results = list[dict[str, str]]


@frozen
class Web:
    """`web_search` and `fetch_page`. Each query and each URL is asked for once in a run.

    `searcher = "none"` leaves only `fetch_page`. It reaches public addresses, and the networks in `allow`,
    such as `"10.0.0.0/8"`. A download may take `timeout` seconds.
    """

    searcher: Searcher | None = field(factory=Serper)
    allow: tuple[str, ...] = field(default=())
    timeout: float = field(default=30.0, validator=validators.gt(0))

    @allow.validator
    def _are_networks(self, _: object, networks: tuple[str, ...]) -> None:
        for network in networks:
            try:
                ip_network(network)
            except ValueError as error:
                raise ValueError(f'allow: {error}. Write an address or a network, such as "10.0.0.0/8".') from None

    def check(self, config: Config, dataset: Dataset) -> None:
        if not (traits(config.planner).runs_code or traits(config.planner).searches_web):
            raise ConfigError(
                "toolkits: the functions of `web` are called from code, and this planner runs none. "
                'Take `web` out of the list, or choose a planner such as "react".'
            )

    def functions(self, ctx: AgentContext, task: Task) -> HostFunctions:
        async def web_search(query: str) -> Results:
            """Searches the web. Each result has a "title", a "url" and a "snippet"."""
            return await self._search(ctx, _text("query", query))

        async def fetch_page(url: str, page: int | None = 1) -> str:
            """The main text of a web page or PDF, in pages. page=None gives all of it."""
            url = _text("url", url).partition("#")[0]
            request = url, self.allow
            text = await read_once(ctx, "fetch", url, request, lambda: fetch(url, self.allow, self.timeout))
            return page_of(ctx, text, page)

        return {"web_search": web_search, "fetch_page": fetch_page} if self.searcher else {"fetch_page": fetch_page}

    async def _search(self, ctx: AgentContext, query: str) -> Results:
        async def do(_: list[tuple[str, str]]) -> list[Results]:
            assert self.searcher
            found = await settle(self.searcher.search(query))
            return [[{key: str(result.get(key) or "") for key in ("title", "url", "snippet")} for result in found]]

        return (await ctx.cached("search", [(ctx.identity(self.searcher), query)], Results, do))[0]


def _text(name: str, value: object) -> str:
    """Arguments come from model-written code."""
    if not (isinstance(value, str) and value.strip()):
        raise Mistake(f"The {name} must be a string that is not empty, but it is {value!r:.80}.")
    return value.strip()
