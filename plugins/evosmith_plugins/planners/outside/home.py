"""The agent's scratch home and its variables: its own login, and nothing else of the user's."""

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import NamedTemporaryFile

from attrs import define, field

CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_ALWAYS_PASSED = ("PATH", "LANG", "LC_*", "TZ", "*_PROXY", "*_proxy", *CERTIFICATES)
_SHORTEST_TOKEN = 20
_MOST_LOGIN_BYTES = 2**20


def variables(patterns: Sequence[str]) -> dict[str, str]:
    """Those of the user's variables that fit `patterns`, and those that any program needs to reach the network."""
    wanted = [*_ALWAYS_PASSED, *patterns]
    passed = {name: value for name, value in os.environ.items() if any(fnmatchcase(name, each) for each in wanted)}
    direct = ",".join(filter(None, [passed.get("no_proxy") or passed.get("NO_PROXY"), "127.0.0.1"]))
    return passed | {"no_proxy": direct, "NO_PROXY": direct}  # The tools are on loopback.


def is_plain_file(path: Path, root: Path) -> bool:
    """Whether a file that the agent left is safe to read: a link might lead the host to what the agent may not see."""
    return path.is_file() and path.resolve().is_relative_to(root.resolve())


@define
class Logins:
    """Copies of the files that hold the agent's login, at the same places in its scratch `home`."""

    home: Path
    _copied: dict[str, bytes] = field(factory=dict)
    _tokens: set[str] = field(factory=set)

    def copy(self, names: Sequence[str]) -> None:
        for name in (name.removeprefix("~/") for name in names):
            if (Path.home() / name).is_file():
                data = self._copied[name] = (Path.home() / name).read_bytes()
                self._tokens.update(_tokens_in(_table(data) or re.split(r"""[\s='"]""", data.decode(errors="replace"))))
                (self.home / name).parent.mkdir(parents=True, exist_ok=True)
                (self.home / name).touch(0o600)
                (self.home / name).write_bytes(data)

    def add_keys(self, env: Mapping[str, str]) -> None:
        """Those among the agent's variables, which the user may hold under other names."""
        self._tokens.update(_tokens_in([value for name, value in env.items() if name.endswith(("KEY", "TOKEN"))]))

    def keep_renewed(self) -> None:
        """A token that the agent renews is no longer valid, so the user's own file must get the new one."""
        for name, old in self._copied.items():
            copy, original = self.home / name, (Path.home() / name).resolve()
            with suppress(OSError):
                if not is_plain_file(copy, self.home.parent) or copy.stat().st_size > _MOST_LOGIN_BYTES:
                    continue
                new = copy.read_bytes()
                self._tokens.update(_tokens_in(_table(new)))
                is_renewed = new != old and _table(old) and _table(old).keys() <= _table(new).keys()
                if is_renewed and original.read_bytes() == old:
                    with NamedTemporaryFile(dir=original.parent, delete=False) as file:
                        file.write(new)
                    os.replace(file.name, original)

    def redacted(self, text: str) -> str:
        for token in sorted(self._tokens, key=len, reverse=True):
            text = text.replace(token, "[key]")
        return text


def _table(data: bytes) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(data), dict):
            return value
    return {}


def _tokens_in(value: object) -> Iterator[str]:
    if isinstance(value, str) and len(value) >= _SHORTEST_TOKEN:
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _tokens_in(item)
