"""A model behind OpenAI's chat protocol, with nothing in between."""

import json
import os
import re
from typing import Any
from urllib.parse import urlsplit

from attrs import define

from evosmith import ConfigError
from evosmith_plugins.models.providers import given_key, require_url
from evosmith_plugins.models.served import Served, Unanswered

OPENAI = "https://api.openai.com/v1"
_OVERFLOW = re.compile(r"context[ _](length|size|window|limit)|maximum model length|(prompt|input) is too long", re.I)
_POLICY = re.compile(r"content[ _](policy|filter|management policy)|safety system", re.I)


@define
class OpenAI(Served):
    """A model on a server that speaks OpenAI's protocol, such as vLLM, Ollama or llama.cpp.

    It takes a small part of the CPU time that `litellm` does, and knows no prices or context lengths.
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
            "url": url._replace(path=f"{url.path.rstrip('/')}/chat/completions").geturl(),
            "proxy": None if proxy_bypass(url.netloc) else getproxies().get(url.scheme),  # aiohttp asks at every call.
        }

    async def _post(self, arguments: dict[str, Any]) -> tuple[Any, float | None]:
        from aiohttp import ClientError

        key, url, proxy = (self._connection[name] for name in ("api_key", "url", "proxy"))
        headers = {"Authorization": f"Bearer {key.strip()}"} if key else {}
        try:
            async with self._session.post(
                url, json={"model": self.name, **arguments}, headers=headers, proxy=proxy, timeout=None
            ) as response:
                text = b"".join([chunk async for chunk in response.content.iter_chunked(2**16)]).decode(
                    errors="replace"
                )
            if response.status == 200:
                return json.loads(text), None
        except (ClientError, OSError, ValueError, RecursionError) as error:
            raise Unanswered(f"{type(error).__name__}: {error}") from None
        refusal = Unanswered(text, response.status, response.headers.get("Retry-After"))
        if response.status in (400, 413, 422, 500):  # Older builds of llama.cpp say 500.
            refusal.finish = "overflow" if _OVERFLOW.search(text) else "refused" if _POLICY.search(text) else None
        raise refusal
