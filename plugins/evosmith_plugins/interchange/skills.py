"""Assets as Agent Skills folders, and back."""

import base64
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from evosmith import Asset, Library, digest, to_data
from evosmith_kit import ToolCode, clip
from evosmith_plugins.interchange.calling import callable_tools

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


def skill_files(library: Library, assets: Sequence[Asset], measured: str | None) -> dict[str, bytes]:
    """Paths and contents. With no word on how they were `measured`, they are for reading: no code goes with them."""
    files, assets = dict[str, bytes](), [asset for asset in assets if "files_of" not in asset.data]
    for asset, slug in zip(assets, slugs(asset.name for asset in assets).values(), strict=True):
        own = {name: base64.b64decode(data) for name, data in asset.data.get("skill_files", {}).items()}
        scripted = bool(measured and callable_tools([asset]))
        page = _front_matter(asset, slug, measured) + _body(asset, library, scripted)
        written = {PAGE: page.encode(errors="replace")}
        if scripted:
            code = "\n\n\n".join(part.code for part in library.with_dependencies([asset]) if part.code)
            written[f"scripts/{asset.name}.py"] = (code + "\n" + _MAIN.format(name=asset.name)).encode(errors="replace")
        if measured:
            record = {"asset": to_data(asset), "files": {name: text_digest(data) for name, data in written.items()}}
            written[RECORD] = json.dumps(record, indent=1).encode()
        files |= {f"{slug}/{name}": data for name, data in (own | written).items()}
    return files


def text_digest(data: bytes) -> str:
    """The same whichever line ends a checkout gives the file."""
    return digest(data.splitlines())


def summary(asset: Asset) -> str:
    return " ".join((asset.description or asset.cue or asset.text).split())[:1000] or f"A learned {asset.kind}."[:99]


def _front_matter(asset: Asset, slug: str, measured: str | None) -> str:
    given: Mapping[str, Any] = asset.data.get("front_matter", {})
    lines = [f"name: {slug}", f"description: {_quoted(summary(asset))}"]
    lines += [f"{key}: {_quoted(given[key])}" for key in ("license", "compatibility", "allowed-tools") if key in given]
    metadata = {**given.get("metadata", {}), "kind": asset.kind, **({"measured": measured} if measured else {})}
    lines += ["metadata:", *(f"  {_quoted(key)}: {_quoted(value)}" for key, value in metadata.items())]
    return "\n".join(["---", *lines, "---", "", ""])


def _quoted(text: object) -> str:
    """Readers cut the front matter at any three dashes, even inside quotes."""
    escaped = "".join(c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in _whole(str(text)))
    return '"' + escaped.replace("--", "-\\x2d").replace("\\U00000022", '\\"') + '"'


def _whole(text: str) -> str:
    return text.encode(errors="replace").decode()


def _body(asset: Asset, library: Library, scripted: bool) -> str:
    parts = []
    if scripted:
        parts.append(
            f"`scripts/{asset.name}.py` defines `{ToolCode(asset).heading}`. "
            "Import it, or run it with a JSON object of "
            "its arguments. Read it first: a model may have written it."
        )
    if tools := [name for name in asset.uses if "files_of" not in library[name].data]:
        parts.append(f"It uses: {', '.join(tools)}.")
    for example in asset.examples:
        parts += ["## Example", _fenced(clip(example.prompt, 2000), "text")]
        parts += [_fenced(example.code.replace("final_answer(", "print("), "python")] if example.code else []
        parts += ["The answer:", _fenced(example.answer, "text")] if example.answer else []
    return "\n\n".join([asset.text, *([GENERATED, *parts] if parts else [])]).strip() + "\n"


def _fenced(text: str, language: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
