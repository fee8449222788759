"""A model behind OpenAI's chat protocol, with nothing in between."""

import os
from typing import Any
from urllib.parse import urlsplit

from attrs import define

from evosmith import ConfigError
from evosmith_plugins.models.providers import Failure, given_key, ollama, openrouter, read_failure, require_url
from evosmith_plugins.models.providers.completion import BodyReader, Completion
from evosmith_plugins.models.providers.retirement import retirement_of
from evosmith_plugins.models.served import Served

OPENAI = "https://api.openai.com/v1"


@define
class OpenAI(Served):
    """A model on a server that speaks OpenAI's protocol, such as vLLM, Ollama or llama.cpp.

    It takes a small part of the CPU time that `litellm` does, and knows prices and context lengths only from
    OpenRouter and Ollama.
    `name` is the server's own name for the model. `api_base` mostly ends in `/v1`, and defaults to `OPENAI_BASE_URL`
    or else OpenAI's. The key, if any, is in `OPENAI_API_KEY` or in the variable that `api_key_env` names.
    `params` join the body of every request. The other options are as for `litellm`.
    """

    def _connect(self) -> None:
        if self._connection:
            return
        from urllib.request import getproxies, proxy_bypass

        base = self.api_base or os.environ.get("OPENAI_BASE_URL") or OPENAI
        require_url(base)
        key = given_key(self.name, self.api_key_env) or os.environ.get("OPENAI_API_KEY")
        if base == OPENAI and not key:
            raise ConfigError(f"model: {self.name} needs a key or a server. Set OPENAI_API_KEY, or model.api_base.")
        url = urlsplit(base)
        self._connection = {
            "api_key": key,
            "base": base,
            "url": url._replace(path=f"{url.path.rstrip('/')}/chat/completions").geturl(),
            "proxy": None if proxy_bypass(url.netloc) else getproxies().get(url.scheme),  # aiohttp asks at every call.
        }
        self._known = retirement_of(self.name)
        if openrouter.is_at(base):
            self._known, self._reports_cost = openrouter.listing(base, self.name), True

    def _find_ollama(self) -> ollama.Ollama | None:
        return ollama.behind_openai_protocol(self._connection["base"], self.name, self._context_tokens)

    async def _post(self, arguments: dict[str, Any], completion: Completion) -> None:
        from aiohttp import ClientConnectorError, ClientError

        key, url, proxy = (self._connection[name] for name in ("api_key", "url", "proxy"))
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        body, reader = {"model": self.name, **arguments}, BodyReader(completion)
        try:
            async with self._live.http.post(url, json=body, headers=headers, proxy=proxy, timeout=None) as response:
                chunks = response.content.iter_chunked(2**16)
                if response.status != 200:
                    text = b"".join([chunk async for chunk in chunks]).decode(errors="replace")
                    raise read_failure(response.status, text, response.headers)
                async for chunk in chunks:
                    reader.feed(chunk)
                    if completion.failure or reader.is_done:
                        break
        except (ClientError, OSError, ValueError) as error:
            if completion.finish_reason is None:  # Otherwise only the count of tokens was lost.
                was_sent = not isinstance(error, ClientConnectorError | ValueError)
                raise Failure(f"{type(error).__name__}: {error}", is_billed=was_sent) from None
        reader.close()
