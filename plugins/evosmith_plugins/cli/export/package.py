"""The tools as a Python package."""

import ast
import json
import logging
from importlib.metadata import packages_distributions

from attrs import evolve, frozen

from evosmith import Asset, ConfigError, LearnerContext, Task
from evosmith_kit import ToolCode, first_failure, identifier
from evosmith_kit.programs import imported_packages, statements
from evosmith_kit.tooling.authored import is_main_block
from evosmith_kit.tooling.fixtures import fixtures_of
from evosmith_kit.tooling.running_tests import tests_in
from evosmith_kit.tooling.source_text import with_imports
from evosmith_plugins.cli.export.exporters import engine_names
from evosmith_plugins.cli.output import one_line
from evosmith_plugins.interchange.calling import callable_tools
from evosmith_plugins.interchange.modules import importing, module_files, module_name

log = logging.getLogger("evosmith")

_PROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "{name}"
version = "0.1.0"
description = "Tools that an agent wrote for itself."
readme = "README.md"
requires-python = ">=3.11"
dependencies = {dependencies}

[project.optional-dependencies]
test = ["pytest"]
"""

_README = """\
# {name}

{measured}

A model may have written this code and its tests, and here it runs with no sandbox. Read it before you use it.

```sh
pip install '.[test]' && pytest
```

{tools}
"""

_CONFTEST = '''\
"""As in Evosmith's sandbox, each test has newly loaded tools, and a working folder with its files."""

import importlib
import shutil

import pytest

MODULES = {modules}


@pytest.fixture(autouse=True)
def as_in_the_sandbox(request, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("work")
    if (files := request.path.with_suffix("")).is_dir():
        shutil.copytree(files, folder, dirs_exist_ok=True)
    monkeypatch.chdir(folder)
    for module in map(importlib.import_module, MODULES):
        before = dict(vars(module))
        importlib.reload(module)
        for name, value in before.items():
            if not name.startswith("_") and vars(request.module).get(name) is value:
                setattr(request.module, name, getattr(module, name))
'''

_EXAMPLE = """\
def test_it_answers():
    given = []
    exec({code!r}, globals() | {{"task": {task!r}, "final_answer": given.append}})
    assert str(given[0]) == {answer!r}
"""


@frozen
class PythonPackage:
    """An installable package of the tools, with their tests. It needs no Evosmith."""

    async def files(self, ctx: LearnerContext, name: str, measured: str) -> dict[str, bytes]:
        name = identifier(name)
        tools = []
        for tool in callable_tools(ctx.library):
            if needs := engine_names(ctx.library, tool):
                log.warning("%s is left out: it uses %s, which exists only in Evosmith.", tool.name, needs[0])
            else:
                tools.append(tool)
        if not tools:
            raise ConfigError("The library has no tool that stands alone. Export what it has with --as skills.")

        def module_of(asset: Asset) -> str:
            return f"{name}._{module_name(asset)}"

        parts = [part for part in ctx.library.with_dependencies(tools) if part.code]
        imports = [importing(tool, module_of(tool)) for tool in tools]
        imports += [f"from {module_of(part)} import {each}" for each, part in _classes(parts).items()]
        listed = "\n".join(f"- `{ToolCode(tool).heading}`: {one_line(tool.description, 300)}" for tool in tools)
        texts = {
            "pyproject.toml": _PROJECT.format(name=name, dependencies=json.dumps(_dependencies(parts))),
            "README.md": _README.format(name=name, measured=measured, tools=listed),
            f"src/{name}/__init__.py": "\n".join([*imports, f"\n__all__ = {[tool.name for tool in tools]}\n"]),
            "tests/conftest.py": _CONFTEST.format(modules=[*map(module_of, parts), name]),
        }
        files = {f"src/{path}": data for path, data in module_files(ctx.library, parts, module_of).items()}
        for tool in tools:
            used = [part for part in ctx.library.with_dependencies([tool]) if part.code]
            opening = ["import pytest", *(f"from {module_of(part)} import *" for part in used)]
            tests = [
                (_for_pytest(test), fixtures_of(tool, test)) for test in tool.tests if await _passes(ctx, tool, test)
            ]
            tests += [(example, {}) for example in await _examples(ctx, tool)]
            for number, (test, fixtures) in enumerate(tests, 1):
                texts[f"tests/test_{tool.name}_{number}.py"] = with_imports(test, opening) + "\n"
                files |= {f"tests/test_{tool.name}_{number}/{path}": data for path, data in fixtures.items()}
        return files | {path: text.encode(errors="replace") for path, text in texts.items()}


def _classes(parts: list[Asset]) -> dict[str, Asset]:
    """The modules' public classes, which a caller may need for an argument. The first of each name counts."""
    found: dict[str, Asset] = {}
    for part in parts:
        for node in statements(part.code):
            if isinstance(node, ast.ClassDef) and not node.name.startswith("_"):
                found.setdefault(node.name, part)
    return found


def _for_pytest(test: str) -> str:
    """Plain asserts become a test function. Their imports stay outside it."""
    tree = ast.parse(test)
    if tests_in(tree):
        return test
    imports: list[ast.stmt] = [node for node in tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    body = [node for node in tree.body if node not in imports]
    body = [
        inner for node in body for inner in (node.body if is_main_block(node) and isinstance(node, ast.If) else [node])
    ]
    (function,) = ast.parse("def test_it(): pass").body
    assert isinstance(function, ast.FunctionDef)
    function.body = body or function.body
    return ast.unparse(ast.Module([*imports, function], []))


async def _passes(ctx: LearnerContext, tool: Asset, test: str) -> bool:
    if problem := await first_failure(ctx, ctx.library, evolve(tool, tests=(test,), examples=())):
        log.warning("A test of %s fails, and is left out: %s", tool.name, one_line(problem, 200))
    return not problem


async def _examples(ctx: LearnerContext, tool: Asset) -> list[str]:
    """The examples, as tests. They are not those that need their task's files, or the middle of a long prompt."""
    kept = []
    for example in tool.examples:
        if not (example.code and example.answer):
            continue
        async with ctx.workspace(Task("example", example.prompt), [tool]) as workspace:
            if (await workspace.run(example.code)).answer == example.answer:
                kept.append(_EXAMPLE.format(task=example.prompt, code=example.code, answer=example.answer).strip())
    return kept


def _dependencies(tools: list[Asset]) -> list[str]:
    """Only what is installed here is named: a model may invent a name, and a stranger may own it."""
    modules = sorted({module for tool in tools for module in imported_packages(tool.code)})
    installed = packages_distributions() if modules else {}
    for module in modules:
        if module not in installed:
            log.warning("A tool imports %s, which is not installed here. Add its package to pyproject.toml.", module)
    return sorted({installed[module][0] for module in modules if module in installed})
