"""A user's Python functions as tools that run in the sandbox."""

import ast
import builtins
import inspect
from collections.abc import Callable
from pathlib import Path
from textwrap import dedent
from typing import Any

from attrs import field, frozen

from evosmith import Asset, Config, ConfigError, Dataset, LearnerContext, Library, Task
from evosmith_kit import as_given, free_names, read_asset_file, tools_in_sources
from evosmith_kit.programs import imported_packages
from evosmith_kit.tooling.modules import functions_stand_alone
from evosmith_kit.tooling.tools import MODULE

_IN_EVERY_SANDBOX = {
    *dir(builtins),
    "__file__",
    "task",
    "final_answer",
    "read_file",
    "web_search",
    "fetch_page",
    "shell",
}
_ON_HOST = 'run the file on the host, with use = "host"'


@frozen
class Functions:
    """Each public function in `files`, and each of `objects`, as a tool whose code runs in the sandbox.

    A file's own set-up runs once in each attempt. Without `always_shown`, a tool is shown only if it is retrieved.
    """

    files: tuple[Path, ...] = ()
    objects: tuple[Callable[..., Any], ...] = ()
    always_shown: bool = True
    _assets: list[Asset] = field(factory=list, init=False, repr=False, eq=False)

    def check(self, config: Config, dataset: Dataset) -> None:
        assets = self._assets or self._read()
        known = _IN_EVERY_SANDBOX | {asset.name for asset in assets}
        may_import = getattr(config.sandbox, "packages", None) or hasattr(config.sandbox, "image")
        for asset in assets:
            missing = _undefined_names(asset.code) - known
            if not may_import:
                missing |= _required_packages(asset.code)
            if missing:
                raise _lacking(asset, assets, min(missing))

    def start(self) -> None:
        self._assets[:] = self._read()

    async def assets(self, ctx: LearnerContext) -> list[Asset]:
        assets = self._assets or self._read()
        await _try_in_sandbox(ctx, assets)
        if self.always_shown:
            return [asset if asset.kind == MODULE else as_given(asset) for asset in assets]
        return list(assets)

    def _read(self) -> list[Asset]:
        require_functions(self.files, self.objects)
        sources = {str(path): read_asset_file(path) for path in self.files}
        for function in self.objects:
            source = _source_of(function)
            sources[f"{function.__name__}()"] = source
        return tools_in_sources(sources)


def require_functions(files: tuple[Path, ...], objects: tuple[object, ...]) -> None:
    if not (files or objects) or not all(path.is_file() for path in files):
        raise ConfigError('library: name the files that hold the functions, as in files = ["tools.py"].')


async def _try_in_sandbox(ctx: LearnerContext, assets: list[Asset]) -> None:
    """Only the sandbox can say which modules it has, and whether a file's set-up runs there."""
    importers = {module: asset for asset in assets for module in sorted(_required_packages(asset.code))}
    library = Library.of(assets)
    async with ctx.fork(library=library).workspace(Task("imports", "")) as workspace:
        for module, asset in importers.items():
            if (await workspace.run(f"import {module}")).error:
                raise _lacking(asset, assets, module)
        for asset in library.with_dependencies(assets):
            if functions_stand_alone(ast.parse(asset.code)):
                continue
            workspace.define([asset])
            if error := (await workspace.run(f"_ = {asset.name}")).error:
                # The last line is only the NameError that follows from the failure.
                cause = [line for line in error.splitlines() if not line.startswith("line ")][-2:][0]
                raise ConfigError(
                    f"library: the file that defines {_first_tool(asset, assets).name} fails in the sandbox: {cause}\n"
                    f'Put code that is only for a script under `if __name__ == "__main__":`, or {_ON_HOST}.'
                )


def _undefined_names(code: str) -> set[str]:
    tree = ast.parse(code)
    if any(isinstance(node, ast.alias) and node.name == "*" for node in ast.walk(tree)):
        return set()  # The import may define any of them.
    return free_names(tree)


def _required_packages(code: str) -> set[str]:
    """Those that the code imports, but not under `try` or `if TYPE_CHECKING`: it can do without those."""
    tree = ast.parse(code)
    for node in ast.walk(tree):
        is_guarded = isinstance(node, ast.Try) and any(map(_catches_import_error, node.handlers))
        is_for_types = isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")
        if isinstance(node, ast.Try | ast.If) and (is_guarded or is_for_types):
            node.body = [ast.Pass()]
    return imported_packages(ast.unparse(tree))


def _catches_import_error(handler: ast.ExceptHandler) -> bool:
    return handler.type is not None and bool(free_names(handler.type) & {"ImportError", "ModuleNotFoundError"})


def _first_tool(module: Asset, assets: list[Asset]) -> Asset:
    if module.kind != MODULE:
        return module
    return next(asset for asset in assets if module.name in asset.uses)


def _lacking(asset: Asset, assets: list[Asset], name: str) -> ConfigError:
    who = f"the file that defines {_first_tool(asset, assets).name}" if asset.kind == MODULE else asset.name
    return ConfigError(
        f"library: {who} needs {name}, which the sandbox does not have. Define it in the same file, "
        f"add its package to sandbox.packages, or {_ON_HOST}."
    )


def _source_of(function: Callable[..., Any]) -> str:
    try:
        if function.__name__.isidentifier():
            return dedent(inspect.getsource(function))
    except (OSError, TypeError, AttributeError):
        pass
    raise ConfigError(f"library: the source of {function!r} cannot be found. Define it with def, in a file.")
