"""Assets as Agent Skills folders."""

import base64
import json
import re
from collections.abc import Iterable, Sequence

from evosmith import Asset, Library, digest, to_data
from evosmith_kit import ToolCode, clip
from evosmith_kit.tooling.tools import MODULE
from evosmith_plugins.interchange.calling import callable_tools
from evosmith_plugins.interchange.front_matter import front_matter

PAGE = "SKILL.md"
RECORD = "assets/evosmith.json"
GENERATED = "<!-- The rest is written from the asset's code and examples. -->"

_MAIN = """

if __name__ == "__main__":
    import json
    import sys

    print({name}(**json.loads(sys.argv[1] if sys.argv[1:] else "{{}}")))
"""


def slugs(names: Iterable[str]) -> dict[str, str]:
    """A valid and distinct skill name for each. None can name another folder."""
    found: dict[str, str] = {}
    for name in names:
        slug = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:64].strip("-")
        if not slug or slug in found.values():
            slug = f"{slug[:55].strip('-') or 'skill'}-{digest(name)[:8]}"
        found[name] = slug
    return found


class Executable(bytes):
    """The content of a file that is to be written with its executable bit set."""


def skill_files(library: Library, assets: Sequence[Asset], measured: str | None) -> dict[str, bytes]:
    """The paths and contents of a skill folder for each asset.

    `measured` says how the library scored. Without it the folders are for an agent to read, with no tool's code.
    """
    assets = [asset for asset in assets if "files_of" not in asset.data]
    slug_of = slugs(asset.name for asset in assets)
    files = {}
    for asset in assets:
        slug = slug_of[asset.name]
        for name, data in (_imported_files(asset) | _written_files(asset, library, slug, measured)).items():
            files[f"{slug}/{name}"] = data
    return files


def _imported_files(asset: Asset) -> dict[str, bytes]:
    files = {name: base64.b64decode(data) for name, data in asset.data.get("skill_files", {}).items()}
    for name in asset.data.get("executable_files", ()):
        files[name] = Executable(files[name])
    return files


def _written_files(asset: Asset, library: Library, slug: str, measured: str | None) -> dict[str, bytes]:
    has_script = bool(measured and callable_tools([asset]))
    texts = {PAGE: front_matter(asset, slug, summary(asset), measured) + _body(asset, library, has_script)}
    if has_script:
        code = "\n\n\n".join(part.code for part in library.with_dependencies([asset]) if part.code)
        texts[f"scripts/{asset.name}.py"] = f"{code}\n{_MAIN.format(name=asset.name)}"
    files = {name: text.encode(errors="replace") for name, text in texts.items()}
    if measured:
        record = {"asset": to_data(asset), "files": {name: text_digest(data) for name, data in files.items()}}
        files[RECORD] = json.dumps(record, indent=1).encode()
    return files


def text_digest(data: bytes) -> str:
    """The same whichever line ends a checkout gives the file."""
    return digest(data.splitlines())


def summary(asset: Asset) -> str:
    """The description for the asset's page. The format allows 1,024 characters."""
    text = " ".join((asset.description or asset.cue or asset.text).split())
    return text[:1024] or f"A learned {asset.kind[:80]}."


def _body(asset: Asset, library: Library, has_script: bool) -> str:
    parts = []
    if has_script:
        parts.append(
            f"`scripts/{asset.name}.py` defines `{ToolCode(asset).heading}`. Import it, or run it with a JSON "
            "object of its arguments. Read it first: a model may have written it."
        )
    tools = [name for name in asset.uses if "files_of" not in library[name].data and library[name].kind != MODULE]
    if tools:
        parts.append(f"It uses: {', '.join(tools)}.")
    for example in asset.examples:
        parts += ["## Example", _fenced(clip(example.prompt, 2000), "text")]
        if example.code:
            parts.append(_fenced(example.code.replace("final_answer(", "print("), "python"))
        if example.answer:
            parts += ["The answer:", _fenced(example.answer, "text")]
    if parts:
        parts.insert(0, GENERATED)
    return "\n\n".join([asset.text, *parts]).strip() + "\n"


def _fenced(text: str, language: str) -> str:
    fence = "```"
    while fence in text:
        fence += "`"
    return f"{fence}{language}\n{text}\n{fence}"
