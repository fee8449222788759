"""Says how to install an optional dependency that is missing."""

import json
import shlex
from importlib.metadata import distribution
from importlib.util import find_spec
from urllib.parse import urlparse
from urllib.request import url2pathname

from evosmith import ConfigError


def require_extra(extra: str, modules: tuple[str, ...], needed_by: str, otherwise: str = "") -> None:
    """Raises `ConfigError`, with the command that mends it, unless all of `modules` are installed."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise ConfigError(
            f"{needed_by} needs {', '.join(missing)}. Install the {extra!r} extra:\n"
            f"  {install_command(extra)}\n{otherwise}".rstrip()
        )


def install_command(extra: str) -> str:
    """Names the folder, wheel or repository that this copy came from, not whatever an index has."""
    origin = json.loads(distribution("evosmith").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        url = origin["url"].replace("file:///", "file://localhost/")  # Older pips want a host.
        return "pip install " + shlex.quote(f"evosmith[{extra}] @ {origin['vcs_info']['vcs']}+{url}")
    if origin.get("url", "").startswith("file:"):
        editable = "-e " if origin.get("dir_info", {}).get("editable") else ""
        return f"pip install {editable}" + shlex.quote(f"{url2pathname(urlparse(origin['url']).path)}[{extra}]")
    return "pip install " + shlex.quote(f"evosmith[{extra}]" + (f" @ {origin['url']}" if origin else ""))
