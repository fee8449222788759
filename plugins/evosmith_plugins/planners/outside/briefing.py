"""The library as an outside agent gets it: skills to load, standing instructions, and tools."""

import json
from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from evosmith import Asset, Library
from evosmith_kit import clip, render
from evosmith_kit.given_assets import as_instructions
from evosmith_kit.worlds.memory import is_memory
from evosmith_plugins.interchange.server import McpTool
from evosmith_plugins.interchange.skills import MOST_EXAMPLES, PAGE, skill_files, slugs, summary

_LISTING = Path(__file__).parent / "prompts" / "listing.jinja"


@frozen
class Briefing:
    """`folders` are the assets that become skill folders, by their folders' names. `standing` ones are instructions."""

    folders: dict[str, Asset]
    standing: Sequence[Asset]

    @classmethod
    def of(cls, assets: Sequence[Asset], *, has_instructions: bool) -> "Briefing":
        """An agent that reads no instructions gets everything as a skill."""
        folders = [asset for asset in assets if "files_of" not in asset.data and not is_memory(asset)]
        standing = []
        if has_instructions:
            texts = [asset for asset in folders if not asset.code]
            standing = [asset for asset in texts if asset.pinned or asset.kind != "skill"]
            folders = [asset for asset in texts if asset not in standing or _needs_folder(asset)]
        slug_of = slugs(asset.name for asset in folders)
        return cls({slug_of[asset.name]: asset for asset in folders}, standing)

    @property
    def skills(self) -> dict[str, Asset]:
        """Those that reach the model only if the agent loads them."""
        return {slug: asset for slug, asset in self.folders.items() if not asset.code and asset not in self.standing}

    def files(self, library: Library) -> dict[str, bytes]:
        return skill_files(library, list(self.folders.values()), measured=None)

    def instructions(self, skills_folder: str) -> str:
        slug_of = {asset.name: slug for slug, asset in self.folders.items()}
        parts = []
        for asset in self.standing:
            if asset.name in slug_of:
                parts.append(f"{asset.text}\nIts files and examples are in {skills_folder}/{slug_of[asset.name]}.")
            else:
                parts.append(asset.text if asset.kind == "instructions" else as_text(asset))
        return "\n\n".join(filter(None, parts))

    def listing(self, skills_folder: str, tools: Sequence[McpTool], call_tool: str) -> str:
        """For an agent that has only a shell: its skills and tools, and how to reach them."""
        skills = [(slug, summary(asset), f"{skills_folder}/{slug}/{PAGE}") for slug, asset in self.skills.items()]
        described = [(tool.name, tool.description, json.dumps(tool.schema, ensure_ascii=False)) for tool in tools]
        return render(_LISTING, skills=skills, tools=described, call_tool=call_tool).strip()


def tool_index(tools: Sequence[McpTool]) -> str:
    """Claude Code and Codex tell their model little or nothing of an MCP tool until it searches for one."""
    lines = [f"- {tool.name}: {clip(' '.join(tool.description.split()), 200)}" for tool in tools]
    return "\n".join(["The MCP server `evosmith` has these tools:", *lines]) if tools else ""


def _needs_folder(asset: Asset) -> bool:
    return bool(asset.files) or len(asset.examples) > MOST_EXAMPLES


def as_text(asset: Asset) -> str:
    """The asset's text, and its examples."""
    lines = [as_instructions(asset)]
    for example in asset.examples:
        lines.append(f"Task: {example.prompt}")
        if example.code:
            lines.append(f"Code: {example.code}")
        lines.append(f"Answer: {example.answer}")
    return "\n".join(filter(None, lines))
