"""Searchers: the back ends of `web_search`."""

import json
import os

from attrs import field, frozen

from evosmith import AgentContext, ConfigError, EvosmithError, Mistake, Stopped, settle
from evosmith_kit import Searcher
from evosmith_plugins.models.providers import Failure, Fault, Retrier, Transient, error_for, fault_of, read_failure

RETRIES = 3
SECONDS = 30


@frozen
class Serper:
    """Google's results, from serper.dev. The key comes from the variable that `api_key_env` names."""

    api_base: str = field(default="https://google.serper.dev")
    api_key_env: str = "SERPER_API_KEY"
    _retrier: Retrier = field(factory=lambda: Retrier(RETRIES), init=False, repr=False)

    @api_base.validator
    def _is_a_url(self, _: object, url: str) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError(f"api_base: {url!r} is not a URL. Start it with http:// or https://.")

    @property
    def _key(self) -> str:
        return os.environ.get(self.api_key_env, "").strip()

    def start(self) -> None:
        if not self._key:
            raise ConfigError(
                f"toolkits.web: searching with serper needs a key. Set {self.api_key_env} in the environment. "
                "To fetch pages without searching: --set toolkits.web.searcher=none"
            )

    async def search(self, query: str) -> list[dict[str, str]]:
        return await self._retrier(self._send, query)

    async def _send(self, query: str) -> list[dict[str, str]]:
        import aiohttp

        url, headers = f"{self.api_base.rstrip('/')}/search", {"X-API-KEY": self._key}
        try:
            async with (
                aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=SECONDS), trust_env=True) as session,
                # A redirect would carry the key to another host.
                session.post(url, json={"q": query}, headers=headers, allow_redirects=False) as response,
            ):
                body = await response.text(errors="replace")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Transient(f"Serper is not answering: {str(error) or 'it timed out'}") from None
        said = body.replace(self._key, "[key]")  # Errors are stored with the run.
        if response.status != 200:
            raise self._error(read_failure(response.status, said, response.headers))
        try:
            found = [result for result in json.loads(body).get("organic", []) if result.get("link")]
        except (ValueError, AttributeError, TypeError):
            raise Transient(f"Serper sent something other than search results: {said[:300]}") from None
        return [{"title": r.get("title", ""), "url": r["link"], "snippet": r.get("snippet", "")} for r in found]

    def _error(self, failure: Failure) -> EvosmithError:
        fault, status, message = fault_of(failure), failure.status or 0, failure.message[:300]
        if fault is Fault.OUT_OF_MONEY:
            return Stopped("The Serper account has no credits left. Add some, then resume.")
        if status in (401, 403):
            return EvosmithError(f"Serper refused the key (HTTP {status}). Check {self.api_key_env}.\n{message}")
        if status == 404 or status < 400:
            return EvosmithError(f"There is no Serper API at {self.api_base} (HTTP {status}). Check its api_base.")
        if fault in (Fault.TOO_LONG, Fault.REFUSED, Fault.UNKNOWN):
            return Mistake(f"The search engine rejected the query. Reword it. {message}")
        return error_for("Serper", failure)


async def gives_titles_urls_and_snippets(searcher: Searcher, ctx: AgentContext) -> None:
    for result in await settle(searcher.search("otters")):
        assert all(isinstance(result.get(key), str) for key in ("title", "url", "snippet")), f"it gave {result}"
