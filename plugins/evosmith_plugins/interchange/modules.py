"""Tools as Python files: each module as its author wrote it, with imports of the tools that it uses."""

from collections.abc import Callable, Sequence

from evosmith import Asset, Library
from evosmith_kit import identifier
from evosmith_kit.programs import statements
from evosmith_kit.tooling.scopes import globals_bound
from evosmith_kit.tooling.source_text import with_imports

_ADDED = "  # Added by the export."


def module_name(asset: Asset) -> str:
    return asset.name if asset.name.isidentifier() else identifier(asset.name)


def importing(asset: Asset, module: str) -> str:
    """The line that gets from `module` what the sandbox gives to the asset's users."""
    wanted = asset.name if asset.name in globals_bound(*statements(asset.code)) else "*"
    return f"from {module} import {wanted}"


def module_text(library: Library, asset: Asset, module_of: Callable[[Asset], str]) -> str:
    used = [library[name] for name in asset.uses if library[name].code]
    return with_imports(asset.code, [importing(each, module_of(each)) + _ADDED for each in used]) + "\n"


def without_added_imports(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if not line.endswith(_ADDED))


def own_files(asset: Asset) -> dict[str, bytes]:
    """The files that a tool finds beside its module: all but its tests' fixtures."""
    return {path: data for path, data in asset.files.items() if not (asset.tests and path.startswith("tests/"))}


def module_files(library: Library, assets: Sequence[Asset], module_of: Callable[[Asset], str]) -> dict[str, bytes]:
    """A file for each asset's module, by its dotted name. One that has files of its own is a folder with them."""
    files: dict[str, bytes] = {}
    for asset in assets:
        path, text = module_of(asset).replace(".", "/"), module_text(library, asset, module_of).encode(errors="replace")
        if beside := own_files(asset):
            files |= {f"{path}/{name}": data for name, data in beside.items()}
            files[f"{path}/__init__.py"] = text
        else:
            files[f"{path}.py"] = text
    return files
