"""Assets as Agent Skills folders."""

import base64
import json
import re
from collections.abc import Iterable, Sequence

from evosmith import Asset, Library, digest, to_data
from evosmith_kit import ToolCode, clip
from evosmith_kit.tooling.tools import MODULE
from evosmith_kit.worlds.memory import episodes_in, is_memory
from evosmith_plugins.interchange.calling import callable_tools
from evosmith_plugins.interchange.front_matter import front_matter
from evosmith_plugins.interchange.modules import module_files, module_name, module_text, own_files

PAGE = "SKILL.md"
RECORD = "assets/evosmith.json"
EXAMPLES = "references/evosmith-examples.jsonl"
EPISODES = "references/evosmith-episodes.md"
MOST_EXAMPLES = 30  # On a page, which an agent reads whole.
GENERATED = "<!-- The rest is written from the asset's code and examples. -->"

_MAIN = """

if __name__ == "__main__":
    import json as _json
    import sys as _sys

    print({name}(**_json.loads(_sys.argv[1] if _sys.argv[1:] else "{{}}")))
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
    if not measured:  # An agent in a run must not read the episode of its own task.
        assets = [asset for asset in assets if not is_memory(asset)]
    slug_of = slugs(asset.name for asset in assets)
    files = {}
    for asset in assets:
        slug = slug_of[asset.name]
        has_script = bool(measured and (asset.kind == MODULE or callable_tools([asset])))
        for name, data in (
            _resources(asset, has_script) | _written(asset, library, slug, measured, has_script)
        ).items():
            files[f"{slug}/{name}"] = data
    return files


def script_of(asset: Asset) -> str:
    return f"scripts/{asset.name}.py"


def exported_path(asset: Asset, path: str, has_script: bool) -> str:
    """Where one of the asset's files is in its exported folder. A tool looks for its own beside its script."""
    return f"scripts/{path}" if has_script and path in own_files(asset) else path


def _resources(asset: Asset, has_script: bool) -> dict[str, bytes]:
    """The first release kept a skill's files in its data."""
    files = {name: base64.b64decode(data) for name, data in asset.data.get("skill_files", {}).items()} | asset.files
    executable = asset.data.get("executable_files", [name for name, data in files.items() if data.startswith(b"#!")])
    return {
        exported_path(asset, name, has_script): Executable(data) if name in executable else data
        for name, data in files.items()
    }


def _written(asset: Asset, library: Library, slug: str, measured: str | None, has_script: bool) -> dict[str, bytes]:
    is_callable = has_script and asset.kind != MODULE
    texts = {PAGE: front_matter(asset, slug, summary(asset), measured) + _body(asset, library, is_callable)}
    files = {}
    if len(asset.examples) > MOST_EXAMPLES:
        texts[EXAMPLES] = "".join(json.dumps(to_data(each), ensure_ascii=False) + "\n" for each in asset.examples)
    if episodes := episodes_in(asset):
        texts[EPISODES] = "\n\n".join(_fenced(episode, "text") for episode in episodes) + "\n"
    if has_script:
        main = _MAIN.format(name=asset.name) if is_callable else ""
        texts[script_of(asset)] = module_text(library, asset, _copy_of) + main
        used = [part for part in library.with_dependencies([asset]) if part.code and part != asset]
        files = {f"scripts/{name}": data for name, data in module_files(library, used, _copy_of).items()}
    files |= {name: text.encode(errors="replace") for name, text in texts.items()}
    if measured:
        record = {"asset": to_data(asset), "files": {name: text_digest(data) for name, data in files.items()}}
        files[RECORD] = json.dumps(record, indent=1).encode()
    return files


def _copy_of(tool: Asset) -> str:
    """The module that holds a tool beside the script of one that uses it."""
    return f"tool_{module_name(tool)}"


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
    if is_memory(asset):
        parts.append(
            f"`{EPISODES}` holds episodes that succeeded, with a line that starts with `>` for each action. "
            "Search it for states like yours, and see what was done next."
        )
    examples = asset.examples
    if len(examples) > MOST_EXAMPLES:
        parts.append(
            f"`{EXAMPLES}` holds {len(examples):,} solved tasks, one a line. Search it for tasks like yours, and "
            "answer as they were answered. The first few follow."
        )
        examples = examples[:3]
    for example in examples:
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
